"""A card shows all that will change, and a grant covers only what its card said."""

import json
import re
from pathlib import Path

import pytest
from support.mirror import words

from agent_notebook.testing import text, tool

QUESTION = {"question": "Which unit?", "options": [{"label": "Metres", "description": "SI"}, {"label": "Feet"}]}


@pytest.fixture
def kernel(start_kernel):
    return start_kernel(page=True)


def sent(model):
    return json.dumps(model.requests[-1].body["messages"])


def write(path):
    return tool("Write", file_path=path, content="new")


def test_a_grant_covers_only_what_its_card_said(kernel, model):
    Path(".env").write_text("KEY=MARKER")
    Path("door").symlink_to("..")
    Path("innocent.txt").symlink_to(".env")
    model.script(
        *(write("new.txt"), write("sub/other.txt"), tool("Read", file_path=".env"), write(".env")),
        write("innocent.txt"),  # the CLI itself refuses a link to a file
        *(write("../out.txt"), write("../out.txt"), write("door/out2.txt")),
        write(".git/hooks/pre-commit"),
        tool("Edit", file_path="new.txt", old_string="new", new_string="newer"),
        tool("Edit", file_path="new.txt", old_string="newer", new_string="newest"),
        tool("Edit", file_path=".env", old_string="KEY", new_string="KEPT"),
        tool("Edit", file_path="door/made.txt", old_string="", new_string="new"),
        "Over.",
    )
    cell = kernel.submit("%%agent --cache off --allow Read\ngo")
    for card, choice in [
        ("Always allow Write in the folder", "always"),
        ("Replace this file? It may hold secrets.", "deny"),
        ("Write this file? It is outside the folder.", "always"),
        (f"It leads to {Path('../out2.txt').resolve()}", "deny"),
        ("It is hidden", "deny"),
        ("Always allow Edit in the folder", "always"),
        ("Make this edit? It may hold secrets.", "deny"),
        ("Make this edit? It is outside the folder.", "deny"),
    ]:
        kernel.see(cell, card)
        if card.startswith("Replace"):
            assert "MARKER" not in kernel.live_html(cell).partition("anb-question")[2]
        kernel.answer(cell, choice)
    assert "Over." in kernel.finish(cell).words
    kept = [Path(name).read_text() for name in (".env", "new.txt", "sub/other.txt", "../out.txt")]
    assert kept == ["KEY=MARKER", "newest", "new", "new"]
    assert not any(Path(name).exists() for name in ("../out2.txt", "../made.txt", ".git"))


def test_an_edit_does_just_what_its_card_showed(kernel, model):
    edits = [
        ("df = load(pdf_path)\nkeep = 1\nprint(df)\n", "df", "data"),
        ("a df\r\nb\r\ndf df\r\n", "df", "x\ny"),
        ("a = 1 # old\nb = 2 # old!\nc = 3\n", " # old", ""),
    ]
    for number, (before, old, new) in enumerate(edits):
        Path(f"{number}.py").write_bytes(before.encode())
        model.script(tool("Read", file_path=f"{number}.py"))
        model.script(tool("Edit", file_path=f"{number}.py", old_string=old, new_string=new, replace_all=True))
    cell = kernel.submit("%%agent --cache off\ngo")
    kernel.see(cell, "Make this edit in 3 places?")
    kernel.see(cell, "line 1 -df = load(pdf_path) +data = load(pdata_path) line 3 -print(df) +print(data)")
    cards = []
    for number in range(len(edits)):
        kernel.until(lambda: f"{number}.py" in kernel.live_html(cell).partition("anb-question")[2])  # noqa: B023
        cards.append(re.sub("</?b>", "", kernel.live_html(cell).partition("anb-question")[2]))
        kernel.answer(cell, "allow")
    assert "file_path" not in kernel.finish(cell).words and "replace_all" not in cell.words
    for number, ((before, _, _), card) in enumerate(zip(edits, cards, strict=True)):
        was, now = set(before.splitlines()), set(Path(f"{number}.py").read_text().splitlines())
        assert set(re.findall(r"class=gd>-(.*)", card)) == was - now
        assert set(re.findall(r"class=gi>\+(.*)", card)) == now - was


def test_a_file_that_changes_under_its_card_is_shown_again(kernel, model):
    Path("a.py").write_text("df = 1\n")
    edit = tool("Edit", file_path="a.py", old_string="df", new_string="data", replace_all=True)
    model.script(tool("Read", file_path="a.py"), edit)
    cell = kernel.submit("%%agent --cache off\ngo")
    kernel.see(cell, "+data = 1")
    Path("a.py").write_text("df = 1\npdf = 2\n")
    kernel.answer(cell, "allow")
    kernel.see(cell, "+pdata = 2")
    kernel.answer(cell, "deny")
    kernel.finish(cell)
    assert Path("a.py").read_text() == "df = 1\npdf = 2\n"


