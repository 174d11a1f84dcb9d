"""The ways in which the truth could reach a model under test. Each is refused before anything is spent."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .._core.errors import BadInput
from .._core.limits import plural
from .._core.tools.python import PYTHON
from .._core.transcript import Json
from .._rows.asking import Asking
from .._rows.source import Source
from .._rows.spelling import spelled
from .._rows.template import Template
from .._values.variables.whole import RandomRows, Whole
from .design import Design
from .variants import Variant


def check_prompt(variant: Variant, template: Template, truth: Collection[str]) -> None:
    if not template.columns:
        raise BadInput("The input has no column but the truth, so there is nothing to ask about. Add the others.")
    for column in set(template.columns) & set(truth):
        raise BadInput(f"The prompt {variant.name!r} has {{{column}}}, which is the truth. Take it out of the prompt.")


def check_tools(asking: Asking) -> None:
    if PYTHON.name in (asking.request.settings.tools or ()):
        raise BadInput("With the python tool, the model could read the truth from the frame. Leave it out of tools.")


def check_inputs(inputs: Json, design: Design, truth: Collection[str]) -> None:
    """Labelled examples are fine, if they are other rows."""
    for name, value in inputs.items():
        try:
            attached = Source(value.value if isinstance(value, Whole) else value, None, "pandas")
        except (BadInput, TypeError, ValueError):
            continue
        if not (held := [column for column in truth if column in attached.columns]):
            continue
        if common := [column for column in design.shown_columns if column in attached.columns]:
            rows = len(_rows(attached, common) & _rows(design.source, common))
        else:
            length = value.total if isinstance(value, RandomRows) else len(attached)
            is_aligned = length in (len(design.source), design.source.full_length)
            rows = min(len(design.source), len(attached)) if is_aligned else 0
        if rows:
            raise BadInput(
                f"The input {name!r} has the truth column {held[0]!r} for {plural(rows, 'row')} of the comparison. "
                "Attach examples that are not among its rows."
            )


def _rows(source: Source, columns: list[str]) -> set[tuple[Any, ...]]:
    return set(zip(*(map(repr, spelled(source.values(column, 0, len(source)))) for column in columns), strict=True))
