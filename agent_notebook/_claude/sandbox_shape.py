"""Checks a `sandbox` option against the SDK's own types, since the CLI passes over a misspelt key."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, get_args, get_origin, get_type_hints

import claude_agent_sdk as sdk

from .._core.errors import BadInput


def unknown_keys(value: Any, kind: Any = sdk.SandboxSettings, path: str = "sandbox") -> Iterator[str]:
    """Raises `BadInput` for a value of the wrong type. An unknown key may be one that only the CLI knows."""
    origin = get_origin(kind) or kind
    if isinstance(origin, type) and issubclass(origin, dict):
        _expect(value, dict, path)
        fields = dict.fromkeys(value, get_args(kind)[1]) if get_args(kind) else get_type_hints(kind)
        for key, item in value.items():
            if key not in fields:
                yield f"{path}.{key}"
            elif item is not None:
                yield from unknown_keys(item, fields[key], f"{path}.{key}")
    elif origin is list:
        _expect(value, list | tuple, path)
        for index, item in enumerate(value):
            yield from unknown_keys(item, get_args(kind)[0], f"{path}[{index}]")
    elif origin in (bool, int, str):
        _expect(value, origin, path)


def _expect(value: object, kind: Any, path: str) -> None:
    if not isinstance(value, kind):
        raise BadInput(f"{path} cannot be {value!r}. Give a value of type {getattr(kind, '__name__', 'list')}.")
