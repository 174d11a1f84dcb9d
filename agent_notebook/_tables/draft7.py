"""A JSON Schema in the form that the CLI takes: draft-07 keywords only, with an object at the top."""

from __future__ import annotations

from typing import Any
from urllib.parse import unquote

from .._errors import BadInput
from .._transcript import Json

_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions"}
_SUBSCHEMAS = {
    *("items", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_PLAIN = {
    *("type", "enum", "const", "title", "description", "default", "examples", "format", "required"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
}
# The CLI does not enforce formats. With a pattern it sends a bad date back to the model to be mended.
_FORMAT_PATTERNS = {"date": r"^\d{4}-\d{2}-\d{2}$", "date-time": r"^\d{4}-\d{2}-\d{2}([Tt ]\d{2}:\d{2}.*)?$"}


def for_cli(schema: Json, wrapper: str | None) -> Json:
    """`schema` cleaned, and held under the key `wrapper` where one is given."""
    cleaned: Json = _clean(schema, schema, f"#/properties/{wrapper}" if wrapper else "#")
    if wrapper is None:
        # The API wants a plain object at the top, where pydantic puts a reference for a recursive model.
        return {**_clean(resolve(schema, schema), schema, "#"), **cleaned, "type": "object"}
    shared: Json = {key: cleaned.pop(key) for key in ("$defs", "definitions") if key in cleaned}
    return {
        "type": "object",
        "properties": {wrapper: cleaned},
        "required": [wrapper],
        "additionalProperties": False,
        **shared,
    }


def resolve(node: Any, root: Json) -> Json:
    """The schema that `node` stands for, after following its references."""
    seen = set()
    while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
        if ref in seen or not ref.startswith("#"):
            raise BadInput(f"The schema's $ref {ref!r} is circular or outside it. Put the definition under $defs.")
        seen.add(ref)
        node = root
        try:
            for step in unquote(ref).split("/")[1:]:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise BadInput(f"The schema's $ref {ref!r} points at nothing. Define it, or remove it.") from None
    return node if isinstance(node, dict) else {}


def _clean(node: Any, root: Json, new_root: str) -> Any:
    if isinstance(node, list):
        return [_clean(item, root, new_root) for item in node]
    if not isinstance(node, dict):
        return node
    if "prefixItems" in node:
        node = {**node, "items": node["prefixItems"], "additionalItems": node.get("items", True)}
    cleaned: Json = {}
    for key, value in node.items():
        if key in _SCHEMA_MAPS:
            cleaned[key] = {name: _clean(child, root, new_root) for name, child in value.items()}
        elif key in _SUBSCHEMAS:
            cleaned[key] = _clean(value, root, new_root)
        elif key in _PLAIN:
            cleaned[key] = value
        elif key == "pattern":
            cleaned[key] = value.replace("(?P<", "(?<")
        elif key == "$ref":
            resolve(node, root)
            cleaned[key] = value if value.startswith(("#/$defs/", "#/definitions/")) else new_root + value[1:]
    if pattern := _FORMAT_PATTERNS.get(node.get("format", "")):
        cleaned.setdefault("pattern", pattern)
    return cleaned
