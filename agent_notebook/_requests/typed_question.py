"""A question through `input()`, for where no widget can show a card.

VS Code shows only the prompt, in a box away from the cell, so the prompt holds the question. Escape there answers "".
"""

from __future__ import annotations

from .._core.tools.catalog import tool_named
from .._core.tools.diffs import diff_lines
from .._core.tools.tool import Diff
from .._core.transcript import Answer, Call, Question
from .._hosts.host import Host
from .._output.render.safe import encodable, visible

_PROMPT_CHARS = 1_500
_DECLINING = ("deny", "stop", "fail")


def ask_by_typing(asked: Question, host: Host) -> Answer | None:
    details = "\n".join(filter(None, [*(_call_lines(asked.call, asked.diff) if asked.call else ()), asked.detail]))
    host.print_question(_readable("\n".join(filter(None, [asked.title, details, *asked.warnings]))))
    prompt = _how_to_answer(asked)
    if host.has_page:
        if (left_out := len(details) - _PROMPT_CHARS) > 0:
            details = f"{details[:_PROMPT_CHARS]} [… {left_out:,} more characters: read them in the cell's output]"
        prompt = " | ".join(filter(None, [asked.title, details, *asked.warnings, prompt]))
    prompt, complaint = _readable(prompt).replace("\n", " ⏎ "), ""
    try:
        while typed := input(complaint + prompt).strip():
            if answer := _understood(typed, asked):
                return answer
            complaint = "That is not one of the choices. "
    except EOFError:
        pass
    except NotImplementedError:
        return None
    return _dismissal(asked)


def _readable(text: str) -> str:
    return visible(encodable(text))


def _call_lines(call: Call, diff: list[str]) -> list[str]:
    tool = tool_named(call.name)
    lines = [f"{label}: {text}" for label, text in tool.facts_beside_body(call.input)]
    body = tool.body(call.input)
    texts = [str(call.input.get(key, "")) for key in body.keys] if body else []
    if isinstance(body, Diff) and not diff:
        diff = diff_lines(texts[0], texts[1], whole=True)
    return lines + ([line.removeprefix("@") for line in diff] or texts)


def _how_to_answer(asked: Question) -> str:
    choices = "  ".join(
        f"[{number}] {choice.label}" + (f" ({choice.description})" if choice.description else "")
        for number, choice in enumerate(asked.choices, 1)
    )
    if asked.text_is_answer:
        return f"{choices} | Type {'numbers' if asked.multiple else 'a number'} or your own answer: "
    return f"{choices} | Type a number{' (a reason may follow Deny)' if asked.text_label else ''}: "


def _dismissal(asked: Question) -> Answer | None:
    """The choice that does nothing. None would mean that nobody is there, and a costly job would then go on."""
    if asked.text_is_answer:
        return Answer(())
    return next((Answer((choice.value,)) for choice in asked.choices if choice.value in _DECLINING), None)


def _understood(typed: str, asked: Question) -> Answer | None:
    by_word = {str(i): choice.value for i, choice in enumerate(asked.choices, 1)}
    if asked.text_is_answer:
        words = typed.replace(",", " ").split()
        if words and all(word in by_word for word in words) and (asked.multiple or len(words) == 1):
            return Answer(tuple(by_word[word] for word in words))
        return Answer((), typed)
    values = [choice.value for choice in asked.choices]
    by_word |= {value: value for value in values}
    if "deny" in values:
        by_word |= {"y": "allow", "yes": "allow", "n": "deny", "no": "deny"}
    word, _, rest = typed.partition(" ")
    value = by_word.get(word.lower().strip("[].,:'\""))
    # "yes but keep column a" sets a condition that we cannot enforce, so only a denial may have words after it.
    return Answer((value,), rest.strip()) if value and (value == "deny" or not rest) else None
