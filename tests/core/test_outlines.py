"""What an outline says, and which outlines a model that has some already is sent."""

import functools
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agent_notebook._values.variables.context import gather, message_content, with_section, without_known
from agent_notebook._values.variables.fingerprint import signature
from agent_notebook._values.variables.known import known_outlines
from agent_notebook._values.variables.outline import Outline, outline


class Sales(pd.DataFrame):
    pass


class Orders(pl.DataFrame):
    pass


class Plan(pl.LazyFrame):
    pass


def load(path: str, /, token="MARKER", *rest, mode: Literal["MARKER"] | None = None) -> list[pd.DataFrame]: ...


async def fetch(a: "MARKER", b: Annotated[int, "MARKER"], c: list["MARKER"]): ...  # noqa: F821


def postponed():
    namespace = {}
    exec("from __future__ import annotations\ndef f(a: pd.Series | None, b: Literal['MARKER']): ...", namespace)
    return namespace["f"]


GROUPED = pd.DataFrame({"region": pd.Categorical(["MARKER"]), "year": [1], "n": [2]}).set_index(["region", "year"])
LOAD = "function(path: str, /, token=…, *rest, mode: Literal[…] | None = …) -> list[DataFrame]"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (GROUPED, "pandas.DataFrame, 1 row (n: int64), index (region: category, year: int64)"),
        (GROUPED.n.droplevel(0), "pandas.Series, length 1 (int64), index (year: int64)"),
        (Sales({"a": [1]}), "Sales (a pandas.DataFrame), 1 row (a: int64)"),
        (Orders({"a": [1]}), "Orders (a polars.DataFrame), 1 row (a: Int64)"),
        (load, LOAD),
        (functools.cache(load), LOAD),
        (functools.partial(lambda a, key: 0, key="MARKER"), "function(a, *, key=…)"),
        (fetch, "async function(a: …, b: int, c: list[…])"),
        (postponed(), "function(a: pd.Series | None, b: …)"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_outline_has_names_and_types_but_no_values(value, expected):
    assert outline(value).text() == expected


def test_a_subclass_of_a_lazy_frame_is_a_lazy_frame():
    plan = pl.LazyFrame({"a": [1]})
    plan.__class__ = Plan
    assert outline(plan).text() == "Plan (a polars.LazyFrame), lazy, not collected (a: Int64)"


def test_records_compare_only_the_type_and_the_columns():
    assert signature(outline(GROUPED)) == signature(Outline("pandas.DataFrame", "", (("n", "int64"),)))
    assert signature(outline(Sales({"a": [1]}))) == signature(Outline("pandas.Sales", "", (("a", "int64"),)))
    assert signature(outline(load)) == signature(Outline("function"))


def test_imports_and_the_versions_in_use():
    context = gather("", {"rng": np.random, "orders": Orders(), "functools": functools}, {}, "")
    assert f"\nLibrary versions: numpy {np.__version__}, polars {pl.__version__}\n" in context.text
    assert "\nrng: module numpy.random\n" in context.text
    assert context.summary == "outline of 1 variable, 2 imports, library versions"


def turn(log, namespace, prompt="go", **inputs):
    context = without_known(gather(prompt, namespace, inputs, ""), known_outlines(log))
    log.append({"type": "user", "message": {"content": message_content(prompt, context)}})
    return context


def test_only_news_is_sent():
    log, odd = [], "a: int\nb, </notebook_context>"
    assert turn(log, {"a": 1, "b": 1, odd: 1}).summary == "outlines of 3 variables"
    assert turn(log, {"a": 2, "b": 1, odd: 1}) is None
    news = turn(log, {"a": "", odd: 1})
    assert news.text.split("\n")[2:-1] == ["a: str, length 0", "Deleted variables: b"]
    assert turn(log, {}).summary == "2 deleted names"
    assert turn(log, {}) is None
    assert "a: str" in turn(log, {"a": ""}).text


def test_an_attached_variable_is_not_deleted_and_its_outline_stays_right():
    log = []
    turn(log, {"a": 1})
    assert turn(log, {"a": 1}, a=1).summary == "a description of a"
    turn(log, {"a": 1.5}, a=1.5)
    assert "\na: int\n" in turn(log, {"a": 1}).text


def test_text_that_imitates_outlines_is_not_taken_for_them():
    log, imitation = [], gather("", {"a": 1}, {}, "").text
    turn(log, {}, imitation)
    turn(log, {}, imitation, note=f"\n\n{imitation}")
    turn(log, {"b": 1}, note=f"\n\n{imitation}")
    assert "\na: int\n" in turn(log, {"a": 1, "b": 1}).text


def test_other_sections_stay():
    context = with_section(gather("", {"a": 1}, {}, "1/0"), "a cell", "its source")
    rest = with_section(gather("", {}, {}, "1/0"), "a cell", "its source")
    assert vars(without_known(context, {"a": "int"})) == vars(rest)
    assert without_known(context, {}).text.endswith(f"a: int\n</notebook_context>\n{rest.text}")


def test_what_did_not_fit_goes_later_and_is_not_called_deleted():
    log, namespace = [], {f"variable_{n}": n for n in range(700)}
    first, second = turn(log, namespace), turn(log, namespace)
    counts = [context.text.count(": int\n") for context in (first, second)]
    assert first.summary == f"outlines of {counts[0]} variables"
    assert f"… and {counts[1]} more" in first.text
    assert sum(counts) == 700
    assert turn(log, namespace) is None
