"""Checks of, and by, a JSON Schema that the user wrote. Apart from the rest, because jsonschema is slow to import."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import jsonschema

from ..._core.errors import BadInput
from ..._core.limits import one_line
from ..._core.transcript import Json
from .kinds import Mismatch
from .normal_form import nodes_of, with_children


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
    validator = jsonschema.validators.extend(draft, {"multipleOf": _multiple_of})(normal)  # type: ignore[no-untyped-call]

    def check(value: Any) -> Iterator[Mismatch]:
        for error in validator.iter_errors(value):
            closest = jsonschema.exceptions.best_match([error])
            yield Mismatch(_shortened(closest), closest.absolute_path)

    return check


def _fault_in(schema: Json, draft: Any) -> str | None:
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        return f"at {error.json_path}, {one_line(error.message, 160)}"
    return None


def _emptied(child: Any) -> Any:
    return {} if isinstance(child, dict) else child


def _shortened(error: jsonschema.ValidationError) -> str:
    """A message starts with the value, which would crowd out what is wrong with it."""
    return error.message.replace(repr(error.instance), one_line(repr(error.instance), 80), 1)


def _multiple_of(validator: Any, step: float, value: Any, _schema: Json) -> Iterator[jsonschema.ValidationError]:
    """By the digits as they were written: in floating point, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and (not math.isfinite(value) or Fraction(str(value)) % Fraction(str(step))):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")
