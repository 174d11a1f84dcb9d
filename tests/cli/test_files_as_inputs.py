"""What a `Path`, bytes or a file's name becomes, in rows and in turns."""

import base64
import io
import json
import os
import zipfile
from pathlib import Path

import pandas as pd
import PIL.Image
import polars as pl
import pytest
from support.transports import mapped, on_every_transport

from agent_notebook import ReplayError
from agent_notebook.testing import structured, tool

TEXT = 'Zoë owes €5.\n"Pay" by Friday, {value}.'


def written(name, content):
    (path := Path(name)).parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return buffer.getvalue()


def photo(name, colour="red"):
    PIL.Image.new("RGB", (8, 6), colour).save(name)
    return Path(name)


def images_in(request):
    blocks = [block for message in request.body["messages"] for block in message["content"] if isinstance(block, dict)]
    return [base64.b64decode(block["source"]["data"]) for block in blocks if block["type"] == "image"]


@on_every_transport
def test_a_text_file_goes_as_its_text_and_a_workbook_fails_its_row(transport, model):
    model.respond = lambda request: request.prompt
    rows = [written("a.txt", TEXT), written("b.md", "# B"), written("c.xlsx", workbook()), b"from bytes"]
    result = mapped(transport, rows)
    assert result["answer"].dropna().tolist() == [TEXT, "# B", "from bytes"]
    assert "c.xlsx is not an image, a PDF or UTF-8 text. Save it as CSV" in result["agent_error"][2]
    assert "c.xlsx" not in "".join(request.text for request in model.requests)


def test_a_file_as_windows_saves_it_is_the_same_row(agent, model):
    files = [written("a.txt", TEXT), written("b.txt", "\ufeff" + TEXT.replace("\n", "\r\n"))]
    agent.map(files, "Read: {value}!", display=False)
    assert [request.prompt for request in model.requests] == [f"Read: {TEXT}!"]


@pytest.mark.parametrize(("prompt", "read"), [("Go", lambda row: row["files"]), ("Go\n{files}", lambda files: files)])
def test_a_files_text_stays_one_string_in_json(agent, model, prompt, read):
    agent.map([{"files": [written("a.txt", TEXT), b'"b"']}], prompt, display=False)
    assert read(json.loads(model.requests[0].prompt.rpartition("\n")[2])) == [TEXT, '"b"']


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: written("a.txt", TEXT.encode("cp1252")), "Save it as UTF-8"),
        (lambda: written("a.txt", "plain".encode("utf-16-le")), "Save it as UTF-8"),
        (lambda: written("a.docx", workbook()), "Save it as a PDF"),
        (lambda: written("a.txt", " \n"), "is empty"),
        (lambda: written("a.jpg", "<html>404</html>"), "not the image or PDF that its name says"),
        (lambda: written("a.log", "x" * 2_000_001), "over 2,000,000 characters"),
        (lambda: written("a.log", "x" * 8_000_001), "too long for a prompt"),
        (lambda: written("a.pdf", "%PDF-1.4\n1 0 obj\n<< /Type /Cat"), "'a.pdf' is cut off"),
        (lambda: Path("gone.txt"), "There is no file gone.txt"),
        (lambda: Path.cwd(), "is a folder"),
        (lambda: written(".env", "TOKEN=hunter2"), "may be a secret"),
        (lambda: written(".ssh/notes.txt", "hunter2"), "may be a secret"),
        (lambda: (Path("a.txt").symlink_to(written(".env", "hunter2")), Path("a.txt"))[1], "may be a secret"),
        (lambda: written("a.txt", "-----BEGIN RSA PRIVATE KEY-----\nhunter2"), "holds a private key"),
        (lambda: b"\x80\x04\x95", "is not an image, a PDF or UTF-8 text"),
    ],
)
def test_what_cannot_be_sent_fails_its_row_and_says_why(agent, model, make, message):
    result = agent.map([make(), "fine"], "{value}", display=False)
    assert message in result["agent_error"][0]
    assert [request.prompt for request in model.requests] == ["fine"]


def test_a_folders_entries_are_its_files(agent, model):
    written("letters/a.txt", TEXT)
    with os.scandir("letters") as entries:
        with pytest.raises(ValueError, match="Make it a list"):
            agent.map(entries, "{value}")
        agent.map(list(entries), "{value}", display=False)
    assert model.requests[0].prompt == TEXT


def test_bytes_are_no_literal_even_as_text(agent, model):
    agent.map([b"caf\xc3\xa9"], "{value!s}", display=False)
    with pytest.raises(ValueError, match="not UTF-8 text"):
        agent.map([b"\x80\x04"], "{value!s}", display=False)
    assert [request.prompt for request in model.requests] == ["café"]


