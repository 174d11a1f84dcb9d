"""The guide and the demo notebook that improve a prompt."""

import json
import shutil

import nbclient
import nbformat
import pandas as pd
import pytest
from support.guides import IMPROVING_GUIDE, IMPROVING_NOTEBOOK, check

from agent_notebook import Review
from agent_notebook.testing._demo import respond

NOTEBOOKS = IMPROVING_NOTEBOOK.parent
REVIEWS = pd.read_csv(NOTEBOOKS / "reviews.csv")
IS_COMPLAINT = REVIEWS.text.str.contains("within a week|refund|My .* stopped|Oh great")  # the rule behind the labels


def test_the_guide_shows_its_real_output(model, start_kernel):
    check(IMPROVING_GUIDE, model, start_kernel)
    assert "The new prompt is better" in IMPROVING_GUIDE.read_text(encoding="utf-8")


def test_the_notebook_runs_to_an_estimate_that_holds_the_truth(model):
    shutil.copytree(NOTEBOOKS, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    model.respond = respond
    notebook = nbformat.read(IMPROVING_NOTEBOOK, 4)
    notebook.cells.append(nbformat.v4.new_code_cell('print(report.estimate("complaint").iloc[0].to_json())'))
    nbclient.execute(notebook, timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    for expected in ("sarcasm", "200 of 200 labelled", "The new prompt is better", "600 of 600 rows done"):
        assert expected in shown
    assert "To connect Claude" not in shown
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    share = json.loads(outputs[-1].text)
    assert (share["value"], share["labelled"]) == (True, 100)
    assert share["low"] < IS_COMPLAINT.mean() < share["high"]


@pytest.mark.parametrize(("name", "sample", "seed"), [("tuning", 200, 0), ("report", 100, 1)])
def test_the_shipped_labels_follow_the_rule(name, sample, seed):
    path = shutil.copy(NOTEBOOKS / f"{name}.labels.jsonl", ".")
    labels = Review(REVIEWS, "complaint: bool", path=path, sample=sample, seed=seed).to_frame()
    labels = labels[labels.reviewed.isin(["random"])].complaint_truth
    assert len(labels) >= sample
    assert labels.tolist() == IS_COMPLAINT[labels.index].tolist()
