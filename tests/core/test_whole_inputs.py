import pandas as pd
import pytest

from agent_notebook._core.errors import BadInput
from agent_notebook._values.variables.context import gather
from agent_notebook._values.variables.whole import Whole


def test_a_sample_is_labelled_and_all_can_be_sent():
    gold = pd.DataFrame({"n": range(100)})
    assert gather("", {}, {"gold": gold}, "").summary == "15 of 100 rows of gold"
    whole = gather("", {}, {"gold": Whole(gold)}, "")
    assert whole.summary == "all of gold"
    assert all(f"\n{n} | {n}\n" in whole.text for n in range(100))
    with pytest.raises(BadInput, match="200,000"):
        gather("", {}, {"text": Whole("x" * 200_001)}, "")


def test_index_levels_are_named_and_bars_are_quoted():
    frame = pd.DataFrame({"region": ["Home | Shop"], "year": [2020], "n": [1]}).groupby(["region", "year"]).sum()
    assert 'region (index) | year (index) | n\n"Home | Shop" | 2020 | 1' in gather("", {}, {"g": frame}, "").text
