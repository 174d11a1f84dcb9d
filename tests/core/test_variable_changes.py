"""What code changed in a namespace, and putting it back."""

import contextlib
import copy
import gc
import random
import sqlite3
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from agent_notebook._turns.undo import tables
from agent_notebook._turns.undo.variables import Copies

SETUP = """
df = pd.DataFrame({"price": [10.0, 20, 30], "n": [1, 2, 3], "note": ["a", None, "c"]})
same = df
mixed = pd.DataFrame({
    "tags": [[1], [2]], "kind": pd.Categorical(["x", "y"]), "maybe": pd.array([1, None]),
    "when": pd.date_range("2020", periods=2, tz="UTC"), "text": pd.array(["p", "q"], dtype="string[pyarrow]"),
})
grid = np.arange(6.0).reshape(3, 2)
top, bottom = grid[0], grid[2]
raw = np.zeros((2, 2))
wrapper = pd.DataFrame(raw, columns=["a", "b"], copy=False)
polar = pl.DataFrame({"a": [1, 2], "s": ["x", "y"]})
arrow = pa.table({"a": [1, 2]})
items = [1, 2, 3]
nested = {"items": items, "seen": {1, 2}}
count = 1
class Model:
    def __init__(self): self.weights = np.zeros(2)
    def fit(self): self.weights += 1; self.fitted = True
    def log(self): items.append(0)
model = Model()
def grow(): items.append(4)
def bump():
    global count
    count += 1
"""
ITEMS = {"items": "3 → 4 items", "nested": "changed"}


def frames(summary):
    return {"df": summary, "same": summary}


CHANGES = {
    "df.describe(); df.price.sum(); mixed.text.str.upper(); polar.sum(); grid.sum(); df.groupby('n').price.sum()": {},
    "df.dropna(inplace=True)": frames("3 → 2 rows"),
    "same['price'] *= 1.2; same['revenue'] = 1": frames("price changed, revenue added"),
    "df.loc[0, 'n'] = 7": frames("n changed"),
    "df.price.array[0] = 5": frames("price changed"),
    "df.index.name = 'row'": frames("index changed"),
    "df.columns.name = 'field'": frames("column labels changed"),
    "df.attrs['unit'] = 'EUR'": frames("changed"),
    "df.sort_values('n', ascending=False, inplace=True)": frames(
        "price changed, n changed, note changed, index changed"
    ),
    "df = df.drop(columns='note')": {"df": "note removed"},
    "mixed.tags[0].append(5)": {"mixed": "changed"},
    "mixed.loc[0, 'kind'] = 'y'": {"mixed": "kind changed"},
    "mixed.loc[1, 'maybe'] = 4": {"mixed": "maybe changed"},
    "mixed.loc[1, 'text'] = 'z'": {"mixed": "text changed"},
    "mixed.loc[1, 'when'] = mixed.when[0]": {"mixed": "when changed"},
    "top[0] = 9": {"grid": "changed", "top": "changed"},
    "raw[0, 1] = 1": {"raw": "changed", "wrapper": "b changed"},
    "polar[0, 'a'] = 5": {"polar": "a changed"},
    "polar[0, 's'] = 'z'": {"polar": "s changed"},
    "polar.extend(polar.clone())": {"polar": "2 → 4 rows"},
    "arrow = arrow.slice(1)": {"arrow": "2 → 1 rows"},
    "nested['items'].append(4)": ITEMS,
    "nested['seen'].add(9)": {"nested": "changed"},
    "grow()": ITEMS,
    "model.log()": ITEMS,
    "globals()['it' + 'ems'].append(4)": ITEMS,
    "eval('items.append(4)')": ITEMS,
    "items.append(4); 1 / 0": ITEMS,
    "model.fit()": {"model": "changed"},
    "bump()": {"count": "rebound"},
    "del count": {"count": "deleted"},
    "import json; z = 1; a = [items]": {"z": "created", "a": "created"},
}


