"""Frames and arrays as source, with their dtypes, and the assignment that carries any value over."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from .literals import DATA_CHARS, Literals, Unwritable, bracketed, call, is_from, too_large


def assignment(name: str | None, value: Any, namespace: Mapping[str, Any]) -> str:
    """Code that gives `name` this value."""
    source = checked_literal(value, literals := FrameLiterals(namespace), namespace)
    return with_imports(f"{name} = {source}" if name else source, literals)


def checked_literal(value: Any, literals: Literals, namespace: Mapping[str, Any]) -> str:
    """It is tried here, so that nothing is handed on that would come out changed."""
    try:
        source = literals.of(value)
        if len(source) > DATA_CHARS:
            raise too_large()
        modules = {alias: sys.modules[module] for alias, module in literals.modules.items()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            is_same = literals.of(eval(source, {**namespace, **modules})) == source
    except Unwritable:
        raise
    except Exception:  # from any library's or user's constructor
        is_same = False
    if not is_same:
        raise Unwritable("would not be the same when written as code")
    if type(value) is str and "\n" in value.rstrip():
        source = "\n    ".join(["(", *map(repr, value.splitlines(keepends=True))]) + "\n)"
    return source


def conversion(name: str, variable: str, frame: Any, namespace: Mapping[str, Any]) -> tuple[str, bool]:
    """Code that gives a computed frame the columns and dtypes of `frame`, and whether that now makes just `frame`."""
    literals = FrameLiterals(namespace)
    source = f"{name} = {variable}\n{literals.cast(name, frame)}"
    scope: dict[str, Any] = {alias: sys.modules[module] for alias, module in literals.modules.items()}
    scope[variable] = namespace.get(variable)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(source, scope)
        is_same = list(scope[name].dtypes) == list(frame.dtypes) and bool(scope[name].equals(frame))
    except Exception:
        is_same = False
    return with_imports(source.removeprefix(f"{name} = {name}\n"), literals), is_same


def with_imports(source: str, literals: Literals) -> str:
    imports = [f"import {it}" if it == alias else f"import {it} as {alias}" for alias, it in literals.modules.items()]
    return "\n".join([*sorted(imports), "", source]).lstrip()


class FrameLiterals(Literals):
    def cast(self, name: str, frame: Any) -> str:
        """Statements that make the frame in `name` one like `frame`. It may be of either library."""
        alias, columns = self.module("pandas"), self.listed(frame.columns)
        levels = f"[level for level in {name}.index.names if level is not None and level not in {name}]"
        lines = [
            f"if not isinstance({name}, {alias}.DataFrame):",
            f"    {name} = {alias}.DataFrame({name}.to_dict(as_series=False))",
            f"{name} = {name}.reset_index({levels}).reset_index(drop=True)",
            f"{name} = {name}.reindex(columns={columns})",
        ]
        if is_from(frame, "pandas", "DataFrame"):
            dtypes = (f"{label!r}: {self.pandas_type(dtype)}" for label, dtype in frame.dtypes.items())
            return "\n".join([*lines, f"{name} = {name}.astype({bracketed('{', dtypes, '}')})"])
        polars = self.module("polars")
        schema = bracketed("{", (f"{label!r}: {self.polars_type(it)}" for label, it in frame.schema.items()), "}")
        lines = [
            f"if not isinstance({name}, {polars}.DataFrame):",
            f"    {name} = {polars}.from_pandas({name}.reset_index({levels}))",
            f"{name} = {name}.select({columns}).cast({schema})",
        ]
        return "\n".join(lines)

    def of_library(self, value: Any) -> str:
        if is_from(value, "numpy", "ndarray", "generic"):
            return self._numpy(value)
        library = type(value).__module__.partition(".")[0]
        write = {"pandas": self._pandas, "polars": self._polars, "pyarrow": self._arrow}.get(library)
        if write and math.prod(getattr(value, "shape", ())) * len("0, ") > DATA_CHARS:
            raise too_large()
        return (write and write(value)) or super().of_library(value)

    def _numpy(self, value: Any) -> str:
        if value.size * len("0, ") > DATA_CHARS:
            raise too_large()
        if type(value).__module__ != "numpy":  # a subclass, such as a masked array, is more than its values
            return super().of_library(value)
        plain = value.astype("int64") if value.dtype.kind in "mM" else value
        source = call(f"{self.module('numpy')}.array", self.of(plain.tolist()), f"dtype={str(value.dtype)!r}")
        if is_from(value, "numpy", "generic"):
            return f"{source}[()]"
        return source if value.size else f"{source}.reshape({value.shape})"

    def _pandas(self, value: Any) -> str | None:
        import pandas as pd

        alias = self.module("pandas")
        if value is pd.NA or value is pd.NaT:
            return f"{alias}.{'NA' if value is pd.NA else 'NaT'}"
        if isinstance(value, pd.Timestamp):
            zone = f".tz_convert({str(value.tz)!r})" if value.tz else ""
            return f"{alias}.Timestamp({value.isoformat()!r}){zone}"
        if isinstance(value, pd.Timedelta):
            return f"{alias}.Timedelta({str(value)!r})"
        if isinstance(value, pd.Period):
            return f"{alias}.Period({str(value)!r}, {value.freqstr!r})"
        if isinstance(value, pd.Interval):
            return call(f"{alias}.Interval", self.of(value.left), self.of(value.right), repr(value.closed))
        if isinstance(value, pd.Index):
            return self._index(value)
        if isinstance(value, pd.Series):
            index = f"index={self._index(value.index)}"
            return call(f"{alias}.Series", *self._values(value), index, *self._named(value))
        return self._frame(value) if isinstance(value, pd.DataFrame) else None

    def _frame(self, frame: Any) -> str:
        import pandas as pd

        alias, labels = self.module("pandas"), list(frame.columns)
        as_keys = all(type(label) is str for label in labels) and frame.columns.is_unique
        as_keys = as_keys and frame.columns.name is None and frame.columns.dtype == pd.Index(labels).dtype
        columns = (
            f"{label if as_keys else at!r}: {call(f'{alias}.Series', *self._values(frame.iloc[:, at]))}"
            for at, label in enumerate(labels)
        )
        source = f"{alias}.DataFrame({bracketed('{', columns, '}')})"
        if not labels:
            source = call(f"{alias}.DataFrame", f"index={self._index(frame.index)}")
        elif not frame.index.identical(pd.RangeIndex(len(frame))):
            source += f".set_axis({self._index(frame.index)})"
        return source if as_keys and labels else f"{source}.set_axis({self._index(frame.columns)}, axis='columns')"

    def _index(self, index: Any) -> str:
        import pandas as pd

        alias = self.module("pandas")
        if isinstance(index, pd.RangeIndex):
            return call(f"{alias}.RangeIndex", *map(str, (index.start, index.stop, index.step)), *self._named(index))
        if isinstance(index, pd.MultiIndex):
            levels = (self._index(index.get_level_values(at)) for at in range(index.nlevels))
            return f"{alias}.MultiIndex.from_arrays({bracketed('[', levels, ']')})"
        arguments = [*self._values(index), *self._named(index)]
        if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq:
            return call(f"{alias}.{type(index).__name__}", *arguments, f"freq={index.freqstr!r}")
        if index.dtype == object:
            arguments.append("tupleize_cols=False")
        return call(f"{alias}.Index", *arguments)

    def _named(self, column: Any) -> list[str]:
        return [] if column.name is None else [f"name={self.of(column.name)}"]

    def _values(self, column: Any) -> tuple[str, str]:
        """The arguments that make a Series or an Index."""
        import numpy as np
        import pandas as pd

        dtype, values = column.dtype, column.tolist()
        if dtype != np.dtype(object):
            is_time = dtype.kind in "mM" and not isinstance(dtype, pd.ArrowDtype)
            pairs = zip(values, column.isna().tolist(), strict=True)
            values = [None if is_null else str(value) if is_time else value for value, is_null in pairs]
        return self.listed(values), f"dtype={self.pandas_type(dtype)}"

    def pandas_type(self, dtype: Any) -> str:
        import pandas as pd

        alias = self.module("pandas")
        if isinstance(dtype, pd.CategoricalDtype):
            return call(f"{alias}.CategoricalDtype", self._index(dtype.categories), f"ordered={bool(dtype.ordered)}")
        if isinstance(dtype, pd.ArrowDtype):
            return f"{alias}.ArrowDtype({self._arrow_type(dtype.pyarrow_dtype)})"
        return repr(str(dtype))

    def _polars(self, value: Any) -> str | None:
        import polars as pl

        alias = self.module("polars")
        if isinstance(value, pl.DataFrame):
            return f"{alias}.DataFrame({bracketed('[', map(self.of, value.get_columns()), ']')})"
        if not isinstance(value, pl.Series):
            return None
        kind = self.polars_type(value.dtype)
        if value.dtype == pl.Time or getattr(value.dtype, "time_unit", None) == "ns":  # finer than Python's times
            return f"{self.of(value.to_physical())}.cast({kind})"
        source = call(f"{alias}.Series", repr(value.name), self.listed(value.to_list()), f"dtype={kind}")
        if "'ns'" in kind and not pl.Series(value.to_list(), dtype=value.dtype).equals(value):
            raise Unwritable("has nanoseconds inside a list or a struct, which cannot be written as code")
        return source

    def polars_type(self, dtype: Any) -> str:
        import polars as pl

        name = f"{self.module('polars')}.{dtype.base_type().__name__}"
        if isinstance(dtype, pl.Enum):
            return f"{name}({self.listed(dtype.categories)})"
        if isinstance(dtype, pl.List):
            return f"{name}({self.polars_type(dtype.inner)})"
        if isinstance(dtype, pl.Array):
            return f"{name}({self.polars_type(dtype.inner)}, {dtype.size})"
        if isinstance(dtype, pl.Struct):
            fields = (f"{field.name!r}: {self.polars_type(field.dtype)}" for field in dtype.fields)
            return f"{name}({bracketed('{', fields, '}')})"
        if isinstance(dtype, pl.Datetime):
            return f"{name}({dtype.time_unit!r}, {dtype.time_zone!r})"
        if isinstance(dtype, pl.Duration):
            return f"{name}({dtype.time_unit!r})"
        return f"{name}({dtype.precision}, {dtype.scale})" if isinstance(dtype, pl.Decimal) else name

    def _arrow(self, value: Any) -> str | None:
        import pyarrow as pa

        alias = self.module("pyarrow")
        if isinstance(value, pa.Table):
            arrays = bracketed("[", map(self.of, value.columns), "]")
            return call(f"{alias}.table", arrays, f"names={self.listed(value.column_names)}")
        if not isinstance(value, pa.Array | pa.ChunkedArray):
            return None
        if not pa.types.is_dictionary(value.type):
            return call(f"{alias}.array", self.listed(value.to_pylist()), self._arrow_type(value.type))
        whole = value.combine_chunks() if isinstance(value, pa.ChunkedArray) else value
        parts = self.of(whole.indices), self.of(whole.dictionary), f"ordered={value.type.ordered}"
        return call(f"{alias}.DictionaryArray.from_arrays", *parts)

    def _arrow_type(self, kind: Any) -> str:
        from pyarrow import types

        alias = self.module("pyarrow")
        if types.is_list(kind) or types.is_large_list(kind):
            return f"{alias}.{'list_' if types.is_list(kind) else 'large_list'}({self._arrow_type(kind.value_type)})"
        if types.is_struct(kind):
            fields = (f"({field.name!r}, {self._arrow_type(field.type)})" for field in kind)
            return f"{alias}.struct({bracketed('[', fields, ']')})"
        if types.is_dictionary(kind):
            if kind.ordered:  # its values would take the order in which they first appear
                raise Unwritable("holds an ordered Arrow dictionary, whose order would be lost")
            return call(f"{alias}.dictionary", self._arrow_type(kind.index_type), self._arrow_type(kind.value_type))
        if types.is_timestamp(kind):
            return f"{alias}.timestamp({kind.unit!r}, {kind.tz!r})"
        if types.is_decimal(kind):
            return f"{alias}.decimal{kind.bit_width}({kind.precision}, {kind.scale})"
        return f"{alias}.type_for_alias({str(kind)!r})"
