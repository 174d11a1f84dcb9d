"""A validated answer as values that fit its columns.

Unless a serializer declares its return type, pydantic still describes the field by the field's own. So a `date` that
is written as "01/02/2024" would not fit its column. Such a field keeps the value that it had before the serializer.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import RootModel, TypeAdapter
from pydantic_core import PydanticSerializationError, to_jsonable_python

from .kinds import Kind, Mismatch, convert

_NOT_DUMPED = object()


def as_columns(adapter: TypeAdapter[Any], own: Any, kind: Kind) -> Any:
    """As plain Python values. Raises `Mismatch`."""
    dumped = _dumped(adapter, own)
    with suppress(Mismatch):
        if dumped is not _NOT_DUMPED:
            return convert(dumped, kind)
    return convert(_fitted(own, dumped, kind), kind)


def as_json_columns(adapter: TypeAdapter[Any], own: Any, kind: Kind) -> Any:
    return _fitted(own, _dumped(adapter, own), kind)


def _dumped(adapter: TypeAdapter[Any], own: Any) -> Any:
    try:
        return adapter.dump_python(own, mode="json", by_alias=False)
    except PydanticSerializationError:  # as from a serializer that does not expect None
        return _NOT_DUMPED


def _fitted(own: Any, dumped: Any, kind: Kind) -> Any:
    with suppress(Mismatch):
        if dumped is not _NOT_DUMPED:
            convert(dumped, kind)
            return dumped
    own = own.root if isinstance(own, RootModel) else own
    if own is not None and kind.fields:
        given = dumped if isinstance(dumped, dict) else {}
        held = own if isinstance(own, Mapping) else {name: getattr(own, name, None) for name in kind.fields}
        fields = kind.fields.items()
        return given | {name: _fitted(held.get(name), given.get(name, _NOT_DUMPED), its) for name, its in fields}
    if kind.item and isinstance(own, list | tuple | set | frozenset):
        items = dumped if isinstance(dumped, list) and len(dumped) == len(own) else [_NOT_DUMPED] * len(own)
        return [_fitted(item, its, kind.item) for item, its in zip(own, items, strict=True)]
    return to_jsonable_python(own, by_alias=False)
