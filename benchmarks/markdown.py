"""The costliest shapes of Markdown, against prose of the same size."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator

from support.markdown_shapes import PROSE, SHAPES, sized

from agent_notebook._output.render.page import Page
from agent_notebook._output.render.stream import MarkdownStream

from .model import ModelProcess, Row

FRAME = 40  # characters that arrive between two drawings


def cost(text: str, step: int) -> tuple[float, float]:
    """Seconds of CPU and bytes of patches, for each character."""
    page, parts, sent = Page(), list[str](), 0
    page.put("text", "", "<div data-slot></div>")
    stream, start = MarkdownStream(page, "text"), time.process_time()
    for at in range(0, len(text), step):
        parts.append(text[at : at + step])
        stream.show(parts, final=at + step >= len(text))
        sent += len(json.dumps(page.take_patches(), ensure_ascii=False).encode())
    return (time.process_time() - start) / len(text), sent / len(text)


def worst_shapes(_model: ModelProcess) -> Iterator[Row]:
    for view, step, repeats in (("saved", 10**6, 3), ("live", FRAME, 1)):
        prose = min(cost(sized("", PROSE), step) for _ in range(5))
        costs = {name: min(cost(sized(*shape), step) for _ in range(repeats)) for name, shape in SHAPES.items()}
        for i, measure in enumerate(("CPU", "Bytes")):
            ratio, name = max((spent[i] / prose[i], name) for name, spent in costs.items())
            result = f"{ratio:.1f} times prose, for `{name}`".replace("|", "\\|")
            yield f"{measure}, the worst of {len(SHAPES)} shapes of 30 kB, {view}", result, "10 times", ratio <= 10
