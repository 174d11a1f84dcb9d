"""Rows and a waiting batch that were stored for a cell with a blank line at its end, before prompts were trimmed."""

import json
import shutil
from pathlib import Path

import anthropic
import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-2-blank-line"
MODEL = "claude-sonnet-4-5"


@pytest.mark.parametrize("ending", ["\n", "\n\n"])
def test_the_rows_replay(agent, model, ending):
    shutil.copytree(FIXTURE / "rows", ".agent_notebook/rows")
    model.respond = lambda request: "New."
    assert agent.map(list("aeb"), "Say {value}" + ending, model=MODEL).answer.tolist() == [
        "As recorded.",
        "New.",
        "As recorded.",
    ]
    assert agent.compare(list("ab"), "Say {value}" + ending, model=MODEL).rows.answer.tolist() == ["As recorded."] * 2
    assert [request.prompt for request in model.requests] == ["Say e"]


def test_the_batch_is_collected(agent, model):
    shutil.copytree(FIXTURE / "batches", ".agent_notebook/batches")
    model.respond = lambda request: request.prompt.strip().upper()
    with anthropic.Anthropic() as client:
        client.messages.batches.create(requests=json.loads((FIXTURE / "requests.json").read_text()))
    model.batches.made[0].id = json.loads(next((FIXTURE / "batches").iterdir()).read_text())["id"]
    for _ in range(2):
        assert agent.map(list("cd"), "Say {value}\n", model=MODEL, batch=True).answer.tolist() == ["SAY C", "SAY D"]
    assert len(model.batches.made) == 1
    assert not list(Path(".agent_notebook/batches").glob("*.json"))
