"""A copy of a pandas, Polars or Arrow frame, with columns added or replaced."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._core.transcript import Json
from ..optional_types import is_a
from . import frames
from .kinds import Kind


def with_columns(frame: Any, results: list[Json], columns: dict[str, Kind], place_of_row: Any) -> Any:
    """With the result at `place_of_row[i]` beside row `i`."""
    import numpy as np

    places = np.asarray(place_of_row, dtype="int64")
    if is_a(frame, "polars", "DataFrame"):
        return frame.with_columns(frames.to_polars(results, columns)[places].get_columns())
    if is_a(frame, "pyarrow", "Table"):
        for name, kind in columns.items():
            added = frames.arrow_column([result.get(name) for result in results], kind).take(places)
            at = frame.schema.get_field_index(name)
            frame = frame.append_column(name, added) if at < 0 else frame.set_column(at, name, added)
        return frame
    frame = frame.copy()
    lower_levels = [""] * (frame.columns.nlevels - 1)
    for label, column in frames.to_pandas(results, columns).take(places).items():
        key = (label, *lower_levels) if lower_levels else label
        frame[key] = column.set_axis(frame.index)  # the same index object, so duplicate labels need no aligning
    return frame


def overwritten(frame: Any, name: str, kind: Kind, held: Sequence[Any], new: Mapping[int, Any]) -> Any:
    """The column `name`, which has the values `held`, with `new` ones at some positions."""
    results = [{name: new.get(position, value)} for position, value in enumerate(held)]
    changed = with_columns(frame, results, {name: replace(kind, nullable=True)}, range(len(held)))
    if is_a(frame, "pandas", "DataFrame") and name in frame:
        with suppress(TypeError, ValueError):  # the column keeps its dtype, if that holds every value
            as_before = changed[name].astype(frame[name].dtype)
            if as_before.astype(changed[name].dtype).equals(changed[name]):
                changed[name] = as_before
    return changed
