"""`%agent_review` in a kernel, and `Review` with none."""

from pathlib import Path

import pandas as pd
import pytest
from support.export import exported, marks
from support.mirror import words

from agent_notebook import Review
from agent_notebook._ui.magics.review import parse_review_line
from agent_notebook.testing import structured

FRAME = """import pandas as pd
rows = pd.DataFrame({'text': [f'Private visit {n}' for n in range(30)], 'spam': [True, False, False] * 10})
rows['reason'] = 'because of a secret'"""


@pytest.mark.parametrize(
    "line",
    [
        "rows spam 'the topic' --sample 5 --show a,b",
        '--sample 5 rows --show a --show b spam, "the topic"  # a comment',
        "rows --show=a,b spam “the topic” --sample 5 ",
    ],
)
def test_names_may_stand_among_the_flags(line):
    assert parse_review_line(line) == ({"sample": 5, "show": "a,b"}, ["rows", "spam", "the topic"])


def test_a_script_needs_no_kernel():
    rows = pd.DataFrame({"text": [f"Visit {n}" for n in range(30)], "spam": [True, False, False] * 10})
    review = Review(rows, ["spam"], path="labels.jsonl", sample=12)
    for position in review.todo:
        review.set(position, spam=True)
    assert repr(Review(rows, ["spam"], path="labels.jsonl", sample=20)) == "<Review of spam: 12 of 20 done>"
    assert review.to_frame().spam_truth.sum() == 12 and review.corrected().spam.sum() > 10
    assert set(review.estimate("spam").labelled) == {12}


def test_a_map_points_to_a_sample_that_tuned_no_prompt(start_kernel, model):
    model.respond = lambda request: structured({"junk": True})
    kernel, cell = start_kernel(), '%%agent --map rows -o out --schema "junk: bool"\nJunk? {text}'
    kernel.ok(FRAME)
    words = kernel.ok(cell).words
    assert "%agent_review out junk --sample 30" in words and "--seed" not in words
    kernel.ok("%agent_review rows spam --sample 10\ntuning = _review.to_frame()")
    assert "%agent_review out junk --sample 30 --seed 1" in kernel.ok(cell).words


def test_the_magic_binds_completes_refuses_and_exports(start_kernel, model):
    kernel = start_kernel()
    kernel.ok(f"{FRAME}\nimport os\nos.mkdir('elsewhere')\nos.chdir('elsewhere')", "c0")
    kernel.ok("%agent_review rows spam --sample 10", "c1")
    kernel.ok("for at in _review.todo[:4]:\n    _review.set(at, spam=False)\nos.chdir('..')", "c2")
    assert len(Path("rows.labels.jsonl").read_text().splitlines()) == 4

    # With nobody there, as under nbclient, the output is the summary alone.
    cell = kernel.ok("%agent_review rows spam --sample 10 -o review\nmended = review.corrected()", "c3")
    assert "4 of 10 labelled" in cell.words and "From 4 labels" in cell.words and "Private" not in cell.html
    kernel.ok("again = %agent_review rows spam", "c4")
    assert kernel.value("len(review.todo), len(again.todo)") == [6, 26]
    assert not model.requests

    notebook, _ = exported(kernel)
    code = [line for cell in notebook.cells if cell.cell_type == "code" for line in cell.source.splitlines()]
    assert not [line for line in code if "review" in line and not line.startswith("#")]
    assert any("Given as data instead" in mark and "mended" in mark for mark in marks(notebook))

    assert kernel.complete("%agent_review rows sp") == ["spam"]
    assert kernel.complete("%agent_review rows spam --show te") == ["text"]
    assert kernel.complete("%agent_review rows spam --sa") == ["--sample", "--save"]
    assert "rows" in kernel.complete("%agent_review ro")
    assert "--save PATH" in kernel.value("get_ipython().find_line_magic('agent_review').__doc__")
    for line, said in {
        "": "Name a frame",
        "rows": "Name the columns",
        "rows spma": "Did you mean 'spam'",
        "rows spam --seed 1": "--seed goes with --sample",
        "rows spam -o rows": "would replace the frame",
        "rows spam --model m": "no flag --model",
    }.items():
        assert said in kernel.run(f"%agent_review {line}").stderr


@pytest.mark.parametrize("flag", ["--sample 10", ""])
def test_only_a_review_of_picked_rows_sends_the_page_what_the_model_said(start_kernel, flag):
    kernel = start_kernel(page=True, stdin=True)
    kernel.ok(FRAME)
    cell = kernel.ok(f"%agent_review rows spam {flag}")
    kernel.see(cell, "Private visit")
    html = kernel.live_html(cell)
    shown = ["a secret" in html, "model:" in words(html), "aria-pressed=true" in html, "data-kept" in html]
    assert shown == [not flag] * 4
