"""A Python type as JSON Schemas, and answers checked by pydantic."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, get_args, get_origin

import pydantic
import typing_extensions
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from ..._core.errors import BadInput, Failure
from ..._core.limits import one_line
from ..._core.transcript import Json
from .exactness import DECIMAL, lost_digits, misplaced_keys, rounded_times
from .kinds import FORM, Kind, Mismatch, Mismatches, convert, table_kind_of
from .normal_form import nodes_of, normal_form
from .row_context import Row, missing_column, takes_context
from .wire import described, pattern_in_words

# The request leaves these out, and pydantic does not check those that come from `json_schema_extra`.
_UNCHECKED = {"pattern", "patternProperties", "multipleOf", "not", "if", "contains"}

_PLAIN_TYPES = {
    *("list", "model", "model-fields", "model-field", "typed-dict", "typed-dict-field", "dataclass", "dataclass-args"),
    *("dataclass-field", "default", "nullable", "int", "float", "str", "bool", "date", "datetime", "literal", "enum"),
}
_PLAIN_KEYS = {
    *("type", "schema", "items_schema", "fields", "cls", "ref", "metadata", "name", "model_name", "dataclass_name"),
    *("init", "kw_only", "required", "extra_behavior", "default", "expected", "members", "sub_type", "config"),
    *("frozen", "slots", "microseconds_precision", "ge", "gt", "le", "lt", "min_length", "max_length"),
}


class _ForAsking(GenerateJsonSchema):
    """Pydantic's own patterns are in Rust's dialect, which only pydantic can check."""

    def str_schema(self, schema: core_schema.StringSchema) -> Json:
        node = super().str_schema(schema)
        sentences = [pattern_in_words(node.pop("pattern"))] if "pattern" in node else []
        return _noted(node, sentences)

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Json:
        node = super().decimal_schema(schema)
        for branch in node.get("anyOf", [node]):
            branch.pop("pattern", None)
        sentences = ["A decimal number, best given as a string."]
        if "max_digits" in schema:
            sentences.append(f"It has at most {schema['max_digits']} digits.")
        if "decimal_places" in schema:
            sentences.append(f"It has at most {schema['decimal_places']} decimal places.")
        return _noted(node, sentences) | {DECIMAL: True}


class _ForColumns(GenerateJsonSchema):
    """In JSON Schema alone, a decimal looks like any text, and `tuple[int, ...]` like a list."""

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Json:
        return super().decimal_schema(schema) | {FORM: "decimal"}

    def tuple_schema(self, schema: core_schema.TupleSchema) -> Json:
        return super().tuple_schema(schema) | {FORM: "tuple"}


def _noted(node: Json, sentences: list[str]) -> Json:
    """A field's own description would replace ours, so ours waits under another key."""
    return node | {"x-notes": sentences} if sentences else node


