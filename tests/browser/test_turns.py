"""Set-aside turns, the order of cells, subagents and waiting, on the page."""

from pathlib import Path

import nbformat
from playwright.sync_api import expect
from support.waiting import until

from agent_notebook.testing import text, tool


def test_marks_reach_the_page_and_the_file_and_the_page_knows_which_cell_is_below(open_notebook, page, model):
    model.respond = lambda request: f"answer-{request.prompt}"
    notebook = open_notebook(*(f"%agent --cache off p{n}" for n in (1, 2, 3, 4)))

    def run(cell):
        asked = len(model.requests)
        notebook.run_cell(cell)
        until(lambda: len(model.requests) > asked)
        expect(notebook.output(cell).get_by_role("status")).to_have_text("Done")
        notebook.wait_for_kernel()
        return [n for n in range(1, 5) if f"answer-p{n}" in model.requests[-1].text]

    notebook.run_cell(0)
    assert [run(cell) for cell in (4, 1, 2, 3, 4)] == [[], [], [1], [1, 2], [1, 2, 3]]
    run(2)
    for cell in (3, 4):
        expect(notebook.output(cell)).to_contain_text("Set aside, since an earlier turn was asked again.")
    notebook.save()
    saved = nbformat.read(notebook.path, 4).cells[1:]
    assert ["Set aside" in cell.outputs[0].data["text/html"] for cell in saved] == [False, False, True, True]
    assert [run(4), run(3)] == [[1, 2], [1, 2]]
    notebook.select(4)
    page.keyboard.press("Control+Shift+ArrowUp")
    expect(page.locator(".jp-CodeCell").nth(3)).to_contain_text("off p4")
    assert run(4) == [1, 2, 4]


def test_a_subagents_work_is_in_view_and_a_call_says_that_it_waits(open_notebook, page, model, gate):
    spawn = tool("Agent", description="Look", prompt="Find files", subagent_type="general-purpose")
    model.script(spawn, [text("Inner words."), tool("Glob", pattern="*.x")], text("Found **none**.").held(gate))
    model.script(tool("python", code="1"), "End.")
    busy = "import os, time\nprint('busy')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    notebook = open_notebook("%agent --bg --tools Agent,Glob,python --allow python go", busy)
    notebook.run_all()
    output = notebook.output(1)
    expect(notebook.output(2)).to_contain_text("busy")
    expect(output.get_by_text("Inner words.")).to_be_visible()
    gate.set()
    expect(output.locator("strong", has_text="none")).to_be_visible()
    expect(output.get_by_role("status")).to_have_text("Waiting for the kernel")
    Path("go").touch()
    expect(output.get_by_role("status")).to_have_text("Done")
    expect(output).not_to_contain_text("hand-back")
