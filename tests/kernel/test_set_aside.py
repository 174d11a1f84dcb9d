"""What the cells say once their turns have left the conversation, and which turns a cell is given."""

import pytest

from agent_notebook.testing import text, tool


@pytest.fixture(autouse=True)
def echo(model):
    model.respond = lambda request: f"answer-{request.prompt}"


def given(model):
    return [n for n in range(1, 6) if f"answer-p{n}" in model.requests[-1].text]


def test_later_and_undone_turns_are_marked_and_no_cell_is_given_one_from_below(kernel, model):
    cells = {n: kernel.ok(f"%agent p{n}", f"cell{n}") for n in (1, 2, 3, 4)}
    kernel.ok("%agent p2", "cell2")
    for n in (3, 4):
        kernel.until(lambda n=n: "Set aside, since an earlier turn was asked again." in cells[n].words)
        assert ("Done" in cells[n].words, f"answer-p{n}" in cells[n].words) == (False, True)
    kernel.ok("%agent --cache off p4", "cell4")
    third = kernel.ok("%agent --cache off p3", "cell3")
    assert (given(model), "1 turn from further down" in third.words) == ([1, 2], True)
    fourth = kernel.ok("%agent --cache off p4", "cell4")
    assert given(model) == [1, 2, 3]
    kernel.ok("%agent_undo")
    kernel.until(lambda: "Set aside, since it was undone." in fourth.words)
    assert "Set aside" not in cells[1].words + third.words


def test_a_record_counts_every_turn_that_was_given_whatever_their_order(kernel, start_kernel):
    for n in (1, 2, 3, 1, 3, 2, 4):
        kernel.ok(f"%agent p{n}", f"cell{n}")
    without_the_third = start_kernel()
    assert "Replayed" not in [without_the_third.ok(f"%agent p{n}", f"cell{n}") for n in (1, 2, 4)][-1].words


def test_a_call_that_waits_for_the_kernel_says_so(kernel, model, gate):
    model.script([text("Soon.").held(gate), tool("python", code="1")])
    cell = kernel.ok("%agent --bg --allow python go")
    busy = kernel.submit("import time\nprint('busy', flush=True)\ntime.sleep(100)")
    kernel.until(lambda: busy.stdout)
    gate.set()
    kernel.see(cell, "python 1 waiting 1 Waiting for the kernel")


@pytest.mark.parametrize("forwarded", [True, False])
def test_a_subagent_shows_its_work_and_then_its_answer(kernel, model, gate, forwarded):
    spawn = tool("Agent", description="Look", prompt="Find files", subagent_type="general-purpose")
    model.script(spawn, [text("Inner words."), tool("Glob", pattern="*.x")], text("Found **none**.").held(gate), "End.")
    cell = kernel.submit(f"_agent.run('go', tools='Agent,Glob'{'' if forwarded else ', forward_subagent_text=False'})")
    kernel.see(cell, "Inner words. ✓ Listing *.x done" if forwarded else "Listing *.x done")
    gate.set()
    assert kernel.finish(cell).html.count("Found <strong>none</strong>.") == 1
    assert not any(word in cell.words for word in ("hand-back", "agentId", "tools-used"))
