"""A pack: several rows of one variant in one request. Nothing here knows how the request travels.

A transport uses it in three steps, all off the shared loop, since they read the frame and run validators:

1. `cut(tasks)` gives `Pack`s, and plain `RowTask`s for the rows that go alone.
2. `pack.request()` is sent with the setup of `variant.asking.for_packs`. The variant's own engine takes either kind.
3. `pack.settle(reply, transcript)` takes the reply, or the `Failure` in its place, and the transcript that holds its
   cost. It records the valid answers. Hand each of `ended` to `Backlog.finish`, and ask for what is in `again`.

Only the pack's transcript counts towards the job's cost. Those of its rows hold shares of the same money.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from ..._claude.direct.models import model_for
from ..._core.errors import Failure
from ..._core.transcript import Image, Pdf, Transcript
from ..._requests.execute import validate
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Outcome, Reply, Request
from ..prompts import check_sendable
from ..tasks import RowTask, RowVariant

_MOST_TEXT_BYTES = 300_000  # about half of the smallest context window
_MOST_IMAGES = 20  # with more in a request, the service takes only small ones
_MOST_MEDIA_BYTES = 20_000_000
_PDF_BYTES_PER_TEXT_BYTE = 8
_OF_THE_PACK = ("refusal", "limit", "output", "api", "input")  # failures that a part of the pack may not meet
# JSON leaves these as they are, but a model may read them as the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

Pieces = list[str | Image]


class Settled(NamedTuple):
    ended: list[tuple[RowTask, Lifecycle[Outcome]]]  # answered, or failed for good
    again: list[Pack | RowTask]


@dataclass(eq=False)
class Pack:
    tasks: list[RowTask]  # two or more, of one variant
    last_reply: Reply | None = None
    is_too_large: bool = False  # as `request` found, or it has a row that cannot be sent
    # A batch's pack may be collected for only some of its rows: then their numbers, and how many were sent.
    numbers: Sequence[int] = ()
    sent: int = 0

    text = ""
    has_media = True  # so that its request is made off the shared loop

    @property
    def variant(self) -> RowVariant:
        return self.tasks[0].variant

    @property
    def row(self) -> int:
        return self.tasks[0].row

    def request(self) -> Request:
        """Raises `Failure` if these rows cannot go together, and `settle` then cuts them anew."""
        asking, room = self.variant.asking, _Room(self.variant)
        opening = self.variant.prompts.pack_opening
        pieces: Pieces = [opening]
        for number, own in enumerate(_values_of(self.tasks), 1):
            if own is None or not room.take(own):
                self.is_too_large = True
                raise Failure("input", "These rows do not fit in one request.")
            pieces += [f"{number} " if number == 1 else f"\n{number} ", *own]
        joined = list(_joined(pieces))
        return replace(
            asking.for_packs.request,
            prompt="".join(it if isinstance(it, str) else "[file]" for it in joined),
            pieces=tuple(joined) if len(joined) > 1 else (),
            shared_chars=len(opening),
            row_count=len(self.tasks),
            more_answer_tokens=(len(self.tasks) - 1) * asking.pack_form.answer_tokens,
        )

    async def ask(self, request: Request, lifecycle: Lifecycle[Any]) -> Reply:
        self.last_reply = await self.variant.engine.ask(request, lifecycle)
        return self.last_reply

    def settle(self, reply: Reply | Failure, asked: Transcript) -> Settled:
        count = len(self.tasks)
        for task in self.tasks:
            task.carried_usd += asked.spent_usd / count
        if isinstance(reply, Failure):
            if self.is_too_large:
                return Settled([], cut(self.tasks))
            if reply.cause in _OF_THE_PACK:
                halves = self.tasks[: count // 2], self.tasks[count // 2 :]
                return Settled([], [together(half) for half in halves if half])
            return Settled([(task, ended(task, _share(task, asked, count), reply)) for task in self.tasks], [])
        settled, replies = Settled([], []), self.variant.asking.pack_form.replies(reply, self.sent or count)
        for number, task in zip(self.numbers or range(1, count + 1), self.tasks, strict=True):
            if outcome := _valid(task, replies.get(number)):
                row = _share(task, asked, count)
                if recorder := task.variant.answers.recorder(task.key, row):
                    recorder.save(replies[number])
                task.last_reply = replies[number]
                settled.ended.append((task, ended(task, row, outcome)))
            else:
                settled.again.append(task)
        return settled


def together(tasks: Sequence[RowTask]) -> Pack | RowTask:
    return Pack(list(tasks)) if len(tasks) > 1 else tasks[0]


def most_rows(variant: RowVariant) -> int:
    """As many as the user asked for, if their answers leave half of the model's output for thinking."""
    asking = variant.asking
    if asking.pack == 1:
        return 1
    settings = asking.request.settings
    room: int = model_for(settings.sdk, settings.environ).params["max_tokens"] // 2
    return max(min(asking.pack, room // asking.pack_form.answer_tokens), 1)


def cut(tasks: Sequence[RowTask]) -> list[Pack | RowTask]:
    """Tasks of one variant, as requests that fit. A row that cannot be sent goes alone, and so fails alone."""
    if not tasks:
        return []
    variant = tasks[0].variant
    groups: list[list[RowTask]] = [[]]
    alone, room, most = [], _Room(variant), most_rows(variant)
    for task, own in zip(tasks, _values_of(tasks), strict=True):
        if own is not None and len(groups[-1]) < most and room.take(own):
            groups[-1].append(task)
        elif own is not None and (fresh := _Room(variant)).take(own):
            groups.append([task])
            room = fresh
        else:
            alone.append(task)
    return [*(together(group) for group in groups if group), *alone]


def ended(task: RowTask, row: Transcript, result: Outcome | Failure) -> Lifecycle[Outcome]:
    """A row that had no request of its own, in the form that a collector takes."""
    lifecycle: Lifecycle[Outcome] = Lifecycle(row, task.variant.asking.request.settings.host, may_ask=False)
    if isinstance(result, Failure):
        lifecycle.error = result.to_error()
    else:
        lifecycle.result = result
    row.finish(result if isinstance(result, Failure) else None)
    return lifecycle


class _Room:
    """What one request can still take."""

    def __init__(self, variant: RowVariant) -> None:
        context = variant.asking.request.context
        shared: Pieces = [variant.prompts.pack_opening]
        shared += [context.text, *context.images] if context else []
        limits = _MOST_TEXT_BYTES, _MOST_IMAGES, _MOST_MEDIA_BYTES
        self._left = [limit - size for limit, size in zip(limits, _sizes(shared), strict=True)]

    def take(self, pieces: Pieces) -> bool:
        sizes = _sizes(pieces)
        if any(size and size > left for left, size in zip(self._left, sizes, strict=True)):
            return False
        self._left = [left - size for left, size in zip(self._left, sizes, strict=True)]
        return True


def _sizes(pieces: Pieces) -> tuple[int, int, int]:
    media = [it for it in pieces if not isinstance(it, str)]
    text = sum(len(it.encode(errors="replace")) for it in pieces if isinstance(it, str))
    text += sum(it.size // _PDF_BYTES_PER_TEXT_BYTE for it in media if isinstance(it, Pdf))
    return text, len(media), sum(it.size for it in media)


def _values_of(tasks: Sequence[RowTask]) -> Iterator[Pieces | None]:
    """Each row's values as one line of JSON, with its images in place. None for a row that cannot be sent."""
    variant = tasks[0].variant
    common = variant.asking.request
    for task, pieces in zip(tasks, variant.prompts.packed([it.prompt for it in tasks], common), strict=True):
        try:
            check_sendable(replace(common, prompt=task.text))
        except Failure:
            yield None
        else:
            yield pieces and [it.translate(_LINE_BREAKS) if isinstance(it, str) else it for it in pieces]


def _joined(pieces: Pieces) -> Iterator[str | Image]:
    for is_text, group in groupby(pieces, lambda it: isinstance(it, str)):
        run = list(group)
        yield from ["".join(map(str, run))] if is_text else run


def _valid(task: RowTask, reply: Reply | None) -> Outcome | None:
    try:
        return validate(task.variant.request_at(task.prompt.place), reply) if reply else None
    except Exception:  # whatever a validator raises, it raises again when the row is asked alone
        return None


def _share(task: RowTask, asked: Transcript, count: int) -> Transcript:
    row, whole = Transcript(task.text), asked.summary
    row.add_spent(task.carried_usd, {})
    if whole.cost_usd is None:
        row.begin_spending()  # which leaves the cost unknown
    row.set_model(whole.model)
    row.set_scripted(whole.scripted)
    if whole.asking_seconds is not None:
        row.summary = replace(row.summary, asking_seconds=whole.asking_seconds / count)
    return row