def test_a_text_file_replays_until_its_text_changes(agent, model):
    files = [written("a.txt", "one"), written("b.txt", "two")]
    agent.map(files, "{value}", display=False, concurrency=1)
    agent.map([files[0].rename("moved.txt"), written("b.txt", "three")], "{value}", display=False)
    assert [request.prompt for request in model.requests] == ["one", "two", "three"]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("prompt", ["What is in {file}?", "What is in it?"])
@pytest.mark.parametrize("held", [str, lambda name: [name]])
def test_strings_that_name_files_are_refused_wherever_they_stand(agent, model, make, prompt, held):
    frame = make({"file": [held(name) for name in ["none.jpg"] * 1500 + [str(photo("a.jpg"))]]})
    for job in (agent.map, agent.compare):
        with pytest.raises(ValueError, match=r"'a\.jpg'.*\.map\(Path\).*\{file!s\}"):
            job(frame, prompt, display=False)
    assert not model.requests


def test_names_go_when_they_are_asked_for_or_name_nothing(agent, model):
    frame = pd.DataFrame({"name": [str(photo("a.jpg"))], "path": [written("b.txt", "text")], "site": ["example.com"]})
    agent.map(frame, "{name!s} {path!s} {path} {site}", display=False)
    assert model.requests[0].prompt == "a.jpg b.txt text example.com"


def test_a_judge_gets_no_file_that_the_prompts_only_name(agent, model):
    model.respond = lambda request: structured({"reason": "", "score": 1}) if request.tools else "ok"
    frame = pd.DataFrame({"name": [str(photo("a.jpg"))], "path": [written("b.txt", "private")]})
    agent.compare(frame, "{name!s} {path!s}", judge="1 if it is right", display=False)
    assert ["b.txt" in request.text and "private" not in request.text for request in model.requests] == [True] * 2


def test_rows_with_file_tools_are_given_names(agent, model):
    frame = pd.DataFrame({"name": [str(photo("a.jpg"))], "path": [written("c.xlsx", workbook())]})
    agent.map(frame, "{name} {path}", tools="Read", inputs={"folder": Path.cwd()}, display=False)
    assert model.requests[0].prompt == "a.jpg c.xlsx"


def test_a_file_for_every_row_goes_whole_or_is_refused(agent, model):
    guide = written("guide.md", long := "word " * 5000)
    agent.map(["a"], "{value}", inputs={"guide": guide}, display=False)
    written("guide.md", "Be strict.")
    agent.map(["a"], "{value}", inputs={"guide": guide}, display=False)
    assert [(long.strip() in it.text, "Be strict." in it.text) for it in model.requests] == [(1, 0), (0, 1)]
    with pytest.raises(ValueError, match="Save it as CSV"):
        agent.map(["a"], "{value}", inputs={"guide": written("c.xlsx", workbook())}, display=False)


def test_a_turn_gets_what_a_row_would(agent, model, capsys):
    inputs = {
        "photo": photo("a.png"),
        "more": [photo("b.png", "blue"), photo("c.png", "green")],
        "notes": written("n.md", "Be brief."),
        "env": written(".env", "TOKEN=hunter2"),
        "blobs": pd.DataFrame({"data": [b"\x80\x04\x95", b"words"]}),
        "out": Path("report.md"),
    }
    agent.run("go", inputs=inputs)
    (request,) = model.requests
    assert images_in(request) == [Path(name).read_bytes() for name in ("a.png", "b.png", "c.png")]
    assert all(words in request.text for words in ("Be brief.", "<3 bytes of data>", "words", "report.md"))
    assert not any(words in request.text for words in ("hunter2", "b'"))
    assert "only the path of env (the file .env may be a secret, by its name)" in capsys.readouterr().out


@pytest.mark.parametrize("wrap", [lambda path: path, lambda path: [path]])
@pytest.mark.parametrize("write", [lambda word: photo("a.png", word), lambda word: written("a.txt", word)])
def test_a_turn_replays_until_its_file_changes(make_agent, wrap, write):
    inputs = {"file": wrap(write("red"))}
    make_agent(cache="auto").run("go", inputs=inputs)
    assert make_agent(cache="only").run("go", inputs=inputs).replayed
    write("blue")
    with pytest.raises(ReplayError):
        make_agent(cache="only").run("go", inputs=inputs)


@pytest.mark.parametrize("used", [True, False])
def test_a_record_of_a_path_alone_replays_only_if_the_agent_used_the_file(make_agent, model, used):
    call = tool("Write", file_path=str(Path.cwd() / "n.md"), content="Text.") if used else tool("Glob", pattern="*.csv")
    model.script(call, "From the name.", "From the text.")
    make_agent(cache="auto", allowed_tools="Write").run("go", inputs={"notes": Path("n.md")})
    run = make_agent(cache="auto", allowed_tools="Write").run("go", inputs={"notes": written("n.md", "Text.")})
    assert run.replayed == used
