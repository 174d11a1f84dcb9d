"""Between the request path and the CLI: a `Request` as an `Exchange`, and a finished one as a `Reply`."""

from __future__ import annotations

from .._claude.contract import Exchange
from .._core.transcript import Transcript, walk_calls
from .._requests.request import Reply, Request
from .._values.variables.context import message_content
from .toolbox import Toolbox


def exchange_for(request: Request, transcript: Transcript, toolbox: Toolbox, *, remembers: bool) -> Exchange:
    """`remembers` says whether the process still knows the try that a correction is about."""
    content = message_content(request.prompt, request.context, request.pieces)
    if request.correction and remembers:
        content = request.correction.message(quoting=False)
    elif request.correction:
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        content = [*blocks, {"type": "text", "text": request.correction.message(quoting=True)}]
    elif request.context and remembers:  # a map shows its context once, not for each row
        transcript.add(request.context)
    return Exchange(content, transcript, toolbox, request.schema.column_types if request.schema else None)


def reply_to(request: Request, exchange: Exchange) -> Reply:
    saw_secrets = request.settings.saw_secrets(walk_calls(exchange.transcript.blocks))
    return Reply(
        exchange.transcript.answer, exchange.structured, exchange.raw_structured, saw_secrets, exchange.requests
    )
