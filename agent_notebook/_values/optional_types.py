"""Types of libraries that the user may not have imported."""

import sys


def is_a(value: object, module: str, *names: str) -> bool:
    """`isinstance`, without importing `module`."""
    return issubclass(type(value), tuple(getattr(sys.modules.get(module), name, ()) for name in names))
