"""A sample's footer says what packing would save on the whole frame."""

import re

import pytest

from agent_notebook import Agent
from agent_notebook.testing import row_by_row, structured

REVIEWS = [f"Toaster {number} browns evenly, and the lever is stiff." for number in range(600)]
SCHEMA = "mood: happy|angry"


@pytest.fixture(autouse=True)
def labelling(model):
    model.count_tokens = True
    model.respond = row_by_row(lambda request: structured({"mood": "happy"}).paced(chunk=999))


def footer(capsys, rows=REVIEWS, task="Label:", schema=SCHEMA, **options):
    Agent().map(rows, task + " {value}", schema=schema, **options)
    return capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize(("schema", "batch"), [(SCHEMA, False), (SCHEMA, True), ("mood: str", False)])
def test_the_saving_is_what_a_packed_run_saves(capsys, schema, batch):
    said = footer(capsys, sample=5, schema=schema, batch=batch)
    found = re.search(r"about \$([\d.]+) for all rows \| --pack 25 would save about \$([\d.]+)", said)
    whole, saving = map(float, found.groups())
    (agent := Agent()).map(REVIEWS, "Label: {value}", schema=schema, pack=25, batch=batch, display=False)
    assert saving == pytest.approx(whole - agent.cost_usd, rel=0.05)


def test_it_is_said_only_where_it_is_worth_saying(capsys):
    assert "--pack" in footer(capsys, limit=2)
    assert "--pack" not in footer(capsys, REVIEWS[:30], limit=2)
    assert "--pack" not in footer(capsys, REVIEWS[:30])
    assert "--pack" not in footer(capsys, limit=2, pack=2)
    assert "--pack" not in footer(capsys, [review * 400 for review in REVIEWS], limit=2)