class PythonType:
    def __init__(self, annotation: Any) -> None:
        self.adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(_for_pydantic(annotation))
        asked = self.adapter.json_schema(schema_generator=_ForAsking)
        self.normal = normal_form(asked, asked)
        for node in nodes_of(self.normal):
            node.update(described(node, *node.pop("x-notes", ())))
        self._asked = table_kind_of(self.normal)
        self._check = None
        if any(node.keys() & _UNCHECKED for node in nodes_of(self.normal)):
            from .json_schema import checker_for

            with suppress(BadInput):  # a pattern that only pydantic can read
                self._check = checker_for(self.normal, self.normal)

    def dumped_kind(self) -> Kind:
        dumped = self.adapter.json_schema(mode="serialization", by_alias=False, schema_generator=_ForColumns)
        if '"writeOnly": true' in json.dumps(dumped):
            raise BadInput("The schema has a secret field, which would arrive as asterisks. Make it a str.")
        _require_every_field(dumped)
        return table_kind_of(dumped)

    @cached_property
    def takes_context(self) -> bool:
        return takes_context(self.adapter.core_schema)

    def validate(self, value: Any, row: Row | None = None) -> Any:
        """`row` is the validators' context. Raises `Mismatches`, or `Failure` if they need a column that it lacks."""
        Mismatches.raise_any(self._losses(value, row))
        return self.validate_exact(value, row)

    def has_only_bounds(self) -> bool:
        """Whether pydantic checks nothing but types and bounds, runs no code of the user's and changes no value."""
        return _only_bounds(self.adapter.core_schema)

    def validate_exact(self, value: Any, row: Row | None = None) -> Any:
        """For a value that has lost nothing on its way."""
        try:
            own = self.adapter.validate_json(json.dumps(value), context=row)
        except pydantic.ValidationError as error:
            raise Mismatches([Mismatch(each["msg"], each["loc"]) for each in error.errors()]) from None
        except Exception as error:
            if row is not None and (column := missing_column(error)):  # no other answer would mend that
                has = f"Its row has only {one_line(', '.join(row), 200)}, and never a comparison's truth."
                raise Failure("output", f"The schema's validator reads the column {column!r}. {has}") from None
            raise Mismatches([Mismatch(f"its validator raised {error!r}")]) from None
        if self._check:
            Mismatches.raise_any(self._check(value))
        return own

    def _losses(self, value: Any, row: Row | None) -> Iterator[Mismatch]:
        """What pydantic would round or drop in silence."""
        if suspects := list(misplaced_keys(value, self.normal, others_are_dropped=True)):
            unread = self._unread_keys(value, row)
            yield from (suspect for suspect in suspects if suspect.path[-1] in unread)
        try:
            convert(value, self._asked)
        except Mismatch as mismatch:
            yield mismatch
        else:
            yield from rounded_times(value, self.normal)
        yield from lost_digits(value, self.normal)

    def _unread_keys(self, value: Any, row: Row | None) -> set[str | int]:
        """A key that the schema does not name may still be read, by another alias or by a validator."""
        try:
            self.adapter.validate_json(json.dumps(value), extra="forbid", context=row)
        except pydantic.ValidationError as error:
            unread = ("extra_forbidden", "unexpected_keyword_argument")
            return {each["loc"][-1] for each in error.errors() if each["type"] in unread}
        except Exception:
            return set()  # the real validation reports it
        return set()


def _only_bounds(node: Any) -> bool:
    used = {key for key, value in node.items() if value not in (False, None, [])}
    if node["type"] not in _PLAIN_TYPES or not used <= _PLAIN_KEYS:
        return False
    if not node.get("config", {}).keys() <= {"title", "extra_fields_behavior"}:
        return False
    fields = node.get("fields", [])
    inner = [node.get("schema"), node.get("items_schema"), *(fields.values() if isinstance(fields, dict) else fields)]
    return all(_only_bounds(child) for child in inner if isinstance(child, dict))


def item_of(annotation: Any) -> Any:
    """The `Row` of `list[Row]`, with or without constraints on the list; otherwise None."""
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    return get_args(annotation)[0] if get_origin(annotation) is list and get_args(annotation) else None


def _require_every_field(dumped: Json) -> None:
    """A field with a default is optional to ask for, but always there afterwards."""
    for node in (dumped, *dumped.get("$defs", {}).values()):
        filled = [name for name, child in node.get("properties", {}).items() if _has_real_default(child)]
        node["required"] = [*node.get("required", ()), *filled]


def _has_real_default(field: Json) -> bool:
    default = field.get("default")
    return default is not None and not (isinstance(default, float) and not math.isfinite(default))


def _for_pydantic(annotation: Any, inside: tuple[Any, ...] = ()) -> Any:
    """Before Python 3.12, pydantic takes only the TypedDict of typing_extensions."""
    if get_origin(annotation) is list and get_args(annotation):
        return list[_for_pydantic(get_args(annotation)[0], inside)]  # type: ignore[misc]
    if not typing_extensions.is_typeddict(annotation) or annotation in inside:
        return annotation
    fields = {
        name: hint if name in annotation.__required_keys__ else typing_extensions.NotRequired[hint]
        for name, declared in typing_extensions.get_type_hints(annotation, include_extras=True).items()
        for hint in [_for_pydantic(declared, (*inside, annotation))]
    }
    return typing_extensions.TypedDict(annotation.__name__, fields)  # type: ignore[operator]
