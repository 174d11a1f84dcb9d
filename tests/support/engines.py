"""A map's two engines, for tests that hold on both."""

import json

import pytest

from agent_notebook.testing import text
from agent_notebook.testing._replies import stream_events

# Any variable that only the CLI understands will do, and this one changes no request.
FOR_THE_CLI = {"CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY": "1"}
on_both_engines = pytest.mark.parametrize("engine", ["direct", "cli"], indirect=True)
on_the_cli = pytest.mark.parametrize("engine", ["cli"], indirect=True)

USAGE = {"input_tokens": 10, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 3000, "output_tokens": 40}
# What the CLI asks for under each name, and what it charges for USAGE. tests/cli/test_engines.py holds it to that.
MODELS = {
    None: ("claude-opus-5-6", 0.00244),
    "opus": ("claude-opus-5-6", 0.00244),
    "Sonnet": ("claude-sonnet-5-6", 0.00122),
    "haiku": ("claude-haiku-5-5", 0.000076),
    "fable": ("claude-fable-5-2", 0.00428),
    "claude-haiku-4-5-20251001": ("claude-haiku-4-5-20251001", 0.00076),
    "claude-sonnet-4-6": ("claude-sonnet-4-6", 0.00228),
    "claude-opus-4-7": ("claude-opus-4-7", 0.0038),
}


def using(usage):
    """A `respond` whose replies report this usage."""

    def respond(request):
        events = stream_events(request.body["model"], [text("Fine.")], usage)
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()

    return respond


def footer(capsys):
    """The facts under the last map that was printed."""
    return capsys.readouterr().out.splitlines()[-1].strip("[]").split(" | ")
