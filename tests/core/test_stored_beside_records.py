"""What is stored beside the records must open in every later release, as they must."""

import os
import shutil
from pathlib import Path

from agent_notebook._records import past_changes

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_pinned_turn_finds_the_record_of_another_input(make_agent, model):
    shutil.copytree(FIXTURES / "format-2-pinned", ".agent_notebook")
    model.script("The total is 30.")
    run = make_agent(cache="pinned").run("Add them up", inputs={"values": [10, 20]})
    assert (run.answer, len(model.requests)) == ("The total is 30.", 1)


def test_the_logs_of_edits_and_undos():
    shutil.copytree(FIXTURES / "past-changes", os.environ["JUPYTER_DATA_DIR"], dirs_exist_ok=True)
    assert past_changes.standing_edits("asker", "second") == [("/project/notes.txt", "aa", "bb")]
    undid_others = [past_changes.undid_others(Path("/project"), "cell", [prompt]) for prompt in ("Add VAT", "Other")]
    assert undid_others == [False, True]


def test_the_logs_of_files_that_code_wrote():
    shutil.copytree(FIXTURES / "past-changes", os.environ["JUPYTER_DATA_DIR"], dirs_exist_ok=True)
    for writer in (past_changes.Writer("cell", "reworded"), past_changes.Writer(None, "prompt")):
        assert past_changes.standing_writes(writer, "second") == [("/project/s.csv", "aa", "bb")]
        assert past_changes.created_by(writer) == {Path("/project/report.csv")}
    assert past_changes.standing_writes(past_changes.Writer("other", "prompt"), "second") == []
