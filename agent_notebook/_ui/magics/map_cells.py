"""The `%%agent --map` cell that asks as an `%%agent_improve` cell did, and so replays its answers."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from ..._core.errors import BadInput
from ..._core.transcript import Json
from ..._values.optional_types import is_a
from ..._values.tables.normal_form import unused_name
from .flags import FLAGS, parse_line, refuse_flags_in

_WHY_LEFT_OUT = "# Without the columns that the model must not see, or that its answers will fill."
_CARRIED = (
    *("--schema", "--using", "--model", "--effort", "--system", "--append-system"),
    *("--tools", "--allow", "--max-turns", "--concurrency", "--cache"),
)


def map_cells(
    flags: Json, name: str, frame: Any, taken: Collection[str], prompt: str, left_out: Collection[str]
) -> tuple[str, ...]:
    """A map cannot hold columns back. So if some must be `left_out`, a first cell makes a frame without them."""
    first, out = [], unused_name(f"{name}_labelled", set(taken))
    if left_out:
        if not (without := _without(name, frame, left_out)):
            return ()
        name = unused_name(f"{name}_inputs", set(taken))
        first = [f"{_WHY_LEFT_OUT}\n{name} = {without}"]
    line = " ".join(["%%agent --map", name, *_carried(flags), "-o", out])
    try:
        refuse_flags_in(prompt)
    except BadInput:
        line += " --"
    return (*first, f"{line}\n{prompt}")


def _carried(flags: Json) -> Iterator[str]:
    flags = flags | ({"model": flags["models"][0]} if "models" in flags else {})
    for name in _CARRIED:
        if (key := FLAGS[name].key) in flags and (name, flags[key]) != ("--cache", "refresh"):
            yield f"{name} {_quoted(str(flags[key]))}"
    yield from (f"-i {name}" for name in flags.get("inputs", ()))


def _quoted(value: str) -> str:
    if re.fullmatch(r"\w[\w.:/-]*\w|\w", value):
        return value
    # Only a quote can be escaped, so a backslash before one, or at the end, needs another kind of quote.
    for quote in "\"'":
        typed = quote + value.replace(quote, f"\\{quote}") + quote
        with suppress(BadInput):
            if parse_line(f"--system {typed}") == ({"system_prompt": value}, ""):
                return typed
    return f"“{value}”"


def _without(name: str, frame: Any, left_out: Collection[str]) -> str:
    """Python code; empty for a kind of input that it cannot be written for."""
    listed = json.dumps(list(left_out), ensure_ascii=False)
    if is_a(frame, "pandas", "DataFrame"):
        labels = [label for label in frame.columns if str(label) in left_out]
        levels = [label for label in frame.index.names if label in left_out and label not in labels]
        source = f"{name}.reset_index({levels!r}, drop=True)" if levels else name
        return f"{source}.drop(columns={labels!r})" if labels else source
    if is_a(frame, "polars", "DataFrame") or is_a(frame, "polars", "LazyFrame"):
        return f"{name}.drop({listed})"
    if is_a(frame, "pyarrow", "Table"):
        return f"{name}.drop_columns({listed})"
    if isinstance(frame, list | tuple) and all(isinstance(row, dict) for row in frame):
        return f"[{{key: value for key, value in row.items() if key not in {listed}}} for row in {name}]"
    return ""
