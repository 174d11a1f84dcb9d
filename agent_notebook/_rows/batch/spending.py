"""What a batch will cost. Nothing is known of that until it has ended, so budgets and confirmations use estimates."""

from __future__ import annotations

import json
from dataclasses import dataclass

from ..._claude.contract import Setup
from ..._claude.direct.models import Model
from ..._claude.direct.prices import price_of
from ..._core.transcript import Image, Pdf
from ..._requests.request import Request

BATCH_RATE = 0.5
USUAL_OUTPUT_TOKENS = 300
_BYTES_PER_TOKEN = 3.5
_PDF_BYTES_PER_TOKEN = 25
_IMAGE_TOKENS = 1600
_TOOL_TOKENS = 350  # that the service adds to a request with a tool
_MARGIN = 1.25


@dataclass(frozen=True)
class Estimator:
    usd_per_input: float  # token
    usd_per_output: float
    common_tokens: float
    most_output_tokens: int

    @classmethod
    def of(cls, setup: Setup, model: Model) -> Estimator | None:
        """None if the model's price is not known."""
        sent, written = (price_of(model.name, {kind: 1000}) for kind in ("input_tokens", "output_tokens"))
        if sent is None or written is None:
            return None
        common = _tokens(setup.options["system_prompt"] + setup.append_system)
        if setup.schema:
            common += _TOOL_TOKENS + _tokens(json.dumps(setup.schema))
        share = BATCH_RATE / 1000
        return cls(sent.cost_usd * share, written.cost_usd * share, common, model.params["max_tokens"])

    def likely(self, request: Request) -> float:
        return self._input_usd(request) + USUAL_OUTPUT_TOKENS * self.usd_per_output

    def to_reserve(self, request: Request, mean_usd: float | None) -> float:
        """Of a budget. Until some rows have shown their mean cost, each might write all that it is allowed."""
        if mean_usd is None:
            return self._input_usd(request) + self.most_output_tokens * self.usd_per_output
        return max(mean_usd, self._input_usd(request)) * _MARGIN

    def _input_usd(self, request: Request) -> float:
        pieces = list(request.pieces or [request.prompt])
        if request.context:
            pieces += [request.context.text, *request.context.images]
        return (self.common_tokens + sum(map(_tokens, pieces))) * self.usd_per_input


def _tokens(piece: str | Image) -> float:
    if isinstance(piece, str):
        return len(piece.encode(errors="replace")) / _BYTES_PER_TOKEN
    return max(piece.size / _PDF_BYTES_PER_TOKEN, _IMAGE_TOKENS) if isinstance(piece, Pdf) else _IMAGE_TOKENS
