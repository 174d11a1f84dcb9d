"""What becomes of a turn that follows a stale record, which the user chose to keep."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._core.transcript import Context, Notice, Transcript
from .._requests.request import Request
from .conversation import Turn

_SUMMARY = "a note on stale turns"


def with_stale_warning(request: Request, earlier: Sequence[Turn], transcript: Transcript) -> Request:
    """Tell the user now, and the model through the request that is returned."""
    numbers = [str(number) for number, turn in enumerate(earlier, 1) if turn.stale]
    if not numbers:
        return request
    which = f"turn {numbers[0]}" if len(numbers) == 1 else f"turns {', '.join(numbers[:-1])} and {numbers[-1]}"
    transcript.mark_stale()
    transcript.add(Notice(f"This rests on the stale record that you kept for {which}, so it may be out of date.", True))
    note = (
        f"<system-reminder>\nThe data or files have changed since {which} of this conversation. The tool results and "
        "figures from there on are out of date. Work out again any that you need, and do not mix old figures with new "
        "ones. If you repeat an old one, say that it is out of date.\n</system-reminder>"
    )
    if context := request.context:
        context = replace(context, summary=f"{context.summary}, {_SUMMARY}", text=f"{context.text}\n{note}")
    return replace(request, context=context or Context(_SUMMARY, note))
