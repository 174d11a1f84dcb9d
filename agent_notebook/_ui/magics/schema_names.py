"""What `--schema` stands for, where it names a variable or a class."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._core.errors import BadInput, did_you_mean
from ..._runner import variable

_USUAL_IMPORTS = {"pd": "pandas", "pl": "polars", "np": "numpy"}


def schema_named(spec: str, namespace: Mapping[str, Any], backend: str) -> Any:
    """Shorthand and the names of files come back as they are."""
    names = {kind.__name__: kind for kind in (str, int, float, bool, dict, list)} | dict(namespace)
    if listed := re.fullmatch(r"(?i)\s*list\s*\[\s*(\w+)\s*\]\s*", spec):
        return list[variable(listed[1], names)]  # type: ignore[misc]
    first, *attributes = spec.strip().split(".")
    if not all(part.isidentifier() for part in (first, *attributes)) or spec.strip().lower().endswith(".json"):
        return spec
    if first not in names and (usual := _not_imported(first, backend)):
        names[first] = usual
    if attributes and first not in names and first not in _USUAL_IMPORTS:
        return spec  # a file, perhaps
    held = variable(first, names)
    for attribute in attributes:
        if not hasattr(held, attribute):
            raise BadInput(f"--schema names {spec}, and there is no {attribute!r}.{did_you_mean(attribute, dir(held))}")
        held = getattr(held, attribute)
    if held is None:
        raise BadInput(f"--schema names {spec}, which is None. Give it a schema.")
    return held


def _not_imported(name: str, backend: str) -> Any:
    """`DataFrame` and `Figure` are seldom imported under those names, and their meaning is plain."""
    kind, library = name.lower(), _USUAL_IMPORTS.get(name, name)
    try:
        if library == "polars" or (kind in ("dataframe", "series") and backend == "polars"):
            import polars

            return {"dataframe": polars.DataFrame, "series": polars.Series}.get(kind, polars)
        if library == "pandas" or kind in ("dataframe", "series"):
            import pandas

            return {"dataframe": pandas.DataFrame, "series": pandas.Series}.get(kind, pandas)
        if library == "numpy" or kind == "ndarray":
            import numpy

            return numpy.ndarray if kind == "ndarray" else numpy
        if kind == "figure":
            from matplotlib.figure import Figure

            return Figure
    except ImportError as error:
        raise BadInput(f"--schema {name} needs {error.name}. Run %pip install {error.name}.") from None
    return None
