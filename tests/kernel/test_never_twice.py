"""An agent's change is never made twice: by a re-run, a replay, or after an undo or a restart."""

from pathlib import Path

import pytest

from agent_notebook.testing import tool

SETUP = "import pandas as pd\ndf = pd.DataFrame({'price': [100, 200], 'units': [1, 2]})"
ALLOW = {"AGENT_NOTEBOOK_ALLOW": "python,Edit,Write"}
EDIT = "%agent --tools Read,Edit,Write edit"
CALLS = {
    "cents": [tool("python", code="df['price'] *= 100")],
    "units": [tool("python", code="df['units'] += 1")],
    "total": [tool("python", code="total = [df.price.sum()]")],
    "edit": [
        tool("Read", file_path="a.txt"),
        tool("Edit", file_path="a.txt", old_string="one", new_string="one more"),
        tool("Write", file_path="new/b.txt", content="b"),
    ],
    "extend": [tool("Read", file_path="a.txt"), tool("Edit", file_path="a.txt", old_string="two", new_string="two!")],
}
EDITED = b"one more\r\ntwo\r\n"


@pytest.fixture
def start(start_kernel, model):
    to_make = []

    def respond(request):
        if not request.results:
            to_make[:] = CALLS[request.prompt.split()[0]]
        return to_make.pop(0) if to_make else "Done."

    def start(**options):
        kernel = start_kernel(**{"env": ALLOW, "fresh": False, **options})
        kernel.ok(SETUP, "setup")
        return kernel

    model.respond = respond
    Path("a.txt").write_bytes(b"one\r\ntwo\r\n")
    return start


def prices(kernel):
    return kernel.value("df.price.tolist()")


def test_a_change_that_cannot_be_taken_out_fails_until_the_variable_is_made_anew(start, model):
    kernel = start()
    kernel.ok("%agent cents", "cents")
    kernel.ok("df.loc[0, 'price'] = 5", "mine")
    for attempt in ("%agent cents", "%agent cents please", "%agent --map df {price}"):
        cell = kernel.run(attempt, "cents")
        assert "run the cell that makes df ([2]: df = pd.DataFrame" in cell.error + cell.stderr
        kernel.ok("df = df.copy()")
    assert (prices(kernel), len(model.requests)) == ([5, 20000], 2)
    kernel.ok("%agent units", "other")
    kernel.ok(SETUP, "setup")
    assert "estored" not in kernel.ok("%agent cents", "cents").words
    assert prices(kernel) == [10000, 20000]


def test_declining_or_stop_leaves_the_question_for_the_next_try(start, model):
    kernel = start(page=True)
    kernel.ok("%config AgentMagics.options = {'undo': False}")
    kernel.ok("%agent total", "first")
    kernel.ok("%agent cents", "cents")
    kernel.ok("%agent total", "first")
    asked = len(model.requests)
    kernel.answer(cell := kernel.submit("%agent cents", "cents"), "cancel")
    assert kernel.finish(cell).error.startswith("ReplayError")
    kernel.see(cell := kernel.submit("%agent cents", "cents"), "could make that change twice")
    kernel.click(cell, action="stop")
    assert kernel.finish(cell).status == "error"
    assert (prices(kernel), len(model.requests)) == ([10000, 20000], asked)
    kernel.answer(cell := kernel.submit("%agent cents", "cents"), "run")
    assert ("You ran it anyway" in kernel.finish(cell).words, prices(kernel)[0]) == (True, 1000000)


def test_a_rerun_takes_its_edits_out_first_and_asks_if_the_file_has_changed(start, model):
    kernel = start()
    kernel.ok(EDIT, "edit")
    assert "Restored a.txt. Removed new/b.txt." in kernel.ok(EDIT, "edit").words
    assert (Path("a.txt").read_bytes(), len(model.requests)) == (EDITED, 8)
    Path("a.txt").write_bytes(EDITED + b"mine")
    for _ in range(2):
        assert "put a.txt back" in kernel.run(f"{EDIT} it", "edit").error
    assert (Path("a.txt").read_bytes(), len(model.requests)) == (EDITED + b"mine", 8)
    Path("a.txt").write_bytes(b"one\r\ntwo\r\n")
    kernel.ok(f"{EDIT} it", "edit")
    Path("a.txt").write_bytes(b"one\r\ntwo\r\n")
    assert "a.txt" not in kernel.ok("%agent_undo").words


def test_a_replay_makes_its_edits_or_finds_them_in_place(start, model, monkeypatch, tmp_path):
    def run_all(kernel):
        kernel.ok(SETUP, "setup")
        cells = [kernel.ok(EDIT, "edit"), kernel.ok(EDIT.replace(" edit", " extend"), "extend")]
        assert (Path("a.txt").read_bytes(), Path("new/b.txt").read_text()) == (b"one more\r\ntwo!\r\n", "b")
        return " ".join(cell.words for cell in cells)

    run_all(kernel := start())
    assert run_all(kernel).count("Replayed") == 2
    kernel = start(env={})
    assert "already in the file" in run_all(kernel)
    run_all(kernel)
    assert "put a.txt back" in start().run(f"{EDIT} again", "edit").error
    assert len(model.requests) == 7
    Path("a.txt").write_bytes(b"one\r\ntwo\r\n")
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "colleague"))
    assert "Edit needs approval" in start(env={}).run(EDIT, "edit").error
    assert Path("a.txt").read_bytes() == b"one\r\ntwo\r\n"


def test_after_an_undo_the_cell_gets_a_new_answer_and_its_edits_are_made(start, model):
    kernel = start()
    kernel.ok(EDIT, "edit")
    assert kernel.ok("%agent_undo", "undo").words == "Took back 1 turn: “edit” Restored a.txt. Removed new/b.txt."
    assert "Replayed" not in kernel.ok(EDIT, "edit").words
    assert (Path("a.txt").read_bytes(), len(model.requests)) == (EDITED, 8)
    kernel.ok(SETUP, "setup")
    assert "Replayed" in kernel.ok(EDIT, "edit").words
    assert "Nothing was taken back" in kernel.ok("%agent_undo", "undo").words
    assert Path("a.txt").read_bytes() == EDITED


def test_run_all_takes_back_only_the_turn_that_the_user_did(start, model):
    def run_all(kernel, *prompts, ids=True):
        for code in (SETUP, *(f"%agent {prompt}" for prompt in prompts), "%agent_undo"):
            cell = kernel.ok(code, ("setup" if code == SETUP else code) if ids else None)
        assert kernel.value("df.to_dict('list')") == {"price": [100, 200], "units": [2, 3]}
        return cell.words

    kernel = start()
    for _ in range(2):
        assert run_all(kernel, "units", "cents").startswith("Took back 1 turn: “cents”")
    assert len(model.requests) == 4
    assert "Nothing was taken back" in run_all(kernel, "units")
    assert "Nothing was taken back" in run_all(start(), "units", ids=False)
    kernel = start()
    assert "To take back “units”, run it once more." in run_all(kernel, "units")
    kernel.ok("%agent_undo", "%agent_undo")
    assert "Restored df." in kernel.ok("%agent_undo", "%agent_undo").words


def test_undo_removes_what_an_earlier_attempt_created(start):
    kernel = start()
    for prompt in ("total", "total", "units"):
        kernel.ok(f"%agent {prompt}", "cell")
    assert "Restored df. Removed total." in kernel.ok("%agent_undo").words
    assert kernel.value("'total' in globals()") is False
