"""One scripted answer through this project, chatlas, and a bare SDK loop that prints and flushes each delta."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from statistics import median

from .meter import Cost, Meter
from .model import ModelProcess, Row

LOAD = "%load_ext agent_notebook"
OURS = LOAD, "%%agent\nPROMPT"
CHATLAS = "import chatlas\nchat = chatlas.ChatAnthropic(model='claude-sonnet-4-6')", "_ = chat.chat('PROMPT')"
BARE = (
    "import claude_agent_sdk as sdk\n"
    "client = sdk.ClaudeSDKClient(sdk.ClaudeAgentOptions(include_partial_messages=True, setting_sources=[]))\n"
    "await client.connect()",
    "await client.query('PROMPT')\n"
    "async for message in client.receive_response():\n"
    "    if delta := getattr(message, 'event', {}).get('delta', {}).get('text'):\n"
    "        print(delta, end='', flush=True)",
)
SHAPES = {  # the smaller size, and flags
    "prose": (20_000, ""),
    "paragraph": (20_000, ""),
    "fence": (20_000, ""),
    "table": (20_000, ""),
    "input": (20_000, "--allow Write"),
    "rows": (1_000, "--schema n:int,name:str"),
    "calls": (50, "--allow python"),
}


def warm_costs(tool: tuple[str, str], prompt: str, repeats: int) -> list[Cost]:
    setup, cell = tool
    with Meter(setup) as meter:
        meter.run(cell.replace("PROMPT", "prose 1000 0"))
        return [meter.run(cell.replace("PROMPT", f"{prompt} {n}")) for n in range(repeats)]


def against_peers(_model: ModelProcess) -> Iterator[Row]:
    ours, bare = (warm_costs(tool, "prose 20000 0.002", 3) for tool in (OURS, BARE))
    [peer] = warm_costs(CHATLAS, "prose 20000 0.002", 1)
    sent = median(cost.bytes for cost in ours)
    result = f"{sent / 1e6:.2f} MB; chatlas {peer.bytes / 1e6:.1f} MB; 1/{peer.bytes / sent:.0f}"
    yield "Bytes, 20 kB answer, 2 ms between deltas", result, "1/75 of chatlas", sent <= peer.bytes / 75
    cpu, floor = (median(cost.cpu for cost in costs) for costs in (ours, bare))
    result = f"{cpu:.2f} s; bare loop {floor:.2f} s; {cpu / floor:.2f} (chatlas {peer.cpu / floor:.2f})"
    yield "Kernel CPU, the same answer", result, "0.75 of the bare loop", cpu <= 0.75 * floor
    [large] = warm_costs(OURS, "prose 200000 0", 1)
    yield "Bytes, 200 kB answer, unpaced", f"{large.bytes / 1e6:.2f} MB", "2 MB", large.bytes <= 2e6


def latency(_model: ModelProcess) -> Iterator[Row]:
    prompt = "prose 1000 0.002"
    firsts, loads, imports, stops = [], [], [], []
    for n in range(3):
        os.chdir(tempfile.mkdtemp(dir="."))  # a folder with records starts no process ahead of time
        with Meter(LOAD) as meter:
            time.sleep(5)
            firsts.append(meter.run(f"%%agent\n{prompt} first {n}").first_text)
            stops.append(meter.run("%%agent\nprose 20000 0.01", interrupt=True).seconds)
            loads.append(meter.setup.seconds)
        with Meter("import claude_agent_sdk") as meter:
            imports.append(meter.setup.seconds)
    warm, bare = (median(cost.first_text for cost in warm_costs(tool, prompt, 9)) * 1000 for tool in (OURS, BARE))
    yield "First text in a warm cell", f"{warm:.0f} ms; bare loop {bare:.0f} ms", "within 50 ms", warm <= bare + 50
    first = median(firsts) * 1000
    yield (
        "First text in the first cell, 5 s after loading",
        f"{first:.0f} ms",
        "within 150 ms of warm",
        first <= warm + 150,
    )
    load, whole = median(loads), median(imports)
    result = f"{load * 1000:.0f} ms; importing the SDK {whole * 1000:.0f} ms; 1/{whole / load:.0f}"
    yield "`%load_ext`", result, "1/5 of that import", load <= whole / 5
    yield "Interrupt Kernel to the end of the cell", f"{max(stops) * 1000:.0f} ms at worst", "1 s", max(stops) <= 1


def scaling(_model: ModelProcess) -> Iterator[Row]:
    for shape, (size, flags) in SHAPES.items():
        with Meter(LOAD) as meter:
            _, small, large = (
                meter.run(f"%%agent --new --cache refresh {flags}\n{shape} {n} 0.0005") for n in (size, size, size * 10)
            )
        sent, cpu = large.bytes / small.bytes, large.cpu / small.cpu
        result = f"{sent:.1f} × the bytes, {cpu:.1f} × the CPU"
        yield f"Ten times the work: {shape}, to {size * 10:,}", result, "12 ×, 15 ×", sent <= 12 and cpu <= 15
