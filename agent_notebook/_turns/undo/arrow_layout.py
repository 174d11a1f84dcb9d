"""Where a column's data lies, read through Arrow's C interface, which needs neither PyArrow nor a copy."""

from __future__ import annotations

import ctypes
from contextlib import ExitStack
from typing import Any


class _Chunk(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
        ("buffers", ctypes.POINTER(ctypes.c_void_p)),
        ("children", ctypes.c_void_p),
        ("dictionary", ctypes.c_void_p),
        ("release", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("private_data", ctypes.c_void_p),
    )


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", ctypes.c_void_p),
        ("get_next", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def layout(column: Any, held: ExitStack) -> tuple[object, ...]:
    """For a column of a type that is not nested. Its addresses cannot be used again until `held` is closed."""
    capsule = column.__arrow_c_stream__()
    address = _open_capsule(capsule, b"arrow_array_stream")
    stream = _Stream.from_address(address)
    chunks: list[object] = []
    while True:
        chunk = _Chunk()
        if stream.get_next(address, ctypes.byref(chunk)) != 0:
            raise OSError("the column could not be read")
        if not chunk.release:
            return tuple(chunks)
        held.callback(chunk.release, ctypes.byref(chunk))
        # The first two are the nulls and the values. Text has more, but its values point into those.
        chunks.append((chunk.length, chunk.offset, *chunk.buffers[: min(chunk.n_buffers, 2)]))
