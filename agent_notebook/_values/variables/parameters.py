"""A function's signature without any value: defaults are hidden, and an annotation shows only as names of types."""

from __future__ import annotations
import __future__

import functools
import inspect
import re
import sys
import types
import typing
from typing import Any

from ..._core.limits import one_line

_FUNCTIONS = (types.FunctionType, types.MethodType, functools.partial, type(functools.cache(len)))
_SIGNATURE_CHARS = 600


class _Verbatim(str):
    def __repr__(self) -> str:
        return str(self)


def parameters_of(value: Any) -> str:
    """Such as `function(path: str, token=…) -> DataFrame`; empty for what is no function."""
    if type(value) not in _FUNCTIONS:
        return ""
    if sys.version_info >= (3, 14):  # annotations are evaluated late there, and may name what does not exist
        from annotationlib import Format

        signature = inspect.signature(value, annotation_format=Format.FORWARDREF)
    else:
        signature = inspect.signature(value)
    code = getattr(inspect.unwrap(value), "__code__", None)
    # Otherwise a string may be the value of a variable that was written where a type goes.
    strings_are_source = bool(code and code.co_flags & __future__.annotations.compiler_flag)

    def shown(annotation: Any) -> Any:
        if annotation is signature.empty:
            return annotation
        if type(annotation) is not str:
            return _Verbatim(_type_name(annotation))
        only_names = re.fullmatch(r"(?:[^\W\d]\w*\b|[\[\]., |])+", annotation)
        return _Verbatim(annotation if strings_are_source and only_names else "…")

    parameters = [
        parameter.replace(
            annotation=shown(parameter.annotation),
            default=parameter.empty if parameter.default is parameter.empty else _Verbatim("…"),
        )
        for parameter in signature.parameters.values()
    ]
    bare = signature.replace(parameters=parameters, return_annotation=shown(signature.return_annotation))
    kind = "async function" if inspect.iscoroutinefunction(value) else "function"
    return one_line(f"{kind}{bare}", _SIGNATURE_CHARS)


def _type_name(annotation: Any) -> str:
    if annotation is None or annotation is type(None):
        return "None"
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _type_name(arguments[0])
    if origin is typing.Literal:
        return "Literal[…]"
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(_type_name, arguments))
    if origin and arguments:
        return f"{_type_name(origin)}[{', '.join(map(_type_name, arguments))}]"
    named = origin or annotation
    return str(named.__name__) if issubclass(type(named), type) else "…"
