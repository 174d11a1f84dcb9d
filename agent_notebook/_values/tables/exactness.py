"""Answers that a validator would pass, though a part of what the model said would be lost on the way."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ..._core.limits import one_line
from ..._core.transcript import Json
from .kinds import Mismatch
from .normal_form import alternatives

DECIMAL = "x-decimal"  # marks the schema of a `Decimal`
_FLOAT_DIGITS = 15  # a number with no more digits than this survives being a float
_BELOW_MICROSECONDS = re.compile(r":\d\d[.,]\d{6}0*[1-9]")

Path = tuple[str | int, ...]
_CONTAINERS = (dict, list)


def lost_digits(value: Any, normal: Json) -> Iterator[Mismatch]:
    """Numbers in `value` are floats, or where the model's own text is known, `Decimal`s."""
    for path, number, nodes in _places(value, [normal], normal, (*_CONTAINERS, float, Decimal)):
        if not isinstance(number, float | Decimal):
            continue
        shown, rounded = one_line(str(number), 30), float(number)
        if math.isinf(rounded):
            yield Mismatch(f"{shown} is too large for a float", path)
        elif any(DECIMAL in node for node in nodes):
            arrived = Decimal(repr(rounded)).normalize()
            is_exact_whole = rounded.is_integer() and abs(rounded) < 2**53
            is_long = len(arrived.as_tuple().digits) > _FLOAT_DIGITS and not is_exact_whole
            if is_long or arrived != Decimal(str(number)):
                yield Mismatch(f"{shown} has too many digits to arrive exactly as a number. Give it as a string", path)


def rounded_times(value: Any, normal: Json) -> Iterator[Mismatch]:
    for path, text, nodes in _places(value, [normal], normal, (*_CONTAINERS, str)):
        if isinstance(text, str) and _BELOW_MICROSECONDS.search(text):
            formats = {node.get("format") for node in nodes if node.get("type") == "string"}
            if formats and formats <= {"date-time", "time"}:
                yield Mismatch(f"{one_line(text, 60)!r} is not a valid datetime: it is finer than microseconds", path)


def misplaced_keys(value: Any, normal: Json, *, others_are_dropped: bool) -> Iterator[Mismatch]:
    """Unknown keys that seem to hold what a missing field should. Where fields are optional, nothing else notices."""
    is_flat = isinstance(value, dict) and not any(isinstance(held, _CONTAINERS) for held in value.values())
    if is_flat and value.keys() <= normal.get("properties", {}).keys():
        return  # the usual row of a map, for which the walk costs a tenth of a resume
    for path, given, nodes in _places(value, [normal], normal, _CONTAINERS):
        if not isinstance(given, dict) or any(_takes_any_key(node) for node in nodes):
            continue
        declared = dict.fromkeys(key for node in nodes for key in node.get("properties", ()))
        missing = [key for key in declared if key not in given]
        none_given = len(missing) == len(declared)
        for key, held in given.items():
            if key in declared or not missing:
                continue
            holds_fields = isinstance(held, dict) and not held.keys().isdisjoint(missing)
            if others_are_dropped:
                misplaced = none_given or holds_fields or _resembles(key, missing)
            else:
                misplaced = none_given and holds_fields
            if misplaced:
                yield Mismatch("there is no such field. Use the schema's own fields, at this level", (*path, key))


def _takes_any_key(node: Json) -> bool:
    return node.get("additionalProperties", False) is not False or "patternProperties" in node


def _resembles(key: str, names: list[str]) -> bool:
    return bool(difflib.get_close_matches(key.casefold(), [name.casefold() for name in names], cutoff=0.8))


def _places(
    value: Any, nodes: list[Any], root: Json, kinds: tuple[type, ...], path: Path = ()
) -> Iterator[tuple[Path, Any, list[Json]]]:
    """`value`, and each part of it that is of these `kinds`, with the schemas that it may be meant to fit."""
    nodes = alternatives(nodes, root)
    yield path, value, nodes
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(item, kinds):
                continue
            inner = [node.get("properties", {}).get(key, node.get("additionalProperties")) for node in nodes]
            yield from _places(item, inner, root, kinds, (*path, key))
    elif isinstance(value, list):
        for i, item in enumerate(value):
            if not isinstance(item, kinds):
                continue
            inner = [
                node["prefixItems"][i] if i < len(node.get("prefixItems", ())) else node.get("items") for node in nodes
            ]
            yield from _places(item, inner, root, kinds, (*path, i))
