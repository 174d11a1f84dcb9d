"""Undo, and re-running a cell that changed variables."""

from pathlib import Path

import pytest

from agent_notebook.testing import text, tool

SETUP = "import pandas as pd\nsales = pd.DataFrame({'price': [10.0, 20, 30, 40]})"
VAT = "sales['price'] *= 1.2\nsales['revenue'] = 1\nprint(sales.price.sum())"
ONCE = pytest.approx([12, 24, 36, 48])


@pytest.fixture
def kernel(start_kernel, model):
    model.respond = lambda request: "Done." if request.results else tool("python", code=VAT)
    kernel = start_kernel(page=True, env={"AGENT_NOTEBOOK_ALLOW": "python"})
    kernel.ok(SETUP, "setup")
    return kernel


def prices(kernel):
    return kernel.value("sales.price.tolist()")


def test_a_rerun_adds_vat_once_and_continue_restores_nothing(kernel):
    assert "sales: price changed, revenue added" in kernel.ok("%agent add VAT to sales", "vat").words
    kernel.ok("%agent and again", "later")
    assert "Restored sales." in kernel.ok("%agent add 20% VAT to sales", "vat").words
    assert prices(kernel) == ONCE
    assert "Restored" not in kernel.ok("%agent --continue add more", "vat").words
    assert prices(kernel)[0] == pytest.approx(14.4)
    assert kernel.ok("%agent_undo 2").words == "Took back 2 turns: “add more”, “add 20% VAT to sales” Restored sales."
    assert kernel.value("sales.to_dict('list')") == {"price": [10, 20, 30, 40]}
    assert "no turn to take back" in kernel.run("%agent_undo").stderr
    assert "takes a number of turns" in kernel.run("%agent_undo all").stderr


def test_a_reworded_cell_replays_after_a_restart(kernel, start_kernel, model):
    kernel.ok("%agent -i sales add VAT to sales", "vat")
    kernel.ok("%agent -i sales add 20% VAT to sales", "vat")
    kernel = start_kernel()
    kernel.ok(SETUP, "setup")
    assert "Replayed" in kernel.ok("%agent -i sales add 20% VAT to sales", "vat").words
    assert (prices(kernel), len(model.requests)) == (ONCE, 4)


def test_a_cell_that_becomes_a_map_gets_the_old_values(kernel, model):
    model.script(tool("python", code="sales = sales.head(1)"))
    kernel.ok("%agent try one", "cell")
    model.respond = lambda request: request.prompt
    assert "Restored sales." in kernel.ok("%agent --map sales -o out {price}", "cell").words
    assert kernel.value("out.answer.tolist()") == ["10", "20", "30", "40"]


@pytest.mark.parametrize("flag", ["", "--bg", "--no-raise-error"])
def test_out_is_one_of_the_turns_changes(kernel, model, flag):
    model.respond = lambda request: request.prompt
    kernel.ok("t = 'mine'")
    for prompt in ("one", "two"):
        cell = kernel.ok(f"%agent {flag} -o t {prompt}", "rebinds")
        kernel.ok("_run.wait();")
        kernel.until(lambda cell=cell: "Done" in cell.words)
    assert "Restored t." in cell.words
    kernel.ok(f"%agent {flag} -o u three\n_run.wait();", "creates")
    assert kernel.value("t, u, list(map(str, _run.changes))") == ["two", "three", ["u: created"]]
    assert kernel.ok("%agent_undo 2").words == "Took back 2 turns: “three”, “two” Restored t. Removed u."
    assert kernel.value("t, 'u' in globals()") == ["mine", False]


def test_a_failed_rerun_leaves_the_last_result_of_its_cell(kernel, model):
    model.script("one", "two", [], [])
    for _ in range(3):
        cell = kernel.run("%agent -o t go", "cell")
    assert (cell.status, kernel.value("t")) == ("error", "two")


def test_another_agents_out_is_not_put_down_to_running_code(kernel, model, gate):
    model.script(text("Theirs.").held(gate))
    other = kernel.ok(
        "import agent_notebook, time\nother = agent_notebook.Agent()\n%agent --using other --bg -o theirs go"
    )
    kernel.see(other, "The")
    model.script(tool("python", code="print('waiting')\nwhile theirs is None: time.sleep(0.01)\nmine = 1"))
    cell = kernel.submit("%agent go")
    kernel.see(cell, "mine = 1 waiting")
    gate.set()
    kernel.finish(cell)
    assert kernel.value("list(map(str, _run.changes)), theirs") == [["mine: created"], "Theirs."]


