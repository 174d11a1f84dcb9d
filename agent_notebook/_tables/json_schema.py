"""Checks of, and by, a JSON Schema that the user wrote. Apart from the rest, because jsonschema is slow to import."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jsonschema

from .._errors import BadInput
from .._limits import one_line
from .._transcript import Json
from .kinds import Mismatch


def checker_for(source: Json) -> Callable[[Any], None]:
    draft = jsonschema.validators.validator_for(source, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(source)
    except jsonschema.SchemaError as error:
        problem = f"at {error.json_path}, {one_line(error.message, 160)}"
        raise BadInput(f"The schema is not a valid JSON Schema: {problem}. Mend it there.") from None
    validator = draft(source)

    def check(value: Any) -> None:
        for error in validator.iter_errors(value):
            raise Mismatch(error.message, error.absolute_path)

    return check
