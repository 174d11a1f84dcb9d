"""A question for the user, as a card with buttons."""

from __future__ import annotations

from ..._core.transcript import Choice, Notice, Question
from .calls import arguments_html
from .parts import button_html, message_html, notice_html
from .safe import attribute, escape


def question_html(question: Question) -> str:
    body = arguments_html(question.call, whole=True, diff=question.diff) if question.call else ""
    if question.detail:
        body += f"<pre>{escape(question.detail)}</pre>"
    body += "".join(notice_html(Notice(warning, warning=True)) for warning in question.warnings)
    controls = [_choice_html(question, choice, i) for i, choice in enumerate(question.choices)]
    if question.text_label:
        label = attribute(question.text_label)
        enter = "" if question.text_is_answer else question.choices[-1].value
        controls.append(f'<input type=text placeholder="{label}" aria-label="{label}" data-enter="{enter}">')
    if question.text_is_answer:
        controls.append(button_html("Send", "answer", value=""))
    layout = "anb-choices anb-stacked" if question.text_is_answer else "anb-choices"
    return (
        f'<div class=anb-question role=group tabindex=-1 aria-label="{attribute(question.title)}" '
        f'data-id="{question.id}">'
        f"<p role=alert><b>{message_html(question.title)}</b></p>{body}"
        f'<div class="{layout}">{"".join(controls)}</div></div>'
    )


def _choice_html(question: Question, choice: Choice, index: int) -> str:
    label = escape(choice.label) + (f" <small>{escape(choice.description)}</small>" if choice.description else "")
    if question.multiple:
        return f'<label><input type=checkbox value="{attribute(choice.value)}"> {label}</label>'
    primary = index == 0 and not question.text_is_answer
    return button_html(label, "answer", kind="anb-primary" if primary else "", value=choice.value)
