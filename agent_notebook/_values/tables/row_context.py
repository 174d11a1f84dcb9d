"""A row of the input, as the user's validators and score functions get it."""

from __future__ import annotations

from typing import Any


class Row(dict[str, Any]):
    """As in a frame, a column can be had as an attribute too."""

    def __missing__(self, name: str) -> Any:
        error = KeyError(name)
        vars(error)["obj"] = self  # as an AttributeError has, to tell it from a KeyError of any other dict
        raise error

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The row has no column {name!r}", name=name, obj=self)
        return self[name]


def missing_column(error: Exception) -> str | None:
    """The column that some code looked for in a row, if that is why it raised."""
    if not isinstance(getattr(error, "obj", None), Row):
        return None
    return error.name if isinstance(error, AttributeError) else str(error.args[0])


def takes_context(core_schema: Any) -> bool:
    """Whether pydantic would hand a context to any function."""
    if isinstance(core_schema, dict):
        if core_schema.get("type") == "with-info" or isinstance(core_schema.get("post_init"), str):
            return True
        return any(map(takes_context, core_schema.values()))
    return isinstance(core_schema, list | tuple) and any(map(takes_context, core_schema))


def depends_on_row(first: Any, again: Any, other: Any) -> bool:
    """Of one answer, validated twice with one row and once with another. A random id differs whatever the row."""
    if all(isinstance(each, dict) for each in (first, again, other)):
        return any(depends_on_row(first.get(key), again.get(key), other.get(key)) for key in {*first, *other})
    if all(isinstance(each, list) and len(each) == len(first) for each in (first, again, other)):
        return any(map(depends_on_row, first, again, other))
    return bool(first == again != other)
