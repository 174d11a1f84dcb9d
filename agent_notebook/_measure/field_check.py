"""The schema's validation for one field alone, since a truth seldom has every field of an answer."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema, to_jsonable_python

from .._core.transcript import Json
from .._values.tables.kinds import Kind, Mismatch, convert
from .._values.tables.normal_form import nodes_of, resolve
from .._values.tables.schema import Schema
from .matching import key_of

_CHECKED_BY_KIND = {"type", "title", "description", "default", "format", "items", "properties", "required", "$defs"}


class FieldCheck:
    def __init__(self, schema: Schema | None, field: str, kind: Kind) -> None:
        self.field, self.kind = field, kind
        self._validate: Callable[[Any], Any] | None = None
        self._has_code = False
        may_be_absent = kind.name != "any"
        if schema and schema.python_type:
            node, definitions, config = _core_field(schema, field)
            may_be_absent = node.get("required") is False and node["schema"]["type"] != "default"
            inner = list(_inside(node, definitions, set()))
            self._has_code = any(str(it.get("type")).startswith("function-") for it in inner)
            # A validator with `info` may need the row. With a serializer, the column is not of the validated type.
            needs_row = any(isinstance(its := it.get("function"), dict) and its["type"] == "with-info" for it in inner)
            if node and not needs_row and not any(map(_has_own_serializer, inner)):
                whole = core_schema.definitions_schema(node["schema"], list(definitions.values()))
                self._validate = _by_pydantic(SchemaValidator(whole, config))
        elif schema and schema.check:
            self._validate = _by_json_schema(schema, field)
        self.may_be_null = kind.nullable and (
            may_be_absent or bool(schema and schema.kind.nullable) or self._takes(None)
        )

    def reads_text(self, value: Any) -> bool:
        """Whether a validator reads text that is not of the field's type, such as "pos" for "positive"."""
        is_words = isinstance(value, str) and not value.strip().replace(".", "").isdigit()
        return is_words and self._has_code and self._takes(value)

    def key(self, value: Any) -> Hashable:
        """Raises `ValueError` for a JSON value that no answer could equal."""
        if self._validate:
            value = self._normalised(value, self._validate)
        if self.kind.name in ("list", "object"):
            convert(value, self.kind)
        return key_of(value, self.kind)

    def _takes(self, value: Any) -> bool:
        try:
            return not self._validate or self._validate(value) is not NotImplemented
        except Mismatch:
            return False

    def _normalised(self, value: Any, validate: Callable[[Any], Any]) -> Any:
        refusals = []
        for spelling in _spellings(value, self.kind):
            try:
                once = validate(spelling)
            except Mismatch as mismatch:
                refusals.append(mismatch)
                continue
            if once is NotImplemented:
                return value
            # A validator that turns dollars into cents has done so for the result's column, which truth is set against.
            with suppress(ValueError):
                twice = validate(once) if self._has_code and once != spelling else once
                if twice is not once and key_of(twice, self.kind) != key_of(once, self.kind):
                    return value
            return once
        raise refusals[0]


def _spellings(value: Any, kind: Kind) -> Iterator[Any]:
    """`value`, then others that match it: "ab1" is a fair truth where a pattern asks for "AB1"."""
    yield value
    for case in (str, str.upper, str.lower, str.title):
        for keeps_nulls in (True, False):
            yield _respelt(value, kind, case, keeps_nulls)


def _respelt(value: Any, kind: Kind | None, case: Callable[[str], str], keeps_nulls: bool) -> Any:
    if kind is None:
        return value
    if isinstance(value, list):
        return [_respelt(item, kind.item, case, keeps_nulls) for item in value]
    if isinstance(value, dict):
        whole = {name: None for name, its in kind.fields.items() if its.nullable} | value
        kept = {name: item for name, item in whole.items() if keeps_nulls or item is not None}
        return {name: _respelt(item, kind.fields.get(name), case, keeps_nulls) for name, item in kept.items()}
    return case(value.strip().removesuffix(".")) if isinstance(value, str) and kind.name in ("str", "any") else value


def _by_pydantic(validator: SchemaValidator) -> Callable[[Any], Any]:
    def validate(value: Any) -> Any:
        """NotImplemented if a validator fails in a way that says nothing of the value."""
        try:
            own = validator.validate_json(json.dumps(value), by_alias=True, by_name=True)
            return to_jsonable_python(own, by_alias=False)
        except ValidationError as error:
            first = error.errors()[0]
            raise Mismatch(": ".join([*map(str, first["loc"][-1:]), first["msg"]])) from None
        except Exception:
            return NotImplemented

    return validate


def _core_field(schema: Schema, field: str) -> tuple[Json, Json, Any]:
    """Pydantic's own description of the field, the definitions that it may refer to, and its model's settings."""
    assert schema.python_type
    node: Any = schema.python_type.adapter.core_schema
    definitions = {it["ref"]: it for it in node.get("definitions", ())}
    if not schema.kind.fields:
        return {"schema": node["schema"] if definitions else node}, definitions, None
    config = None
    while node:
        config = node.get("config", config)
        if isinstance(fields := node.get("fields"), dict):
            return fields.get(field, {}), definitions, config
        if node["type"] == "dataclass-args":
            return next((it for it in node["fields"] if it["name"] == field), {}), definitions, config
        node = definitions[node["schema_ref"]] if "schema_ref" in node else node.get("schema")
    return {}, definitions, config


def _inside(node: Any, definitions: Json, seen: set[int]) -> Iterator[Json]:
    if not isinstance(node, dict | list | tuple) or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, dict):
        yield node
        node = [*node.values(), definitions.get(str(node.get("schema_ref")))]
    for child in node:
        yield from _inside(child, definitions, seen)


def _has_own_serializer(node: Json) -> bool:
    serialization = node.get("serialization")
    function = serialization.get("function") if isinstance(serialization, dict) else None
    return callable(function) and not str(getattr(function, "__module__", "")).startswith("pydantic.")


def _by_json_schema(schema: Schema, field: str) -> Callable[[Any], Any] | None:
    from .._values.tables.json_schema import checker_for

    normal = schema.normal
    rules = list(_rules_for(field, normal, normal)) if schema.kind.fields else [normal]
    if all(node.keys() <= _CHECKED_BY_KIND for rule in rules for node in nodes_of(rule)):
        return None
    check = checker_for({"allOf": rules, "$defs": normal.get("$defs", {})}, schema.source)

    def validate(value: Any) -> Any:
        for mismatch in check(value):
            raise mismatch
        return value

    return validate


def _rules_for(field: str, node: Any, root: Json) -> Iterator[Json]:
    node = resolve(node, root)
    if isinstance(rule := node.get("properties", {}).get(field), dict):
        yield rule
    for part in node.get("allOf", ()):
        yield from _rules_for(field, part, root)
