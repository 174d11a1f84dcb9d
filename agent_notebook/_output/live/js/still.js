// What live HTML becomes where no kernel is behind it: nothing to press, and nothing that claims to be going on.

const SAVED_MID_RUN = { label: "Saved in mid-run", why: "this is what it had so far" };
const CUT_OFF = { label: "Cut off", why: "the kernel stopped before the run ended" };
const NEEDS_KERNEL = /data-action|anb-question|anb-is-running|anb-(running|writing|waiting)/;

function stillHtml(html, { label, why }) {
  if (!NEEDS_KERNEL.test(html)) return html;
  const template = document.createElement("template");
  template.innerHTML = html;
  const all = (selector) => template.content.querySelectorAll(selector);
  for (const control of all(".anb-question, button[data-action]")) control.remove();
  for (const footer of all(".anb-is-running")) {
    footer.classList.replace("anb-is-running", "anb-is-stopped");
    const state = footer.querySelector(".anb-state");
    state.textContent = label;
    state.after(" ", Object.assign(document.createElement("span"), { textContent: `· ${why}` }));
  }
  for (const call of all(".anb-call:is(.anb-running, .anb-writing, .anb-waiting)")) {
    call.className = call.className.replace(/anb-(running|writing|waiting)/, "anb-incomplete");
    call.querySelector("summary > .anb-icon").textContent = "…";
    call.querySelector("summary > .anb-meta").textContent = "unfinished";
  }
  return template.innerHTML || "<div></div>";
}

// The piece's first fold, as the user left it in `element`.
function withFoldOf(element, html) {
  if (!element || !html.includes("<details")) return html;
  const fold = element.matches("details") ? element : element.querySelector("details");
  return fold ? html.replace(/<details( open(="")?)?/, fold.open ? "<details open" : "<details") : html;
}

function plainTextOf(html) {
  const template = document.createElement("template");
  template.innerHTML = html.replace(/<\/(p|div|li|tr|pre|summary|dd|h\d)>/g, "\n$&").replace(/<\/(t[dh]|dt)>/g, " $&");
  for (const code of template.content.querySelectorAll("script, style")) code.remove();
  return template.content.textContent.replace(/\n\s*\n/g, "\n").trim();
}

// What the kernel sends with a last batch, as far as the page can make it alone.
function plainFrame(html) {
  const text = plainTextOf(html);
  const { outerHTML } = Object.assign(document.createElement("pre"), { textContent: text });
  return { head: ANY_FRAME.head, tail: ANY_FRAME.tail + BARE_FORM.replace("{}", () => outerHTML), text };
}
