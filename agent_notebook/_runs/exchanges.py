"""Between the request path and the CLI: a `Request` as an `Exchange`, and a finished one as a `Reply`."""

from __future__ import annotations

from .._engine.contract import Exchange
from .._transcript import Transcript, walk_calls
from .._variables.context import message_content
from .request import Reply, Request
from .toolbox import Toolbox


def exchange_for(request: Request, transcript: Transcript, toolbox: Toolbox) -> Exchange:
    if request.context:
        transcript.add(request.context)
    columns = request.schema.column_types if request.schema else None
    return Exchange(message_content(request.prompt, request.context), transcript, toolbox, columns)


def reply_to(request: Request, exchange: Exchange) -> Reply:
    saw_secrets = request.settings.saw_secrets(walk_calls(exchange.transcript.blocks))
    return Reply(exchange.transcript.answer, exchange.structured, exchange.raw_structured, saw_secrets)
