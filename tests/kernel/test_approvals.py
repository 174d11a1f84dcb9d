"""Questions for the user, while the cell blocks."""

import os

import ipykernel
import pytest
from support.mirror import words

from agent_notebook.testing import text, tool

QUESTION = {
    "question": "Which unit?",
    "header": "Unit",
    "multiSelect": False,
    "options": [{"label": "Metres", "description": "SI"}, {"label": "Feet", "description": "US"}],
}


@pytest.fixture
def kernel(start_kernel):
    return start_kernel(page=True)


def test_a_click_lets_queued_cells_finish_in_order(kernel, model):
    model.script(tool("python", code="made = 5"))
    cell, after = kernel.submit("%%agent\ngo"), kernel.submit("print(made)")
    kernel.answer(cell, "allow")
    assert kernel.finish(after).stdout == "5\n"
    assert "Allow" not in cell.words


def test_all_the_code_can_be_read_first_and_denying_changes_nothing(kernel, model):
    lines = [f"step_{i} = '{'x' * 300}'" for i in range(79)] + ["frame.drop(columns='a', inplace=True)"]
    model.script(tool("python", code="\n".join(lines)), "Understood.")
    kernel.ok("import pandas as pd\nframe = pd.DataFrame({'a': [1]})")
    cell = kernel.submit("%%agent\ngo")
    kernel.see(cell, "Run this Python in your notebook? " + " ".join(lines) + " Allow Always allow python Deny")
    kernel.answer(cell, "deny", text="keep a")
    assert kernel.finish(cell).status == "ok"
    assert "keep a" in model.requests[-1].results[0]
    assert kernel.value("list(frame), _run.tool_calls[0].status, _run.code") == [["a"], "denied", ""]


def test_always_allow_lasts_for_that_tool_and_writes_nothing(kernel, model):
    model.script(tool("Bash", command="echo 1"), "ok", tool("Bash", command="echo 2"), tool("python", code="1"))
    kernel.answer(kernel.submit("%%agent --cache off\ngo"), "always")
    cell = kernel.submit("%%agent --new --cache off\ngo")
    kernel.see(cell, "Run this Python")
    assert "Bash echo 2 done" in words(kernel.live_html(cell))
    assert os.listdir() == []


def test_stop_while_waiting_for_approval(kernel, model):
    model.script(tool("Write", file_path="new.txt", content="x"))
    cell = kernel.submit("%%agent\ngo")
    kernel.see(cell, "Write this file?")
    kernel.click(cell, action="answer", id="stale", values=["allow"])
    kernel.click(cell, action="stop")
    assert kernel.finish(cell).error == "StoppedError: The run was stopped."
    assert "new.txt stopped" in cell.words
    assert not os.path.exists("new.txt")


def test_stop_in_the_middle_of_agent_code(kernel, model):
    model.script(tool("python", code="print('spinning')\nwhile True: pass"))
    cell = kernel.submit("%%agent --allow python\ngo")
    kernel.see(cell, "pass spinning")
    if ipykernel.version_info < (7,):
        kernel.see(cell, "only Interrupt Kernel can stop code")
        kernel.manager.interrupt_kernel()
    else:
        kernel.click(cell, action="stop")
    assert "Stopped" in kernel.finish(cell).words
    assert kernel.value("1 + 1") == 2


def test_the_agents_own_question_shows_as_choices(kernel, model):
    model.script(tool("AskUserQuestion", questions=[QUESTION]))
    cell = kernel.submit("%%agent\ngo")
    kernel.see(cell, "Which unit? Metres SI Feet US")
    kernel.answer(cell, "Feet")
    kernel.finish(cell)
    assert '"Which unit?"="Feet"' in model.requests[-1].results[0]


def test_a_background_run_can_be_approved(kernel, model):
    model.script(tool("python", code="made = 5"), "Made.")
    cell = kernel.ok("%%agent --bg\ngo")
    kernel.click(cell, action="hello")
    kernel.answer(cell, "allow")
    kernel.until(lambda: "Made." in cell.words)
    assert kernel.value("made") == 5


def test_a_view_that_missed_messages_catches_up(kernel, model, gate):
    model.script(text("before after").held(gate, at=6))
    cell = kernel.submit("%%agent\ngo")
    kernel.see(cell, "before")
    kernel.click(cell, action="catch-up")
    kernel.until(lambda: any(batch["whole"] and "before" in str(batch) for batch in kernel.widget_messages[1:]))
    gate.set()
    assert "before after" in kernel.finish(cell).words


def test_where_no_widget_answers_input_asks(start_kernel, model):
    kernel = start_kernel(stdin=True)
    model.script([tool("python", code="a = 1\nb = 2"), tool("python", code="c = 3")], "Fine.")
    cell = kernel.submit("%%agent\ngo", "cell")
    for typed in ("maybe", " Yes ", "n not that one"):
        kernel.type(typed)
    assert "a = 1\nb = 2" in kernel.finish(cell).stdout
    assert kernel.value("b, 'c' in globals()") == [2, False]
    assert "not that one" in model.requests[-1].results[1]
    kernel.until(lambda: "pip install anywidget" in cell.words)
    assert "Fine." in cell.words


@pytest.mark.parametrize("call", [tool("python", code="1"), tool("AskUserQuestion", questions=[QUESTION])])
def test_where_nobody_can_answer_it_fails_at_once(start_kernel, model, call):
    model.script(call)
    error = start_kernel().run("%%agent\ngo").error
    assert error.startswith("ApprovalError") and "--allow" in error


def test_the_environment_allows_for_unattended_runs(start_kernel, model):
    model.script(tool("python", code="6 * 7"))
    start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "Python, bash"}).ok("%%agent\ngo")
    assert model.requests[-1].results == ["42"]
