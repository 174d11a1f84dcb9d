"""A script for single rows answers packs too."""

import pandas as pd
import pytest

from agent_notebook import Agent
from agent_notebook.testing import _demo, row_by_row, structured

FRAME = pd.DataFrame({"a": ['say "hi"', "two\n2 lines", "{b}"], "b": [1, 2, 3]})


@pytest.mark.parametrize("prompt", ["Say {a}", "{a} and {b!s}, then {a}", "Say it"])
@pytest.mark.parametrize("schema", [None, "said: str"])
def test_a_packs_rows_are_what_each_would_ask_alone(model, prompt, schema):
    model.respond = row_by_row(lambda request: structured({"said": request.prompt}) if schema else request.prompt)
    alone, packed = (Agent().map(FRAME, prompt, schema=schema, pack=pack, display=False) for pack in (1, 3))
    pd.testing.assert_frame_equal(packed, alone)
    assert [len(request.rows) for request in model.requests] == [0, 0, 0, 3]


@pytest.mark.filterwarnings("ignore:Packing was not checked")
def test_the_demo_labels_a_pack(model):
    model.respond, schema = _demo.respond, "mood: happy|neutral|angry, product: str?"
    reviews = ["I love this lamp.", "It broke."]
    labelled = Agent().map(reviews, "Label this review: {value}", schema=schema, pack=2, display=False)
    assert (labelled.mood.tolist(), labelled["product"][0], len(model.requests)) == (["happy", "angry"], "lamp", 1)
