"""An Arrow dictionary keeps its order and its unused values in an export, or is refused."""

import pandas as pd
import pyarrow as pa
import pytest

from agent_notebook._ui.export.data import assignment
from agent_notebook._ui.export.literals import Unwritable

SIZES = pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.int8()), ["S", "M", "L"], ordered=True)


def test_a_dictionary_comes_back_whole():
    exec(assignment("table", pa.table({"size": SIZES}), {}), scope := {})
    assert scope["table"]["size"].chunk(0).equals(SIZES)


@pytest.mark.parametrize(
    "value",
    [pa.table({"in": pa.ListArray.from_arrays([0, 3], SIZES)}), pd.Series(pd.arrays.ArrowExtensionArray(SIZES))],
)
def test_an_order_that_would_be_lost_is_refused(value):
    with pytest.raises(Unwritable, match="order"):
        assignment("value", value, {})
