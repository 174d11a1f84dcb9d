"""What a record keeps, and that it stays as it was written."""

import json
import shutil
from pathlib import Path

import pytest

from agent_notebook import ReplayError
from agent_notebook.testing import tool

FORMAT_2 = Path(__file__).parents[1] / "fixtures" / "format-2"
CODE = "total = sum(sales)\ntotal"


def the_record():
    [path] = Path(".agent_notebook/turns").glob("*.json")
    return path


def from_the_fixture(make_agent):
    Path(".env").write_text("KEY=MARKER")
    agent = make_agent(cache="only", namespace={"sales": [3, 4]}, allowed_tools="python")
    return agent, agent.run("Add up sales.")


def test_format_2_still_opens_whole(make_agent, model, capsys):
    shutil.copytree(FORMAT_2, ".agent_notebook")
    agent, run = from_the_fixture(make_agent)
    assert (run.answer, run.code) == ("The total is 7 €.", CODE)
    assert "skipped 1 file that may hold secrets; not re-checked" in capsys.readouterr().out
    assert make_agent(cache="only").map(["a", "b"], "Shout {value}")["answer"].tolist() == ["A!", "B!"]
    assert model.requests == []
    agent.run("And now?", cache="off")
    assert "The total is 7" in model.requests[0].text


def test_layout_and_line_ends_are_no_damage(make_agent):
    shutil.copytree(FORMAT_2, ".agent_notebook")
    laid_out = json.dumps(json.loads(the_record().read_bytes()), indent=4, sort_keys=True, ensure_ascii=False)
    the_record().write_bytes(laid_out.replace("\n", "\r\n").encode("utf-8-sig"))
    assert from_the_fixture(make_agent)[1].replayed


@pytest.mark.parametrize(("old", "new"), [("is 7", "is 8"), ('"checksum"', '"other"'), ('"format": 2', '"format": 1')])
def test_any_change_is_damage(make_agent, old, new):
    shutil.copytree(FORMAT_2, ".agent_notebook")
    the_record().write_text(the_record().read_text().replace(old, new))
    with pytest.raises(ReplayError, match="is damaged"):
        from_the_fixture(make_agent)


def test_outputs_that_are_left_out_are_not_recorded_but_still_compared(make_agent, model):
    def run(odd_one, warn=False):
        namespace = {"odd_one": odd_one, "warn": warn}
        return make_agent(cache="auto", namespace=namespace, allowed_tools="python").run("go")

    code = """import sys
if warn: print('careful', file=sys.stderr)
for n in range(40):
    print(f'<{n}>' * 1000, n == odd_one)
    print('.', file=sys.stderr)"""
    model.script(tool("python", code=code))
    assert "<39>" in run(-1).tool_calls[0].result
    assert "<20>" not in the_record().read_text()
    assert run(-1).replayed
    assert run(-1, warn=True).replayed
    with pytest.raises(ReplayError, match="another result"):
        run(20)


def test_a_search_in_format_2_is_still_checked(make_agent):
    shutil.copytree(FORMAT_2.with_name("format-2-search"), ".agent_notebook")
    Path("notes.txt").write_text("euros\n")
    assert make_agent(cache="only").run("Which currency?").answer == "In euros."
    Path("notes.txt").write_text("no euros\n")
    with pytest.raises(ReplayError):
        make_agent(cache="only").run("Which currency?")
