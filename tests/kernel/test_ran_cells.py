"""The document where no page gives one: what the kernel ran."""

import json
import subprocess
import sys

import nbformat

HOST = "__import__('agent_notebook._hosts.current', fromlist=['']).current_host()"


def read(kernel):
    cells, is_open = json.loads(
        kernel.ok(f"d = {HOST}.read_document(); print(__import__('json').dumps([d.cells, d.is_open]))", "reader").stdout
    )
    assert not is_open
    nbformat.validate({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    return {cell["id"]: cell for cell in cells}


def shown(cell):
    return [o.get("text") or o.get("ename") or o["data"]["text/plain"] for o in cell["outputs"]]


def test_each_cell_comes_once_with_its_latest_outputs(start_kernel):
    kernel = start_kernel(load=False, stdin=True)
    kernel.ok("early = 1", "early")
    kernel.ok("%load_ext agent_notebook", "load")
    kernel.ok("print('old')", "a")
    kernel.run("h = display('draft', display_id=True)\n1 / 0", "b")
    kernel.ok("print('new'); h.update('final'); 6 * 7", "a")
    kernel.ok("%%capture\nprint('hidden')", "c")
    kernel.ok(
        "from IPython.display import *\nprint('gone'); clear_output(wait=True); Image(b'\\x89PNG\\r\\n\\x1a\\n')", "d"
    )
    kernel.ok("import ipywidgets\nprint('mine', flush=True)\nwith ipywidgets.Output(): clear_output()", "e")
    cells = read(kernel)
    assert list(cells) == ["ran-1", "load", "a", "b", "c", "d", "e", "reader"]
    assert cells["ran-1"]["metadata"] == {"agent_notebook": {"outputs_unknown": True}}
    assert [cells[key]["execution_count"] for key in ("ran-1", "load", "a", "b")] == [1, 2, 5, 4]
    assert [shown(cells[key]) for key in "abce"] == [["new\n", "42"], ["'final'", "ZeroDivisionError"], [], ["mine\n"]]
    [figure] = cells["d"]["outputs"]
    assert figure["data"]["image/png"].strip() == "iVBORw0KGgo="

    kernel.ok("early = 1", "early")
    kernel.metadata_for = lambda cell_id: {"cellId": cell_id, "deletedCells": ["b", "c"]}
    kernel.ok("print('x' * 10**6)", "d")
    kernel.metadata_for = lambda cell_id: {"colab": {"cell_id": cell_id}}
    kernel.ok("for n in range(500): display(n)", "e")
    cells = read(kernel)
    assert list(cells) == ["early", "load", "a", "d", "e", "reader"]
    assert "970,001 characters cut" in shown(cells["d"])[0]
    assert shown(cells["e"])[49:52] == ["49", "[… 400 outputs cut …]\n", "450"]

    kernel.ok("import weakref\nclass Big(dict): pass\nbig = Big(a=1); ref = weakref.ref(big)")
    kernel.ok("display({'application/json': big}, raw=True); del big")
    assert kernel.value("ref() is None")


def test_old_outputs_make_room_for_new_ones():
    from agent_notebook._hosts.ran_cells import RanCells

    ran = RanCells([])
    for number in range(20):
        ran.begin(f"c{number}", "plot()", number, f"r{number}")
        ran.take(f"r{number}", "display_data", {"data": {"image/png": "A" * 3_000_000, "text/plain": "figure"}})
    cells = ran.cells(["c1", "c0"])
    assert [cell["id"] for cell in cells[:3]] == ["c1", "c0", "c2"]
    assert [shown(cell) for cell in cells] == [["[… 1 outputs cut …]\n"]] * 11 + [["figure"]] * 9


def test_terminal_ipython_has_a_document_too():
    typed = [
        "%load_ext agent_notebook",
        "print('hel' + 'lo')",
        "1 / 0",
        f"__import__('json').dump({HOST}.read_document().cells, open('cells.json', 'w'))",
    ]
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-confirm-exit"]
    subprocess.run(command, input="\n".join(typed) + "\n", text=True, capture_output=True, check=True)
    with open("cells.json") as file:
        cells = json.load(file)
    assert [cell["source"].strip() for cell in cells] == typed
    assert shown(cells[1]) == ["hello\n"]
    assert shown(cells[2])[-1] == "ZeroDivisionError"


def test_colabs_cell_id_lets_a_rerun_replace_its_turn(kernel, model):
    kernel.metadata_for = lambda cell_id: {"colab": {"cell_id": cell_id}}
    for prompt, cell_id in [("opening", "a"), ("misworded", "b"), ("corrected", "b")]:
        model.script("Done.")
        kernel.ok(f"%agent {prompt}", cell_id)
    sent = str(model.requests[-1])
    assert ("opening" in sent, "misworded" in sent, "corrected" in sent) == (True, False, True)
