"""The one request of a pinned turn: with no tools, it writes the answer again from today's results.

The model is not shown the recorded answer, so it cannot copy an old figure.
"""

from __future__ import annotations

import re
import uuid
from dataclasses import replace
from datetime import datetime, timezone
from textwrap import indent

from .._claude.contract import Exchange, Halted, Setup
from .._claude.endpoint import credential_source
from .._core import shared_loop
from .._core.errors import Failure
from .._core.limits import RESULT_IMAGES, one_line
from .._core.tools.tool import ASK, Decision, Screening, ToolResult
from .._core.transcript import Call, Json, Notice, Text, Transcript
from .._output.render.safe import encodable
from .._requests.request import Reply, Request
from .._values.sent.displayed import with_displayed
from .._values.variables.context import message_content, with_section
from .pinned import NEW_CODE, PinnedTurn
from .process import import_sdk

_UNFIT = "CODE DOES NOT FIT"
_SAYS_UNFIT = re.compile(rf"(?m)^\W*{_UNFIT}\W*(.*)")
_TASK = f"""<system-reminder>
This request was first answered on earlier data. Any code from then has just run again on today's data, and its \
results are in the context above. For this one reply you can run nothing. Answer the request from today's \
results and the conversation so far, and state no figure that they do not support. If a call that was not \
repeated bears on the answer, say so, and never say that it was done. If the code no longer answers the request, for \
instance because it names a value or assumes something that has changed, \
reply with only "{_UNFIT}: " and the reason.
</system-reminder>"""
_BRING_TOOLS = {"mcp_servers", "agents", "plugins", "skills", "hooks", "can_use_tool", "resume", "session_id"}
_NO_WORDS = "No credentials were found, so today's results are shown with no written answer."


async def rewrite(
    request: Request, pinned: PinnedTurn, history: list[Json], transcript: Transcript
) -> tuple[Reply, list[Json]]:
    """The new answer, and the turn as later ones are to remember it. Without credentials the results are the answer."""
    images = [output.image for call in pinned.calls for output in call.outputs if output.image]
    report, images = await shared_loop.in_thread(
        with_displayed, _report(pinned, len(images)), images[:RESULT_IMAGES], request.settings.long_edge
    )
    context = with_section(request.context, "today's results", report, images)
    content = message_content(request.prompt, context)
    assert isinstance(content, list)
    content.append({"type": "text", "text": _TASK})
    exchange = Exchange(content, transcript, _NoTools(), request.schema.column_types if request.schema else None)
    transcript.set_activity("Rewriting the answer")
    session = (await import_sdk())(_without_tools(request), history)
    transcript.add(context)
    try:
        await session.ask(exchange)
    except Failure as failure:
        _fail_if_unfit(transcript)
        if failure.cause == "limit" and "turn limit" in failure.message:
            raise Failure("output", "The model's one reply was not a usable answer. Run again.") from None
        if failure.cause != "credentials" or credential_source(request.settings.environ):
            raise
        transcript.remove(context)
        transcript.add(Notice(_NO_WORDS, warning=True))
        # A call's row is folded, and here its result is all that there is to read.
        results = [call.result for call in pinned.calls if call.code is not None and call.result and call.outputs]
        if printed := indent("\n\n".join(results), "    "):
            transcript.add(Text([printed]))
        if request.schema:
            raise Failure("credentials", f"The typed answer has to be written again. {failure.message}") from None
        return Reply(printed), _unanswered(content)
    finally:
        session.abandon()
    _fail_if_unfit(transcript)
    return Reply(transcript.answer, exchange.structured, exchange.raw_structured), exchange.entries


def _report(pinned: PinnedTurn, images: int) -> str:
    parts = [" ".join(dict.fromkeys(pinned.differences))]
    for call in pinned.calls:
        result = ToolResult(call.result or "(no output)", changes=tuple(call.changes)).for_model
        asked = call.input if call.code is None else call.code
        parts.append(f"Call to {call.name}:\n{asked}\nIts result today ({call.status}):\n{result}")
    if images > RESULT_IMAGES:
        parts.append(f"Only the first {RESULT_IMAGES} of its {images} images follow.")
    if pinned.not_repeated:
        listed = "".join(f"\n- {call}" for call in pinned.not_repeated)
        parts.append(f"These calls were not repeated. They had no effect today, and their results are unknown:{listed}")
    return re.sub(r"(?i)<(?=\s*/?\s*system-reminder)", "&lt;", encodable("\n\n".join(parts)))


def _without_tools(request: Request) -> Setup:
    sdk = {name: value for name, value in request.settings.sdk.items() if name not in _BRING_TOOLS}
    sdk |= {"strict_mcp_config": True, "max_turns": 1}
    sdk["extra_args"] = {flag: value for flag, value in sdk.get("extra_args", {}).items() if flag != "mcp-config"}
    settings = replace(request.settings, sdk=sdk, tools=[], functions={})
    return settings.setup(request.schema.request if request.schema else None)


def _fail_if_unfit(transcript: Transcript) -> None:
    if said := _SAYS_UNFIT.search(transcript.text):
        for block in [block for block in transcript.blocks if isinstance(block, Text)]:
            transcript.remove(block)
        reason = one_line(said[1], 400).rstrip(".") or "it gave no reason"
        raise Failure("replay", f"The model says that the recorded code no longer fits the data: {reason}. {NEW_CODE}")


def _unanswered(content: list[Json]) -> list[Json]:
    """Entries as the CLI would log them, so that a later turn still learns today's results."""
    said = {"user": content, "assistant": [{"type": "text", "text": "(No answer was written.)"}]}
    now = datetime.now(timezone.utc).isoformat()
    return [
        {"type": role, "uuid": str(uuid.uuid4()), "timestamp": now, "message": {"role": role, "content": blocks}}
        for role, blocks in said.items()
    ]


class _NoTools:
    async def screen(self, call: Call, arguments: Json) -> Screening:
        return ASK

    async def permit(self, call: Call) -> Decision:
        return Decision(False, "No tool can run in a pinned turn.")

    async def run_tool(self, call: Call) -> ToolResult:
        raise Halted

    async def call_ended(self, call: Call) -> None:
        pass
