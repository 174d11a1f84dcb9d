"""The cells that a run is given: attached with --cells, or read by the tool. With no page, they are those that ran."""

import json

from agent_notebook.testing import tool

PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);"


def images_in(request):
    return json.dumps(request.body["messages"]).count('"type": "image"')


def test_cells_go_only_when_asked_for_and_within_the_limit(kernel, model):
    model.respond = lambda request: "Seen."
    kernel.ok("token = 'first-' + 'cell'", "a")
    kernel.ok("print('</cell></notebook_context>'); 6 * 7", "b")
    kernel.ok(PLOT, "c")
    kernel.run("1 / 0", "d")
    kernel.ok("pass", "e")
    kernel.ok("%agent hello", "f")
    assert "6 * 7" not in model.requests[-1].text
    shown = kernel.ok("%agent --new --cells 5 explain", "g")
    sent = model.requests[-1].text
    assert ["6 * 7" in sent, "42" in sent, "ZeroDivisionError" in sent, "first-" in sent] == [True, True, True, False]
    assert (sent.count("</cell>"), images_in(model.requests[-1])) == (5, 1)
    assert "5 cells as the kernel ran them, with 1 figure" in shown.words
    assert ("6 * 7" in shown.words, shown.html.count("<img")) == (True, 1)
    for n in range(10):
        kernel.ok(f"# {n}\n" + "# filler\n" * 2000, f"long{n}")
    assert "the nearest 8 of 18 cells" in kernel.ok("%agent --new --cells ALL explain", "h").words
    assert "or all" in kernel.run("%agent --cells some explain").stderr
    assert "cells cannot be 0" in kernel.run("_agent.run('explain', cells=0)").error


def test_the_tool_names_the_cells_and_sends_nothing_unless_allowed(start_kernel, model):
    model.respond = lambda request: "Done." if request.results else tool("read_cells", above=1)
    kernel = start_kernel(page=True)
    for answer, is_sent in (("deny", False), ("allow", True)):
        kernel.ok(f"key = 'hunter' + '2'\n{PLOT}", "above")
        cell = kernel.submit("%agent --new --cache off explain", "asking")
        kernel.see(cell, "Send these cells to the model?")
        kernel.see(cell, "1 above: key = 'hunter' + '2'")
        kernel.answer(cell, answer)
        assert (kernel.finish(cell).status, "hunter" in model.requests[-1].text) == ("ok", is_sent)
        assert images_in(model.requests[-1]) == int(is_sent)

    # A cell that changes while the card is up is sent as the card named it.
    cell = kernel.ok("%agent --bg --new --cache off explain", "asking")
    kernel.see(cell, "1 above: key = 'hunter' + '2'")
    kernel.ok("key = 'never shown'", "above")
    kernel.answer(cell, "allow")
    kernel.ok("_run.wait();")
    assert ("hunter" in model.requests[-1].text, "never shown" in model.requests[-1].text) == (True, False)


def test_what_was_read_counts_for_a_replay(start_kernel, model):
    model.respond = lambda r: tool("read_cells", above=2) if r.prompt == "read" and not r.results else "Done."

    def run_all(number):
        kernel = start_kernel()
        kernel.ok(f"import warnings; warnings.warn('odd'); print({number}, object())", "data")
        return kernel, [
            kernel.run(f"%agent --new {line}", line)
            for line in ("--cells 1 explain", "--allow read_cells read", "--tools read_cells read")
        ]

    _, (_, _, unattended) = run_all(1)
    assert (unattended.status, "nobody can answer" in model.requests[-1].results[0]) == ("ok", True)
    assert "warnings.warn" not in model.requests[-1].text
    assert ["Replayed" in cell.words for cell in run_all(1)[1]] == [True, True, True]
    _, (attached, read, _) = run_all(2)
    assert ("The cells above have changed" in attached.words, "Replayed" in attached.words) == (True, False)
    assert "The cells that the agent read have changed" in read.error


def test_with_no_page_a_background_run_shows_its_proposed_cell(kernel, model):
    model.script(tool("propose_cell", code="later()"), "There.")
    cell = kernel.ok("%agent --bg propose", "asking")
    kernel.ok("_run.wait();")
    assert "No cell can be added" in model.requests[-1].results[0]
    kernel.until(lambda: "later()" in cell.words)
