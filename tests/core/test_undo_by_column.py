"""Taking a change out of variables that the user has worked on since."""

import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agent_notebook._turns.undo import private_pandas, tables
from agent_notebook._turns.undo.report import Report
from agent_notebook._turns.undo.variables import Copies
from agent_notebook._values.variables.assignments import moment, note_cell

DATA = {"price": [100.0, 300.0, 200.0], "units": [2, 1, 3], "note": ["a", "b", "c"]}
PANDAS, POLARS = f"df = pd.DataFrame({DATA})", f"df = pl.DataFrame({DATA})"
VAT, POLARS_VAT = "df['price'] *= 1.2", "df = df.with_columns(pl.col('price') * 1.2)"
MINE, POLARS_MINE = "df['mine'] = df.units * 2", "df = df.with_columns(mine=pl.col('units') * 2)"


@pytest.fixture(autouse=True, params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(tables, "SMALL_BYTES", 0)


class Notebook:
    def __init__(self, setup, budget=10**9):
        self.names, self.copies = {"pd": pd, "np": np, "pl": pl}, Copies(budget)
        self.user(setup)

    def user(self, code):
        exec(code, self.names)

    def agent(self, code):
        watch = self.copies.watch(code, self.names, self.names.copy)
        self.user(code)
        return watch.finish()


def summaries(step):
    return {change.name: change.summary for change in step.changes}


def shown(frame):
    return repr((frame.to_dict("split") if isinstance(frame, pd.DataFrame) else frame.to_dicts(), list(frame.dtypes)))


def take_back(*steps):
    report = Report()
    for step in reversed(steps):
        result = step.restore()
        report.note("restored", result.restored)
        report.kept = result.kept | report.kept
    return " ".join(notice.text for notice in report.notices())


def cell(notebook, code):
    began = moment()
    notebook.user(code)
    note_cell(notebook.names, code, began, (), succeeded=True)


AGENTS = {
    PANDAS: [
        [VAT],
        ["df = df.assign(price=df.price * 100, gross=1)"],
        ["df.loc[0, 'price'] = 300.0"],
        ["df['price'] = 0"],
        ["df.price.array[0] = 5"],
        ["df = df.rename(columns={'price': 'cost'})"],
        ["df['price'] = df.price.astype(str)"],
        [VAT, "df = df.assign(gross=df.price)", "del df['price']"],
    ],
    POLARS: [[POLARS_VAT], ["df[0, 'price'] = 1"], [POLARS_VAT, "df = df.rename({'price': 'cost'})"]],
}
USERS = {
    PANDAS: [
        MINE,
        "df.loc[2, 'units'] = 1",
        "df = df[df.units > 1].copy()",
        "df = df.sort_values('units')",
        "df = df.sort_values('units', ignore_index=True); " + MINE,
        "df = df[df.units < 3].reset_index(drop=True)",
        "df = df.rename(columns={'note': 'text'})",
    ],
    POLARS: [POLARS_MINE, "df[2, 'units'] = 1", "df = df.filter(pl.col('units') > 1)", "df = df.sort('units')"],
}


@pytest.mark.parametrize("setup", AGENTS, ids=["pandas", "polars"])
def test_the_frame_ends_as_if_only_the_user_had_worked_on_it(setup):
    for codes in AGENTS[setup]:
        for user in USERS[setup]:
            notebook = Notebook(setup)
            steps = [notebook.agent(code) for code in codes]
            notebook.user(user)
            assert take_back(*steps) == "Restored df.", (codes, user)
            assert shown(notebook.names["df"]) == shown(Notebook(f"{setup}\n{user}").names["df"]), (codes, user)


def test_after_any_work_of_the_users_it_is_either_right_or_untouched():
    chance = random.Random(0)
    for setup in [PANDAS, POLARS] * 30:
        code, users = chance.choice(AGENTS[setup])[0], "\n".join(chance.sample(USERS[setup], 2))
        try:
            expected = shown(Notebook(f"{setup}\n{users}").names["df"])
        except (IndexError, pl.exceptions.OutOfBoundsError):  # the row was filtered out
            continue
        notebook = Notebook(setup)
        step = notebook.agent(code)
        notebook.user(users)
        left = shown(notebook.names["df"])
        assert (step.restore().kept and left) in ({}, shown(notebook.names["df"])), (code, users)
        assert shown(notebook.names["df"]) in (expected, left), (code, users)


@pytest.mark.parametrize(
    ("setup", "code", "user", "reason"),
    [
        (PANDAS, VAT, "df.loc[0, 'price'] = 7", "its column 'price' has changed since"),
        (PANDAS, VAT, "df.price.array[0] = 7", "its column 'price' has changed since"),
        (PANDAS, VAT, "df = df.rename(columns={'price': 'cost'})", "'price'"),
        (PANDAS, "df['gross'] = 1", "df.loc[0, 'gross'] = 2", "'gross'"),
        (PANDAS, "del df['note']", "df['note'] = 'mine'", "'note'"),
        (PANDAS, VAT, "df.loc[3] = [5.0, 1, 'd']", "its rows have changed"),
        (PANDAS, "df = df[df.units > 1].copy()", MINE, "the agent changed its rows"),
        (PANDAS, "df = df.sort_values('units', ignore_index=True)", MINE, "rows"),
        (POLARS, POLARS_VAT, "df[0, 'price'] = 7", "'price'"),
        (POLARS, POLARS_VAT, "df = pl.concat([df, df])", "its rows have changed"),
        (POLARS, "df = df.sort('units')", POLARS_MINE, "rows"),
    ],
)
def test_what_cannot_be_told_apart_is_kept_with_the_reason(setup, code, user, reason):
    notebook = Notebook(setup)
    step = notebook.agent(code)
    notebook.user(user)
    left = shown(notebook.names["df"])
    assert reason in step.restore().kept["df"]
    assert shown(notebook.names["df"]) == left


def test_aliases_and_holders_see_the_old_column():
    notebook = Notebook(PANDAS + "\nsame, held = df, {'df': df}")
    step = notebook.agent(VAT)
    notebook.user(MINE)
    assert take_back(step) == "Restored df, held, same."
    df = notebook.names["df"]
    assert df is notebook.names["same"] is notebook.names["held"]["df"]
    assert df.to_dict("list") == DATA | {"mine": [4, 2, 6]}


@pytest.mark.parametrize(
    ("setup", "codes"),
    [
        (PANDAS, [VAT, VAT]),
        (PANDAS, ["df = df[df.units > 1]", "df = df.head(1)"]),
        (POLARS, ["df = df.head(1)"]),
        ("x = {'a': [1, np.ones(2)]}", ["x['a'].append(2)"]),
        ("x = np.ones(2)", ["x += 1"]),
        ("x = 10", ["x = 50"]),
        ("x = [1]", ["del x"]),
    ],
)
def test_a_value_that_is_as_it_was_needs_no_word(setup, codes):
    notebook = Notebook(setup)
    steps = [notebook.agent(code) for code in codes]
    notebook.user(setup)
    assert take_back(*steps) == ""


@pytest.mark.parametrize(
    ("cells", "is_theirs"),
    [
        (["x = 50"], True),
        (["x = 7", "x += 1"], True),
        (["y = 7\nx = y"], True),
        (["np.abs(x)", "x = int(np.abs(7))"], True),
        (["x = x + 1"], False),
        (["y = x + 1", "x = y"], False),
        (["x = more()"], False),
        (["if False: x = 1\nx += 1"], False),
    ],
)
def test_a_name_assigned_afresh_is_the_users(cells, is_theirs):
    notebook = Notebook("x = 10\ndef more(): return x + 1")
    step = notebook.agent("x = 50")
    for code in cells:
        cell(notebook, code)
    left = notebook.names["x"]
    assert take_back(step) == ("" if is_theirs else "Not restored, as it has changed since: x.")
    assert notebook.names["x"] == left


def test_it_says_how_far_it_went():
    notebook = Notebook("x = [1]")
    first = notebook.agent("x.append(2)")
    notebook.user("x.append(3)")
    words = take_back(first, notebook.agent("x.append(4)"))
    assert words == "Only partly restored, as it has changed since: x (1 change was taken back)."
    notebook = Notebook("x = np.zeros(1000)", budget=100_000)
    words = take_back(*[notebook.agent("x += 1") for _ in range(50)])
    assert words == "Only partly restored, as no copy was kept: x (12 changes were taken back)."
    assert notebook.names["x"][0] == 38


def test_a_pruned_forest_is_restored():
    notebook = Notebook(
        "from sklearn.ensemble import RandomForestRegressor as Forest\n"
        "X = np.arange(20.0)[:, None]; forest = Forest(3, random_state=0).fit(X, X[:, 0])"
    )
    forest, rows = notebook.names["forest"], notebook.names["X"]
    before = forest.predict(rows).tolist()
    assert summaries(notebook.agent("forest.predict(X)")) == {}
    step = notebook.agent("forest[0].tree_.children_left[0] = forest[0].tree_.children_right[0] = -1")
    assert forest.predict(rows).tolist() != before
    assert (take_back(step), forest.predict(rows).tolist()) == ("Restored forest.", before)


def test_nested_polars_columns():
    notebook = Notebook(
        POLARS + ".with_columns(v=pl.Series([[1, 2]] * 3, dtype=pl.Array(pl.Int8, 2)), s=pl.struct('note'))"
    )
    before = notebook.names["df"]
    assert take_back(notebook.agent("df = df.filter(pl.col('units') > 1)")) == "Restored df."
    assert notebook.names["df"] is before and before.schema["v"] == pl.Array(pl.Int8, 2)


@pytest.mark.parametrize("attribute", ["_mask", "_data", "_ndarray", "_pa_array"])
def test_a_frame_is_copied_in_full_if_pandas_renames_an_attribute(monkeypatch, attribute):
    layouts = [[name + "_gone" * (name == attribute) for name in layout] for layout in private_pandas._LAYOUTS]
    monkeypatch.setattr(private_pandas, "_LAYOUTS", layouts)
    notebook = Notebook(
        "df = pd.DataFrame({'n': pd.array([1, 2]), 'c': pd.date_range('2020', periods=2, tz='UTC'),"
        " 's': pd.array(['a', 'b'], dtype='string[pyarrow]')})"
    )
    before = shown(notebook.names["df"])
    step = notebook.agent("df.loc[0, 'n'] = None")
    assert summaries(step) == {"df": "n changed"}
    assert (take_back(step), shown(notebook.names["df"])) == ("Restored df.", before)


@pytest.mark.parametrize(
    ("setup", "code"), [(PANDAS, "df = df[df.units > 1].copy(); " + VAT), (POLARS, "df = df.tail(2); " + POLARS_VAT)]
)
def test_a_changed_column_is_named_beside_dropped_rows(setup, code):
    assert summaries(Notebook(setup).agent(code)) == {"df": "3 → 2 rows, price changed"}
