"""Record and replay through the Python API. A new `Agent` stands for a restarted kernel."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from support.waiting import descendants, until

from agent_notebook import AgentError, ApprovalError, ReplayError
from agent_notebook._records.checksum import sealed
from agent_notebook.testing import HttpError, structured, text, tool

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def records():
    return sorted(Path(".agent_notebook/turns").glob("*"))


@pytest.fixture
def restarted(make_agent):
    return lambda **options: make_agent(**{"cache": "auto", "namespace": {}} | options)


def as_a_real_endpoint(monkeypatch):
    monkeypatch.delenv("AGENT_NOTEBOOK_SCRIPTED_URL")


def test_an_unchanged_turn_replays_with_no_request_and_no_process(restarted, model, capsys):
    Path("data.txt").write_text("7")
    calls = [tool("Read", file_path="data.txt"), tool("Bash", command="echo x >> log"), tool("python", code="n = 7\nn")]
    model.script([text("Looking."), *calls], structured([{"day": "2024-01-02"}]))
    with restarted(allowed_tools="Bash,python") as agent:
        live = agent.run("go", schema="day: date")
    namespace = {"unrelated": 1}
    again = restarted(namespace=namespace, max_budget_usd=3).run("go", schema=" day : DATE ")
    assert (again.replayed, again.cost_usd, len(model.requests), descendants()) == (True, 0, 2, [])
    assert (again.text, again.code) == (live.text, live.code)
    assert [(c.name, c.status, c.result) for c in again.tool_calls] == [
        (c.name, c.status, c.result) for c in live.tool_calls
    ]
    pd.testing.assert_frame_equal(again.to_pandas(), live.to_pandas())
    assert (namespace["n"], Path("log").read_text()) == (7, "x\n")
    shown = capsys.readouterr().out
    for label in ("(done; not re-checked)", "[Replayed", "| recorded 20", "1 call not re-checked", "--cache refresh"):
        assert label in shown
    assert Path(".agent_notebook/.gitignore").read_text().endswith("*\n")


def test_a_replay_does_not_import_the_sdk(restarted):
    restarted().run("go")
    code = (
        "import sys, agent_notebook as a; a.Agent(cache='only').run('go'); sys.exit('claude_agent_sdk' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_what_counts_as_a_change(restarted, model):
    model.respond = lambda request: structured([]) if "StructuredOutput" in request.tools else "Fine."
    frame = pd.DataFrame({"v": range(10_000)})
    deep = frame.copy()
    deep.loc[7_000, "v"] = -1
    base = {"prompt": "look at sales", "inputs": {"x": frame}, "namespace": {"sales": frame}}

    def replayed(**changes):
        with restarted() as agent:
            return agent.run(**base | changes).replayed

    assert not replayed()
    assert replayed(
        inputs={"x": frame.copy()}, namespace={"sales": deep, "other": 1}, max_turns=3, allowed_tools="Bash"
    )
    for change in [
        {"prompt": "look at sales "},
        {"model": "claude-sonnet-4-6"},
        {"effort": "low"},
        {"schema": "n: int"},
        {"system_prompt": "Be curt."},
        {"tools": "Read"},
        {"inputs": {"x": deep}},
        {"cache": "refresh"},
        {"namespace": {"sales": frame.assign(more=1)}},
        {"namespace": {}},
    ]:
        assert not replayed(**change), change


def test_a_change_in_a_variable_that_only_the_code_names(restarted, model):
    model.respond = lambda request: "Done." if request.results else tool("python", code="size = len(hidden)")
    for hidden, replayed in [([1], False), ([2], True), ((1,), False)]:
        assert restarted(namespace={"hidden": hidden}, allowed_tools="python").run("go").replayed is replayed


def test_an_earlier_answer_is_part_of_a_turn(restarted, model):
    model.script("A", "second", "A", "third", "B", "second again")
    agent = restarted()
    agent.run("one"), agent.run("two")
    agent = restarted()
    agent.run("one", cache="refresh")
    assert agent.run("two").replayed
    agent.run("three")
    assert all(word in model.requests[-1].text for word in ('"one"', '"A"', '"two"', '"second"'))
    agent = restarted()
    agent.run("one", cache="refresh")
    assert agent.run("two").text == "second again"


def test_off_reads_and_writes_nothing(make_agent, restarted):
    make_agent().run("go")
    assert os.listdir() == []
    restarted().run("go")
    assert not make_agent().run("go").replayed


def test_an_input_that_cannot_be_hashed_is_a_labelled_miss(restarted, capsys):
    restarted().run("go", inputs={"lazy": pl.LazyFrame({"a": [1]})})
    assert "The input lazy cannot be hashed cheaply" in capsys.readouterr().out
    assert os.listdir() == []


def test_stopped_and_failed_turns_are_never_recorded(restarted, model, gate):
    model.script(text("partial").held(gate))
    model.respond = lambda request: HttpError(404)
    run = restarted().start("go")
    until(lambda: run.text)
    run.stop()
    with pytest.raises(AgentError):
        restarted().run("go")
    assert os.listdir() == []


def test_a_changed_file_is_never_replayed_in_silence(restarted, model):
    Path("data.txt").write_text("old")
    model.script([tool("python", code="ran = 1"), tool("Read", file_path="data.txt")])
    restarted(allowed_tools="python").run("go")
    Path("data.txt").write_text("new")
    with pytest.raises(ReplayError, match=r"data\.txt has changed.*--cache refresh"):
        restarted(namespace=(namespace := {})).run("go")
    assert namespace == {}


def test_a_file_that_the_agent_itself_edited_is_not_stale(restarted, model):
    Path("a.txt").write_text("old")
    model.script(tool("Read", file_path="a.txt"), tool("Edit", file_path="a.txt", old_string="old", new_string="new"))
    restarted(allowed_tools="Edit").run("go")
    assert restarted().run("go").replayed


def test_replay_stops_at_the_first_result_that_differs(restarted, model):
    model.script([tool("python", code=code) for code in ("object()", "sum(values)", "last = 1")])
    restarted(namespace={"values": [1]}, allowed_tools="python").run("go")
    with pytest.raises(ReplayError, match="another result") as caught:
        restarted(namespace=(namespace := {"values": [2]})).run("go")
    assert caught.value.run.code == "object()\n\nsum(values)"
    assert "last" not in namespace


def test_code_from_elsewhere_needs_approval_once(restarted, model):
    model.script(tool("python", code="made = 1"))
    restarted(allowed_tools="python").run("go")
    [path] = records()
    path.write_text(json.dumps(sealed(json.loads(path.read_text().replace("made = 1", "made = 2")))))
    namespace = {}
    with pytest.raises(ApprovalError, match="made elsewhere"):
        restarted(namespace=namespace).run("go")
    with pytest.raises(ReplayError, match="denied"):
        restarted(namespace=namespace, approve=lambda call: False).run("go")
    assert namespace == {}
    restarted(approve=lambda call: True).run("go")
    assert restarted(namespace=namespace).run("go").replayed
    assert namespace["made"] == 2


def test_only_needs_no_credentials_whatever_the_endpoint(restarted, model, monkeypatch):
    as_a_real_endpoint(monkeypatch)
    restarted().run("go")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{model.url}/other")
    assert restarted(cache="only").run("go").replayed
    with pytest.raises(ReplayError, match="no record"):
        restarted(cache="only").run("something else")
    with pytest.raises(AgentError, match="credentials"):
        restarted().run("go")
    assert len(model.requests) == 1


def test_scripted_answers_never_replay_outside_the_demo(restarted, monkeypatch):
    restarted().run("go")
    as_a_real_endpoint(monkeypatch)
    with pytest.raises(ReplayError):
        restarted(cache="only").run("go")
    assert not restarted().run("go").replayed


def test_a_live_turn_follows_replayed_ones_in_a_moved_folder(restarted, model, monkeypatch):
    Path("a.txt").write_text("file words")
    model.script([tool("Read", file_path="a.txt"), tool("Glob", pattern="*.txt")], "Read it.", structured([{"n": 41}]))
    with restarted() as agent:
        agent.run("one"), agent.run("two", schema="n: int")
    monkeypatch.chdir(shutil.move(Path.cwd(), Path.cwd().with_name("moved")))
    agent = restarted()
    assert agent.run("one").replayed and agent.run("two", schema="n: int").replayed
    agent.run("three")
    assert all(words in model.requests[-1].text for words in ("file words", "Read it.", '"n": 41'))
    assert "missing" not in json.dumps([m for m in model.requests[-1].body["messages"] if m["role"] != "system"])


@pytest.mark.parametrize("call", [tool("Bash", command="printenv"), tool("Read", file_path=".env")])
def test_a_turn_that_holds_a_credential_is_not_recorded(restarted, model, capsys, call):
    Path(".env").write_text("PASSWORD=hunter2")
    model.script(call)
    restarted(allowed_tools="Bash,Read").run("go")
    assert "not recorded, because it may hold a credential" in capsys.readouterr().out
    assert records() == []


def test_a_record_says_nothing_of_the_key_or_the_folder(restarted):
    restarted().run("go")
    assert "dummy-key" not in records()[0].read_text()
    assert str(Path.cwd()) not in records()[0].read_text()


@pytest.mark.parametrize(
    "damage", [lambda t: t[:200], lambda t: "[]", lambda t: t.replace('"format": 2', '"format": 9')]
)
def test_a_damaged_record_gives_a_warning_and_an_answer(restarted, capsys, damage):
    restarted().run("go")
    records()[0].write_text(damage(records()[0].read_text()))
    assert restarted().run("go").text == "The script has run out."
    assert f"[The record {records()[0].name} is" in capsys.readouterr().out
    assert restarted().run("go").replayed


def test_a_folder_that_cannot_be_written_loses_no_answer(restarted, capsys):
    Path("file").touch()
    assert restarted(cache_dir="file/records").run("go").text == "The script has run out."
    assert "could not be recorded" in capsys.readouterr().out


def test_a_full_disk_loses_no_answer_and_leaves_no_half_record():
    code = (
        "import resource, signal, agent_notebook\nagent = agent_notebook.Agent(cache='auto')\n"
        "agent.run('a', cache='off')\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\nresource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))\n"
        "print(agent.run('b').status)"
    )
    out = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "could not be recorded (File too large)" in out
    assert out.endswith("done\n")
    assert records() == []


def test_two_processes_share_the_folder(restarted):
    code = "import agent_notebook as a\nagent = a.Agent(cache='refresh')\nfor n in range(8): agent.run(str(n))"
    for process in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]:
        assert process.wait() == 0
    agent = restarted(cache="only")
    assert all(agent.run(str(n)).replayed for n in range(8))
    assert len(records()) == 8


def test_format_1_still_opens_whole(restarted, model):
    shutil.copytree(FORMAT_1, ".agent_notebook")
    Path("notes.txt").write_text("Prices are in euros.\n")
    sales = [3, 4]
    agent = restarted(cache="only", namespace=(namespace := {"sales": sales}), allowed_tools="python")
    first = agent.run("Add up sales.", inputs={"sales": sales})
    assert (first.text, namespace["total"]) == ("Let me look.\n\nThe total is **7** euros.", 7)
    assert [(call.name, call.result) for call in first.tool_calls][1:] == [("Glob", "notes.txt"), ("python", "7")]
    table = agent.run("As a table.", schema="total: int, day: date?, size: small|large").to_pandas()
    assert (table.total[0], table.day[0], table["size"][0]) == (7, pd.Timestamp("2026-01-02"), "small")
    assert model.requests == []
    agent.run("And now?", cache="off")
    assert "The total is **7** euros." in model.requests[0].text


def test_a_file_that_the_recorded_code_writes_is_compared_once_written(restarted, model):
    model.script(tool("python", code="open('sum.txt', 'w').write(str(total));"), tool("Read", file_path="sum.txt"))
    restarted(namespace={"total": 1}, allowed_tools="python").run("go")
    Path("sum.txt").unlink()
    assert restarted(namespace={"total": 1}).run("go").replayed
    with pytest.raises(ReplayError, match=r"sum\.txt has changed"):
        restarted(namespace={"total": 9}).run("go")


def test_one_prompt_has_a_record_for_each_shape_and_a_new_length_is_labelled(restarted, capsys):
    frames = [pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"b": [1]})]
    assert [restarted(namespace={"df": df}).run("describe df").replayed for df in frames] == [False, False, True, True]
    assert capsys.readouterr().out.count("df had 1 row when this was recorded, and has 2 rows now.") == 1


def test_a_secret_that_the_code_puts_in_the_environment_is_not_recorded(restarted, model):
    model.script(tool("python", code="import os\nos.environ['PGPASSWORD'] = secret\nprint(secret)"))
    restarted(namespace={"secret": 'hunter2"é\\xyz'}, allowed_tools="python").run("go")
    assert records() == []


def test_a_providers_key_is_not_recorded(restarted, model):
    model.script("It is dummy-bedrock-token.")
    restarted(env={"AWS_BEARER_TOKEN_BEDROCK": "dummy-bedrock-token"}).run("go")
    assert records() == []


def test_a_resumed_session_is_asked_and_keeps_its_history(restarted, model):
    model.script("Your name is Ada.")
    with restarted(cache="off") as agent:
        session = agent.run("Name me").session_id
    for _ in range(2):
        assert not restarted(resume=session).run("Who am I?").replayed
        assert "Your name is Ada." in model.requests[-1].text
