"""The type of a column, read from a JSON Schema, and the exact conversion of JSON values to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone
from typing import Any

from pydantic import TypeAdapter

from ..._core.limits import one_line
from ..._core.transcript import Json, OrderedDtype
from .normal_form import resolve

# The CLI is JavaScript, which rounds whole numbers past this one before Python sees them.
_LARGEST_EXACT = 2**53 - 1
_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "object"}
_FORMATS = {"date": "date", "date-time": "datetime"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATETIME = re.compile(r"\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?([Zz]|[+-]\d\d:?\d\d)?)?")
_HINTS = {
    "date": " (a real day, as YYYY-MM-DD)",
    "datetime": " (a real time, as YYYY-MM-DDTHH:MM:SS on a 24-hour clock)",
}
_parse_datetime = TypeAdapter(datetime).validate_python
FORM = "x-form"  # the key of a schema that gives `Kind.form`
_DEEPEST = 6  # a recursive schema is followed this far


class Mismatch(ValueError):
    """A value that does not have, or cannot keep, its declared type."""

    def __init__(self, problem: str, path: Iterable[str | int] = ()) -> None:
        self.problem, self.path = one_line(problem, 300), list(path)

    def __str__(self) -> str:
        steps = [f"row {step + 1}" if isinstance(step, int) else repr(step) for step in self.path[:1]]
        steps += [f"item {step + 1}" if isinstance(step, int) else repr(step) for step in self.path[1:]]
        return f"{', '.join(steps)}: {self.problem}" if steps else self.problem


class Mismatches(ValueError):
    """All that one check found."""

    def __init__(self, found: list[Mismatch]) -> None:
        super().__init__("; ".join(map(str, found[:5])))
        self.found = found

    @classmethod
    def raise_any(cls, mismatches: Iterable[Mismatch]) -> None:
        if found := list(mismatches):
            raise cls(found)


@dataclass(frozen=True)
class Kind:
    name: str  # str int float bool date datetime enum list object any
    nullable: bool = False
    choices: tuple[str, ...] = ()
    item: Kind | None = None
    fields: dict[str, Kind] = field(default_factory=dict)
    # These make no difference to a column, only to which of its values are equal.
    form: str = field(default="", compare=False, repr=False)  # "decimal" for a str, "tuple" for a list
    places: tuple[Kind, ...] = field(default=(), compare=False, repr=False)  # of a tuple's first items
    others: Kind | None = field(default=None, compare=False, repr=False)  # of the values under undeclared keys

    def __str__(self) -> str:
        name = f"list[{self.item}]" if self.item else "category" if self.choices else self.name
        name = f"{name}?" if self.nullable and self.name != "any" else name
        return OrderedDtype(name, self.choices) if self.choices else name


ANY = Kind("any", nullable=True)
_Known = dict[tuple[int, int], tuple[Json, Kind]]  # by id and depth. Holding the node keeps its id from being reused


def table_kind_of(root: Json) -> Kind:
    """The kind of a whole answer. In a list of several sorts of object, a row has the fields of them all."""
    known: _Known = {}
    kind = _kind_of(root, root, 0, known)
    if kind.item != ANY:
        return kind
    lists = [node for node in _choices(root, root) if node.get("type") != "null"]
    if len(lists) != 1 or "prefixItems" in lists[0]:
        return kind
    sorts = [_kind_of(node, root, 1, known) for node in _choices(lists[0].get("items"), root)]
    if not all(sort.fields for sort in sorts):
        return kind
    names = dict.fromkeys(name for sort in sorts for name in sort.fields)
    fields = {name: _shared_column([sort.fields.get(name) for sort in sorts]) for name in names}
    return replace(kind, item=Kind("object", fields=fields))


def _choices(node: Any, root: Json, depth: int = 0) -> list[Json]:
    node = resolve(node, root)
    branches = node.get("anyOf") or node.get("oneOf")
    if not branches or depth > _DEEPEST:
        return [node]
    return [choice for branch in branches for choice in _choices(branch, root, depth + 1)]


def _shared_column(kinds: list[Kind | None]) -> Kind:
    present = [replace(kind, nullable=False) for kind in kinds if kind]
    nullable = any(kind is None or kind.nullable for kind in kinds)
    if all(kind.choices for kind in present):
        return Kind("enum", nullable, tuple(dict.fromkeys(choice for kind in present for choice in kind.choices)))
    return replace(present[0], nullable=nullable) if all(kind == present[0] for kind in present) else ANY


def _kind_of(node: Any, root: Json, depth: int, known: _Known) -> Kind:
    """Without `known`, a schema that refers to itself in n places would cost n to the power of the depth."""
    node = resolve(node, root)
    if depth > _DEEPEST or not node:
        return ANY
    if (id(node), depth) not in known:
        kind = _read_kind(_merged(node, root), root, lambda child: _kind_of(child, root, depth + 1, known))
        known[id(node), depth] = node, kind
    return known[id(node), depth][1]


def _merged(node: Json, root: Json) -> Json:
    """One node with the fields, and the narrowest type, of all that `allOf` joins."""
    if "allOf" not in node:
        return node
    merged: Json = {}
    for part in _joined_parts(node, root, set()):
        for key, value in part.items():
            if key == "properties":
                fields = merged.setdefault(key, {})
                fields |= {name: {"allOf": [fields[name], it]} if name in fields else it for name, it in value.items()}
            elif key == "required":
                merged[key] = [*merged.get(key, ()), *value]
            elif key == "enum" and key in merged:
                merged[key] = [choice for choice in merged[key] if choice in value]
            elif key == "type" and key in merged:
                merged[key] = list(_types(merged[key]) & _types(value))
            elif key == "items" and key in merged:
                merged[key] = {"allOf": [merged[key], value]}
            elif key != "allOf":
                merged[key] = value
    return merged


def _joined_parts(node: Json, root: Json, seen: set[int]) -> list[Json]:
    """A base comes before what extends it."""
    if id(node) in seen:
        return []
    seen.add(id(node))
    return [*(part for it in node.get("allOf", ()) for part in _joined_parts(resolve(it, root), root, seen)), node]


def _types(declared: str | list[str]) -> set[str]:
    return {declared} if isinstance(declared, str) else set(declared)


def _read_kind(node: Json, root: Json, kind_of: Callable[[Any], Kind]) -> Kind:
    if branches := node.get("anyOf") or node.get("oneOf"):
        real = [branch for branch in branches if resolve(branch, root).get("type") != "null"]
        if len(real) == 1 and "properties" not in node:
            kind = kind_of(real[0])
            return replace(kind, nullable=kind.nullable or len(real) < len(branches))
    if values := node.get("enum", [node["const"]] if "const" in node else None):
        choices = [value for value in values if value is not None]
        if choices and all(isinstance(choice, str) for choice in choices):
            return Kind("enum", None in values, tuple(dict.fromkeys(choices)))
    types = _types(node.get("type", "object" if "properties" in node else []))
    nullable, types = "null" in types, types - {"null"}
    if len(types) != 1:
        return ANY
    name = _NAMES[types.pop()]
    if name == "list":
        items = None if "prefixItems" in node else node.get("items")
        places = tuple(map(kind_of, node.get("prefixItems", items if isinstance(items, list) else ())))
        return Kind(name, nullable, item=kind_of(items), form="tuple" if places else node.get(FORM, ""), places=places)
    fields = {key: kind_of(child) for key, child in node.get("properties", {}).items()}
    for key in fields.keys() - node.get("required", ()):
        fields[key] = replace(fields[key], nullable=True)
    name = _FORMATS.get(node.get("format", ""), name) if name == "str" else name
    others = kind_of(node.get("additionalProperties"))
    return Kind(name, nullable, fields=fields, form=node.get(FORM, ""), others=others)


def convert(value: Any, kind: Kind) -> Any:
    """The JSON `value` as the Python value of its kind. Raises `Mismatch` rather than change it."""
    if value is None and kind.nullable:
        return None
    try:
        return _CONVERTERS[kind.name](value, kind)
    except Mismatch:
        raise
    except (TypeError, ValueError, OverflowError):
        expected = " | ".join(kind.choices) or f"a valid {kind.name}{_HINTS.get(kind.name, '')}"
        raise Mismatch(f"{one_line(repr(value), 60)} is not {expected}") from None


def _checked(value: Any, passes: object) -> Any:
    if not passes:
        raise TypeError
    return value


def _int(value: Any, _: Kind) -> int:
    _checked(value, type(value) is int or (type(value) is float and value.is_integer()))
    if abs(value) > _LARGEST_EXACT:
        raise Mismatch(f"a whole number near {value:.6g} is too large to arrive exactly. Ask for it as str")
    return int(value)


def _float(value: Any, _: Kind) -> float:
    return float(_checked(value, type(value) in (int, float)))


def _str(value: Any, _: Kind) -> Any:
    _checked(value, type(value) is str).encode()  # no frame holds half of an emoji
    return value


def _datetime(value: Any, _: Kind) -> datetime:
    moment = _parse_datetime(_checked(value, _DATETIME.fullmatch(value)))
    if moment.tzinfo:
        moment.astimezone(timezone.utc)  # as a frame will; it overflows at the ends of the calendar
    return moment


def _inside(step: str | int, value: Any, kind: Kind) -> Any:
    try:
        return convert(value, kind)
    except Mismatch as mismatch:
        mismatch.path.insert(0, step)
        raise


def _list(value: Any, kind: Kind) -> list[Any]:
    return [_inside(i, item, kind.item or ANY) for i, item in enumerate(_checked(value, type(value) is list))]


def _object(value: Any, kind: Kind) -> Json:
    _checked(value, type(value) is dict)
    # Declared keys go first and in order: JavaScript moves keys that look like integers.
    declared = {
        key: _inside(key, value.get(key), child)
        for key, child in kind.fields.items()
        if key in value or not child.nullable
    }
    return declared | {key: _inside(key, item, ANY) for key, item in value.items() if key not in declared}


def _any(value: Any, kind: Kind) -> Any:
    converter = {int: _int, str: _str, list: _list, dict: _object}.get(type(value))
    return converter(value, kind) if converter else value


_CONVERTERS: dict[str, Callable[[Any, Kind], Any]] = {
    "str": _str,
    "bool": lambda value, _: _checked(value, type(value) is bool),
    "enum": lambda value, kind: _checked(value, value in kind.choices),
    "date": lambda value, _: date.fromisoformat(_checked(value, _DATE.fullmatch(value))),
    "datetime": _datetime,
    "int": _int,
    "float": _float,
    "list": _list,
    "object": _object,
    "any": _any,
}


def time_zone_clashes(rows: list[Json], columns: dict[str, Kind]) -> dict[int, str]:
    """The rows whose datetimes cannot share a dtype with their column's first one, each with the reason."""
    clashes = {}
    for name in (name for name, kind in columns.items() if kind.name == "datetime"):
        zoned = [(i, row[name].tzinfo is not None) for i, row in enumerate(rows) if row.get(name) is not None]
        for i, has_zone in zoned:
            if has_zone != zoned[0][1]:
                clashes[i] = f"{name!r} mixes times with and without a time zone. Say in the prompt which to use"
    return clashes
