"""A map reads its own rows from the records, whatever else the folder holds."""

import os
import random
import shutil
from pathlib import Path

import pytest

from agent_notebook._records import row_index, row_log
from agent_notebook._records.folder import digest_of
from agent_notebook._records.row_log import RowFacts, RowLog

FOLDER = Path(".agent_notebook")


def log():
    return RowLog(FOLDER, digest_of("model"), {})


def write(answers, writer=None):
    writer = writer or log()
    for row, answer in answers.items():
        writer.append("scripted", row, answer, RowFacts())
    return max((FOLDER / "rows").iterdir())


def read(*rows):
    found = log().read("scripted", set(rows), any_source=False)
    return {row: recorded.answer for row, recorded in found.rows.items()}, found.damaged


def test_only_the_wanted_lines_are_looked_at(monkeypatch):
    for prompt in range(4):
        write({digest_of(prompt, row): row for row in range(200)} | {"shared": prompt})
    wanted = {digest_of(1, 7): 7, "shared": 3}
    assert read(*wanted) == (wanted, 0)
    seen, named = [], row_index.row_named_in
    for module in (row_index, row_log):
        monkeypatch.setattr(module, "row_named_in", lambda line: seen.append(line) or named(line))
    assert read(*wanted) == (wanted, 0)
    assert len(seen) == 5  # of 804


@pytest.mark.parametrize("seed", range(4))
def test_the_newest_answer_is_found_whatever_happens_to_the_index(seed, monkeypatch):
    monkeypatch.setattr(row_index, "_WORTH_INDEXING", 0)
    chance, keys, writers, held = random.Random(seed), [*map(digest_of, range(30))], [], []
    indexes = row_index.index_folder(FOLDER / "rows")
    for step in range(40):
        if not writers or chance.random() < 0.2:
            writers.append(log())
            held.append({})
        at, answers = chance.randrange(len(writers)), dict.fromkeys(chance.sample(keys, 3), step)
        write(answers, writers[at])
        held[at] |= answers
        saved = sorted(indexes.glob("*"))
        match chance.choice(["delete", "cut", "zero", "line ends", None]) if saved else None:
            case "delete":
                shutil.rmtree(indexes)
            case "cut":
                os.truncate(path := chance.choice(saved), path.stat().st_size // 2)
            case "zero":
                (path := chance.choice(saved)).write_bytes(path.read_bytes()[:24].ljust(path.stat().st_size, b"\0"))
            case "line ends":  # as git may leave them
                path = chance.choice(sorted((FOLDER / "rows").iterdir()))
                path.write_bytes(b"".join(line + b"\r\n" for line in path.read_bytes().splitlines()))
        wanted = chance.sample(keys, chance.choice([2, 30]))
        assert read(*wanted) == ({row: answer for file in held for row, answer in file.items() if row in wanted}, 0)


def test_reading_writes_nothing_in_the_folder_and_needs_no_home(monkeypatch):
    path = write({digest_of(row): row for row in range(200)})
    before = sorted(FOLDER.rglob("*"))
    assert read(digest_of(5)) == ({digest_of(5): 5}, 0)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(path.resolve()))  # a file, so nothing can be made in it
    assert read(digest_of(6)) == ({digest_of(6): 6}, 0)
    assert sorted(FOLDER.rglob("*")) == before


@pytest.mark.parametrize("left", [10, 70], ids=["before its key", "after its key"])
def test_a_line_that_was_cut_off_warns_only_until_its_row_is_asked_again(make_agent, model, capsys, left):
    model.respond = lambda request: "yes"

    def warns(prompt):
        make_agent(cache="auto").map(["a", "b"], prompt)
        return "could not be used" in capsys.readouterr().out

    assert not warns("Say {value}")
    (path,) = (FOLDER / "rows").iterdir()
    first, last = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + last[:left])
    assert [warns(prompt) for prompt in ("Other {value}", "Say {value}", "Say {value}")] == [False, True, False]
    assert len(model.requests) == 5
