"""What a piece of code changed in a namespace, and how to put it back."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from .._transcript import Change

_ABSENT = object()


@dataclass(frozen=True)
class Restored:
    restored: list[str]
    removed: list[str]
    kept: dict[str, str]


def _is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _copy(value: Any) -> Any:
    return value.copy() if _is_frame(value) or type(value) in (list, dict) else value


def _same(a: Any, b: Any) -> bool:
    if _is_frame(a):
        return bool(a.equals(b))
    if type(a) in (list, dict):
        parts = [[*x, *x.values()] if isinstance(x, dict) else x for x in (a, b)]
        return list(map(id, parts[0])) == list(map(id, parts[1]))
    return a is b


def _summary(old: Any, new: Any) -> str:
    if _is_frame(old) and _is_frame(new):
        if len(old) != len(new):
            return f"{len(old):,} → {len(new):,} rows"
        changed = [f"{c} changed" for c in old if c in new and not old[c].equals(new[c])]
        return ", ".join(changed + [f"{c} added" for c in new if c not in old])
    return ""


class VariableStep:
    def __init__(self, namespace: dict[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
        self.changes: list[Change] = []
        self.created: set[str] = set()
        self.unwatched: list[str] = []
        self._namespace = namespace
        self._states: dict[str, tuple[Any, Any, Any, Any]] = {}
        for name in {**before, **after}:
            old, saved = before.get(name, (_ABSENT, _ABSENT))
            new = after.get(name, _ABSENT)
            if name.startswith("_") or isinstance(new, ModuleType) or (new is old and _same(saved, new)):
                continue
            if old is _ABSENT:
                summary = "created"
                self.created.add(name)
            elif new is _ABSENT:
                summary = "deleted"
            else:
                summary = _summary(saved, new) or ("changed" if new is old else "rebound")
            self.changes.append(Change(name, summary, True))
            self._states[name] = old, saved, new, _copy(new)

    def is_as_left(self, name: str) -> bool:
        if name not in self._states:
            return False
        _, _, new, left = self._states[name]
        return self._namespace.get(name, _ABSENT) is new and _same(left, new)

    def restore(self, skip: Container[str] = ()) -> Restored:
        result = Restored([], [], {})
        for name, as_left in [(name, self.is_as_left(name)) for name in self._states if name not in skip]:
            old, saved, _, _ = self._states[name]
            if not as_left:
                result.kept[name] = "it has changed since"
            elif old is _ABSENT:
                del self._namespace[name]
                result.removed.append(name)
            else:
                if _is_frame(old):
                    old._update_inplace(saved)  # noqa: SLF001
                elif saved is not old:
                    old.clear()
                    (old.update if isinstance(old, dict) else old.extend)(saved)
                self._namespace[name] = old
                result.restored.append(name)
        self.discard()
        return result

    def discard(self) -> None:
        self._states = {}


class Watch:
    def __init__(self, code: str, namespace: dict[str, Any], variables: Callable[[], Mapping[str, Any]]) -> None:
        named = set(re.findall(r"\w+", code))
        self._namespace, self._variables = namespace, variables
        self._before = {name: (v, _copy(v) if name in named else v) for name, v in variables().items()}

    def finish(self) -> VariableStep:
        return VariableStep(self._namespace, self._before, self._variables())


class Copies:
    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes

    def warnings(self, code: str, variables: Mapping[str, Any]) -> list[str]:
        return []

    def watch(self, code: str, namespace: dict[str, Any], variables: Callable[[], Mapping[str, Any]]) -> Watch:
        return Watch(code, namespace, variables)

    def bind(self, namespace: dict[str, Any], name: str, value: Any) -> VariableStep:
        before = {name: (namespace[name], namespace[name])} if name in namespace else {}
        namespace[name] = value
        return VariableStep(namespace, before, {name: value})
