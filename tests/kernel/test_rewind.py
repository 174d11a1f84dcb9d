"""Conversations follow the notebook."""

import pytest
from support.conversation import remembered
from support.mirror import words
from support.waiting import descendants

from agent_notebook.testing import HttpError, structured, text, tool


@pytest.fixture(autouse=True)
def echo(model):
    model.respond = lambda request: f"answer-{request.prompt}"


def test_a_rerun_replaces_its_turn_and_sets_later_ones_aside(kernel, model):
    prompts = ["p1", "p2", "p3", "p2b", "p4", "answer-p2"]
    for n in (1, 2, 3):
        assert f"turn {n}" in kernel.ok(f"%agent p{n}", f"cell{n}").words
    cell = kernel.ok("%agent p2b", "cell2")
    assert remembered(model, *prompts) == ["p1", "p2b"]
    assert "2 turns set aside (its earlier attempt and 1 later)" in cell.words
    assert "turn 2" in cell.words
    kernel.ok("%agent p4", "cell4")
    kernel.ok("%agent p3", "cell3")
    assert remembered(model, *prompts) == ["p1", "p3", "p2b"]
    assert "turn 4" in kernel.ok("%agent --continue p3", "cell3").words


def test_without_a_cell_id_turns_are_appended(kernel):
    kernel.ok("%agent same")
    assert "turn 2" in kernel.ok("%agent same").words


def test_several_runs_in_one_cell_are_replaced_together(kernel, model):
    for word in ("old", "new"):
        kernel.ok(f"for n in range(2): _agent.run(f'{word}{{n}}')", "loop")
    assert remembered(model, "old0", "old1", "new0", "new1") == ["new0", "new1"]


def test_rewinding_after_structured_stopped_failed_and_compacted_turns(kernel, model, gate):
    model.script(structured([{"n": 41}]), text("half-said").held(gate), [text("capped"), tool("Glob", pattern="*")])
    kernel.ok("%agent --schema n:int table", "structured")
    cell = kernel.submit("%agent halt", "stopped")
    kernel.see(cell, "half")
    kernel.manager.interrupt_kernel()
    kernel.finish(cell)
    assert kernel.run("%agent --max-turns 1 limited", "failed").status == "error"
    kernel.ok("%agent before", "before")
    echo, model.respond = model.respond, lambda request: "the-summary"
    assert "summarised" in kernel.ok("_agent.run('/compact', verbatim_prompts=False)", "compact").words
    model.respond = echo
    for prompt in ("after", "after-again"):
        kernel.ok(f"%agent {prompt}", "after")
        assert "the-summary" in model.requests[-1].text
    assert remembered(model, "table", "after", "after-again") == ["after-again"]
    everything = ("table", "halt", "half", "limited", "capped", "before")
    for cell_id, kept in [("compact", 6), ("before", 5), ("failed", 3), ("stopped", 1), ("structured", 0)]:
        kernel.ok("%agent redo", cell_id)
        assert remembered(model, *everything) == list(everything[:kept]), cell_id
        assert "the-summary" not in model.requests[-1].text
        assert "result missing" not in model.requests[-1].text


NOTEBOOK = [
    "import pandas as pd\nsales = pd.DataFrame({'v': range(10_000)})",
    "%%agent -i sales -o growth --schema n:int\nthe growth and the summary of sales",
    "summary = len(growth)",
    "%%agent\nmore",
    "%%agent --new\nafresh",
]


def run_all(kernel, cells=NOTEBOOK):
    outputs = [kernel.ok(source, f"cell{n}").words for n, source in enumerate(cells)]
    return ["Replayed" in shown for shown in outputs if shown]


def test_a_second_run_all_and_a_restart_replay_but_twice_in_a_row_asks(start_kernel, model):
    plot = "import matplotlib.pyplot as plt\ntotal = sales.v.sum()\nplt.plot([1, total]);"
    model.script(tool("python", code=plot), structured([{"n": 1}]))
    kernel = start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "python"})
    assert run_all(kernel) == [False] * 3
    assert run_all(kernel) == [True] * 3
    kernel = start_kernel()
    assert run_all(kernel) == [True] * 3
    assert kernel.value("int(total), summary") == [49_995_000, 1]
    assert 'class="anb-figure"' in kernel.ok("_agent.runs[0]").html
    assert (len(model.requests), descendants(kernel.pid)) == (4, [])
    assert run_all(kernel)[-1] is True
    assert "Replayed" not in kernel.ok(NOTEBOOK[-1], "cell4").words
    model.script(structured([{"n": 2}]))
    assert run_all(start_kernel(), [NOTEBOOK[0] + "\nsales.loc[7_000, 'v'] = -1", *NOTEBOOK[1:]]) == [
        False,
        False,
        True,
    ]


