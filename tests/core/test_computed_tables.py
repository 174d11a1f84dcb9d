"""A frame that is handed over gives what the same rows would, had the model typed them."""

from datetime import date, datetime, timezone

import pandas as pd
import pydantic
import pytest

from agent_notebook._values.tables.computed import checked_table
from agent_notebook._values.tables.kinds import Mismatch, Mismatches
from agent_notebook._values.tables.schema import parse_schema


class Bounded(pydantic.BaseModel):
    n: int = pydantic.Field(le=5)


class Doubled(pydantic.BaseModel):
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def double(cls, n):
        if n == 3:
            raise ValueError("not three")
        return n * 2


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("count", [0, 2])
def test_every_kind(backend, count):
    schema = parse_schema("s: str?, i: int?, f: float?, b: bool?, d: date?, t: datetime?, e: a|b?, l: list[int]?")
    day, time = date(2024, 1, 2).isoformat(), datetime(2024, 1, 2, 3, tzinfo=timezone.utc).isoformat()
    row = dict(zip("sifbdtel", ["x", 1, 1.5, True, day, time, "b", [1]], strict=True))
    typed = schema.read({"rows": [row, dict.fromkeys(row)][:count]})[0]
    computed = checked_table(getattr(typed, f"to_{backend}")(), schema)
    assert computed.rows() == typed
    pd.testing.assert_frame_equal(computed.to_pandas(), typed.to_pandas())
    assert computed.to_polars().equals(typed.to_polars())


@pytest.mark.parametrize(
    ("spec", "values", "problem"),
    [
        ("n: int", [1, 1.5], "row 2, 'n': 1.5 is not"),
        ("n: int", [1, None], "row 2, 'n': it is null"),
        ("n: int", [True], "True is not"),
        ("n: a|b", ["a", "c"], "row 2"),
        ("n: date", [datetime(2024, 1, 2, 3)], "2024-01-02"),
        ("m: int", [1], "lacks the columns"),
        (list[Bounded], [1, 2, 3, 9, 4], "row 4, 'n'"),
        (list[Doubled], [1, 3, 5], "not three"),
    ],
)
def test_what_does_not_fit(spec, values, problem):
    with pytest.raises((Mismatch, Mismatches), match=problem):
        checked_table(pd.DataFrame({"n": values}), parse_schema(spec))


def test_validators_change_the_answer_and_not_the_variable():
    frame = pd.DataFrame(index=pd.Index([1, 2], name="n"))
    assert checked_table(frame, parse_schema(list[Doubled])).rows() == [{"n": 2}, {"n": 4}]
    assert (frame.shape, frame.index.tolist()) == ((2, 0), [1, 2])