class Notebook:
    def __init__(self, setup=SETUP, budget=10**9):
        self.names = {"__name__": "__main__", "pd": pd, "np": np, "pl": pl, "pa": pa}
        self.copies = Copies(budget)
        self.user(setup)

    def variables(self):
        return {name: value for name, value in self.names.items() if not name.startswith("__")}

    def user(self, code):
        with contextlib.suppress(ZeroDivisionError):
            exec(code, self.names)

    def agent(self, code, meanwhile=lambda: None):
        watch = self.copies.watch(code, self.names, self.variables)
        self.user(code)
        meanwhile()
        return watch.finish()

    def picture(self):
        return {name: picture(value) for name, value in self.variables().items() if name != "json"}


def picture(value):
    """Everything about a value, identities included, as plain data."""
    if isinstance(value, pd.DataFrame):
        seen = repr(value.to_dict("split")), str(value.dtypes), value.index.name, value.columns.name, dict(value.attrs)
    elif isinstance(value, np.ndarray):
        seen = value.tolist()
    elif isinstance(value, pl.DataFrame):
        seen = value.to_dicts()
    elif isinstance(value, dict):
        seen = [(key, picture(item)) for key, item in value.items()]
    elif isinstance(value, list):
        seen = [picture(item) for item in value]
    elif isinstance(value, (int, set)):
        return copy.copy(value)
    elif type(value).__name__ == "Model":
        seen = picture(vars(value))
    else:
        seen = None
    return id(value), seen


def summaries(step):
    return {change.name: change.summary for change in step.changes}


@pytest.fixture(params=["small frames", "large frames"])
def notebook(request, monkeypatch):
    mode = contextlib.nullcontext()
    if request.param == "large frames":
        monkeypatch.setattr(tables, "SMALL_BYTES", 0)
        if pd.__version__.startswith("2."):
            mode = pd.option_context("mode.copy_on_write", True)
    with mode:
        yield Notebook()


@pytest.mark.parametrize("code", CHANGES)
def test_a_change_is_reported_and_put_back(notebook, code):
    before = notebook.picture()
    step = notebook.agent(code)
    assert list(summaries(step).items()) == list(CHANGES[code].items())
    assert all(change.undoable for change in step.changes)
    assert step.unwatched == []
    result = step.restore()
    assert (result.kept, {*result.restored, *result.removed}) == ({}, CHANGES[code].keys())
    assert notebook.picture() == before


def attempt(code):
    return f"try:\n    {code}\nexcept Exception:\n    pass"


@pytest.mark.parametrize("seed", range(15))
def test_any_sequence_of_changes_is_undone(notebook, seed):
    chance, history = random.Random(seed), []
    for _ in range(8):
        code = "\n".join(map(attempt, chance.sample(list(CHANGES), chance.randint(1, 3))))
        history.append((code, notebook.picture(), notebook.agent(code)))
    for code, before, step in reversed(history):
        assert step.restore().kept == {}, code
        assert notebook.picture() == before, code


EDITS = {
    "df.iloc[0, 0] = {}": "df",
    "items.append({})": "items",
    "nested['mine'] = {}": "nested",
    "grid[0, 1] = {}": "grid",
    "polar[1, 'a'] = {}": "polar",
    "model.mine = {}": "model",
    "count = {}": "count",
}


@pytest.mark.parametrize("seed", range(15))
def test_undo_never_destroys_what_the_user_did_in_between(notebook, seed):
    chance, steps, edited = random.Random(seed), [], {}
    for number in range(1000, 7000, 1000):
        before = notebook.picture()
        steps.append((before, notebook.agent(attempt(chance.choice(list(CHANGES)))), notebook.picture()))
        edit = chance.choice(list(EDITS))
        notebook.user(edit.format(number))
        edited[EDITS[edit]] = number
    for before, step, after in reversed(steps):
        left = notebook.picture()
        result = step.restore()
        now = notebook.picture()
        by_column = {name for name in ("df", "polar") if left[name] != after[name]}  # these keep the user's edit
        assert all(now[name] == before[name] for name in {*result.restored} - by_column if name in EDITS.values())
        assert all(now.get(name) == left.get(name) for name in result.kept)
    for name, number in edited.items():
        assert str(number) in str(notebook.picture()[name])


