"""What a long session, a replay and a large input cost."""

from __future__ import annotations

import time
from collections.abc import Iterator
from statistics import mean

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from agent_notebook._values.variables.context import gather

from .meter import Meter
from .model import ModelProcess, Row
from .streaming import LOAD


def many_cells(_model: ModelProcess) -> Iterator[Row]:
    with Meter(LOAD) as meter:
        readings, process = [], meter.process
        for cells in (range(20), range(20, 220)):
            for n in cells:
                meter.run(f"%agent prose 2000 0 {n}", quiet_ms=0)
            meter.run("__import__('gc').collect()")
            counts = process.num_threads(), len(process.children(recursive=True)), process.num_fds()
            readings.append((counts, process.memory_info().rss))
    (before, small), (after, large) = readings
    grown = any(late > early for early, late in zip(before, after, strict=True))
    yield "200 more cells: threads, processes, open files", f"{before} to {after}", "no growth", not grown
    each = (large - small) / 200 / 1000
    yield "200 more cells: memory", f"{each:.0f} kB a cell, with 2 kB answers", "transcripts only (100 kB)", each <= 100


def replay(_model: ModelProcess) -> Iterator[Row]:
    cells = [f"%agent --allow python {'calls 10' if n % 5 == 4 else 'prose 2000'} 0 {n}" for n in range(20)]
    for replayed in (False, True):
        with Meter() as meter:
            meter.run(LOAD, quiet_ms=0)  # as under Run All, with no time to warm up
            each = mean(meter.run(cell, quiet_ms=0).seconds for cell in cells) * 1000
            meter.run(f"assert all(run.replayed is {replayed} for run in _agent.runs)")
    yield "Replaying 20 turns in a new kernel", f"{each:.0f} ms a turn", "50 ms", each <= 50


def describe(_model: ModelProcess) -> Iterator[Row]:
    columns = {f"c{n}": np.arange(10_000_000) for n in range(5)}
    times = {}
    for name, make in {"pandas": pd.DataFrame, "Polars": pl.DataFrame, "Arrow": pa.table}.items():
        frame, start = make(columns), time.perf_counter()
        gather("", {}, {"frame": frame}, "")
        times[name] = (time.perf_counter() - start) * 1000
    result = ", ".join(f"{name} {spent:.0f} ms" for name, spent in times.items())
    yield "Describing 10 million rows", result, "100 ms", max(times.values()) <= 100
