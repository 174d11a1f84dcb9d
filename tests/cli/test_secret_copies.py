from pathlib import Path

import pytest

from agent_notebook import ApprovalError
from agent_notebook._core.tools import search_filter
from agent_notebook.testing import tool

COPIES = [
    *(".ipynb_checkpoints/secrets-checkpoint.toml", ".ipynb_checkpoints/kaggle-Copy1-checkpoint.json"),
    *(".ipynb_checkpoints/.netrc-checkpoint", "server.pem.bak", "server.key.2024-01-02", ".env~", "#.env#"),
    *("kaggle (1).json", "token copy 2.txt", "Copy of kaggle.json", "Secrets - Copy (2).TOML", "secrets_old.yaml"),
    *(".pgpass.orig", ".token.txt.swp", ".aws.bak/config", "clé, {a}.pem.old", "prod.env.~1~", "old_kaggle.json"),
]
ORDINARY = ["notes-checkpoint.txt", "notes.txt.bak", "token_old.py", "keys (1).csv", "secretary-2024.txt"]
SEARCH = {"pattern": "KEY", "output_mode": "content"}


def write(names, text):
    for path in map(Path, names):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def test_a_search_skips_copies_and_says_so_only_when_it_did(agent, model, capsys):
    def searched(**more):
        model.script(tool("Grep", **SEARCH, **more), "Done.")
        found = agent.run("go").tool_calls[0].result
        return sorted(line.partition(":")[0] for line in found.splitlines()), capsys.readouterr().out

    write(ORDINARY, "KEY=plain")
    assert "skipped" not in searched()[1]
    write(COPIES, "KEY=MARKER")
    files, shown = searched()
    assert files == sorted(ORDINARY)
    assert f"skipped {len(COPIES)} files that may hold secrets" in shown
    assert "skipped 2 files" in searched(glob="**/*.{toml,yaml}")[1]
    for narrow in ({"glob": "*.py"}, {"type": "py"}, {"path": "token_old.py"}):
        assert "skipped" not in searched(**narrow)[1]
    assert not any("MARKER" in request.text for request in model.requests)


def test_a_folder_too_large_to_look_through_gives_no_copy_away(agent, model, monkeypatch):
    monkeypatch.setattr(search_filter, "_WALK_SECONDS", -1)
    write(COPIES, "KEY=MARKER")
    write(["notes_2024 (1).txt"], "KEY=plain")
    model.script(tool("Grep", **SEARCH))
    assert agent.run("go").tool_calls[0].result == "notes_2024 (1).txt:1:KEY=plain"


def test_reading_a_copy_asks(agent, model):
    model.script(tool("Read", file_path=COPIES[0]))
    write(COPIES[:1], "KEY=MARKER")
    with pytest.raises(ApprovalError, match="may hold secrets"):
        agent.run("go")


@pytest.mark.parametrize("options", [{"approve": lambda call: True}, {"allowed_tools": "Grep(../data/**)"}])
def test_leave_to_search_another_folder_is_no_leave_for_its_secrets(make_agent, model, options):
    write(["../data/notes.txt"], "KEY=plain")
    write(["../data/.env", "../data/.env~"], "KEY=MARKER")
    model.script(tool("Grep", **SEARCH, path="../data"))
    result = make_agent(**{"approve": lambda call: True} | options).run("go").tool_calls[0].result
    assert "plain" in result
    assert "MARKER" not in result
