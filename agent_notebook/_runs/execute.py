"""The one path from a request to a validated, recorded outcome."""

from __future__ import annotations

from typing import Any, Protocol

from .. import _shared_loop as shared_loop
from .._errors import Failure
from .._transcript import Data
from .lifecycle import Lifecycle
from .request import Outcome, Reply, Request


class Engine(Protocol):
    """Whatever gets a reply from the model."""

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        """Write what happens to the lifecycle's transcript. Raises `Failure`; cancelling it stops the model."""


class Recorder(Protocol):
    async def replay(self) -> Outcome | None:
        """None if the model is to be asked."""

    def save(self, reply: Reply) -> None:
        """Called off the shared loop, and only with a reply that is valid."""


async def execute(request: Request, lifecycle: Lifecycle[Any], engine: Engine, recorder: Recorder | None) -> Outcome:
    outcome = await recorder.replay() if recorder else None
    if outcome is None:
        reply = await engine.ask(request, lifecycle)
        outcome = await validated(request, reply)
        if recorder:
            await shared_loop.in_thread(recorder.save, reply)
    if request.schema:
        lifecycle.transcript.add(Data(request.schema.column_types, valid=True, value=outcome.plain))
    return outcome


async def validated(request: Request, reply: Reply) -> Outcome:
    return await shared_loop.in_thread(validate, request, reply) if request.schema else validate(request, reply)


def validate(request: Request, reply: Reply) -> Outcome:
    """Raises `Failure`. With a schema this runs the user's validators, so it is not for the shared loop."""
    if request.schema:
        return Outcome(*request.schema.read(reply.structured, reply.raw_structured))
    if request.needs_text and not reply.text.strip():
        raise Failure("output", "The model gave no answer. Reword the prompt.")
    return Outcome(reply.text, reply.text)
