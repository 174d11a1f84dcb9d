"""A question through `input()`, for where no widget can show a card."""

from __future__ import annotations

import difflib
import json

from .._hosts.host import Host
from .._render.safe import visible
from .._transcript import Answer, Question


def ask_by_typing(asked: Question, host: Host) -> Answer | None:
    lines = [asked.title]
    for name, value in asked.call.input.items() if asked.call else ():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    if asked.call and asked.replaces is not None:
        old, new = asked.replaces.splitlines(), str(asked.call.input.get("content")).splitlines()
        lines += difflib.unified_diff(old, new, "now", "after", lineterm="")
    lines += [
        *asked.warnings,
        asked.detail,
        "  ".join(f"[{i}] {choice.label}" for i, choice in enumerate(asked.choices, 1)),
    ]
    host.print_question(visible("\n".join(filter(None, lines))))
    hint = " or your own answer" if asked.text_is_answer else ", and a reason if you like" if asked.text_label else ""
    try:
        while (answer := _understood(input(f"Type a number{hint}: ").strip(), asked)) is None:
            print("That is not one of the choices.")
    except (EOFError, NotImplementedError):
        return None
    return answer


def _understood(typed: str, asked: Question) -> Answer | None:
    by_word = {str(i): choice.value for i, choice in enumerate(asked.choices, 1)}
    if asked.text_is_answer:
        words = typed.replace(",", " ").split()
        if words and all(word in by_word for word in words) and (asked.multiple or len(words) == 1):
            return Answer(tuple(by_word[word] for word in words))
        return Answer((), typed) if typed else None
    values = [choice.value for choice in asked.choices]
    by_word |= {value: value for value in values}
    if "deny" in values:
        by_word |= {"y": "allow", "yes": "allow", "n": "deny", "no": "deny"}
    word, _, rest = typed.partition(" ")
    value = by_word.get(word.lower().strip("[].,:'\""))
    # "yes but keep column a" sets a condition that we cannot enforce, so only a denial may have words after it.
    return Answer((value,), rest.strip()) if value and (value == "deny" or not rest) else None
