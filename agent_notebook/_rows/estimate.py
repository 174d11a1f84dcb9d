"""What requests will cost: first from their size and the model's prices, and then from what others like them cost."""

from __future__ import annotations

import base64
import io
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from .._claude.direct.models import ALIASES, model_for
from .._core.errors import Failure
from .._core.transcript import Image, Pdf
from .._requests.request import Request
from .._values.sent.image_sizes import long_edge_for, most_tokens, tokens_in
from .prompts import Prompts

USUAL_ANSWER_TOKENS = 300
_BYTES_PER_TOKEN, _PDF_BYTES_PER_TOKEN = 3.5, 25
_IMAGE_HEADER_CHARS = 2**17
_SYSTEM_TOKENS, TOOL_TOKENS = 70, 350  # our own system prompt; what the service adds to a request with a tool
_SAMPLED_ROWS, _SAMPLED_MEDIA_ROWS = 100, 12
_ROWS_TO_LEARN = 3

Sample = Iterable[tuple[Request, float]]  # each with the number of requests that it stands for


def sample_of(prompts: Prompts, places: Sequence[int], common: Request) -> Sample:
    """One row from each stretch of `places`. It reads the frame and a few files."""
    for place, weight in _spread(places, _SAMPLED_MEDIA_ROWS if prompts.has_media else _SAMPLED_ROWS):
        with suppress(Failure):  # a row that cannot be sent costs nothing
            yield prompts.request_for(prompts.at(place), common), weight


def _spread(places: Sequence[int], most: int) -> Iterator[tuple[int, int]]:
    count, chance = min(most, len(places)), random.Random(0)
    for number in range(count):
        start, end = len(places) * number // count, len(places) * (number + 1) // count
        yield places[chance.randrange(start, end)], end - start


class Prices(NamedTuple):
    """Dollars for one token."""

    sent: float
    cached: float
    written: float


@cache
def prices_of(model: str) -> Prices | None:
    """A name such as "opus[1m]", or a cloud's own, is priced as the newest of its family. The first call is slow."""
    from .._claude.direct.prices import price_of

    kinds = ("input_tokens", "cache_read_input_tokens", "output_tokens")
    for name in (model, *(newest for family, newest in ALIASES.items() if family in model.lower())):
        if found := [price.cost_usd / 1000 for kind in kinds if (price := price_of(name, {kind: 1000}))]:
            return Prices(*found)
    return None


class Estimate:
    """For the requests that have one model, system prompt and schema. `rate` is the share of the price charged.

    A request's cost has two parts. Its own input can be measured before it is sent. The rest, which is the answer and
    the input that all rows share, is guessed until some rows have shown it.
    """

    def __init__(self, request: Request, rate: float = 1.0) -> None:
        self.settings, self._rate = request.settings, rate
        schema = request.schema.request if request.schema else None
        setup = request.settings.setup(schema, remember=False)
        model = model_for(setup.options, setup.environ)
        self.model, self._most_answer_tokens = model.name, model.params["max_tokens"]
        self._image_tokens = most_tokens(long_edge_for(model.name))
        shared: list[str | Image] = [str(setup.options["system_prompt"]), setup.append_system]
        shared += [request.prompt[: request.shared_chars], json.dumps(schema) if schema else ""]
        shared += [request.context.text, *request.context.images] if request.context else []
        self._shared_tokens = _SYSTEM_TOKENS + (TOOL_TOKENS if schema else 0) + sum(map(self._tokens, shared))
        self._is_cached = rate == 1 and self._shared_tokens >= model.least_cached  # in a batch that is not certain
        # In a batch, any row may be the one to write the one-hour cache, which costs double.
        self._write_factor = 2 if rate < 1 and self._shared_tokens >= model.least_cached else 1
        self.has_price = prices_of(model.name) is not None
        # The CLI charges a model that it does not know at the default model's prices.
        self._prices = prices_of(model.name) or prices_of(ALIASES["opus"]) or Prices(0, 0, 0)
        self.expected = self._expected_tokens = 0.0  # requests, and their own input
        self.expected_rows = 0.0  # that they answer
        self.seen, self._seen_tokens = 0, 0.0
        self._rest_usd = self.dearest_rest_usd = 0.0

    def own_tokens(self, request: Request) -> float:
        tokens = sum(map(self._tokens, request.pieces)) if request.pieces else self._tokens(request.prompt)
        tokens -= self._tokens(request.prompt[: request.shared_chars])
        if self._prices.sent:  # a pack's answers grow with its rows too, so they count as input of the same price
            tokens += request.more_answer_tokens * self._prices.written / self._prices.sent
        return tokens + self._tokens(request.correction.message(quoting=True)) if request.correction else tokens

    def expect(self, request: Request, weight: float) -> None:
        self.expected += weight
        self.expected_rows += weight * request.row_count
        self._expected_tokens += weight * self.own_tokens(request)

    def learn(self, own_tokens: float, cost_usd: float) -> None:
        rest = cost_usd - self.input_usd(own_tokens)
        self.seen, self._seen_tokens = self.seen + 1, self._seen_tokens + own_tokens
        self._rest_usd, self.dearest_rest_usd = self._rest_usd + rest, max(self.dearest_rest_usd, rest)

    def input_usd(self, tokens: float) -> float:
        return tokens * self._prices.sent * self._rate

    def rest_usd(self, answer_tokens: float) -> float:
        """With nothing read from the prompt cache."""
        answer = min(answer_tokens, self._most_answer_tokens) * self._prices.written * self._rate
        return self.input_usd(self._shared_tokens * self._write_factor) + answer

    @property
    def shared_tokens(self) -> float:
        return self._shared_tokens

    @property
    def mean_rest_usd(self) -> float:
        return self._rest_usd / max(self.seen, 1)

    @property
    def mean_tokens(self) -> float:
        return self._expected_tokens / (self.expected or 1)

    @property
    def is_learnt(self) -> bool:
        return self.seen >= _ROWS_TO_LEARN

    def likely_usd(self) -> float:
        """The mean cost of the requests that are still to come."""
        if self.is_learnt:
            return max(self.input_usd(self._tokens_to_come()) + self.mean_rest_usd, 0.0)
        return self.guess_usd(self.model)

    def guess_usd(self, model: str) -> float:
        """The same on any model, from sizes alone. It is 0 where the price is not known."""
        prices = prices_of(model) or Prices(0, 0, 0)
        shared = self._shared_tokens * (prices.cached if self._is_cached else prices.sent)
        answer = min(USUAL_ANSWER_TOKENS, self._most_answer_tokens) * prices.written
        return (self._tokens_to_come() * prices.sent + shared + answer) * self._rate

    def _tokens_to_come(self) -> float:
        if self.seen >= self.expected:
            return self._seen_tokens / max(self.seen, 1)
        return max(self._expected_tokens - self._seen_tokens, 0.0) / (self.expected - self.seen)

    def _tokens(self, piece: str | Image) -> float:
        if isinstance(piece, str):
            return (len(piece) if piece.isascii() else len(piece.encode(errors="replace"))) / _BYTES_PER_TOKEN
        if isinstance(piece, Pdf):
            return max(piece.size / _PDF_BYTES_PER_TOKEN, self._image_tokens)
        try:
            import PIL.Image

            return tokens_in(PIL.Image.open(io.BytesIO(base64.b64decode(piece.base64[:_IMAGE_HEADER_CHARS]))).size)
        except Exception:  # the header may be longer than what was read
            return self._image_tokens
