"""A stored record of a call that started a subprocess and a thread."""

import shutil
from pathlib import Path

import pytest

from agent_notebook import AgentError


def test_it_replays_while_they_print_the_same_lines(make_agent):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2-spawned", ".agent_notebook")

    def run_with(*words):
        return make_agent(namespace={"words": list(words)}, allowed_tools=["python"], cache="only").run("say them")

    lines = run_with("b", "a").tool_calls[0].result.split("\n")
    lines.remove("thread")  # it races with the subprocesses' lines
    assert lines == ["start", "b", "a"]
    with pytest.raises(AgentError, match="another result"):
        run_with("a", "c")