def test_a_variable_that_shares_an_object_with_a_kept_one_is_kept(notebook):
    step = notebook.agent("items.append(4); count = 2; fresh = [1]")
    notebook.user("nested['mine'] = 1; fresh.append(2)")
    assert not step.is_as_left("nested") and step.is_as_left("count")
    result = step.restore()
    assert result.restored == ["count"]
    assert result.kept == {
        "nested": "it has changed since",
        "fresh": "it has changed since",
        "items": "it shares data with nested, which was kept",
    }


def test_skipping_a_new_alias_still_restores_the_object(notebook):
    step = notebook.agent("alias = items; alias.append(4)")
    assert step.restore(skip=step.created).restored == ["items", "nested"]
    assert notebook.names["alias"] == [1, 2, 3]


def test_others_changes_are_not_put_down_to_the_code(notebook):
    def others():
        Copies(10**6).bind(notebook.names, "count", 5)
        notebook.user("arrow = None; grid[0] = 7; theirs = 1")

    assert summaries(notebook.agent("mine = count", others)) == {"mine": "created"}
    assert notebook.agent("globals()", lambda: notebook.copies.bind(notebook.names, "out", 1)).changes == []


def test_a_bound_result_is_taken_back(notebook):
    step = notebook.copies.bind(notebook.names, "count", [1])
    assert summaries(step) == {"count": "rebound"}
    assert step.restore().restored == ["count"] and notebook.names["count"] == 1


@pytest.mark.parametrize("magic", ["'time', 'grow()'", "'run', '-i script.py'"])
def test_magics_are_followed(notebook, magic):
    watch = notebook.copies.watch(f"get_ipython().run_line_magic({magic})", notebook.names, notebook.variables)
    notebook.user("grow()")
    assert summaries(watch.finish()) == ITEMS


