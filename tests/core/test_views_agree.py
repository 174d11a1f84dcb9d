"""However the SDK's events are cut, split and interleaved, the live, saved and replayed views agree."""

import io
import json

import claude_agent_sdk as sdk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support.mirror import Mirror

from agent_notebook._claude.translate import Translator
from agent_notebook._core.transcript import OPEN_STATUSES, Call, Transcript, walk_calls
from agent_notebook._output.render.plain import TextStream
from agent_notebook._output.render.run_view import RunView
from agent_notebook._records.format import StoredBlock, stored

PHRASES = ["One **two**", " three.", "\n\n", "- a\n- b\n", "```py\nx = 1\n", "| a |\n|---|\n| 1 |\n", "<b>😀 $x$"]
words = st.lists(st.sampled_from(PHRASES), min_size=1, max_size=4).map("".join)
blocks = st.tuples(st.sampled_from(["text", "text", "thinking", "tool_use"]), words)


def event(kind, **fields):
    return sdk.StreamEvent("uuid", "session", {"type": kind, **fields})


def block_events(draw, name, index, kind, body, *, cut):
    """The events of one block, the message that confirms it, and the messages of its result."""
    call_id, arguments = f"{name}-{index}", {"command": body}
    start = {"type": kind, "id": call_id, "name": "Bash"}
    whole = json.dumps(arguments) if kind == "tool_use" else body
    sent = whole[: draw(st.integers(0, len(whole)))] if cut else whole
    size = draw(st.integers(1, 20))
    delta, key = ("input_json_delta", "partial_json") if kind == "tool_use" else (f"{kind}_delta", kind)
    pieces = [{"type": delta, key: sent[at : at + size]} for at in range(0, len(sent), size)]
    events = [event("content_block_start", index=index, content_block=start)]
    events += [event("content_block_delta", index=index, delta=piece) for piece in pieces]
    if cut or (kind != "tool_use" and body.isspace()):
        return events, [], []
    content = {
        "text": sdk.TextBlock(body),
        "thinking": sdk.ThinkingBlock(body, ""),
        "tool_use": sdk.ToolUseBlock(call_id, "Bash", arguments),
    }[kind]
    results = []
    if kind == "tool_use":
        if draw(st.booleans()):
            child = sdk.ToolUseBlock(f"{call_id}-child", "Read", {"file_path": body})
            results.append(sdk.AssistantMessage([child], "model", parent_tool_use_id=call_id))
        results.append(sdk.UserMessage([sdk.ToolResultBlock(call_id, body, draw(st.booleans()))]))
    return events, [sdk.AssistantMessage([content], "model", message_id=name)], results


@st.composite
def turns(draw):
    """A run's messages, and the text that they confirm."""
    messages, confirmed = [], ""
    for number in range(draw(st.integers(1, 4))):
        name, content = f"m{number}", draw(st.lists(blocks, min_size=1, max_size=3))
        how, late = draw(st.sampled_from(["whole", "cut", "no deltas"])), []
        messages += [] if how == "no deltas" else [event("message_start", message={"id": name})]
        for index, (kind, body) in enumerate(content):
            cut = how == "cut" and index == len(content) - 1
            events, record, results = block_events(draw, name, index, kind, body, cut=cut)
            messages += record if how == "no deltas" else events + record
            confirmed += body if record and kind == "text" else ""
            (messages if draw(st.booleans()) else late).extend(results)
        messages += [event("message_stop"), event("never_heard_of"), *late]
        if draw(st.booleans()):
            messages.append(sdk.SystemMessage(draw(st.sampled_from(["api_retry", "never_heard_of"])), {}))
    return [*messages, sdk.ResultMessage("success", 1, 1, False, 1, "session")], confirmed


def rendered(transcript):
    view = RunView(transcript)
    view.refresh()
    return view.page.html()


def replayed(transcript):
    copy, adapter = Transcript(), TypeAdapter(list[StoredBlock])

    def play(stored_blocks, parent):
        for block in stored_blocks:
            copy.add(restored := block.restored(), parent)
            if isinstance(restored, Call):
                play(block.children, restored)

    play(adapter.validate_json(adapter.dump_json([*map(stored, transcript.blocks)])), None)
    copy.summary = transcript.summary
    return copy


@settings(max_examples=250)
@given(turns(), st.randoms(use_true_random=False))
def test_live_saved_and_replayed_views_agree(turn, random):
    messages, confirmed = turn
    transcript, mirror, terminal = Transcript(), Mirror(), io.StringIO()
    translator, view = Translator(transcript, {}, None), RunView(transcript)
    TextStream(transcript, terminal.write)
    every = random.randint(1, 12)
    for number, message in enumerate(messages):
        translator.feed(message)
        if number % every == 0:
            view.refresh()
            mirror.apply(view.page.take_patches())
    transcript.finish(None)
    view.refresh()
    mirror.apply(view.page.take_patches())

    assert "".join(transcript.text.split()) == "".join(confirmed.split())
    assert not any(call.status in OPEN_STATUSES for call in walk_calls(transcript.blocks))
    assert mirror.html() == view.page.html() == rendered(transcript) == rendered(replayed(transcript))
    assert terminal.getvalue().rstrip().endswith("est. $0.00]")
