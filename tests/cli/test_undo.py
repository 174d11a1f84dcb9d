"""Changes and undo through the Python API."""

import os
from pathlib import Path

import pandas as pd
import pytest
from support.waiting import until

from agent_notebook import AgentWidget
from agent_notebook.testing import HttpError, text, tool


@pytest.fixture
def space():
    return {"df": pd.DataFrame({"price": [10.0, 20.0, None], "note": ["MARKER"] * 3}), "n": 1, "old": [1]}


@pytest.fixture
def agent(make_agent, space):
    return make_agent(
        namespace=space, allowed_tools="python,Write,Edit,Bash", tools="python,Read,Write,Edit,Bash,Agent"
    )


def ask(agent, model, *calls, **options):
    model.script(*(tool("python", code=call) if isinstance(call, str) else call for call in calls), "Done.")
    return agent.run(f"prompt-{len(agent.runs)}", **options)


def write(path, content):
    return tool("Write", file_path=path, content=content)


def test_the_user_and_the_model_hear_of_a_change_in_place_and_undo_reverts_it(agent, model, space, capsys):
    alias, before = space["df"], space["df"].copy()
    ask(agent, model)
    run = ask(agent, model, "df.dropna(inplace=True)\nprint('ok')", "n += 1\nnew = 2\ndel old\n1 / 0")
    first = run.changes[0]
    assert (first.name, first.summary, first.undoable) == ("df", "3 → 2 rows", True)
    assert sorted(map(str, run.changes[1:])) == ["n: rebound", "new: created", "old: deleted"]
    assert all(words in model.requests[-1].text for words in ("df: 3 → 2 rows", "old: deleted"))
    assert "MARKER" not in model.requests[-1].text
    assert [call.result.splitlines()[-1] for call in run.tool_calls] == ["ok", "ZeroDivisionError: division by zero"]
    assert "df: 3 → 2 rows" in capsys.readouterr().out
    agent.undo()
    assert capsys.readouterr().out == "Took back 1 turn: “prompt-1”\nRestored df, n, old. Removed new.\n"
    pd.testing.assert_frame_equal(alias, before)
    assert (space["df"] is alias, space["n"], space["old"], "new" in space) == (True, 1, [1], False)
    ask(agent, model)
    assert [f"prompt-{n}" in model.requests[-1].text for n in range(3)] == [True, False, True]
    assert "taken back" not in model.requests[-1].text


def test_files_come_back_byte_for_byte_also_from_a_subagent(agent, model, capsys):
    Path("a.txt").write_bytes(b"one\r\ntwo\r\n")
    Path("a.txt").chmod(0o640)
    edit = tool("Edit", file_path="a.txt", old_string="one", new_string="1")
    ask(agent, model, tool("Read", file_path="a.txt"), edit, write("a.txt", "all new"))
    spawn = tool("Agent", description="Write", prompt="Write it", subagent_type="general-purpose")
    run = ask(agent, model, spawn, write("deep/down/b.txt", "b"), text("Written."))
    assert (Path("a.txt").read_text(), list(map(str, run.changes))) == ("all new", ["deep/down/b.txt: created"])
    agent.undo(2)
    assert (os.listdir(), Path("a.txt").read_bytes()) == (["a.txt"], b"one\r\ntwo\r\n")
    assert Path("a.txt").stat().st_mode & 0o777 == 0o640
    assert capsys.readouterr().out.endswith(
        "Took back 2 turns: “prompt-1”, “prompt-0”\nRestored a.txt. Removed deep/down/b.txt.\n"
    )


def test_later_work_is_kept_and_whatever_remains_is_named_to_both(agent, model, space, capsys):
    sql = "import sqlite3\nsqlite3.connect('x.db').execute('create table t (a)')\ndf.to_csv('out.csv')\ndf.to_csv();"
    ask(agent, model, "df['price'] *= 2\nn = 5", write("a.txt", "theirs"), tool("Bash", command="touch made"), sql)
    space["df"].loc[0, "price"] = 99
    Path("a.txt").write_text("mine")
    capsys.readouterr()
    agent.undo()
    assert (space["df"].price.tolist()[:2], space["n"], Path("a.txt").read_text()) == ([99, 40], 1, "mine")
    shown = capsys.readouterr().out
    model.script(HttpError(413))
    with pytest.raises(Exception, match="too large"):
        agent.run("this one never arrives")
    ask(agent, model, context=False)
    for words in (
        "as it has changed since: a.txt.",
        "since: df.",
        "Bash (touch made)",
        "create table t",
        "df.to_csv('out.csv')",
    ):
        assert words in shown
        assert words in model.requests[-1].text
    assert "to_csv()" not in shown
    ask(agent, model)
    assert model.requests[-1].text.count("touch made") == 1


def test_a_retry_starts_from_the_old_values_and_files_and_leaves_new_variables(agent, model, space):
    vat = "df['price'] *= 1.2\ndf['gross'] = 1\ntotal = df.price.sum()"
    ask(agent, model, vat, write("a.txt", "a"), inputs=["df"])
    model.script(tool("python", code="seen = total\n" + vat), "Done.")
    AgentWidget(agent).retry().wait()
    assert (space["df"].price.tolist()[:2], space["seen"], Path("a.txt").exists()) == ([12, 24], 36, False)
    retried = model.requests[-2].text
    assert ("10.0 | MARKER" in retried, "gross" in retried, "Left in place: total" in retried) == (
        True,
        False,
        True,
    )


def test_after_an_undo_a_retry_is_of_the_turn_before(agent, model):
    ask(agent, model), ask(agent, model)
    agent.undo()
    AgentWidget(agent).retry().wait()
    assert (model.requests[-1].prompt, "prompt-1" in model.requests[-1].text) == ("prompt-0", False)


def test_undo_stops_a_run_and_takes_back_what_its_code_had_done(agent, model, space):
    model.script(tool("python", code="old.append(2)\nwhile True: pass"))
    run = agent.start("go")
    until(lambda: space["old"] == [1, 2])
    agent.undo()
    assert (run.status, space["old"]) == ("stopped", [1])
    assert ask(agent, model, "6 * 7").tool_calls[0].result == "42"


def test_without_copies_changes_are_still_told_and_nothing_is_claimed(agent, model, space, capsys):
    Path("a.txt").write_text("old")
    run = ask(agent, model, "old.append(2)", tool("Read", file_path="a.txt"), write("a.txt", "new"), undo=False)
    assert [(change.name, change.undoable) for change in run.changes] == [("old", False), ("a.txt", False)]
    agent.undo()
    assert (space["old"], Path("a.txt").read_text()) == ([1, 2], "new")
    assert capsys.readouterr().out.endswith(
        "Took back 1 turn: “prompt-0”\nNot restored, as no copy was kept: a.txt, old.\n"
    )


def test_old_copies_of_files_are_dropped_first(agent, model, monkeypatch):
    monkeypatch.setenv("AGENT_NOTEBOOK_UNDO_MB", "0.001")
    runs = []
    for name in "ab":
        Path(name).write_text("x" * 600)
        runs.append(ask(agent, model, tool("Read", file_path=name), write(name, "new")))
    assert [run.changes[0].undoable for run in runs] == [False, True]


@pytest.mark.parametrize(
    ("count", "message"), [(2, "only 1 turn to take back"), (0, "cannot be 0"), ("1", "cannot be")]
)
def test_a_bad_count_changes_nothing(agent, model, space, count, message):
    ask(agent, model, "n = 2")
    with pytest.raises(ValueError, match=message):
        agent.undo(count)
    assert space["n"] == 2
