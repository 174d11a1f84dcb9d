"""The control for each type of field, and reading what the page says was entered in one."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..._core.transcript import Json
from ..._measure.review.fields import Field
from ..._output.render.grid import value_text
from ..._output.render.safe import attribute, escape

_DIGITS = "123456789"
_PLACEHOLDERS = {
    "int": "A whole number",
    "float": "A number",
    "datetime": "YYYY-MM-DD HH:MM",
    "list": "Items, with commas between",
    "object": '{"name": value}',
}


def value_words(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    if isinstance(value, list):
        return ", ".join(map(value_words, value)) or "no items"
    return value_text(value)


def key_html(key: str) -> str:
    return f"<kbd aria-hidden=true>{key}</kbd>" if key else ""


def control_html(field: Field, start: Mapping[str, Any], answers: Mapping[str, Any]) -> str:
    """It starts on its value in `start`, if it has one. `answers` are the model's, where they may be seen."""
    kind, options, name = field.kind, _options(field), attribute(field.name)
    is_list, has_value, value = kind.name == "list", field.name in start, start.get(field.name)
    held = (value or []) if is_list else [value] * (value is not None)
    is_open = (kind.item or kind).name not in ("enum", "bool")
    if options and is_list and is_open:  # each item that it starts on can be switched off
        options += [item for item in held if item not in options]
    buttons = [
        _choice_html(option, key, is_pressed=option in held)
        for option, key in zip(options, _keys(options), strict=True)
    ]
    if kind.nullable:
        buttons.append(_choice_html(None, "x", is_pressed=has_value and value is None))
    box = ""
    if is_open:
        is_in_box = value is not None and not (options and (is_list or value in options))
        box = _box_html(field, value_text(value) if is_in_box else "", is_other=bool(options))
    elif len(options) > len(_DIGITS):
        box = f'<input type=text class=anb-filter aria-label="Find a choice of {name}" placeholder="Type to find">'
    if field.name in answers:
        said = f"<small>model: <span>{escape(value_words(answers[field.name]))}</span></small>"
    else:
        said = "<small>any number</small>" * bool(is_list and options)
    leads = box and (not options or not is_open)
    inside = f"{box}{''.join(buttons)}" if leads else f"{''.join(buttons)}{box}"
    # A value that is left alone comes back as this JSON, since a box may have changed its white space.
    kept = f' data-kept="{attribute(json.dumps(value))}"' * has_value
    marks = " data-list" * is_list + kept + " data-typed" * bool(leads)
    return (
        f'<div class=anb-field role=group aria-label="{name}" tabindex=-1{marks}>'
        f"<div class=anb-field-name><b>{escape(field.name)}</b>{said}</div><div class=anb-options>{inside}</div></div>"
    )


def entered_value(field: Field, entry: Json) -> Any:
    """`entry` has the JSON of each button that is pressed, and the text in the box; or else what was `kept`."""
    if "kept" in entry:
        return json.loads(entry["kept"])
    chosen, typed = list(map(json.loads, entry["chosen"])), entry["typed"].strip()
    if field.kind.name != "list" or chosen == [None]:
        return typed or chosen[0]
    return [*chosen, *(item for item in (field.read(typed) if typed else None) or () if item not in chosen)]


def _options(field: Field) -> list[Any]:
    kind = field.kind.item or field.kind
    return [True, False] if field.kind.name == "bool" else list(kind.choices or field.suggestions)


def _keys(options: list[Any]) -> list[str]:
    """Stars from 2 to 5 have the keys 2 to 5. Too many choices for the digits are found by typing."""
    if options and isinstance(options[0], bool):
        return ["y", "n"]
    words = [value_words(option).removesuffix(".0") for option in options]
    if all(len(word) == 1 and word.isdigit() for word in words):
        return words
    if len(options) > len(_DIGITS) or any(word.isdigit() and len(word) == 1 for word in words):
        return [word if len(word) == 1 and word.isdigit() and len(options) <= len(_DIGITS) else "" for word in words]
    return list(_DIGITS[: len(options)])


def _choice_html(value: Any, key: str, *, is_pressed: bool) -> str:
    words, shortcut = value_words(value), f" aria-keyshortcuts={key}" * bool(key)
    hint = key_html(key if key != words else "")
    return (
        f'<button type=button class=anb-choice data-value="{attribute(json.dumps(value))}"{shortcut}'
        f" aria-pressed={str(is_pressed).lower()}>{hint}<span>{escape(words)}</span></button>"
    )


def _box_html(field: Field, text: str, *, is_other: bool) -> str:
    kind, name = field.kind.name, attribute(field.name)
    hint = "Other (press o)" if is_other else _PLACEHOLDERS.get(kind, "Type the answer")
    shared = f'class="anb-entry{" anb-other" * is_other}" aria-label="{"Other " * is_other}{name}"'
    if kind == "date":
        return f'<input type=date {shared} value="{attribute(text)}">'
    shared += f' placeholder="{attribute(hint)}"'
    if kind in ("int", "float", "datetime"):
        mode = " inputmode=decimal" * (kind != "datetime")
        return f'<input type=text {shared}{mode} autocomplete=off value="{attribute(text)}">'
    return f"<textarea rows=1 {shared}>{escape(text)}</textarea>"
