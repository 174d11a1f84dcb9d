"""The default system prompt says only what is true of the place and the tools."""

import pytest

from agent_notebook import Agent
from agent_notebook._hosts.script import ScriptHost
from agent_notebook._requests.settings import read_settings


def prompt(*, has_cells=False, has_page=False, **options):
    host = ScriptHost()
    host.has_cells, host.has_page = has_cells, has_page
    return read_settings(options, host).setup().options["system_prompt"]


def test_a_script_is_told_of_no_notebook():
    said = prompt()
    assert "a Python program" in said
    assert [word for word in ("Jupyter", "cell", "Markdown", "python tool") if word in said] == []
    assert "python tool" in prompt(namespace={})


def test_a_terminal_renders_nothing():
    said = prompt(has_cells=True, namespace={})
    assert "IPython terminal" in said
    assert [word for word in ("Jupyter", "Markdown", "$") if word in said] == []


@pytest.mark.parametrize("fewer", [{"tools": ["Read"]}, {"disallowed_tools": ["python"], "tools": ["python"]}], ids=str)
def test_it_names_no_tool_that_is_missing(fewer):
    notebook = {"has_cells": True, "has_page": True, "namespace": {}}
    assert "Jupyter notebook" in prompt(**notebook)
    assert "python tool" in prompt(**notebook)
    assert "python tool" not in prompt(**notebook, **fewer)
    assert "only if they are attached." in prompt(**notebook, **fewer)


@pytest.mark.parametrize(
    ("bad", "why"), [(["a"], "be a list"), ("a\0", "NUL"), ("x" * 200_000, "over")], ids=["list", "nul", "long"]
)
def test_bad_text_to_append_is_refused(bad, why):
    with pytest.raises(ValueError, match=why):
        Agent(append_system=bad)
