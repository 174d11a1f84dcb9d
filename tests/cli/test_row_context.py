"""A validator gets the row as pydantic's validation context."""

import json
import uuid

import pandas as pd
import polars as pl
import pytest
from pydantic import BaseModel, Field, field_validator, model_validator
from support.transports import mapped, on_every_transport

from agent_notebook import AgentError
from agent_notebook._rows.row_values import RowValues
from agent_notebook.testing import structured


class Quote(BaseModel):
    quote: str

    @field_validator("quote")
    @classmethod
    def is_in_the_row(cls, quote, info):
        assert isinstance(info.context, dict)
        if quote not in info.context["text"]:
            raise ValueError(f"not in {info.context}")
        return quote


def always(model, quote):
    model.respond = lambda request: [structured({"quote": quote})]


@on_every_transport
def test_an_answer_is_checked_against_its_own_row_and_again_on_replay(model, transport):
    def respond(request):
        said = json.dumps(request.body["messages"])
        return [structured({"quote": "pear" if "not in" in said else "apple"})]

    model.respond = respond
    rows = [{"value": "one", "text": "an apple"}, {"value": "two", "text": "a pear"}]
    for _ in range(2):
        assert mapped(transport, rows, schema=Quote).quote.tolist() == ["apple", "pear"]
        assert len(model.requests) == 3
    rows[0]["text"] = "now a pear"
    assert mapped(transport, rows, schema=Quote).quote.tolist() == ["pear", "pear"]
    assert len(model.requests) == 5


@pytest.mark.parametrize("library", [pd, pl])
def test_an_answer_must_fit_every_row_that_shares_it(agent, model, library):
    always(model, "apple")
    frame = library.DataFrame({"key": list("aabb"), "text": ["apple", "apple pie", "apple", "pear"], "raw": [b"x"] * 4})
    result = agent.map(frame, "{key}", schema=Quote, display=False)
    assert list(result["quote"])[:2] == ["apple", "apple"]
    assert all("put the columns that the validator reads" in error for error in list(result["agent_error"])[2:])
    assert len(model.requests) == 1 + 3


def test_no_row_gets_a_value_that_was_made_for_another(agent, model):
    class Found(BaseModel):
        quote: str
        at: int = 0
        id: str = Field(default_factory=lambda: uuid.uuid4().hex)

        @model_validator(mode="after")
        def locate(self, info):
            self.at = info.context.text.index(self.quote)
            return self

    always(model, "apple")
    frame = pd.DataFrame({"key": list("aabb"), "text": ["an apple", "an apple pie", "apple", "an apple"]})
    result = agent.map(frame, "{key}", schema=Found, display=False)
    assert result["at"].fillna(-1).tolist() == [3, 3, -1, -1]
    assert "gives each row another value" in result.agent_error[3]


def test_the_items_of_an_exploded_answer_get_the_row(agent, model):
    model.script([structured({"rows": [{"quote": "a"}, {"quote": "z"}]})], [structured({"rows": [{"quote": "a"}]})])
    assert agent.map([{"text": "abc"}], "{text}", schema=Quote, explode=True, display=False).quote.tolist() == ["a"]


def test_the_truth_cannot_reach_the_model_through_an_error(agent, model):
    always(model, "apple")
    frame = pd.DataFrame({"text": ["apple", "pear"], "gold": ["apple", "SECRET"]})
    trial = agent.compare(frame, ["A {text}", "B {text}"], schema=Quote, truth="gold", display=False)
    sent = json.dumps([request.body for request in model.requests])
    assert "not in {'text': 'pear'}" in sent and "SECRET" not in sent
    asked = len(model.requests)
    again = agent.compare(frame, ["A {text}", "B {text}"], schema=Quote, truth="gold", display=False)
    assert len(model.requests) == asked and again.rows.score.tolist() == trial.rows.score.tolist()


def test_a_column_that_is_missing_is_not_blamed_on_the_model(agent, model):
    always(model, "apple")
    with pytest.raises(AgentError, match=r"validator reads the column 'text'\. Its row has only value"):
        agent.map(["apple"], "{value}", schema=Quote, display=False)
    assert len(model.requests) == 1


def test_rows_are_not_read_for_a_schema_that_cannot_see_them(agent, model, monkeypatch):
    class Plain(BaseModel):
        quote: str
        upper = field_validator("quote")(lambda quote: quote.upper())

    always(model, "apple")
    monkeypatch.delattr(RowValues, "at")
    assert agent.map(["x"], "{value}", schema=Plain, display=False).quote.tolist() == ["APPLE"]
