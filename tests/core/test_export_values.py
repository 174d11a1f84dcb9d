"""What an export writes as data, as Markdown, and where."""

import dataclasses
import datetime as dt
import decimal
import enum
import re
import uuid
import zoneinfo
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from markdown_it import MarkdownIt
from polars.testing import assert_frame_equal

from agent_notebook._core.errors import BadInput
from agent_notebook._ui.export.data import assignment, conversion
from agent_notebook._ui.export.literals import Unwritable
from agent_notebook._ui.export.prose import inert, quoted
from agent_notebook._ui.export.target import read_line
from agent_notebook._values.tables.schema import parse_schema
from agent_notebook._values.tables.table import Table

TRICKY = "'''\"\"\"\\\n%time !ls \u2028 {x} é"
SCHEMA = (
    "s: str?, n: int?, m: int, x: float?, b: bool?, d: date?, t: datetime?, z: datetime?, c: a|b|c?, l: list[date]?"
)
ROW = {"s": TRICKY, "n": 2**53 - 1, "m": 1, "x": 0.1 + 0.2, "b": True, "d": dt.date(1, 1, 1), "c": "b"}
ROW |= {"t": dt.datetime(2026, 1, 2, 3, 4, 5, 6), "z": dt.datetime(2026, 1, 2, tzinfo=dt.timezone.utc)}
ROWS = [ROW | {"l": [dt.date(2026, 1, 1)]}, dict.fromkeys(ROW) | {"m": 2}]


class Colour(enum.Enum):
    RED = "red"


class Pet(pydantic.BaseModel):
    name: str = pydantic.Field(alias="Name")
    colour: Colour = Colour.RED
    friends: list["Pet"] = []

    @pydantic.field_validator("name")
    @classmethod
    def shout(cls, name):
        return name + "!"


@dataclasses.dataclass
class Doubled:
    n: int

    def __post_init__(self):
        self.n *= 2


NAMESPACE = {"__name__": __name__, "Pet": Pet, "Colour": Colour, "Doubled": Doubled}


def again(value):
    namespace = dict(NAMESPACE)
    exec(assignment("v", value, namespace), namespace)
    return namespace["v"]


def table(rows):
    return Table(rows, parse_schema(SCHEMA).kind.item.fields)


def varied():
    times = pd.date_range("2026-10-25", periods=3, freq="h", tz="Europe/Oslo")
    return pd.DataFrame(
        {
            "text": ["a", None, "nan"],
            "mixed": [1, None, float("nan")],
            "money": [decimal.Decimal("1.10"), {"a": [1, (2,)]}, pd.NA],
            "small": np.array([4.3, np.inf, np.nan], "float32"),
            "when": times + pd.Timedelta(1, "ns"),
            "wait": pd.to_timedelta([1, None, -5], unit="ns"),
            "month": pd.period_range("2026-01", periods=3, freq="M"),
            "band": pd.cut([1, 5, np.nan], [0, 2, 6]),
            "arrow": pd.array([[1], None, []], dtype=pd.ArrowDtype(pa.list_(pa.int8()))),
        }
    ).set_axis(times.rename("at"))


@pytest.mark.parametrize(
    "frame",
    [
        table(ROWS).to_pandas(),
        table([]).to_pandas(),
        varied(),
        varied().set_index(["text", "band"]),
        varied().iloc[:, :2].set_axis(["a", "a"], axis=1).set_axis([3, 3, 1]),
        pd.DataFrame([[1, 2.5]], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["x", None])),
        pd.DataFrame(np.eye(4)).iloc[::2],
        pd.DataFrame(index=["a"]),
    ],
)
def test_a_pandas_frame_keeps_its_values_dtypes_and_labels(frame):
    pd.testing.assert_frame_equal(again(frame), frame, check_exact=True, check_index_type=True)


@pytest.mark.parametrize(
    "frame",
    [
        table(ROWS).to_polars(),
        table([]).to_polars(),
        pl.DataFrame({"s": [{"a": [1], "b": None}, None], "d": [decimal.Decimal("1.10"), None], "f": [np.nan, None]}),
        pl.DataFrame({"t": [1, None], "c": ["a", None]}).cast({"t": pl.Datetime("ns", "UTC"), "c": pl.Categorical}),
    ],
)
def test_a_polars_frame_does_too(frame):
    assert_frame_equal(again(frame), frame, check_exact=True)


