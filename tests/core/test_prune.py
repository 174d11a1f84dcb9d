"""`%agent_prune`, and what `%agent_status` says of the records folder."""

import os
import shutil
import time
from pathlib import Path

import pytest
from support.status import status

from agent_notebook._core.errors import BadInput
from agent_notebook._hosts.current import current_host
from agent_notebook._records.batch_files import BatchFiles
from agent_notebook._ui.magics.records import parse_prune_line, prune

FOLDER, FIXTURES = Path(".agent_notebook"), Path(__file__).parents[1] / "fixtures"


def files():
    return {path: path.read_bytes() for path in FOLDER.rglob("*") if path.is_file()}


def age(days=31):
    for path in files():
        os.utime(path, (time.time() - days * 86_400,) * 2)


def copy(*fixtures):
    for name in fixtures:
        shutil.copytree(FIXTURES / name, FOLDER, dirs_exist_ok=True)


def drop(days=30):
    prune(FOLDER, days, current_host(), confirmed=True)


def test_what_was_replayed_stays_with_its_side_files_and_so_do_the_users_files(make_agent):
    copy("format-2-tuning")
    for name in ("notes.json", "turns/mine.json", "rows/a.b.c.jsonl", f"prompts/{'0' * 32}.scripted.json.bak"):
        (FOLDER / name).write_text("mine")
    kept = files()
    copy("format-1", "format-2-pinned", "format-2-compare")
    everything = files()
    age(29)
    drop()
    assert files() == everything
    age(31)
    agent = make_agent(cache="only", model="claude-sonnet-4-6", thinking={"type": "disabled"})
    assert agent.run("go").answer == agent.map(["a"], "Say {value}").answer[0] == "As recorded."
    drop()
    assert files() == kept
    drop(0)
    assert list(files().values()) == [b"mine"] * 4


def test_a_batch_that_is_out_is_listed_and_keeps_the_rows_of_its_map(capsys):
    assert status()["Records"] == "none"
    copy("format-2-row-facts")
    batch = BatchFiles(FOLDER, "956027b3fcc4fa6f08a575957066b050", "scripted").new({"a": ["a"], "b": ["b"]}, None)
    batch.id = "msgbatch_1"
    batch.write()
    before = files()
    size = sum(len(data) for path, data in before.items() if path.name != ".gitignore")
    assert status()["Records"] == f"2 files of rows ({size} bytes)"
    assert status()["Batch"].startswith("msgbatch_1: 2 rows to collect, sent 20")
    batch.path.write_text("cut")
    assert "names a batch that was sent, and cannot be read" in status()["Problem"]
    age(400)
    drop()
    assert files().keys() == before.keys()
    assert "A batch is out, and may need 2 unused files of rows" in capsys.readouterr().out


def test_an_answer_that_a_refresh_replaced_does_not_come_back(make_agent, model):
    def answers(rows, cache="only"):
        return make_agent(cache=cache).map(rows, "Say {value}", display=False).answer.tolist()

    model.script("old", "old", "new")
    answers(["a", "b"], "auto")
    answers(["a"], "refresh")
    age()
    answers(["b"])
    drop()
    assert answers(["a", "b"]) == ["new", "old"]


def test_a_record_that_is_used_while_the_question_waits_stays(monkeypatch, capsys):
    copy("format-1")
    age()
    used = next((FOLDER / "rows").iterdir())
    monkeypatch.setattr(type(current_host()), "someone_can_type", lambda _: True)
    monkeypatch.setattr("builtins.input", lambda _: used.touch() or "y")
    prune(FOLDER, 30, current_host(), confirmed=False)
    assert list(files()) == [used]
    assert "Dropped 2 turns (" in capsys.readouterr().out


def test_its_line():
    assert parse_prune_line(" # tidy up") == ({}, 30, False)
    assert parse_prune_line("--yes 7 days --using other") == ({"using": "other"}, 7, True)
    for line in ("-1", "1.5", "soon", "7 8", "9" * 400, "--force", "--using", "2 weeks"):
        with pytest.raises(BadInput, match="takes a whole number of days"):
            parse_prune_line(line)
