"""An answer that names a variable: the object is taken from the namespace, checked, and described for the page."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import pandas as pd

from .._core.limits import TABLE_COLUMNS, TABLE_ROWS, cut
from .._core.transcript import Data, Transcript
from .._hosts.host import Host
from .._values.tables.computed import as_pandas, checked_table
from .._values.tables.dtype_labels import dtype_label
from .._values.tables.kinds import Mismatch, Mismatches
from .._values.tables.normal_form import unused_name
from .._values.tables.schema import InvalidAnswer, class_name, problem_lines
from .assigned import assigned_by_code
from .object_figures import figures_of
from .request import Outcome, Request

_REPR_CHARS = 2_000


def handed_over(name: str, request: Request, transcript: Transcript, *, ran_as_shown: bool = True) -> Outcome:
    """Raises `InvalidAnswer`. It scans frames and runs validators, so it is not for the shared loop."""
    schema, namespace = request.schema, request.settings.namespace or {}
    assert schema is not None
    try:
        if name not in namespace:
            raise Mismatch("there is no variable of that name")
        if not assigned_by_code(name, namespace, transcript, request.settings.host, ran_as_shown=ran_as_shown):
            raise Mismatch("this turn's code did not assign it, so it may be left over from earlier work")
        value = namespace[name]
        if schema.object_class is None:
            table = checked_table(value, schema)
            types = {column: str(kind) for column, kind in table.columns.items()}
            shown = Data(types, valid=True, value=table.rows(slice(TABLE_ROWS)), variable=name, count=len(table.frame))
            return Outcome(None, None, shown, table)
        if not isinstance(value, schema.object_class):
            raise Mismatch(f"it is a {class_name(type(value))}, not a {class_name(schema.object_class)}")
        return Outcome(value, None, _shown(name, value, transcript, request.settings.host))
    except Mismatch as mismatch:
        found = [mismatch]
    except Mismatches as mismatches:
        found = mismatches.found
    message = f"The variable {name!r} cannot be the answer: {found[0]}. Adjust the prompt or the schema."
    raise InvalidAnswer(message, problem_lines(f"The variable {name!r}: {each}" for each in found))


def _shown(name: str, value: Any, transcript: Transcript, host: Host) -> Data:
    """Only its looks are at stake, so an object that cannot be drawn is still the answer."""
    text, figures = class_name(type(value)), None
    with suppress(Exception):
        polars = [getattr(sys.modules.get("polars"), kind, ()) for kind in ("DataFrame", "Series")]
        if isinstance(value, (pd.DataFrame, pd.Series, *polars)):
            return _frame_shown(name, value)
        text = cut(repr(value), _REPR_CHARS)
        figures = figures_of(value, transcript, host)
    return Data(None, valid=True, value=text, variable=name, figures=figures)


def _frame_shown(name: str, value: Any) -> Data:
    head = value.head(TABLE_ROWS)
    head = head if len(head.shape) == 2 else head.to_frame()
    frame: Any = as_pandas(head)
    columns = [(*column, dtype) for column, dtype in zip(frame.items(), head.dtypes, strict=True)]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        columns[:0] = [(level.name or "index", level.to_series(), level.dtype) for level in levels]
    types: dict[str, str] = {}
    cells: list[list[Any]] = []
    for label, column, dtype in columns:
        # As in pandas, each level of a column's name has a line of its own.
        heading = "\n".join(map(str, label)).rstrip("\n") if isinstance(label, tuple) else str(label)
        types[unused_name(heading, set(types))] = dtype_label(dtype)
        if len(cells) < TABLE_COLUMNS:
            cells.append(column.astype(object).where(column.notna().to_numpy(), None).tolist())
    rows = [dict(zip(types, row, strict=False)) for row in zip(*cells, strict=True)]
    return Data(types, valid=True, value=rows, variable=name, count=len(value))