@pytest.mark.parametrize(
    "value",
    [
        TRICKY,
        {TRICKY: [None, True, -0.0, b"\0", (), {1, 2}, uuid.UUID(int=1), dt.timedelta(1, 2), dt.time(1), Path("a")]},
        dt.datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")),
        Pet(Name="Rex", friends=[Pet(Name="Tom", colour="red")]),
        np.float32(4.3),
        np.array([["2026-01-01", "NaT"]], "datetime64[ns]"),
        pd.Series([1], ["a"], name="n"),
        pa.table({"c": pa.array(["a", None]).dictionary_encode(), "s": [{"d": dt.date(2026, 1, 1)}, None]}),
    ],
)
def test_other_values_come_back_the_same(value):
    assert (type(again(value)), repr(again(value))) == (type(value), repr(value))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (pd.DataFrame({"a": [object()]}), "holds an? object"),
        (Doubled(1), "would not be the same"),
        ("x" * 2_000_001, "more than 2,000,000 characters"),
        (pd.DataFrame({"a": range(10**6)}), "more than 2,000,000 characters"),
    ],
    ids=["object", "changed", "text", "frame"],
)
def test_what_cannot_be_written_is_refused(value, reason):
    with pytest.raises(Unwritable, match=reason):
        assignment("v", value, NAMESPACE)


@pytest.mark.parametrize("made_with", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("backend", ["to_pandas", "to_polars"])
def test_a_computed_frame_is_cast_by_code_that_is_tried_first(made_with, backend):
    frame = getattr(Table([{"c": "a", "n": 1}], parse_schema("c: a|b, n: int?").kind.item.fields), backend)()
    assert conversion("v", "made", frame, {"made": made_with({"n": [1.0], "c": ["a"]})})[1]
    assert not conversion("v", "made", frame, {"made": made_with({"n": [2.0], "c": ["a"]})})[1]


def test_an_import_replaces_no_variable():
    namespace = {"datetime": dt.datetime, "pd": "mine"}
    exec(assignment("v", pd.Series([dt.date(2026, 1, 1)]), namespace), namespace)
    assert (namespace["datetime"], namespace["pd"], namespace["v"][0].year) == (dt.datetime, "mine", 2026)


@pytest.mark.parametrize(
    "text",
    [
        "<script>go()</script>",
        "a <img src=x onerror=go()> b",
        "`<img src=x>` and $<img src=x>$",
        "![go](https://example.com/x.png)",
        "[go](javascript:go()) [go](JaVa&#83;cript:go()) <javascript:go()>",
        "[go][1]\n\n[1]: javascript:go()",
        "- a\n  ```\n\n<img src=x>\n```\n<img src=x>",
        "```html\n<img src=x>\n\n<img src=x>\n```",
        "| a |\n|---|\n| `|` <img src=x> |",
        "a\r<img src=x>",
    ],
)
@pytest.mark.parametrize("write", [inert, quoted])
def test_text_stays_text(text, write):
    trusting = MarkdownIt("commonmark").enable("table")
    trusting.validateLink = lambda url: True
    html = trusting.render(write(text))
    assert not re.search(r'(?i)<(script|img)|href="(?!https:)', html)
    assert "go" in html or "img" in html


def test_ordinary_markdown_is_kept_and_prices_are_no_formula():
    plain = (
        "# Sales\n\n- **up** where `a < b`\n- $x^2$ and $y$\n\n```python\nprint('$a $b')\n```\n\n| a |\n|---|\n| 1 |"
    )
    assert inert(plain) == plain
    assert inert("From $5 to $10.") == r"From <span>\$</span>5 to <span>\$</span>10."
    assert "<code>" in inert(r"$\href{https://example.com}{x}$")


@pytest.mark.parametrize(
    "typed", ["my plain", " my plain.ipynb ", '"my plain.ipynb"', "'my plain'", "“my plain”", r"my\ plain  # for Ann"]
)
def test_a_path_as_people_type_it(typed):
    assert read_line(typed) == (Path("my plain.ipynb"), False)
    assert read_line(f"--overwrite {typed}") == read_line(f"{typed} --Overwrite") == (Path("my plain.ipynb"), True)


def test_a_path_may_start_at_home_and_hold_dots():
    assert read_line("~/v1.2")[0] == Path.home() / "v1.2.ipynb"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("", "needs a path"),
        ("~", "is a folder"),
        ("new/", "is a folder"),
        ("new/a", "no folder new"),
        ("a.py", "End the name in .ipynb"),
        ("a -f", "no flag -f"),
        ('"a', "unclosed quote"),
    ],
)
def test_a_bad_path_names_its_fix(typed, words):
    with pytest.raises(BadInput, match=words):
        read_line(typed)
