"""Pinning, keeping and stopping at the card for a difference."""

from agent_notebook.testing import structured, text, tool

CELL = '%agent -o table --schema "n: int" double'


def test_each_way_to_leave_the_card(start_kernel, model, gate):
    kernel = start_kernel(page=True, env={"AGENT_NOTEBOOK_ALLOW": "python"})
    double = tool("python", code="values[0] *= 2\nvalues[0]")
    model.script([text("OLD note"), double], tool("python", code="last = values[0] + 1"), structured([{"n": 2222}]))

    def begin(value):
        kernel.ok(f"values = [{value}]", "data")
        return kernel.submit(CELL, "double")

    kernel.finish(begin(1111))

    kernel.answer(cell := begin(3000), "keep")
    assert "The typed answer is the recorded one" in kernel.finish(cell).words
    assert kernel.value("int(table.n[0]), values") == [2222, [6000]]

    kernel.see(cell := begin(4000), "Pin the code")
    kernel.click(cell, action="stop")
    assert "Restored values" in kernel.finish(cell).words and "OLD" not in cell.words
    assert kernel.value("values, _run.status") == [[4000], "stopped"]

    model.script(structured([{"n": 7000}]))
    kernel.answer(cell := begin(3500), "pin")
    assert "pinned" in kernel.finish(cell).words and not any(old in cell.words for old in ("OLD", "2222", "2,222"))
    assert kernel.value("int(table.n[0]), values, last") == [7000, [7000], 7001]
    assert len(model.requests) == 4

    kernel.ok('%config AgentMagics.cache = "pinned"')
    model.respond = lambda request: gate.wait(30) and "Too late"
    cell = begin(10)
    kernel.until(lambda: len(model.requests) == 5)
    kernel.click(cell, action="stop")
    assert "Stopped" in kernel.finish(cell).words and "OLD" not in cell.words
