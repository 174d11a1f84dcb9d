"""Checks of, and by, a JSON Schema that the user wrote. Apart from the rest, because jsonschema is slow to import."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import jsonschema
import regex

from ..._core.errors import BadInput
from ..._core.limits import one_line
from ..._core.transcript import Json
from .kinds import Mismatch
from .normal_form import nodes_of, with_children

# JSON Schema's patterns are JavaScript's, which has \p{L} and (?<name>...). jsonschema uses `re`, which has neither.
_FORMATS = jsonschema.FormatChecker(())
_FORMATS.checks("regex", raises=regex.error)(lambda text: not isinstance(text, str) or bool(regex.compile(text)))


def checker_for(normal: Json, source: Json) -> Callable[[Any], Iterator[Mismatch]]:
    """`source` says which draft is meant."""
    draft = jsonschema.validators.validator_for(
        {"$schema": str(source.get("$schema"))}, jsonschema.Draft202012Validator
    )
    # Node by node, since the check of a deep schema as a whole would overflow the stack.
    for node in nodes_of(normal):
        if fault := _fault_in(with_children(node, _emptied) | {"$defs": {}}, draft):
            located = _fault_in(source, draft) or fault
            raise BadInput(f"The schema is not a valid JSON Schema: {located}. Mend it there.")
    keywords: Json = {"multipleOf": _multiple_of, "pattern": _pattern}
    if not all(_re_reads(key) for node in nodes_of(normal) for key in node.get("patternProperties", ())):
        if any("unevaluatedProperties" in node for node in nodes_of(normal)):
            raise BadInput("These patternProperties cannot go with unevaluatedProperties. Use additionalProperties.")
        keywords |= {"patternProperties": _pattern_properties, "additionalProperties": _additional_properties}
    validator = jsonschema.validators.extend(draft, keywords)(normal)  # type: ignore[no-untyped-call]

    def check(value: Any) -> Iterator[Mismatch]:
        for error in validator.iter_errors(value):
            closest = jsonschema.exceptions.best_match([error])
            yield Mismatch(_shortened(closest), closest.absolute_path)

    return check


def _fault_in(schema: Json, draft: Any) -> str | None:
    try:
        draft.check_schema(schema, format_checker=_FORMATS)
    except jsonschema.SchemaError as error:
        return f"at {error.json_path}, {one_line(error.message, 160)}"
    return None


def _emptied(child: Any) -> Any:
    return {} if isinstance(child, dict) else child


def _shortened(error: jsonschema.ValidationError) -> str:
    """A message starts with the value, which would crowd out what is wrong with it."""
    return error.message.replace(repr(error.instance), one_line(repr(error.instance), 80), 1)


def _re_reads(pattern: str) -> bool:
    try:
        return bool(re.compile(pattern))
    except re.error:
        return False


def _pattern(validator: Any, pattern: str, value: Any, _schema: Json) -> Iterator[jsonschema.ValidationError]:
    if validator.is_type(value, "string") and not regex.search(pattern, value):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, rules: Json, value: Any, _schema: Json) -> Iterator[jsonschema.ValidationError]:
    for key in value if validator.is_type(value, "object") else ():
        for pattern, rule in rules.items():
            if regex.search(pattern, key):
                yield from validator.descend(value[key], rule, path=key)


def _additional_properties(validator: Any, rule: Any, value: Any, schema: Json) -> Iterator[jsonschema.ValidationError]:
    names, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in value if validator.is_type(value, "object") else ():
        if key in names or any(regex.search(pattern, key) for pattern in patterns):
            continue
        if rule is False:
            yield jsonschema.ValidationError(f"the key {key!r} is not allowed")
        else:
            yield from validator.descend(value[key], rule, path=key)


def _multiple_of(validator: Any, step: float, value: Any, _schema: Json) -> Iterator[jsonschema.ValidationError]:
    """By the digits as they were written: in floating point, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and (not math.isfinite(value) or Fraction(str(value)) % Fraction(str(step))):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")
