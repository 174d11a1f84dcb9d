"""The one path from a request to a validated, recorded outcome."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import plural
from .._core.transcript import SENT_BACK, Data, Notice, Transcript
from .lifecycle import Lifecycle
from .request import Correction, Outcome, Reply, Request
from .short_calls import short_call

if TYPE_CHECKING:
    from .._values.tables.table import Table

_TRIES = 3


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
        outcome = await _ask_until_valid(request, lifecycle, engine, recorder)
    if request.schema:
        lifecycle.transcript.add(
            outcome.shown or Data(request.schema.column_types, valid=True, value=outcome.plain, by_model=True)
        )
    return outcome


async def _ask_until_valid(
    request: Request, lifecycle: Lifecycle[Any], engine: Engine, recorder: Recorder | None
) -> Outcome:
    def accept(reply: Reply) -> Outcome:
        """Both steps in one call, since getting to another thread costs a row more than either."""
        outcome = _outcome_of(request, reply, lifecycle.transcript)
        if recorder and not lifecycle.is_halted:
            recorder.save(reply)
        return outcome

    if request.schema is None:
        reply = await engine.ask(request, lifecycle)
        return await short_call(accept, reply) if recorder else validate(request, reply)
    from .._values.tables.schema import InvalidAnswer

    tries_left, requests_left = _TRIES, request.settings.sdk.get("max_turns", math.inf)
    valid_rows: Table | None = None
    refused: Failure | None = None
    while True:
        try:
            reply = await engine.ask(request, lifecycle)
            return await short_call(accept, reply)
        except InvalidAnswer as invalid:
            tries_left, requests_left = tries_left - 1, requests_left - reply.requests
            valid_rows, refused = invalid.valid_rows or valid_rows, invalid
            if not tries_left or requests_left <= 0:
                raise await shared_loop.in_thread(_with_rows, invalid, valid_rows) from None
            lifecycle.transcript.add(Notice(SENT_BACK, detail="\n".join(invalid.problems)))
            request = replace(request, correction=Correction(reply.structured, tuple(invalid.problems)))
        except Failure as failure:
            if valid_rows is None and failure.cause == "output":  # the CLI's own check refused every try
                valid_rows = await shared_loop.in_thread(_valid_rows_of_draft, request, lifecycle.transcript.data)
            # A model that was sent back and then gave up has failed for the first reason.
            reason = refused if refused and failure.cause == "output" else failure
            raise await shared_loop.in_thread(_with_rows, reason, valid_rows) from None


def _valid_rows_of_draft(request: Request, draft: Data | None) -> Table | None:
    from .._values.tables.schema import InvalidAnswer

    text = "".join(draft.parts) if draft else ""
    try:
        validate(request, Reply(structured=json.loads(text), raw_structured=text))
    except InvalidAnswer as invalid:
        return invalid.valid_rows
    except json.JSONDecodeError:
        pass
    return None


def _with_rows(failure: Failure, rows: Table | None) -> Failure:
    if not rows:
        return failure
    kept = f"The error's frame has the {plural(len(rows), 'valid row')}, as in _run.error.frame."
    return Failure(failure.cause, f"{failure.message} {kept}", rows.to_pandas())


async def validated(request: Request, reply: Reply, transcript: Transcript, *, ran_as_shown: bool = True) -> Outcome:
    """`ran_as_shown` is false where the transcript shows a kept record, and not how its code fared this time."""
    if request.schema is None:
        return validate(request, reply)
    return await short_call(_outcome_of, request, reply, transcript, ran_as_shown)


def _outcome_of(request: Request, reply: Reply, transcript: Transcript, ran_as_shown: bool = True) -> Outcome:
    if request.schema and (name := request.schema.variable_in(reply.structured)) is not None:
        from .hand_over import handed_over  # pandas is slow to import

        return handed_over(name, request, transcript, ran_as_shown=ran_as_shown)
    return validate(request, reply)


def validate(request: Request, reply: Reply) -> Outcome:
    """Raises `Failure`. With a schema this runs the user's validators, so it is not for the shared loop."""
    if request.schema and request.rows:
        return Outcome(*request.schema.read_for_rows(reply.structured, reply.raw_structured, request.rows()))
    if request.schema:
        return Outcome(*request.schema.read(reply.structured, reply.raw_structured))
    if request.needs_text and not reply.text.strip():
        raise Failure("output", "The model gave no answer. Reword the prompt.")
    return Outcome(reply.text, reply.text)
