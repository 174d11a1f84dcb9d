"""A placeholder that was meant as a column is filled, or refused before anything is asked."""

import pandas as pd
import pytest
from support.canned import CannedEngine, run_map


def frame_of(*columns):
    labels = pd.MultiIndex.from_tuples(columns) if isinstance(columns[0], tuple) else columns
    return pd.DataFrame([range(7, 7 + len(columns))], columns=labels)


@pytest.mark.parametrize(
    ("columns", "prompt", "asked"),
    [
        (["What did you like? "], "{What did you like?}", "7"),
        (["What did you like? "], "{What did you like? }", "7"),
        (["\ufeffid", "Unit\nprice\xa0($)"], "{id} {Unit price ($)}", "7 8"),
        (["cafe\u0301"], "{caf\xe9}", "7"),
        (["a ", "a"], "{a} {a }", "8 7"),
        ([("sales", "sum"), ("sales", "max")], "{('sales', 'max')}", "8"),
        (
            ["Price ($)"],
            '{Price ($)} {"price": ...} {"Price ($)": 1} {} {x}',
            '7 {"price": ...} {"Price ($)": 1} {} {x}',
        ),
        (["x", "%"], r"{x} \frac{-x}{2} {...}", r"7 \frac{-x}{2} {...}"),
    ],
)
def test_filled(columns, prompt, asked):
    assert run_map(CannedEngine(str), frame_of(*columns), prompt)["answer"].tolist() == [asked]


@pytest.mark.parametrize(
    ("column", "typed"),
    [
        *(("Price ($)", typed) for typed in ("price ($)", "Price($)", "Price ($):.2f", "row['Price ($)']")),
        ("Weight (in kilograms)", "weight"),
        ("What did you like?", "what did you liek?"),
        ("Q1: Why?", "q1: why?"),
        ("% change", "% Change"),
        ("#", " # "),
        *((("sales", "sum"), typed) for typed in ("sales", "sales_sum", "sales[sum]", '("sales","sum")')),
        (("city", ""), "city"),
    ],
)
def test_refused_with_the_placeholder_to_use(column, typed):
    with pytest.raises(ValueError) as caught:
        run_map(engine := CannedEngine(str), frame_of(column), f"Label {{{typed}}}")
    assert f"Did you mean {{{column}}}?" in str(caught.value)
    assert engine.prompts == []


@pytest.mark.parametrize("prompt", ["{a}", "\uff5ba \uff5d"])
def test_columns_that_look_alike_and_wide_braces_are_refused(prompt):
    with pytest.raises(ValueError, match="no column"):
        run_map(CannedEngine(str), frame_of("a ", " a"), prompt)
