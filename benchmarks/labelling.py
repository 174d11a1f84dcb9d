"""Rows that need no tools, which go straight to the Messages API: beside peers, by the 100,000, and under a limit."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from agent_notebook._rows.width import CEILING

from .labellers import LABELLERS
from .model import ModelProcess, Row

_WIDTH = 64
_ROUNDS = 5
_LIMIT = 50  # requests a second
_STATED_LIMITS = [  # each allows 50 requests a second, of 100 tokens in and 50 out; and the seconds that it holds
    ({"requests": 3000}, 1),
    ({"input-tokens": 300_000}, 1),
    ({"output-tokens": 150_000}, 5),
]


@dataclass(frozen=True)
class Figures:
    rate: float  # rows a second
    cpu_ms: float  # for a row
    peak_mb: float
    request_bytes: float
    refused: float  # as a share of the requests


def _measure(
    model: ModelProcess, name: str, rows: int, pause: float, limit: float | None = None, width: int = _WIDTH
) -> Figures:
    command = [sys.executable, "-m", "benchmarks.labellers", name, str(rows), str(width), str(pause)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes) as child:
        next(line for line in child.stdout if line.endswith("ready\n"))
        model.reset(limit)
        print(file=child.stdin, flush=True)
        process, peak = psutil.Process(child.pid), 0
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        assert child.returncode == 0, f"{name} failed"
        spent = json.loads(child.stdout.readlines()[-1])
    traffic = model.traffic()
    model.reset()
    assert not traffic.from_cli, "Rows went through the CLI, whose work is not counted here."
    return Figures(
        rate=rows / spent["seconds"],
        cpu_ms=1000 * spent["cpu"] / rows,
        peak_mb=peak / 1e6,
        request_bytes=traffic.bytes / traffic.requests,
        refused=traffic.refused / traffic.requests,
    )


def at_defaults(model: ModelProcess) -> Iterator[Row]:
    ours, chatlas = (_measure(model, name, 640, 1, width=0) for name in ("ours", "chatlas"))
    result = f"{ours.rate:.1f}; chatlas {chatlas.rate:.1f}; {ours.rate / chatlas.rate:.1f} ×"
    yield "Default settings, 640 rows: rows a second", result, "4 × chatlas", ours.rate >= 4 * chatlas.rate
    result = f"{ours.cpu_ms:.1f} ms; chatlas {chatlas.cpu_ms:.1f} ms"
    yield "Default settings: CPU for a row", result, "chatlas's", ours.cpu_ms <= chatlas.cpu_ms


def at_the_ceiling(model: ModelProcess) -> Iterator[Row]:
    ours, bare = _measure(model, "ours", 10_000, 1, width=0), _measure(model, "bare loop", 10_000, 1, width=CEILING)
    result = f"{ours.rate:.1f}; bare loop at {CEILING} {bare.rate:.1f}; {ours.rate / bare.rate:.0%}"
    yield "Default concurrency, 10,000 rows: rows a second", result, "90%", ours.rate >= 0.9 * bare.rate


def against_peers(model: ModelProcess) -> Iterator[Row]:
    rounds = [{name: _measure(model, name, 640, 1) for name in LABELLERS} for _ in range(_ROUNDS)]

    def compared(figure: str, form: str) -> tuple[float, float, str]:
        ours, chatlas, bare = (median(getattr(each[name], figure) for each in rounds) for name in LABELLERS)
        return ours, chatlas, f"{form.format(ours)}; chatlas {form.format(chatlas)}; bare loop {form.format(bare)}"

    ours, chatlas, result = compared("rate", "{:.1f}")
    fast = ours >= max(chatlas, 0.85 * _WIDTH)
    yield "Labelling, 1 s a row, concurrency 64: rows a second", result, "chatlas's, and 85% of 64", fast
    ours, chatlas, result = compared("cpu_ms", "{:.1f} ms")
    yield "Labelling: CPU for a row", result, "chatlas's", ours <= chatlas
    ours, chatlas, result = compared("peak_mb", "{:.0f} MB")
    yield "Labelling: peak memory", result, "300 MB", ours < 300
    ours, chatlas, result = compared("request_bytes", "{:.0f} bytes")
    yield "Labelling: a request", result, "twice chatlas's", ours <= 2 * chatlas


def memory(model: ModelProcess) -> Iterator[Row]:
    few, many = 10_000, 100_000
    low, high = (_measure(model, "ours", rows, 0).peak_mb for rows in (few, many))
    growth = (high - low) * 1000 / (many - few)
    result = f"{low:.0f} to {high:.0f} MB; {growth:.2f} kB a row"
    yield "Labelling: peak memory from 10,000 to 100,000 rows", result, "inputs and results only (1 kB)", growth < 1


def under_a_limit(model: ModelProcess) -> Iterator[Row]:
    """The model is quick, so that the limit is far below what the concurrency alone would allow."""
    rows = 1_500
    for per_minute, seconds in _STATED_LIMITS:
        model.state_limits(per_minute, seconds)
        rate = _measure(model, "ours", rows, 0.2, width=0).rate
        refused = model.over_limits() / (rows + model.over_limits())
        share = rate / (_LIMIT + _LIMIT * seconds * rate / rows)  # what the full bucket held is allowed too
        ((name, limit),) = per_minute.items()
        measure = f"Under {limit:,} {name.replace('-', ' ')} a minute, in a bucket of {seconds} s"
        yield (
            measure,
            f"{share:.0%} of the limit; {refused:.1%} refused",
            "90%; under 1%",
            share >= 0.9 and refused < 0.01,
        )
    model.state_limits({})
    figures = _measure(model, "ours", rows, 0.2, _LIMIT, width=0)
    share = figures.rate / (_LIMIT + _LIMIT * figures.rate / rows)
    result, met = f"{share:.0%} of the limit; {figures.refused:.1%} refused", share >= 0.9 and figures.refused < 0.05
    yield f"Under {_LIMIT} requests a second, with no headers", result, "90%; under 5%", met
