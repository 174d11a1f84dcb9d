"""A change that agent code makes to a file is never made twice."""

from pathlib import Path

import pytest

from agent_notebook.testing import tool

LOAD = "import os, time, pandas as pd\ndf = pd.read_csv('s.csv')"
BEFORE = "price\n10\n"
CALLS = {
    "double": [tool("python", code="df['price'] *= 2\ndf.to_csv('s.csv', index=False)")],
    "swap": [tool("python", code="(df * 2).to_csv('s.tmp', index=False)\nos.replace('s.tmp', 's.csv')")],
    "log": [tool("python", code="open('log.txt', 'a').write('x');")],
    "report": [
        tool("python", code="open('report.txt', 'w').write(str(time.time()));"),
        tool("python", code="open('report.txt', 'a').write('end');"),
    ],
    "edit": [tool("Read", file_path="s.csv"), tool("Edit", file_path="s.csv", old_string="10", new_string="10\n30")],
}


@pytest.fixture
def start(start_kernel, model):
    to_make = []

    def respond(request):
        if not request.results:
            to_make[:] = CALLS.get(request.prompt.split()[0], [])
        return to_make.pop(0) if to_make else "Done."

    model.respond = respond
    Path("s.csv").write_text(BEFORE)
    return lambda **options: start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "python,Edit"}, fresh=False, **options)


def run_all(kernel, prompt):
    kernel.ok(LOAD, "load")
    return kernel.run(f"%agent {prompt}", prompt.split()[-1])


def test_a_file_that_was_written_over_or_added_to_stops_a_second_run(start, model):
    kernel = start()
    assert not run_all(kernel, "double").error
    assert not run_all(kernel, "log").error
    for again in (kernel, kernel := start()):
        assert "put s.csv back as it was" in run_all(again, "double").error
        assert "put log.txt back as it was" in run_all(again, "log").error
    assert (Path("s.csv").read_text(), Path("log.txt").read_text(), len(model.requests)) == ("price\n20\n", "x", 4)
    Path("s.csv").write_text(BEFORE)
    assert "Replayed" in run_all(kernel, "double").words
    assert Path("s.csv").read_text() == "price\n20\n"
    assert kernel.ok("%agent_undo").words == "Took back 1 turn: “double” Restored df, s.csv."
    assert Path("s.csv").read_text() == BEFORE
    assert not run_all(kernel, "swap").error
    assert "put s.csv back" in run_all(kernel, "swap").error


def test_the_user_can_run_it_anyway_and_is_asked_the_next_time_too(start):
    kernel = start(page=True)
    kernel.ok("%agent log", "log")
    for answer in ("run", "cancel"):
        kernel.answer(cell := kernel.submit("%agent log", "log"), answer)
        kernel.finish(cell)
        assert Path("log.txt").read_text() == "xx"


@pytest.mark.parametrize("prompt", ["report", "--cache pinned report"])
def test_the_turns_own_file_is_written_again_unasked(start, prompt, monkeypatch, tmp_path):
    written = set()
    assert not run_all(start(), "report").error
    for machine in ("mine", "colleague"):
        monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / machine))
        kernel = start()
        for _ in range(2):
            assert not run_all(kernel, prompt).error
            written.add(Path("report.txt").read_text())
    assert len(written) == 4


def test_undo_of_an_edit_that_a_replay_found_in_place_says_only_that_it_is_restored(start):
    start().ok("%agent --tools Read,Edit edit", "edit")
    kernel = start()
    assert "already in the file" in kernel.ok("%agent --tools Read,Edit edit", "edit").words
    assert kernel.ok("%agent_undo").words == "Took back 1 turn: “edit” Restored s.csv."
    assert Path("s.csv").read_text() == BEFORE
