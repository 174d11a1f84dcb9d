"""The schemas that the service refuses: in a tool, and in `output_config.format` or a strict tool."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator

from .._core.transcript import Json

_KEY = "^[a-zA-Z0-9_.-]{1,64}$"
_DRAFT_2020 = Draft202012Validator(Draft202012Validator.META_SCHEMA)
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength")
_MAX_OPTIONAL = 24
_MAX_UNIONS = 16


def tool_schema_fault(schema: Any) -> str | None:
    """The rest of the service's message, after the path of the schema."""
    return _tool_schema_fault(json.dumps(schema))


@lru_cache(maxsize=1024)  # every request repeats its tools, and the check takes milliseconds for each
def _tool_schema_fault(encoded: str) -> str | None:
    schema = json.loads(encoded)
    if not isinstance(schema, dict):
        return ": Input should be a valid dictionary"
    if "type" not in schema:
        return ".type: Field required"
    if schema["type"] != "object":
        return ".type: Input should be 'object'"
    if schema.keys() & {"anyOf", "oneOf", "allOf"}:
        return ": input_schema does not support oneOf, allOf, or anyOf at the top level"
    if not _DRAFT_2020.is_valid(schema):
        return ": JSON schema is invalid. It must match JSON Schema draft 2020-12"
    if not all(re.fullmatch(_KEY, key) for key in schema.get("properties", ())):
        return f".properties: Property keys should match pattern '{_KEY}'"
    return None


def output_schema_fault(schema: Json) -> str | None:
    if not _DRAFT_2020.is_valid(schema):
        return "JSON schema is invalid"
    optional = unions = 0
    for node, enclosing in _nodes(schema, schema, ("#",)):
        kind = node.get("type")
        if node.get("$ref") in enclosing:
            return "Circular reference detected in schema definitions. Recursive schemas are not supported"
        if bound := next((name for name in (*_BOUNDS, "maxItems") if name in node), None):
            return f"For '{kind}' type, property '{bound}' is not supported"
        if node.get("minItems", 0) > 1:
            return "For 'array' type, 'minItems' values other than 0 or 1 are not supported"
        if kind == "object" and node.get("additionalProperties") is not False:
            return "For 'object' type, 'additionalProperties' must be explicitly set to false"
        fields = node.get("properties", {})
        optional += len(fields.keys() - set(node.get("required", ())))
        unions += sum(map(_is_union, fields.values()))
    if optional > _MAX_OPTIONAL:
        return f"Schemas contains too many optional parameters ({optional}). (limit: {_MAX_OPTIONAL})"
    if unions > _MAX_UNIONS:
        return f"Schemas contains too many parameters with union types ({unions}). (limit: {_MAX_UNIONS})"
    return None


def _is_union(node: Any) -> bool:
    return isinstance(node, dict) and ("anyOf" in node or isinstance(node.get("type"), list))


def _nodes(node: Any, root: Json, enclosing: tuple[str, ...]) -> Iterator[tuple[Json, tuple[str, ...]]]:
    """Each subschema, with the references that were followed to reach it."""
    if not isinstance(node, dict):
        return
    yield node, enclosing
    if (reference := node.get("$ref")) and reference not in enclosing:
        target = root
        for name in reference.split("/")[1:]:
            target = target.get(name, {})
        yield from _nodes(target, root, (*enclosing, reference))
    listed = [child for name in ("anyOf", "allOf", "oneOf", "prefixItems") for child in node.get(name, ())]
    for child in (*node.get("properties", {}).values(), node.get("items"), *listed):
        yield from _nodes(child, root, enclosing)
