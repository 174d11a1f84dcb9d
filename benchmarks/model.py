"""The scripted model, in a process of its own so that it takes no time from what is measured.

A prompt of `SHAPE SIZE PAUSE` is answered with that much of that shape, in 8-character deltas `PAUSE` seconds apart.
The shapes `row` and `label` come whole, after one `PAUSE`.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from agent_notebook.testing import HttpError, Limits, Request, ScriptedModel, structured, text, tool

from .traffic import Gate, Traffic

FIRST, LAST = "Alpha7", "Omega9"
Row = tuple[str, str, str, bool]  # measure, result, target, whether it is met
_SECTION = """\
## Store {n}

Takings at store {n} were up **{n}.4%** on the quarter, and `returns` held level. Weekday visits account for most of \
the rise; the remainder follows the new opening hours.

- average basket: {n}
- *staff*: 12

| week | visits | spend |
|---|---|---|
| first | {n}0 | 3.1 |
| second | {n}5 | 2.8 |

```python
visits[visits.store == {n}].groupby("week").spend.mean()
```

"""


def _repeated(unit: str, size: int) -> str:
    return "".join(unit.format(n=n) for n in range(size // len(unit.format(n=10))))


TEXTS: dict[str, Callable[[int], str]] = {
    "prose": lambda size: _repeated(_SECTION, size),
    "paragraph": lambda size: _repeated("The figure for week {n} was **higher** than the one before it. ", size),
    "fence": lambda size: "```python\n" + _repeated("total_{n} = sum(values[:{n}])  # running\n", size) + "```",
    "table": lambda size: "| n | name | share |\n|---|---|---|\n" + _repeated("| {n} | store {n} | 0.25 |\n", size),
}


def _respond(request: Request) -> list:
    request_words = request.prompt.split()
    shape, size, pause = request_words[0], int(request_words[1]), float(request_words[2])
    if shape == "row":
        time.sleep(pause)
        return [text("fine")]
    if shape == "label":
        time.sleep(pause)
        label = {"mood": "happy"}
        return [(tool(request.tools[0], **label) if request.tools else text(json.dumps(label))).paced(chunk=100)]
    if shape in TEXTS:
        blocks = [text(f"{FIRST} comes first.\n\n{TEXTS[shape](size)}\n\n  {LAST}")]
    elif shape == "rows":
        blocks = [structured([{"n": n, "name": f"store {n}"} for n in range(size)])]
    elif shape == "object":
        blocks = [structured({"n": 1, "day": "2026-01-02", "mood": "up"})]
    elif shape == "input" and not request.results:
        blocks = [tool("Write", file_path=f"{time.time_ns()}.py", content=TEXTS["fence"](size))]
    elif shape == "calls" and len(request.results) < size:
        blocks = [tool("python", code=f"{len(request.results)} + {n}") for n in range(10)]
    else:
        blocks = [text(LAST)]
    return [block.paced(pause) for block in blocks]


def _serve(pipe: Connection) -> None:
    def respond(request: Request) -> list | HttpError:
        model.requests.clear()
        return gate.refusal(request) or _respond(request)

    def state_limits(per_minute: dict[str, float], seconds: float) -> None:
        model.limits = Limits(per_minute, seconds) if per_minute else None

    model, gate = ScriptedModel(respond), Gate()
    questions = {"last_delta_at": lambda: model.last_delta_at, "reset": gate.reset, "traffic": lambda: gate.traffic}
    questions |= {"state_limits": state_limits, "over_limits": lambda: model.limits.refused if model.limits else 0}
    pipe.send(model.environ())
    while question := pipe.recv():
        name, *arguments = question
        pipe.send(questions[name](*arguments))
    model.close()


class ModelProcess:
    """Points this process's environment at the model, for good."""

    def __enter__(self) -> ModelProcess:
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        environ = self._pipe.recv()
        os.environ.clear()
        os.environ.update(environ)
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.send(False)
        self._process.join()

    def last_delta_at(self) -> float:
        return self._ask("last_delta_at")

    def reset(self, limit: float | None = None) -> None:
        """Count the traffic afresh, and allow `limit` requests a second from now on."""
        self._ask("reset", limit)

    def state_limits(self, per_minute: dict[str, float], seconds: float = 60) -> None:
        """Unlike the limit of `reset`, these are told in headers. Each bucket holds `seconds` of its limit."""
        self._ask("state_limits", per_minute, seconds)

    def over_limits(self) -> int:
        """The requests that those refused, which `traffic` does not count."""
        return self._ask("over_limits")

    def traffic(self) -> Traffic:
        return self._ask("traffic")

    def _ask(self, *question: object) -> Any:
        self._pipe.send(question)
        return self._pipe.recv()
