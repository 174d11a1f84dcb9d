"""Small pieces that every view shares. Inline styles are what remains in a notebook that is not trusted."""

from __future__ import annotations

import re

from ..._core.transcript import Context, Notice, Summary
from .safe import attribute, escape, image_html

_LINE = "1px solid rgba(128,128,128,.25)"
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]{1,24}(?![\w-])")
# MathJax would take "$5 and $6" for a formula. Real formulas opt back in.
ROOT = '<div class="anb tex2jax_ignore mathjax_ignore" role="group" aria-label="{}" data-slot></div>'
# For saved output, what live/js/keys.js does: the notebook takes no key in our controls as a shortcut, apart from
# those that are the host's own. `onfocusin` is no standard attribute, so a click or Tab marks the control too.
_MARK_FOCUS = "this.querySelector(':focus')?.setAttribute('data-lm-suppress-shortcuts',1)"
_ON_KEY = (
    "let e=event,c=this.closest('.jp-Cell'),m=e.ctrlKey||e.metaKey;"
    "if(e.defaultPrevented||!c&&(/^(F\\d|Esc)/.test(e.key)||m&&/^[^acvxyz]$/i.test(e.key)))return;"
    "if(m&&e.keyCode==83)return document.body.dispatchEvent(new KeyboardEvent('keydown',e));"
    "if(e.key=='Escape')c.focus({preventScroll:true});e.stopPropagation()"
)
KEEPS_KEYS = f'onfocusin=onkeyup() onclick=onkeyup() onkeyup="{_MARK_FOCUS}" onkeydown="{_ON_KEY}"'


def message_html(text: str) -> str:
    """A browser may end a line after any hyphen, which would split a flag such as --model."""
    return _FLAG.sub(r'<span style="white-space:nowrap">\g<0></span>', escape(text))


def fold_html(summary: str, body: str, *, kind: str = "", is_open: bool = False) -> str:
    attributes = (" open" if is_open else "") + (f' class="{kind}"' if kind else "")
    body = body.replace("<pre", "<pre tabindex=0")  # long text scrolls in a fold, so the keyboard must reach it
    return f"<details{attributes}><summary>{summary}</summary><div class=anb-inside>{body}</div></details>"


def row_frame(status: str, inside: str) -> str:
    return f'<div class="anb-call anb-{status}" style="border-top:{_LINE};padding:2px 10px">{inside}</div>'


def list_html(summary: str, kind: str) -> str:
    """A fold whose children are rows."""
    return (
        f'<details open class="anb-calls {kind}" style="border:{_LINE};border-radius:6px;margin-bottom:10px">'
        f'<summary style="padding:3px 10px">{summary}</summary><div data-slot></div></details>'
    )


def prompt_html(prompt: str) -> str:
    style = "margin:10px 0 8px;padding:6px 12px;border-radius:8px;background:rgba(43,125,233,.1);white-space:pre-wrap"
    return f'<div class=anb-prompt style="{style}">{escape(prompt)}</div>'


def notice_html(notice: Notice) -> str:
    kind = "anb-notice anb-warning" if notice.warning else "anb-notice"
    if notice.detail:
        return fold_html(escape(notice.text), f"<pre>{escape(notice.detail)}</pre>", kind=f"anb-aside {kind}")
    return f'<p class="{kind}" style="font-size:.9em">{message_html(notice.text)}</p>'


def context_html(context: Context) -> str:
    images = "".join(image_html(image, "Attached image") for image in context.drawn)
    summary = f"Context sent <span class=anb-meta>· {escape(context.summary)}</span>"
    return fold_html(summary, f"<pre>{escape(context.text)}</pre>{images}", kind="anb-aside")


def failure_html(summary: Summary) -> str:
    failure, kind = summary.failure, "anb-failure anb-raised" if summary.raises else "anb-failure"
    if failure is None or failure.cause == "stopped":
        return "<div></div>"
    style = "border-left:3px solid #d9534f;padding:6px 10px"
    return f'<div class="{kind}" role=alert style="{style}"><b>Failed.</b> {message_html(failure.message)}</div>'


def button_html(label: str, action: str, *, kind: str = "", **data: str) -> str:
    attributes = "".join(f' data-{name}="{attribute(value)}"' for name, value in {"action": action, **data}.items())
    return f'<button type=button class="anb-button {kind}"{attributes}>{label}</button>'


def copy_button_html(label: str, text: str) -> str:
    """Inline, so that it still works in saved output. Where handlers are stripped, so is the rule that shows it."""
    return (
        '<button type=button class="anb-button anb-copy" style="display:none" onclick="'
        "let t=this.nextSibling;(async()=>navigator.clipboard.writeText(t.textContent))().then(()=>'Copied',"
        "()=>(t.style='display:block;white-space:pre-wrap;user-select:all','No clipboard. Copy this:'))"
        ".then(s=>this.textContent=s)"
        f'">{label}</button><code style="display:none">{escape(text)}</code>'
    )


def footer_html(status: str, label: str, facts: list[str], actions: str = "") -> str:
    spans = "".join(f"<span>· {escape(fact)}</span> " for fact in facts if fact)
    return (
        f'<div class="anb-foot anb-is-{status}" style="font-size:.85em">'
        f"<span class=anb-state role=status>{escape(label)}</span> {spans}"
        f"<span class=anb-actions>{actions}</span></div>"
    )


def seconds(duration: float) -> str:
    if duration < 0.1:
        return f"{duration * 1000:.0f} ms"
    return f"{duration:.1f} s" if duration < 10 else clock(duration)


def clock(duration: float) -> str:
    minutes, rest = divmod(int(duration), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
