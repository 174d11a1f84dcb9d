"""The search itself, which is gepa's. It blocks, so it has a thread, and calls the shared loop for each step."""

from __future__ import annotations

import asyncio
import concurrent.futures
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, Protocol

from ..._core import shared_loop
from ..._core.errors import AgentError

_PROMPT = "prompt"  # gepa's candidates have named parts, and ours has one


class Trainer(Protocol):
    rows: int

    async def scores(self, prompt: str) -> list[float]:
        """For each training row. Higher is better."""

    async def propose(self, prompt: str) -> str | None: ...

    def is_finished(self) -> bool: ...


def check_installed() -> None:
    if find_spec("gepa") is None:
        fix = "Use Python 3.10 to 3.14." if sys.version_info >= (3, 15) else "Run pip install gepa."
        python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
        raise AgentError(f"Improving a prompt needs the gepa library, which is not installed on this {python}. {fix}")


class _Ended(BaseException):
    """gepa would catch an `Exception`, and try again."""


class _Adapter:
    def __init__(self, trainer: Trainer, call: Callable[[Callable[[], Awaitable[Any]]], Any]) -> None:
        self._trainer, self._call = trainer, call

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        scores = self._call(lambda: self._trainer.scores(candidate[_PROMPT]))
        return EvaluationBatch(batch, [scores[row] for row in batch], batch if capture_traces else None)

    def make_reflective_dataset(self, candidate: object, evaluated: object, parts: object) -> dict[str, list[Any]]:
        """The trainer has the rows."""
        return {_PROMPT: []}

    def propose_new_texts(self, candidate: dict[str, str], rows: Mapping[str, Any], parts: Sequence[str]) -> Any:
        proposed = self._call(lambda: self._trainer.propose(candidate[_PROMPT]))
        return {} if proposed is None else {_PROMPT: proposed}

    def log(self, message: str) -> None:
        """As gepa's logger, which would otherwise print."""


async def search(prompt: str, trainer: Trainer, seed: int) -> None:
    """Each step runs in this task, so its failure, or a Stop, ends the search at once."""
    steps: asyncio.Queue[tuple[Callable[[], Awaitable[Any]], concurrent.futures.Future[Any]] | None] = asyncio.Queue()
    ended: concurrent.futures.Future[None] = concurrent.futures.Future()

    def call(step: Callable[[], Awaitable[Any]]) -> Any:
        result: concurrent.futures.Future[Any] = concurrent.futures.Future()
        shared_loop.call_soon(steps.put_nowait, (step, result))
        concurrent.futures.wait([result, ended], return_when="FIRST_COMPLETED")
        if not result.done():
            raise _Ended
        return result.result()

    def optimize() -> None:
        import gepa.api

        adapter: Any = _Adapter(trainer, call)
        with suppress(_Ended):
            # Every prompt is scored on all the training rows: a few rows would mostly hold no mistake to learn from.
            gepa.api.optimize(
                {_PROMPT: prompt},
                list(range(trainer.rows)),
                adapter=adapter,
                reflection_minibatch_size=trainer.rows,
                skip_perfect_score=False,
                stop_callbacks=lambda state: trainer.is_finished(),
                logger=adapter,
                seed=seed,
            )

    thread = asyncio.ensure_future(shared_loop.in_thread(optimize))
    thread.add_done_callback(lambda _: steps.put_nowait(None))
    try:
        while step := await steps.get():
            step[1].set_result(await step[0]())
        await thread
    finally:
        ended.set_result(None)
