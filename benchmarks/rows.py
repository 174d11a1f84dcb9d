"""Rows that go through the CLI: their rate and memory. Also resuming a map."""

from __future__ import annotations

import asyncio
import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import claude_agent_sdk as sdk
import psutil
from support.waiting import descendants, until

from agent_notebook import Agent
from agent_notebook._records.checksum import sealed
from agent_notebook._records.folder import digest_of

from .meter import Meter
from .model import ModelProcess, Row

_WIDTH = 8
_ON_THE_CLI = {"extra_args": {"no-session-persistence": None}}  # rows have this flag anyway, but only the CLI takes it


def _rate(model: ModelProcess, count: int, pause: float) -> float:
    model.reset()
    start = time.perf_counter()
    result = Agent(cache="off", **_ON_THE_CLI).map(
        range(count), f"row 0 {pause} {{value}}", concurrency=_WIDTH, confirm_usd=1000, display=False
    )
    assert result["answer"].count() == count
    spent = time.perf_counter() - start
    assert model.traffic().from_cli == count
    until(lambda: not descendants(name="claude"))  # or their exit would slow whatever is measured next
    return count / spent


async def _query_rate(count: int) -> float:
    options, slots = sdk.ClaudeAgentOptions(tools=[], setting_sources=[]), asyncio.Semaphore(_WIDTH)

    async def ask(n: int) -> None:
        async with slots:
            messages = [message async for message in sdk.query(prompt=f"row 0 0 {n}", options=options)]
        assert messages[-1].result == "fine"

    start = time.perf_counter()
    await asyncio.gather(*map(ask, range(count)))
    return count / (time.perf_counter() - start)


def throughput(model: ModelProcess) -> Iterator[Row]:
    # The rounds alternate, as the machine drifts.
    rounds = [(asyncio.run(_query_rate(80)), _rate(model, 800, 0)) for _ in range(5)]
    ranked = sorted((ours / theirs, ours, theirs) for theirs, ours in rounds)
    ratio, ours, theirs = ranked[len(ranked) // 2]
    spread = f"{ranked[0][0]:.1f} to {ranked[-1][0]:.1f}"
    result = f"{ours:.1f} rows/s; `query()` for each row {theirs:.1f}; {ratio:.1f} × ({spread})"
    yield "Map on the CLI, instant model, concurrency 8", result, "5 ×", ours >= 5 * theirs
    share = _rate(model, 480, 1) / _WIDTH
    yield "Map on the CLI, 1 s a row, concurrency 8, 480 rows", f"{share:.0%} of the ideal rate", "85%", share >= 0.85


def memory(model: ModelProcess) -> Iterator[Row]:
    peaks = []
    for count in (1_000, 10_000):
        with Meter("import agent_notebook") as meter:
            model.reset()
            meter.run(f"agent = agent_notebook.Agent(cache='off', **{_ON_THE_CLI})")
            code = f"r = agent.map(range({count}), 'row 0 0 {{value}}', concurrency=2, confirm_usd=1000)"
            job, kernel, children = threading.Thread(target=meter.run, args=(code,)), 0, 0
            job.start()
            while job.is_alive():
                with suppress(psutil.NoSuchProcess):
                    kernel = max(kernel, meter.process.memory_info().rss)
                    children = max(children, sum(child.memory_info().rss for child in meter.process.children(True)))
                job.join(1)
            meter.run(f"assert r.answer.count() == {count}")
            assert model.traffic().from_cli == count
            peaks.append((kernel / 1e6, children / 1e6))
    (kernel, children), (later_kernel, later_children) = peaks
    result = f"kernel {kernel:.0f} to {later_kernel:.0f} MB; CLI processes {children:.0f} to {later_children:.0f} MB"
    flat = later_kernel <= kernel * 1.1 and later_children <= children * 1.1
    yield "Map on the CLI, peak memory from 1,000 to 10,000 rows", result, "flat (10%)", flat


def resume(_model: ModelProcess) -> Iterator[Row]:
    """One row is really asked for. The other records are written in its image, since asking would take an hour."""
    agent, count, prompt, schema = (
        Agent(cache="auto"),
        100_000,
        "object 0 0 {value}",
        "n: int, day: date, mood: up|down",
    )
    agent.map([0], prompt, schema=schema, display=False)
    [log] = Path(".agent_notebook/rows").iterdir()
    line = json.loads(log.read_text())
    log.write_text(
        "".join(json.dumps(sealed(line | {"row": digest_of(prompt.format(value=n))})) + "\n" for n in range(count))
    )
    start = time.perf_counter()
    result = agent.map(range(count), prompt, schema=schema, cache="only", display=False)
    spent = time.perf_counter() - start
    assert result["n"].count() == count
    yield "Resuming 100,000 finished rows", f"{spent:.1f} s", "10 s", spent < 10