def test_what_cannot_be_copied_is_named_and_left_untouched():
    notebook = Notebook("""
calls = []
class Odd:
    def __getattribute__(self, name): calls.append(name); return object.__getattribute__(self, name)
    def __eq__(self, other): calls.append("eq")
    def __deepcopy__(self, memo): calls.append("copy")
odd = Odd()
df = pd.DataFrame({"a": [odd]}); df.attrs["odd"] = odd
rows = (n for n in range(3))
lazy = pl.LazyFrame({"a": [1]}).map_batches(lambda batch: calls.append("collected"))
def query(): return con
calls.clear()
""")
    with contextlib.closing(sqlite3.connect(":memory:")) as notebook.names["con"]:
        code = "kept = odd, df, rows, lazy, query()"
        assert notebook.copies.warnings(code, notebook.variables()) == [
            f"{name} cannot be copied, so changes to it cannot be undone." for name in ("rows", "con")
        ]
        step = notebook.agent(code)
        assert step.unwatched == ["rows", "con"]
        assert step.restore().removed == ["kept"]
    assert notebook.names["calls"] == [] and list(notebook.names["rows"]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("setup", "code"),
    [
        ("import collections; x = collections.OrderedDict(a=1, b=2)", "x.move_to_end('a')"),
        ("import collections; x = collections.defaultdict(list, a=[1])", "x['b'].append(1)"),
        ("import collections; x = collections.deque([1])", "x.pop()"),
        ("import types; x = types.SimpleNamespace(a=1)", "x.a = 2"),
        ("import dataclasses\n@dataclasses.dataclass(slots=True)\nclass P: a: int\nx = P(1)", "x.a = 2"),
        ("import pydantic\nclass P(pydantic.BaseModel): a: int\nx = P(a=1)", "x.a = 2"),
        ("x = bytearray(b'ab')", "x += b'c'"),
        ("x = []; x.append(x)", "x.append(1)"),
        ("x = ([1],)", "x[0].clear()"),
        ("x = np.ma.array([1, 2])", "x[0] = np.ma.masked"),
        ("x = np.zeros(2, dtype=[('a', 'i4'), ('b', 'O')])", "x['a'] = 1"),
        ("x = np.array([['a', 1]], dtype=object)", "x[0, 0] = 'b'"),
        ("x = np.asfortranarray(np.eye(3))[::-1]", "x[0] = 4"),
        ("x = np.array(1.0)", "x += 1"),
        ("x = pd.Series([1, 2], name='a')", "x.name = 'b'; x[0] = 5"),
        ("x = pd.DataFrame(np.eye(2), index=[[1, 2], ['a', 'b']])", "x.index.names = ['p', 'q']; x[5] = 1"),
        ("x = pl.Series([[1], [2]])", "x.append(x.clone())"),
        ("x = [1]; add = x.append", "add(2)"),
        ("x = [1]; f = (lambda held: lambda: held.pop())(x)", "f()"),
        ("x = [1]; lazily = (x.pop() for _ in 'a')", "next(lazily)"),
    ],
)
def test_other_kinds_of_object(setup, code):
    notebook = Notebook(setup)
    before = repr(notebook.names["x"])
    step = notebook.agent(code)
    assert repr(notebook.names["x"]) != before
    assert "x" not in step.unwatched and "x" in step.restore().restored
    assert repr(notebook.names["x"]) == before


def test_old_copies_are_dropped_first_and_their_data_is_freed():
    notebook = Notebook("a, b, big = np.ones(1000), np.ones(1000), np.ones(5000)", budget=12_000)
    assert notebook.copies.warnings("big += 1", notebook.variables()) == [
        "big (40 kB) is over the undo budget of 12 kB, so changes to it cannot be undone."
    ]
    alive = weakref.ref(notebook.names["a"])
    steps = [notebook.agent(code) for code in ("del a", "del b", "big += 1")]
    gc.collect()
    assert alive() is None
    assert [step.changes[0].undoable for step in steps] == [False, True, False]
    assert steps[2].restore().kept == {"big": "no copy was kept"}
    assert steps[1].restore().restored == ["b"]


def test_an_array_that_fits_the_budget_can_be_undone():
    notebook = Notebook("a = np.ones(1000)", budget=12_000)
    assert notebook.copies.warnings("a += 1", notebook.variables()) == []
    assert notebook.agent("a += 1").restore().restored == ["a"]


def test_with_no_budget_changes_are_still_reported():
    step = Notebook(budget=0).agent("df.dropna(inplace=True)")
    assert [(change.summary, change.undoable) for change in step.changes] == [("3 → 2 rows", False)] * 2


def test_a_value_with_too_many_parts_is_said_to_be_unwatched():
    notebook = Notebook("many = [[] for _ in range(300_000)]")
    assert "too many parts" in notebook.copies.warnings("many[5].append(1)", notebook.variables())[0]
    assert notebook.agent("many[5].append(1)").unwatched == ["many"]


def test_a_change_that_will_not_be_undoable_is_always_warned_of():
    code, outcomes = "held['array'][0] = 1; held['more'] = 2", set()
    for length in (1_000, 70_000, 200_000):
        namespace, copies = {"held": {"array": np.zeros(length)}}, Copies(10**6)
        warned = bool(copies.warnings(code, namespace))
        watch = copies.watch(code, namespace, namespace.copy)
        exec(code, namespace)
        outcomes.add((warned, watch.finish().changes[0].undoable))
    assert outcomes == {(False, True), (True, False)}