def test_a_variable_that_the_prompt_missed_is_a_change_once_it_exists(kernel):
    kernel.ok("%agent describe frame", "ask")
    kernel.ok("frame = [1]", "define")
    assert "The variable frame is not what it was" in kernel.ok("%agent describe frame", "ask").words


def test_the_user_decides_about_a_stale_record(start_kernel, model):
    kernel = start_kernel(page=True)
    model.script([tool("python", code="sum(values)"), tool("python", code="last = 1")], "It is 1.")
    kernel.ok("values = [1]")
    kernel.ok("%agent --allow python add", "ask")
    for choice, answer in [("keep", "It is 1."), ("ask", "answer-add")]:
        kernel.ok("values = [2]\ndel last")
        cell = kernel.submit("%agent add", "ask")
        kernel.see(cell, "-1 +2 This code has already run: sum(values) Ask again Keep the record")
        kernel.answer(cell, choice)
        assert ("may be out of date" in kernel.finish(cell).words) == (choice == "keep")
        assert kernel.value("_run.text, 'last' in globals()") == [answer, choice == "keep"]
        kernel.until(lambda cell=cell: kernel.live_html(cell) in cell.html)


def test_a_changed_figure_is_a_difference(kernel, model):
    model.script(tool("python", code="import matplotlib.pyplot as plt\nplt.plot(values);"))
    kernel.ok("values = [1, 2]")
    kernel.ok("%agent --allow python plot", "ask")
    kernel.ok("values = [2, 1]")
    assert "draws another figure" in kernel.run("%agent plot", "ask").error


def test_a_conversation_in_one_cell(start_kernel, model, gate):
    kernel = start_kernel(page=True, load=False)
    cell = kernel.ok("from agent_notebook import *\nagent = Agent()\nchat = AgentWidget(agent)\nchat", "chat")
    model.script(tool("python", code="made = 1"), "First.", HttpError(404), HttpError(404))
    kernel.click(cell, action="ask", text="<one>")
    kernel.answer(cell, "allow")
    kernel.see(cell, "1 turn · est. $0.0028 in all Retry the last turn")
    kernel.click(cell, action="ask", text="two")
    kernel.see(cell, "Failed.")
    kernel.click(cell, action="retry")
    kernel.until(lambda: "answer-two" in cell.words)
    assert cell.words.startswith("<one>") and "First." in cell.words and "Failed" not in cell.words
    model.script(text("slow one").held(gate))
    kernel.ok("run = chat.ask('three')")
    kernel.see(cell, "three")
    kernel.see(cell, "slow")
    kernel.ok("chat.stop()\nchat.retry().wait()")
    assert remembered(model, "<one>", "answer-two", "slow") == ["<one>", "answer-two"]
    assert kernel.value("[run.status for run in agent.runs]") == ["done", "failed", "done", "stopped", "done"]
    kernel.until(lambda: "3 turns" in words(kernel.live_html(cell)))


def test_a_variable_added_to_an_earlier_cell_is_a_change_in_the_next_run_all(start_kernel):
    kernel, cells = start_kernel(load=False), ["x = 1", "%load_ext agent_notebook", "y = 2", "%agent describe frame"]
    assert run_all(kernel, cells) == [False]
    assert run_all(kernel, ["frame = [1]", *cells[1:]]) == [False]


def test_a_retry_stands_in_for_the_turn_that_it_replaces(kernel, model, gate):
    kernel.ok("from agent_notebook import AgentWidget\nchat = AgentWidget(_agent)")
    kernel.run("1 / 0", "broken")
    model.script(text("half-said").held(gate))
    kernel.see(kernel.ok("%agent --bg why", "ask"), "half")
    kernel.ok("chat.retry()\nchat.retry().wait()")
    assert model.requests[-1].text.count("ZeroDivisionError") == 1
    assert remembered(model, "half", "answer-why") == []
    kernel.ok("%agent edited", "ask")
    assert remembered(model, "why", "edited") == ["edited"]


def test_a_cell_that_becomes_a_map_gives_up_its_turn(kernel, model):
    kernel.ok("rows = [1]")
    kernel.ok("%agent one-example", "cell")
    assert "1 turn set aside" in kernel.ok("%agent --map rows {value}", "cell").words
    kernel.ok("%agent later", "later")
    assert remembered(model, "one-example") == []
