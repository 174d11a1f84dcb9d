"""Records that are kept though stale, and variables that are only left over."""

import pytest

from agent_notebook.testing import tool

ALLOW = {"AGENT_NOTEBOOK_ALLOW": "python"}


def test_turns_after_a_kept_record_say_so_and_are_not_recorded(start_kernel, model):
    kernel = start_kernel(page=True, env=ALLOW)
    model.script([tool("python", code="sum(values)"), tool("python", code="twice = 2 * sum(values)\ntwice")], "1111.")

    def run_all(value, *, keep=False):
        kernel.ok(f"values = [{value}]", "data")
        first = kernel.submit("%agent add", "add")
        if keep:
            kernel.answer(first, "keep")
        kernel.finish(first)
        results = kernel.value("[call.result for call in _run.tool_calls]")
        return results, [first, kernel.ok("%agent in words", "words")]

    run_all(1111)
    results, cells = run_all(3333, keep=True)
    assert (results, kernel.value("twice")) == (["1111", "2222"], 6666)
    assert "6666" not in cells[0].words
    assert all("Replayed, may be out of date" in cell.words and "anb-foot anb-is-stale" in cell.html for cell in cells)
    assert "stale record that you kept for turn 1" in cells[1].words
    live = kernel.ok("%agent and more", "more")
    assert "Done, may be out of date" in live.words and "not recorded" in live.words
    assert "have changed since turn 1" in model.requests[-1].text

    _, cells = run_all(1111)
    assert all("Replayed" in cell.words and "out of date" not in cell.words for cell in cells)
    assert "Replayed" not in kernel.ok("%agent and more", "more").words
    assert "out of date" not in model.requests[-1].text


def test_leftovers_and_the_order_of_sets_spoil_no_record(start_kernel, model):
    code = "regions = set(sales)\nprint(regions, {'all': [regions]})\nfrozenset(regions)"
    model.script(tool("python", code=code))
    model.respond = lambda request: f"answer {len(model.requests)}"
    cells = ["sales = list('abcdefgh')", "%agent look", "%agent a summary of sales", "%agent -o summary b", "notes = 1"]

    def run_all(kernel):
        return ["Replayed" in kernel.ok(cell, f"cell{at}").words for at, cell in enumerate(cells)][1:4]

    kernel = start_kernel(env=ALLOW | {"PYTHONHASHSEED": "1"})
    run_all(kernel)
    assert "Replayed" in kernel.ok(cells[2], "cell2").words
    cells[2] = "%agent a short summary of sales, with notes"
    kernel.ok(cells[2], "cell2")
    kernel.ok(cells[3], "cell3")
    kernel = start_kernel(env={"PYTHONHASHSEED": "2"})
    assert run_all(kernel) == run_all(kernel) == [True] * 3

    kernel.ok(f"{cells[0]}\nsummary = [1]", "cell0")
    kernel.ok(cells[1], "cell1")
    assert "The variable summary is not what it was" in kernel.ok(cells[2], "cell2").words


def test_what_an_earlier_attempt_above_created_may_be_missing(start_kernel, model):
    model.script(tool("python", code="total = [1]"))
    kernel = start_kernel(env=ALLOW)
    kernel.ok("%agent first try", "one")
    for replayed in (False, True):
        cells = [kernel.ok("%agent second try", "one"), kernel.ok("%agent and the total?", "two")]
        assert ["Replayed" in cell.words for cell in cells] == [replayed] * 2
        kernel = kernel if replayed else start_kernel()


@pytest.mark.parametrize("undo", [True, False])
def test_ask_again_records_only_what_began_from_restored_variables(start_kernel, model, undo):
    change = tool("python", code="prices[0] *= 2\nprices")
    model.respond = lambda request: "Doubled." if request.results else change
    kernel = start_kernel(page=True)
    ask = f"from agent_notebook import Agent\nAgent(cache='auto', allowed_tools='python', undo={undo}).run('go');"
    kernel.ok(f"prices = [1]\n{ask}")
    cell = kernel.submit(f"prices = [10]\n{ask}")
    kernel.see(cell, "Ask again first restores" if undo else "Ask again cannot restore")
    kernel.answer(cell, "ask")
    shown = kernel.finish(cell).words
    assert ("not recorded" in shown) is not undo
    if undo:
        assert "Restored prices" in shown and kernel.value("prices") == [20]
