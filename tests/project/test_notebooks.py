"""The demo notebooks, run as people run notebooks unattended."""

import shutil
from pathlib import Path

import nbclient
import nbconvert
import nbformat
import papermill
import pytest
from support.guides import IMPROVING_NOTEBOOK
from support.kernel import WIDGET
from support.mirror import words

from agent_notebook.testing._demo import respond

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
EXPECTED = {
    "1-quickstart": ["Read orders.csv done", "North leads with $924.00", "4 rows × 4 columns", "datetime64[s]"],
    "2-live-data": [
        "Nov is the wettest month",
        "3 rows × 3 columns",
        "created by_month, monthly, axes",
        "weather: 1,461 → 623 rows",
        "only its 623 wet days",
        "Restored weather.",
        "(1461, 35.6)",
    ],
    "3-replay": ["It rained on 623 of 1,461 days"],
    "4-conversation": ["What is a median? Context sent", "The middle value"],
    "5-map": ["3 of 3 rows done", "30 of 30 rows done · 3 replayed"],
    "6-compare": [
        "20 rows cannot tell",
        "400 of 400 answers done · 40 replayed",
        "120 rows done · 100 replayed",
        "207.6",
    ],
    "7-review": ["600 of 600 rows done", "%agent_review labelled complaint --sample 100", "60 rows left to label"],
}


@pytest.fixture(autouse=True)
def demo(model, monkeypatch):
    shutil.copytree(NOTEBOOKS, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    monkeypatch.setenv("AGENT_NOTEBOOK_ALLOW", "python")
    model.respond = respond


def exported(notebook):
    return words(nbconvert.HTMLExporter(exclude_input=True, template_name="basic").from_notebook_node(notebook)[0])


def execute(name):
    return nbclient.execute(nbformat.read(f"{name}.ipynb", 4), timeout=120)


@pytest.mark.parametrize("name", sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb") if path != IMPROVING_NOTEBOOK))
def test_each_notebook_runs_under_papermill_and_exports_whole(name):
    page = exported(papermill.execute_notebook(f"{name}.ipynb", "out.ipynb", progress_bar=False))
    for expected in [*EXPECTED[name], "scripted model, not Claude"]:
        assert expected in page
    assert "To connect Claude" not in page


def test_under_nbclient_a_second_run_replays_without_credentials(model, monkeypatch):
    first, requests = execute("3-replay"), len(model.requests)
    assert not any(WIDGET in output.get("data", ()) for cell in first.cells for output in cell.get("outputs", ()))
    monkeypatch.setenv("AGENT_NOTEBOOK_CACHE", "only")
    monkeypatch.delenv("AGENT_NOTEBOOK_ALLOW")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    second = execute("3-replay")
    assert exported(second).count("Replayed ·") == 2
    assert (second.cells[3].outputs[0].data["text/plain"], len(model.requests)) == ("623", requests)


def test_under_nbclient_an_approval_is_refused_at_once(monkeypatch):
    monkeypatch.delenv("AGENT_NOTEBOOK_ALLOW")
    with pytest.raises(nbclient.exceptions.CellExecutionError, match="--allow python"):
        execute("3-replay")


def test_a_prompt_outside_the_script_is_told_how_to_connect(agent):
    assert "ANTHROPIC_API_KEY" in agent.run("Write a poem").answer
