"""How much a notebook sends: in its first request, and once a conversation has gone on."""

from __future__ import annotations

import json
from collections.abc import Iterator

from agent_notebook.testing import ScriptedModel

from .meter import Meter
from .model import ModelProcess, Row

_FRAMES = """\
import pandas as pd
for n in range(10):
    globals()[f"frame_{n}"] = pd.DataFrame({f"column_{c}": [1.0] for c in range(8)})
del n
"""


def _kilobytes(part: object) -> float:
    return len(json.dumps(part, ensure_ascii=False, separators=(",", ":")).encode()) / 1000


def first_and_twentieth(_model: ModelProcess) -> Iterator[Row]:
    with ScriptedModel(lambda request: "An answer.") as model, Meter(_FRAMES) as meter:
        meter.run("%load_ext agent_notebook")
        for n in range(20):
            meter.run(f"%agent Question {n}", quiet_ms=0)
        meter.run("%agent --new --model claude-sonnet-4-6 Question")
    first, twentieth, older = (model.requests[index].body for index in (0, 19, 20))
    parts = ", ".join(f"{name} {_kilobytes(first[name]):.1f}" for name in ("tools", "system", "messages"))
    size, late, old = map(_kilobytes, (first, twentieth, older))
    yield "First request, beside ten frames", f"{size:.1f} kB ({parts}); Sonnet 4.6 {old:.1f} kB", "20 kB", size <= 20
    growth = f"{late:.1f} kB; {(late - size) / 19:.2f} kB more for each turn"
    yield "20th request, with no variable changed", growth, "3 kB over the first", late - size <= 3
