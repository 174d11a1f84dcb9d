import nbformat
import pytest
from support.contest import hold_after, labeller

from agent_notebook.testing import text

SETUP = """import pandas as pd
reviews = pd.DataFrame({'text': [f'review {n}' for n in range(20)], 'label': ['happy', 'angry'] * 10})"""
PROMPTS = "--- short\nLabel: {text}\n--- careful\nMind sarcasm. Label: {text}\n"
CELL = f'%%agent_compare reviews --schema "mood: happy|angry" --truth label --concurrency 2 -o trial\n{PROMPTS}'


@pytest.fixture
def kernel(start_kernel, model):
    model.respond = labeller
    kernel = start_kernel(page=True)
    kernel.ok(SETUP)
    return kernel


def test_it_is_live_can_be_stopped_and_resumes_and_its_best_is_mapped(kernel, model, gate):
    hold_after(model, 6, gate, of=20)
    for how in ("button", "interrupt"):
        cell = kernel.submit(CELL)
        for fact in ("12 of 40 answers done", "careful is ahead so far, on 6 rows.", "Stop"):
            kernel.see(cell, fact)
        kernel.click(cell, action="stop") if how == "button" else kernel.manager.interrupt_kernel()
        assert kernel.finish(cell).status == "error"
        assert "14 rows that not every variant reached" in cell.words and "so far" not in cell.words
        assert kernel.value("trial.summary.n.tolist()") == [6, 6]
        kernel.ok("del trial")
    model.respond, model.requests = labeller, []
    cell = kernel.ok(CELL)
    assert len(cell.outputs) == 1 and len(model.requests) == 28
    for fact in ("careful leads by 10 points, but 20 rows", "Accuracy against cost", "truth ↓", "Disagreements"):
        assert fact in cell.words and fact in kernel.ok("trial").words
    assert kernel.value("int(_agent.map(reviews, **trial.best, display=False).eval('mood == label').sum())") == 18
    assert len(model.requests) == 28


def test_with_no_frame_answers_stream_side_by_side_and_replay(kernel, model, gate):
    model.respond = lambda it: [text(f"<b>{it.prompt}</b> begins, and goes on until the end").held(gate, at=20)]
    source = "%%agent_compare\n--- one\n>>> A\n--- two <i>\nB?"
    cell = kernel.submit(source)
    for start in ("A</b>", "B?</b>"):
        kernel.see(cell, start)
    assert "the end" not in kernel.live_html(cell)
    gate.set()
    assert kernel.finish(cell).status == "ok"
    assert sorted(request.prompt for request in model.requests) == [">>> A", "B?"]
    for shown in (cell, kernel.ok(source)):
        assert len(shown.outputs) == 1
        assert shown.words.count("until the end") == 2 and "two <i>" in shown.words
    assert len(model.requests) == 2


def test_mistakes_completion_and_export(kernel, model):
    for source, message in [
        (CELL.replace("-o trial", "-o reviews"), "would replace the input"),
        (CELL.replace("reviews", "reveiws", 1), "Did you mean 'reviews'"),
        (CELL.replace("reviews", "--map reviews", 1), "Write the frame's name after it"),
        (f"%%agent_compare --truth label\n{PROMPTS}", "truth needs a frame"),
        (f"%%agent_compare reviews\n--truth label\n{PROMPTS}", "Flags go on the first line"),
        ("%%agent_compare reviews", "is empty"),
        ("%%agent --map reviews --truth label\n{text}", "goes with %%agent_compare"),
    ]:
        failed = kernel.run(source)
        assert failed.status == "error" and message in failed.stderr
    assert not model.requests
    assert kernel.complete("%%agent_compare reviews --tr") == ["--truth"]
    kernel.ok(CELL)
    kernel.ok("best = float(trial.summary.score[0])")
    kernel.ok("%agent_export plain.ipynb")
    namespace = {}
    for cell in nbformat.read("plain.ipynb", 4).cells[-3:]:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
    assert namespace["best"] == 0.9
