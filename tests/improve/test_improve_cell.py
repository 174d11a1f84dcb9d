"""`%%agent_improve` in a kernel."""

import html
import re

import nbformat
import pytest
from support.world import PROMPT, is_lesson, student, teacher, tickets, world

from agent_notebook.testing import structured

SETUP = "import pandas as pd\ntickets = pd.read_csv('tickets.csv')"
LINE = '%%agent_improve tickets --schema "urgent: bool" --truth gold --model haiku --holdout 40% --seed 3 -o found'
CELL = f"{LINE}\n{PROMPT}"


@pytest.fixture
def kernel(start_kernel, model):
    model.respond = world()
    tickets(50).to_csv("tickets.csv", index=False)
    kernel = start_kernel(page=True)
    kernel.ok(SETUP)
    return kernel


def offered(kernel, name="found"):
    """The cells that the saved output's buttons copy."""
    kernel.ok(f"from IPython.utils.capture import capture_output\nwith capture_output() as shown: display({name})")
    saved = kernel.value("shown.outputs[-1].data['text/html']")
    return list(map(html.unescape, re.findall(r'(?s)</button><code style="display:none">(.*?)</code>', saved)))


def test_it_is_live_keeps_the_best_when_stopped_and_offers_a_cell_that_replays(kernel, model, gate):
    def held_in_round_two(request):
        if "round 2" in request.prompt:
            gate.wait()
        return teacher(request)

    model.respond = world(held_in_round_two)
    cell = kernel.submit(CELL)
    for fact in ("Round 2 of at most 8", "61 of 318 answers done", "The best prompt so far", "is urgent."):
        kernel.see(cell, fact)
    spent, projected = map(float, re.search(r"est. \$([\d.]+) of about \$([\d.]+)", kernel.live_html(cell)).groups())
    assert projected > 4 * spent
    kernel.click(cell, action="stop")
    assert kernel.finish(cell).status == "error"
    assert "Ended early, after 1 round" in cell.words and "Round 2 of" not in cell.words
    assert kernel.value("found.history.outcome.tolist()") == ["original", "kept"]
    gate.set()
    cell = kernel.ok(CELL)
    for shown in (cell, kernel.ok("found"), kernel.ok("found.comparison")):
        assert (len(shown.outputs), shown.words.count(" by 60 points")) == (1, 1)
        for fact in ("163 of 163 answers done", "The test, on 20 held-out rows", "For 1,000 rows", "Done"):
            assert fact in shown.words
    model.requests.clear()
    [to_map] = offered(kernel)
    assert "50 replayed" in kernel.ok(to_map).words and not model.requests
    assert kernel.value("bool(tickets_labelled.eval('urgent == gold').all())")

    kernel.ok("tried = len(found.history)")
    kernel.ok("%agent_export plain.ipynb")
    sources = [it.source for it in nbformat.read("plain.ipynb", 4).cells if it.cell_type == "code"]
    assert "# %%agent_improve" in "".join(sources) and "tried = 4" in "".join(sources)


def test_the_offered_cell_holds_the_truth_back_from_a_prompt_with_no_placeholder(kernel, model):
    model.respond = world(
        lambda request: "Mind smoke.",
        lambda it: [structured({"urgent": "Mind" in it.prompt and "about s" in it.prompt})],
    )
    kernel.ok("tickets = tickets.rename(columns={'gold': 'right'})")
    kernel.ok(f"{LINE.replace('gold', 'right')} --rounds 1 --sample 40 --system 'Be \"brief\".'\nIs it urgent?")
    model.requests.clear()
    first, to_map = offered(kernel)
    kernel.ok(first)
    assert "40 replayed" in kernel.ok(to_map).words and len(model.requests) == 10
    assert all("Mind smoke" in it.prompt and "right" not in it.prompt for it in model.requests)

    model.respond = world()
    kernel.ok("tickets = tickets.rename(columns={'right': 'urgent'})")  # the name that the answers take
    kernel.ok(CELL.replace("gold", "urgent"))
    assert "50 replayed" in [kernel.ok(cell) for cell in offered(kernel)][-1].words


def test_mistakes_help_and_completion(kernel, model):
    for source, message in [
        (CELL.replace("-o found", "-o tickets"), "would replace the input"),
        (f"{LINE}\n--- short\n{PROMPT}", "remove the line --- short"),
        (f"{LINE}\n--rounds 3\n{PROMPT}", "Flags go on the first line"),
        (f"%%agent_improve --truth gold\n{PROMPT}", "Name a frame"),
        (f"%%agent_compare tickets --rounds 3\n{PROMPT}", "goes with %%agent_improve"),
        (LINE, "is empty"),
    ]:
        failed = kernel.run(source)
        assert failed.status == "error" and message in failed.stderr
    assert not model.requests
    assert kernel.complete("%%agent_improve tickets --te") == ["--teacher"]
    assert "--holdout SHARE" in kernel.value("get_ipython().find_cell_magic('agent_improve').__doc__")


def test_a_script_gets_it_as_plain_text(agent, model, capsys):
    model.respond = lambda it: (
        student(it) if not is_lesson(it) else "No slot." if "round 1" in it.prompt else teacher(it)
    )
    agent.improve(tickets(50), PROMPT, schema="urgent: bool", truth="gold", model="haiku")
    printed = capsys.readouterr().out
    assert re.search(
        r"(?s)The new prompt is better by 60 points.*on 30 training rows:\n0 +40.0% +Original\n"
        r"1 +– +Dropped. The new prompt lacks \{text\}.*100.0% +Best\n.*\n\+ \w+ is urgent.\n  Is it urgent\?\n"
        r".*The test, on 20 held-out rows:\n.*improved.*\[Done",
        printed,
    )
    assert printed.count(" by 60 points") == 1
