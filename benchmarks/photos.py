"""A map over a folder of phone photos: its memory, and how long it keeps the shared loop from its other work.

    python -m benchmarks.photos FOLDER ROWS

That maps the first ROWS photos in a process of its own, and prints its figures.
"""

from __future__ import annotations

import asyncio
import io
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import PIL.Image
import psutil

from agent_notebook import Agent
from agent_notebook._core import shared_loop

from .model import ModelProcess, Row

_FEW, _MANY = 200, 1000
_CONCURRENCY = 64
_TICK = 0.01


def _photo() -> bytes:
    """12 MP and 3 MB, taken sideways, with both detail and grain."""
    noise = random.Random(0).randbytes
    detail = PIL.Image.frombytes("RGB", (252, 189), noise(252 * 189 * 3)).resize((4032, 3024))
    grain = PIL.Image.frombytes("L", detail.size, noise(4032 * 3024)).convert("RGB")
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.blend(detail, grain, 0.05).save(file := io.BytesIO(), "JPEG", quality=88, exif=exif)
    return file.getvalue()


def a_thousand(model: ModelProcess) -> Iterator[Row]:
    photo = _photo()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(_MANY):  # what follows a JPEG's end makes each a row of its own
            Path(folder, f"{number:05}.jpg").write_bytes(photo + b"%d" % number)
        command, root = [sys.executable, "-m", "benchmarks.photos", folder], Path(__file__).parents[1]
        few, many = (
            json.loads(subprocess.check_output([*command, str(rows)], cwd=root).splitlines()[-1])
            for rows in (_FEW, _MANY)
        )
    growth = (many["peak_mb"] - few["peak_mb"]) * 1000 / (_MANY - _FEW)
    result = f"{few['peak_mb']:.0f} to {many['peak_mb']:.0f} MB; {growth:.0f} kB a row"
    yield f"Photos of 12 MP: peak memory from {_FEW} to {_MANY:,} rows", result, "no photo kept (100 kB)", growth < 100
    share = many["loop_cpu"] / many["cpu"]
    result = (
        f"{share:.0%} of {1000 * many['cpu'] / _MANY:.0f} ms a row; "
        f"its longest stall {1000 * many['stall']:.0f} ms; {_MANY / many['seconds']:.1f} rows a second"
    )
    yield "Photos of 12 MP: CPU on the shared loop", result, "10%; 500 ms", share < 0.1 and many["stall"] < 0.5


def main(folder: str, rows: str) -> None:
    photos, figures = sorted(Path(folder).iterdir())[: int(rows)], {"stall": 0.0, "peak_mb": 0.0}

    async def watch() -> None:
        process, cpu_before = psutil.Process(), time.thread_time()
        while True:
            asleep_at = time.perf_counter()
            await asyncio.sleep(_TICK)
            figures["stall"] = max(figures["stall"], time.perf_counter() - asleep_at - _TICK)
            figures["peak_mb"] = max(figures["peak_mb"], process.memory_info().rss / 1e6)
            figures["loop_cpu"] = time.thread_time() - cpu_before

    def label(paths: list[Path]) -> None:
        with tempfile.TemporaryDirectory() as records:  # as in a cell, every row is recorded
            agent = Agent(cache="auto", cache_dir=records)
            answers = agent.map(paths, "row 0 0 {value}", concurrency=_CONCURRENCY, confirm_usd=None, display=False)
        assert answers["answer"].tolist() == ["fine"] * len(paths)

    label(photos[:1])  # for its imports
    watching, start, cpu_before = shared_loop.submit(watch()), time.perf_counter(), time.process_time()
    label(photos)
    watching.cancel()
    print(json.dumps(figures | {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu_before}))


if __name__ == "__main__":
    main(*sys.argv[1:])
