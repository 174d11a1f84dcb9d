"""A row's request as the Messages API takes it, directly or in a batch. It is quick to import."""

from __future__ import annotations

from .._claude.direct.params import Params
from .._core.transcript import Json
from .._requests.request import Request


def params_for(request: Request, params: Params) -> Json:
    correction = request.correction.message(quoting=True) if request.correction else ""
    return params.for_row(request.pieces or [request.prompt], request.shared_chars, request.context, correction)
