import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from agent_notebook._values.variables.fingerprint import fingerprint

MAKERS = [
    "pd.DataFrame({'n': range(10_000), 'v': [0] * 7_000 + [V] + [0] * 2_999})",
    "pd.DataFrame({'v': ['a', str(V)], 'c': pd.Categorical(['x', 'y']), 'o': [[1], {'k': pd.NA}]})",
    "pd.Series([1, 1], index=pd.MultiIndex.from_tuples([('a', 0), ('b', V)]))",
    "pd.Series([0, 1 if V == 1 else '1'])",
    "pd.DataFrame({f'c{V}': [pd.Timestamp(0, tz='UTC')]})",
    "pl.DataFrame({'v': pl.Series([str(V)], dtype=pl.Categorical), 'l': [[1]], 's': ['a']})",
    "pd.Series(['a', 'nan' if V == 1 else np.nan])",
    "pd.Series(pd.Categorical(['a'], ['a', 'b'], ordered=V == 1))",
    "__import__('collections').namedtuple('P', f'x{V}')(0)",
    "pl.Series([None, V])",
    "pl.Series([{'k': [V]}])",
    "pa.table({'v': ['a', str(V)]})",
    "np.array([[0, V]]).T",
    "np.array([f'202{V}'], dtype='datetime64[D]')",
    "{'a': {'x', 'y', str(V)}, 'b': (None, 1.5, b'z', np.float32(1))}",
]


def test_one_changed_value_changes_the_hash_and_another_process_agrees():
    libraries = {"np": np, "pd": pd, "pl": pl, "pa": pa}
    hashes = {value: [fingerprint(eval(maker, libraries | {"V": value})) for maker in MAKERS] for value in (1, 2)}
    assert len({*hashes[1], *hashes[2]} - {None}) == 2 * len(MAKERS)
    script = (
        "import numpy as np, pandas as pd, polars as pl, pyarrow as pa\nV = 1\n"
        f"from {fingerprint.__module__} import fingerprint\nprint(*(fingerprint(eval(m)) for m in {MAKERS}))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == hashes[1]


@pytest.mark.parametrize("value", [pl.LazyFrame({"a": [1]}), iter([1]), object(), [object()]], ids=type)
def test_what_cannot_be_hashed_cheaply_has_no_hash(value):
    assert fingerprint(value) is None