def test_cards_say_what_cannot_be_undone_and_what_a_write_replaces(start_kernel, model):
    kernel = start_kernel(page=True, env={"AGENT_NOTEBOOK_UNDO_MB": "1"})
    kernel.ok("import sqlite3, numpy as np\ncon, big = sqlite3.connect(':memory:'), np.zeros(10**6)")
    Path("a.txt").write_text("kept\nold line\n")
    model.script(tool("python", code="big[0] = 1\ncon.execute('create table t (a)')"), tool("Read", file_path="a.txt"))
    model.script(tool("Write", file_path="a.txt", content="kept\nnew line\n"))
    cell = kernel.submit("%agent go")
    for words in ("con cannot be copied", "is over the undo budget"):
        kernel.see(cell, words)
    kernel.answer(cell, "allow")
    kernel.see(cell, "Replace this file?")
    kernel.see(cell, "kept -old line +new line")
    Path("a.txt").write_text("edited meanwhile")
    kernel.answer(cell, "deny")
    assert "cannot be undone: big" in kernel.finish(cell).words
    undone = kernel.ok("%agent_undo").words
    assert ("con.execute('create table t (a)')" in undone, "big" in undone, "a.txt" in undone) == (True, True, False)


def test_the_conversation_widget_has_a_button_for_it(kernel):
    cell = kernel.ok("from agent_notebook import *\nAgentWidget(Agent(allowed_tools='python'))")
    kernel.click(cell, action="ask", text="add VAT")
    kernel.see(cell, "Undo the last turn")
    kernel.click(cell, action="undo")
    kernel.see(cell, "Took back 1 turn: “add VAT” Restored sales. Conversation · 0 turns")
    assert (prices(kernel), "add VAT" in cell.words) == ([10, 20, 30, 40], False)


@pytest.mark.parametrize("mode", ["auto", "update"])
def test_asking_again_after_a_replay_that_differs_adds_vat_once(kernel, start_kernel, mode):
    kernel.ok("%agent add VAT", "vat")
    for replays in (False, True):
        kernel = start_kernel(page=True, env={"AGENT_NOTEBOOK_ALLOW": "python", "AGENT_NOTEBOOK_CACHE": mode})
        kernel.ok(SETUP.replace("10.0", "100.0"), "setup")
        cell = kernel.submit("%agent add VAT", "vat")
        if mode == "auto" and not replays:
            kernel.answer(cell, "ask")
        assert ("Replayed" in kernel.finish(cell).words, prices(kernel)) == (replays, pytest.approx([120, 24, 36, 48]))


def test_update_never_makes_a_change_twice_for_want_of_a_copy(kernel, start_kernel, model):
    model.script(tool("python", code="big += 1\nbig.sum()"))
    kernel.ok("import numpy as np\nbig = np.zeros(10**6)")
    kernel.ok("%agent add one", "add")
    kernel = start_kernel(env={"AGENT_NOTEBOOK_CACHE": "update", "AGENT_NOTEBOOK_UNDO_MB": "1"})
    kernel.ok("import numpy as np\nbig = np.ones(10**6)")
    assert kernel.run("%agent add one", "add").error.startswith("ReplayError")
    assert (kernel.value("float(big[0])"), len(model.requests)) == (2, 2)


def test_a_fitted_model_a_function_and_magics(kernel, model):
    kernel.ok(
        "from sklearn.linear_model import SGDRegressor\nfitted = SGDRegressor(random_state=0).fit([[0], [1]], [0, 1])\n"
        "before, alias, log = float(fitted.predict([[2]])[0]), fitted, {'seen': [1]}\n"
        "def note(): log['seen'].append(2)"
    )
    Path("step.py").write_text("sales.loc[0, 'price'] = 0")
    codes = ["alias.fit([[0], [1]], [5, 9])", "%time note()", "%run -i step.py"]
    model.script([tool("python", code=code) for code in codes])
    kernel.ok("%agent go")
    assert kernel.value("sorted(change.name for change in _run.changes)") == ["alias", "fitted", "log", "sales"]
    assert "Restored alias, fitted, log, sales." in kernel.ok("%agent_undo").words
    assert kernel.value("float(fitted.predict([[2]])[0]) == before, alias is fitted, log") == [
        True,
        True,
        {"seen": [1]},
    ]
    assert prices(kernel) == [10, 20, 30, 40]