def test_what_the_user_says_reaches_the_model_stays_in_view_and_replays(start_kernel, model):
    kernel = start_kernel(page=True)
    calls = [tool("python", code="1"), tool("python", code="1/0"), write("a.txt"), tool("Bash", command="exit 3")]
    model.script(*calls, tool("AskUserQuestion", questions=[QUESTION]), "Noted.")
    cell = kernel.submit("%%agent\ngo", "a")
    for number in range(len(calls)):
        kernel.answer(cell, "allow", text=f"remark {number}")
    kernel.answer(cell, "Feet")
    kernel.finish(cell)
    assert [sent(model).count(f"wrote: remark {number}") for number in range(len(calls))] == [1] * len(calls)

    kernel.ok("_agent.close()")
    kernel, asked = start_kernel(page=True), len(model.requests)
    replayed = kernel.ok("%%agent\ngo", "a")
    assert len(model.requests) == asked
    for shown in (cell, replayed):
        in_view = words(re.sub(r"(?s)<details>.*?</details>", "", shown.html))
        assert "You allowed python, and wrote: remark 0" in in_view and "You answered: Feet" in in_view
        assert "AskUserQuestion" not in shown.words
    kernel.ok("%%agent\nand now", "b")
    assert [sent(model).count(f"wrote: remark {number}") for number in range(len(calls))] == [1] * len(calls)


def test_stop_on_a_queued_prompt_withdraws_only_that(kernel, model, gate):
    model.script(text("First answer.").held(gate, at=5), "Third answer.")
    chat = kernel.ok("from agent_notebook import AgentWidget\nAgentWidget(_agent)", "chat")
    for prompt in ("one", "two", "three"):
        kernel.click(chat, action="ask", text=prompt)
    kernel.see(chat, "3 turns")
    kernel.see(chat, "First")
    kernel.click(chat, action="stop", key="t1_rf")
    kernel.see(chat, "Stopped")
    gate.set()
    kernel.see(chat, "Third answer. Done")
    assert kernel.value("[run.status for run in _agent.runs]") == ["done", "stopped", "done"]
    assert [request.prompt for request in model.requests] == ["one", "three"]
    assert "First answer." in sent(model)


def test_without_the_document_each_proposal_is_a_whole_cell_or_is_said_not_to_be(start_kernel, model):
    kernel, codes = start_kernel(page="vscode"), ["x = 1", "%%time\nslow()"]

    def proposed(cell_id):
        model.script(*(tool("propose_cell", code=code) for code in codes), "There.")
        cell = kernel.ok("%%agent --new --cache off\ngo", cell_id)
        return [payload["text"] for payload in cell.payload], re.findall(
            r"will be in|No cell can|earlier run", sent(model)
        )

    # VS Code puts each directly below the running cell, so the last is sent first.
    assert proposed("vscode-notebook-cell:/a.ipynb#W1") == (codes[::-1], ["will be in"] * 2)
    assert proposed("vscode-notebook-cell:/a.ipynb#W1") == ([], ["earlier run"] * 2)
    kernel = start_kernel(page=True)
    assert proposed("vscode-notebook-cell:/the-id-tells-nothing") == (codes[:1], ["will be in", "No cell can"])


def test_the_error_outlasts_other_cells_and_requests_that_are_no_cells(start_kernel, model):
    def gets_error(prompt="Fix the error"):
        kernel.ok(f"%%agent --cache off\n{prompt}", "fix")
        return re.findall(r"KeyError: '(\w+)'", sent(model))

    def complete(code):
        kernel.until(lambda: kernel.client.execute("", silent=True, reply=True)["content"]["status"] == "ok")
        kernel.client.execute(code, silent=False, store_history=False, stop_on_error=False, reply=True)

    kernel = start_kernel()
    model.respond = lambda request: "Seen."
    kernel.run("{}['first']", "bad")
    complete("print('completions')")
    assert gets_error() == ["first"]
    kernel.ok("other = 1", "other")
    complete("{}['inspector']")
    assert gets_error() == ["first"]
    kernel.ok("other = 2", "other")
    assert gets_error("Fix the error, briefly") == ["first"]
    kernel.run("{}['second']", "bad")
    assert gets_error() == ["second"]
    kernel.ok("mended = True", "bad")
    assert gets_error("Something else") == []
