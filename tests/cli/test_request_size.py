"""What every request starts with: the system prompt and the tools."""

import json
from pathlib import Path

import pytest
from claude_agent_sdk import PermissionResultAllow
from support.engines import on_both_engines

from agent_notebook import ApprovalError
from agent_notebook.testing import text, thinking, tool

QUESTION = {"question": "Which?", "header": "Unit", "multiSelect": False}
QUESTION["options"] = [{"label": label, "description": ""} for label in ("Feet", "Metres")]
PRESET = {"type": "preset", "preset": "claude_code", "append": "Their own words."}


def system(request):
    sent = request.body["system"]
    return sent if isinstance(sent, str) else "\n".join(block["text"] for block in sent)


@pytest.mark.parametrize("name", [None, "claude-sonnet-4-6"])
def test_a_first_request_is_small_and_has_every_tool(make_agent, model, name):
    agent = make_agent(model=name, namespace={})
    agent.run("one")
    agent.run("two", context=False)
    first, second = model.requests
    usual = {"Read", "Glob", "Grep", "Bash", "Edit", "Write", "WebSearch", "WebFetch", "AskUserQuestion", "python"}
    assert {name.removeprefix("mcp__kernel__") for name in first.tools} >= usual
    assert len(json.dumps(first.body["tools"], separators=(",", ":"))) < 16_500
    assert (first.body["tools"], first.body["system"][1:]) == (second.body["tools"], second.body["system"][1:])


def test_a_malformed_question_goes_back_to_the_model(agent, model):
    model.script(tool("AskUserQuestion", questions=[{"question": "Which?", "options": ["a", "b"]}]))
    model.script(tool("AskUserQuestion", questions=[QUESTION]))
    with pytest.raises(ApprovalError, match="The agent asked 'Which"):
        agent.run("go")
    assert "$.questions[0].options[0]" in model.requests[-1].results[0]


def test_a_question_that_is_allowed_has_no_answer(make_agent, model):
    model.script(tool("AskUserQuestion", questions=[QUESTION]))
    [call] = make_agent(allowed_tools=["AskUserQuestion"]).run("go").tool_calls
    assert (call.name, call.result) == ("AskUserQuestion", "The user did not answer.")


def test_a_users_own_callback_still_gets_the_question_by_its_name(make_agent, model):
    async def answer(name, arguments, _context):
        return PermissionResultAllow(updated_input=arguments | {"answers": {"Which?": name}})

    model.script(tool("AskUserQuestion", questions=[QUESTION]))
    make_agent(can_use_tool=answer).run("go")
    assert '"Which?"="AskUserQuestion"' in model.requests[-1].results[0]


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        (None, "a Python program"),
        ("Their own words.", "Their own words."),
        (PRESET, "Their own words."),
        ({"type": "file", "path": "system.txt"}, "Their own words."),
    ],
    ids=["ours", "string", "preset", "file"],
)
def test_append_system_adds_to_any_prompt_for_as_long_as_it_is_given(make_agent, model, prompt, kept):
    Path("system.txt").write_text("Their own words.")
    model.respond = lambda request: [thinking("Hm."), text("Yes.")]
    agent = make_agent(system_prompt=prompt)
    agent.run("one")
    agent.run("two", append_system="--Answer in French.")
    agent.run("three")
    assert [kept in system(request) for request in model.requests] == [True] * 3
    assert ["--Answer in French." in system(request) for request in model.requests] == [False, True, False]


@on_both_engines
def test_append_system_reaches_rows(make_agent, model):
    make_agent(append_system="Answer in French.").map(["a"], "{value}")
    assert "one row of a data set" in system(model.requests[0])
    assert system(model.requests[0]).endswith("Answer in French.")


def test_append_system_names_a_record_only_when_given(make_agent):
    def replayed(added):
        with make_agent(cache="auto", append_system=added) as agent:
            return agent.run("go").replayed

    assert [replayed(added) for added in (None, " ", "French.", "French.\n")] == [False, True, False, True]
