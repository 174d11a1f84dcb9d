"""The line under a run: how it stands, and what it took."""

from __future__ import annotations

import time
from datetime import datetime

from ..._core.limits import plural
from ..._core.tools.catalog import tool_named
from ..._core.transcript import Summary, Transcript, walk_calls
from .parts import button_html, clock, copy_button_html, dollars, footer_html, seconds
from .safe import escape

SCRIPTED = "scripted model, not Claude"
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def run_footer_html(transcript: Transcript, stop_hint: str) -> str:
    summary, actions, facts = transcript.summary, "", run_facts(transcript.summary)
    label = state_label(summary)
    if summary.status == "running":
        actions = button_html("Stop", "stop")
        calls = list(walk_calls(transcript.blocks[-50:]))
        running = [call for call in calls if call.status == "running"]
        if transcript.questions:
            label = "Waiting for you"
        elif running and not (calls[-1].status == "waiting" and running[-1].children):  # a subagent, whose call waits
            label = f"Running {tool_named(running[-1].name).shown_name}"
            facts.append(stop_hint if running[-1].ran else "")
        elif calls and calls[-1].status == "waiting":
            label = "Waiting for the kernel" if tool_named(calls[-1].name).needs_namespace else "Waiting"
    elif transcript.code:
        actions = copy_button_html("Copy code", transcript.code)
    look = "stale" if summary.stale and summary.status == "done" else summary.status
    return footer_html("aside" if summary.set_aside and summary.status != "running" else look, label, facts, actions)


def set_aside_html(summary: Summary) -> str:
    if not summary.set_aside:
        return "<div></div>"
    style = "border-left:3px solid #999;margin-bottom:8px;padding:4px 10px;font-size:.9em"
    words = f"<b>Set aside</b>, since {escape(summary.set_aside)}. The model no longer sees this turn."
    return f'<div class=anb-set-aside style="{style}">{words}</div>'


def state_label(summary: Summary) -> str:
    if summary.status == "done":
        if summary.set_aside:
            return "Set aside"
        label = "Replayed" if summary.recorded_at else "Done"
        return f"{label}, may be out of date" if summary.stale else label
    return summary.activity if summary.status == "running" else summary.status.capitalize()


def run_facts(summary: Summary) -> list[str]:
    facts = [SCRIPTED if summary.scripted else summary.model or "", f"turn {summary.turn}" if summary.turn else ""]
    if summary.duration is None:
        return [*facts, clock(time.monotonic() - summary.started)]
    if summary.recorded_at:
        when = datetime.fromisoformat(summary.recorded_at).astimezone()
        unchecked = f"{plural(summary.unchecked, 'call')} not re-checked" if summary.unchecked else ""
        again = "to ask again, run it once more or use --cache refresh"
        return [*facts, f"recorded {when:%Y-%m-%d %H:%M}", "no cost", unchecked, again]
    if summary.pinned_at:
        facts += ["pinned", f"recorded {datetime.fromisoformat(summary.pinned_at).astimezone():%Y-%m-%d %H:%M}"]
        facts.append(f"{plural(summary.not_repeated, 'call')} not repeated" if summary.not_repeated else "")
    facts.append(seconds(summary.duration))
    if sent := sum(summary.usage.get(name) or 0 for name in _INPUT_TOKENS):
        facts.append(f"{sent:,} in, {summary.usage.get('output_tokens') or 0:,} out tokens")
    return [*facts, "cost unknown" if summary.cost_usd is None else f"est. {dollars(summary.cost_usd)}"]
