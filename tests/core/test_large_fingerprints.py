from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from agent_notebook._values.variables.fingerprint import fingerprint

COLUMNS = {
    "pandas lists": lambda rows: pd.DataFrame({"e": rows.tolist(), "day": Decimal(1)}),
    "pandas Arrow": lambda rows: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.FixedSizeListArray.from_arrays(rows.flatten(), 384))
    ),
    "Polars array": lambda rows: pl.DataFrame({"e": rows}),
    "Polars struct": lambda rows: pl.DataFrame({"e": rows}).select(pl.struct(pl.col("e").arr.to_list())),
    "dicts": lambda rows: [{"e": row} for row in rows.tolist()],
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_number_of_a_column_of_embeddings_counts(kind):
    rows = np.random.default_rng(0).normal(size=(13_100, 384))
    first, again = fingerprint(COLUMNS[kind](rows)), fingerprint(COLUMNS[kind](rows))
    rows[7_000, 200] += 1e-12
    assert first == again
    assert len({first, fingerprint(COLUMNS[kind](rows))} - {None}) == 2


def test_where_a_list_ends_counts_in_bulk():
    large = pl.Series(np.zeros((2, 2_600_000)))
    cuts = [[[1], [2, 3]], [[1, 2], [3]], [[], [1, 2, 3]], [None, [1, 2, 3]]]
    assert len({fingerprint(pl.DataFrame({"e": large, "l": cut})) for cut in cuts} - {None}) == len(cuts)


class Watched(Decimal):
    looked_at = 0

    def __repr__(self):
        Watched.looked_at += 1
        return "watched"


@pytest.mark.parametrize(
    "make",
    [
        lambda: [[Watched(1)] * 400] * 20_000,
        lambda: pd.Series([[Watched(1)] * 400] * 20_000),
        lambda: [Watched(1), *[np.broadcast_to(0.0, 10**8)] * 3],
        lambda: [[Watched(1)], *[[0.5] * 1_000] * 60_000],
    ],
)
def test_too_much_is_refused_before_any_of_it_is_hashed(make):
    Watched.looked_at = 0
    assert fingerprint(make()) is None
    assert Watched.looked_at == 0


def test_a_tree_that_points_back_to_its_root_has_no_hash():
    root = {"children": []}
    root["children"] += [{"parent": root} for _ in range(100)]
    assert fingerprint(root) is None


def test_the_hashes_in_the_keys_of_format_1_stay_the_same():
    odd = [0.0, -0.0, 1e-4, 9.9e-5, 1e-7, 1e15, 1e16, 1e22, float("nan"), float("-inf"), 5e-324]
    lists = [[value] * 6 for value in odd] + [[2.0**k for k in range(-60, 70)], [k / 7 for k in range(999)]]
    lists += [[2.0**49 + k / 8 for k in range(99)], list(range(-9, 99)), [1, 2.0, None, True, "a"]]
    assert fingerprint(lists) == "ef0e64291b55a11b6a88ffd30539b079819ba466a6f79cfa22f6dd666a3101cf"
