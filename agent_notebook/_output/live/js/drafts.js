// Moving a cell makes a new view. What was typed in the old one, and not yet sent, is put back.

const DRAFT_FIELDS = ".anb-compose textarea, .anb-question input[type=text]";

function keepDrafts(view, drafts) {
  const nameOf = (field) => field.closest(".anb-question")?.dataset.id ?? "prompt";
  const known = new WeakSet();
  const restore = () => {
    for (const field of view.querySelectorAll(DRAFT_FIELDS)) {
      if (known.has(field)) continue;
      known.add(field);
      field.value = drafts.get(nameOf(field))?.value ?? "";
      drafts.set(nameOf(field), field);
    }
  };
  new MutationObserver(restore).observe(view, { childList: true, subtree: true });
  restore();
}
