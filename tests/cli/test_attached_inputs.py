"""What attached inputs become in the CLI's request, and when they replay."""

import base64
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent_notebook import ReplayError
from agent_notebook._values.variables.whole import Whole
from agent_notebook.testing import tool

PDF = b"%PDF-1.4\n" + b"% filler\n" * 200 + b"%%EOF\n"


@pytest.fixture
def ask(make_agent):
    def run(cache, **inputs):
        with make_agent(cache=cache, namespace=inputs, allowed_tools="python") as agent:
            return agent.run("go", inputs=inputs)

    return run


def test_a_pdf_goes_as_a_document_and_its_bytes_count(ask, model, capsys):
    (path := Path("q3.pdf")).write_bytes(PDF)
    ask("auto", report=path, scan=PDF + b"\n")
    blocks = [block for block in model.requests[0].body["messages"][0]["content"] if block["type"] == "document"]
    documents = [(b["title"], b["source"]["media_type"], base64.b64decode(b["source"]["data"])) for b in blocks]
    assert documents == [("report", "application/pdf", PDF), ("scan", "application/pdf", PDF + b"\n")]
    assert ask("only", report=path, scan=PDF + b"\n").replayed
    assert capsys.readouterr().out.count("report (PDF, 1.8 kB), scan (PDF, 1.8 kB)") == 2
    path.write_bytes(PDF.replace(b"filler", b"edited"))
    with pytest.raises(ReplayError):
        ask("only", report=path, scan=PDF + b"\n")


def test_whole_and_sample_have_their_own_records(ask, model):
    model.script("From a sample.", "From all.")
    numbers = list(range(100))
    for cache in ("auto", "only"):
        assert [ask(cache, x=value).text for value in (numbers, Whole(numbers))] == ["From a sample.", "From all."]


def test_a_database_replays_until_its_catalogue_or_the_rows_read_change(ask, model):
    model.script(tool("python", code="db.execute('select count(*) from t').fetchall()"), "None.")
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("create table t (n)")
        ask("auto", db=db)
        assert ask("only", db=db).replayed
        for change in ("insert into t values (1)", "delete from t; create table u (n)"):
            db.executescript(change)
            with pytest.raises(ReplayError):
                ask("only", db=db)


def test_a_pdf_that_was_missing_is_asked_about_again(ask, model):
    ask("auto", report=Path("q3.pdf"))
    Path("q3.pdf").write_bytes(PDF)
    assert not ask("auto", report=Path("q3.pdf")).replayed


def test_a_record_from_when_only_a_pdfs_path_was_sent_still_replays(make_agent):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-2-pdf-path", ".agent_notebook")
    (path := Path("q3.pdf")).write_bytes(PDF)
    run = make_agent(cache="only", namespace={}).run("go", inputs={"report": path})
    assert (run.replayed, run.text) == (True, "From the path alone.")
