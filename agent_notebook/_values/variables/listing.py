"""The outlines of a namespace as text: a line for each name, less those that the model already has."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

from ..._core.limits import LISTING_CHARS, one_line, plural
from .outline import library_of, outline, user_variables

HEADING = "Variables (no values):"
NEWS_HEADING = "Variables that are new or changed (no values):"
DELETED = "Deleted variables"
_VERSIONS = "Library versions"
_MODULE = "module "
_DATA_LIBRARIES = {
    *("pandas", "polars", "numpy", "pyarrow", "duckdb", "geopandas", "dask", "modin", "cudf", "ibis", "xarray"),
    *("scipy", "sklearn", "statsmodels", "xgboost", "lightgbm", "torch", "tensorflow", "jax", "pyspark"),
    *("sqlalchemy", "matplotlib", "seaborn", "plotly", "altair"),
}


@dataclass(frozen=True)
class Listing:
    lines: Mapping[str, str] = field(default_factory=dict)  # each name's outline, the most wanted first
    attached: frozenset[str] = frozenset()  # their descriptions go along, so they need no first outline

    @classmethod
    def of(cls, namespace: Mapping[str, Any], first: set[str], attached: set[str]) -> Listing:
        """Those in `first` go first, then imports, and then the newest."""
        variables, modules = user_variables(namespace), _modules(namespace)
        lines = {}
        if versions := _versions({*modules.values(), *map(_home, variables.values())}):
            lines[_VERSIONS] = versions
        for name in sorted([*variables, *modules], key=first.__contains__)[::-1]:
            text = _MODULE + modules[name] if name in modules else outline(variables[name]).text()
            lines[_key(name)] = one_line(text, LISTING_CHARS // 2)
        return cls(lines, frozenset(map(_key, attached)))

    def news(self, known: Mapping[str, str]) -> tuple[str, str]:
        """A summary and a text of what differs from `known`, within a fixed size. Both are empty if nothing does."""
        due = [name for name, text in self.lines.items() if known.get(name) != text]
        due = [name for name in due if name in known or name not in self.attached]
        gone = [name for name in known if name not in self.lines and name != _VERSIONS]
        if not due and not gone:
            return "", ""
        deleted = _fitting({name: f"{name}, " for name in gone}, LISTING_CHARS // 4)
        sent = _fitting({name: f"{name}: {self.lines[name]}" for name in due}, LISTING_CHARS - _length(deleted))
        text = [NEWS_HEADING if any(known.values()) else HEADING, *sent.values()]
        if len(sent) < len(due):
            text.append(f"… and {len(due) - len(sent):,} more")
        summary = self._summary(list(sent))
        if deleted:
            text.append(f"{DELETED}: {', '.join(deleted)}")
            summary.append(plural(len(deleted), "deleted name"))
        if len(deleted) < len(gone):
            text.append(f"… and {len(gone) - len(deleted):,} more deleted")
        return ", ".join(summary), "\n".join(text)

    def _summary(self, sent: list[str]) -> list[str]:
        names = [name for name in sent if name != _VERSIONS]
        imports = sum(self.lines[name].startswith(_MODULE) for name in names)
        summary = []
        if variables := len(names) - imports:
            summary.append(f"{'outline' if variables == 1 else 'outlines'} of {plural(variables, 'variable')}")
        if imports:
            summary.append(plural(imports, "import"))
        if _VERSIONS in sent:
            summary.append("library versions")
        return summary


def _fitting(lines: Mapping[str, str], room: int) -> dict[str, str]:
    kept = {}
    for name, line in lines.items():
        if len(line) < room:
            kept[name] = line
            room -= len(line) + 1
    return kept


def _length(lines: Mapping[str, str]) -> int:
    return sum(map(len, lines.values()))


def _key(name: str) -> str:
    """A namespace takes any string as a name, and an odd one must not pass for the rest of a line."""
    if name.isidentifier():
        return name
    return json.dumps(name).replace(":", r"\u003a").replace(",", r"\u002c").replace("<", r"\u003c")


def _modules(namespace: Mapping[str, Any]) -> dict[str, str]:
    """Each alias's module. An ordinary look at its name would load a module that is imported lazily."""
    return {
        name: str(object.__getattribute__(value, "__dict__").get("__name__", name))
        for name, value in list(namespace.items())
        if isinstance(name, str) and not name.startswith("_") and issubclass(type(value), ModuleType)
    }


def _home(value: Any) -> str:
    if type(value) is FunctionType or issubclass(type(value), type):
        return str(getattr(value, "__module__", ""))
    return library_of(value)


def _versions(modules: set[str]) -> str:
    libraries = sorted({module.partition(".")[0].lstrip("_") for module in modules} & _DATA_LIBRARIES)
    loaded = [name for name in libraries if type(sys.modules.get(name)) is ModuleType]
    versions = {name: getattr(sys.modules[name], "__version__", None) for name in loaded}
    return ", ".join(f"{name} {one_line(version, 40)}" for name, version in versions.items() if type(version) is str)
