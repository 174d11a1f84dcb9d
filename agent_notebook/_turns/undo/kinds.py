"""Chooses the kind of state for an object, from its type alone."""

from __future__ import annotations

import functools
import gc
import random
import sys
import types
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from . import private_pandas, private_polars
from .arrays import Array, FittedTree
from .objects import CONTAINERS, Class, ClosureCell, Contents, RandomState, Value, attributes_of, slots_of
from .state import PRIMITIVES, OpaqueState, State

Reader = Callable[[Any], State]

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_PLAIN_BASES = (*CONTAINERS, *PRIMITIVES, object, defaultdict, types.SimpleNamespace)
_VALUE_PACKAGES = {"datetime", "decimal", "fractions", "uuid", "pathlib", "re", "zoneinfo", "dateutil", "pytz"}
_CONSTANT_PACKAGES = {"enum", "typing", "dataclasses", "pydantic_core", "operator", "logging"}
_CONSTANTS = (
    range,
    slice,
    type(...),
    type(NotImplemented),
    types.CodeType,
    types.ModuleType,
    types.GenericAlias,
    types.UnionType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
_WRAPPERS: tuple[type, ...] = (
    types.MethodType,
    types.BuiltinFunctionType,
    types.MethodWrapperType,
    types.MappingProxyType,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
    property,
    staticmethod,
    classmethod,
    functools.partial,
)
_CACHED_FUNCTION = type(functools.cache(len))
# Objects of these packages, or with these methods, stand for something outside them: a window, a thread, a server.
# Putting their attributes back would leave them out of step with it.
_LIVE_PACKAGES = {
    *("agent_notebook", "IPython", "ipykernel", "ipywidgets", "traitlets", "matplotlib", "weakref"),
    *("asyncio", "concurrent", "multiprocessing", "queue", "threading"),
    *("botocore", "dask", "distributed", "ibis", "pyspark", "sqlalchemy"),
}
_LIVE_METHODS = ("close", "aclose", "__enter__", "__aenter__", "__next__", "__anext__", "__del__", "commit")


def is_notebook_class(kind: type, namespace_name: object) -> bool:
    return _is_written_in_python(kind) and vars(kind).get("__module__") in (namespace_name, "__main__", "builtins")


def _is_written_in_python(kind: type) -> bool:
    has_native_constructor = type(vars(kind).get("__new__")) is types.BuiltinFunctionType
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE and not has_native_constructor


def _package(kind: type) -> str:
    return str(type.__getattribute__(kind, "__module__")).partition(".")[0]


def _is(kind: type, module: str, *names: str) -> bool:
    return any(getattr(sys.modules.get(module), name, None) in kind.__mro__ for name in names)


def _has_method(kind: type, names: tuple[str, ...]) -> bool:
    return any(name in vars(base) for base in kind.__mro__ for name in names)


def _constant(value: Any) -> State:
    return Value()


def _opaque(value: Any) -> State:
    return OpaqueState()


def _function(function: types.FunctionType) -> State:
    held = (function.__defaults__, function.__kwdefaults__, function.__closure__)
    return Contents(function, None, [], (*(held[0] or ()), *(held[1] or {}).values(), *(held[2] or ())))


def _frames_in(value: Any) -> State:
    """A groupby, an indexer or an accessor: what matters is the frame that it works on."""
    inside = (*gc.get_referents(value), *attributes_of(value).values())
    frames = {id(item): item for item in inside if _is(type(item), "pandas", "DataFrame", "Series")}
    return State(list(frames.values()))


def _library_reader(kind: type) -> Reader | None:
    package = _package(kind)
    if _is(kind, "numpy", "ndarray"):
        return Array
    if _is(kind, "pandas", "DataFrame", "Series"):
        return private_pandas.read_frame
    if _is(kind, "pandas", "Index"):
        return private_pandas.Index
    if _is(kind, "pandas.api.extensions", "ExtensionArray"):
        return private_pandas.ExtensionArray
    if _is(kind, "polars", "DataFrame", "Series"):
        return private_polars.Polars
    if _is(kind, "pyarrow", "Table", "RecordBatch"):
        return private_polars.Arrow
    if _is(kind, "pyarrow", "Array", "ChunkedArray"):
        return lambda array: Value(array.get_total_buffer_size())
    if _is(kind, "polars", "LazyFrame", "Expr", "DataType") or _is(kind, "pyarrow", "Schema", "DataType", "Scalar"):
        return _constant
    if _is(kind, "numpy", "void"):
        return lambda row: State([row.base])
    if _is(kind, "numpy", "generic", "dtype", "ufunc") or _is(kind, "pandas", "Timestamp", "Timedelta", "Period"):
        return lambda value: Value(text=repr(value)) if package in ("numpy", "pandas") else Value()
    if _is(kind, "numpy.random", "Generator"):
        return lambda generator: State([generator.bit_generator])
    if _is(kind, "numpy.random", "BitGenerator"):
        return lambda bits: RandomState(bits, lambda it: it.state, lambda it, state: setattr(it, "state", state))
    if _is(kind, "numpy.random", "RandomState"):
        source = sys.modules["numpy.random"].RandomState
        return lambda value: RandomState(value, functools.partial(source.get_state, legacy=False), source.set_state)
    if package == "pandas" and not _has_method(kind, (*_LIVE_METHODS, "set_table_styles")):
        return _frames_in
    if _is(kind, "sklearn.tree._tree", "Tree"):
        return FittedTree
    if package == "sklearn" and not _is_written_in_python(kind):
        return _constant  # fitting makes new ones, and leaves the old ones alone
    if package == "numpy" and _has_method(kind, ("__call__",)) and not _is_written_in_python(kind):
        return _constant
    return None


def reader_for(kind: type, namespace_name: object) -> Reader:
    def is_own(other: type) -> bool:
        return is_notebook_class(other, namespace_name)

    if kind in PRIMITIVES:
        return lambda value: Value(sys.getsizeof(value))
    if kind is object or issubclass(kind, _CONSTANTS):
        return _constant
    if issubclass(kind, type):
        return lambda value: Class(value) if is_own(value) else Value()
    if kind is types.FunctionType:
        return _function
    if kind is types.CellType:
        return ClosureCell
    if kind in _WRAPPERS:
        return lambda value: State(gc.get_referents(value))
    if kind is _CACHED_FUNCTION:
        return lambda value: State([value.__wrapped__])
    if kind is random.Random:
        return lambda value: RandomState(value, random.Random.getstate, random.Random.setstate)
    if reader := _library_reader(kind):
        return reader
    if _package(kind) in _VALUE_PACKAGES and not _has_method(kind, ("__next__",)):
        return lambda value: Value(text=str(value))
    libraries = [base for base in kind.__mro__ if not is_own(base) and base not in _PLAIN_BASES]
    if _package(kind) in _CONSTANT_PACKAGES or _is(kind, "enum", "Enum"):
        return _constant
    is_live = any(_package(base) in _LIVE_PACKAGES or _has_method(base, _LIVE_METHODS) for base in libraries)
    is_native = not all(_is_written_in_python(base) or _package(base) == "typing" for base in libraries)
    if is_native and _package(kind) in ("builtins", "itertools") and _has_method(kind, ("__next__", "send", "asend")):
        return lambda iterator: OpaqueState(gc.get_referents(iterator))  # running it may change what it refers to
    if is_live or is_native:
        return _opaque
    container = next((base for base in CONTAINERS if issubclass(kind, base)), None)
    slots, also = slots_of(kind), (kind,) if is_own(kind) else ()
    return lambda value: Contents(value, container, slots, also)
