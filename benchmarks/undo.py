"""What watching a call costs, with a 10-million-row frame and 200 other variables in the namespace."""

from __future__ import annotations

import copy
import pickle
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import psutil

from agent_notebook._turns.undo.variables import Copies

from .model import ModelProcess, Row

ROWS, COLUMNS = 10_000_000, "abcde"
COLUMN_MB = ROWS * 8 / 1e6
CHANGES = {pd: 'df["a"] *= 2', pl: 'df = df.with_columns(pl.col("a") * 2)'}


def cost(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """Milliseconds, and megabytes that are still held afterwards."""
    memory, start = psutil.Process().memory_info().rss, time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1e3, (psutil.Process().memory_info().rss - memory) / 1e6, result


def watched(code: str, namespace: dict[str, Any]) -> tuple[float, float, Any]:
    """Milliseconds added to the code's own, and megabytes held, the code's own included."""
    before = cost(lambda: Copies(10**9).watch(code, namespace, lambda: dict(namespace)))
    running = cost(lambda: exec(code, namespace))
    after = cost(before[2].finish)
    return before[0] + after[0], before[1] + running[1] + after[1], after[2]


def measure(library: Any) -> Iterator[Row]:
    others = {f"v{n}": [list(range(100)), {"n": n}, np.ones(100), pd.DataFrame({"n": [n]})][n % 4] for n in range(200)}
    data = {"df": library.DataFrame({name: np.random.default_rng(0).random(ROWS) for name in COLUMNS}), **others}
    namespace, name = {"pl": pl, **data}, f"{library.__name__} {library.__version__}"
    peers = [cost(lambda: copy.deepcopy(data)), cost(lambda: pickle.dumps(data))]
    beside = "deep copy {:.0f} ms, {:.0f} MB; pickle {:.0f} ms, {:.0f} MB".format(*peers[0][:2], *peers[1][:2])

    ms, mb, step = watched('df["a"].sum()', namespace)
    met = ms < 50 and mb < 0.05 * COLUMN_MB * len(COLUMNS) and not step.changes
    yield f"Undo, a call that reads, {name}", f"{ms:.1f} ms, {mb:.0f} MB ({beside})", "50 ms, 20 MB", met

    ms, mb, step = watched(CHANGES[library], namespace)
    met = mb < 1.25 * COLUMN_MB and step.restore().restored == ["df"]
    yield f"Undo, one column changed, {name}", f"{ms:.0f} ms, {mb:.0f} MB", f"about {COLUMN_MB:.0f} MB", met


def watching(_model: ModelProcess) -> Iterator[Row]:
    for library in CHANGES:
        yield from measure(library)
