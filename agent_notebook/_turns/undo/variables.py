"""What a piece of code changed in a namespace, and how to put it back.

Before the code runs, its bytecode tells which names it can reach (reach.py). Every object that those lead to has its
own shallow state noted (graph.py, kinds.py), and memory that could be overwritten is copied (snapshot.py). Afterwards
the states are compared. Those of the objects that changed are kept, with a digest of how each variable was left
(recorder.py), and can be written back into the same objects, so that aliases stay intact (step.py).

Nothing here runs the user's code, and the copies of one agent never keep more alive than its budget.
"""

from __future__ import annotations

import re
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from ..._values.optional_types import is_a
from ..._values.variables.assignments import note_agent_code
from .recorder import StepBuilder
from .snapshot import Snapshot
from .step import ABSENT, VariableStep

_HOST_NAME = re.compile(r"_+|__\w+__|_i+|_i?\d+|_[iod]h|_exit_code")
_binding = threading.RLock()
_open_watches: weakref.WeakSet[VariableWatch] = weakref.WeakSet()


def _assign(namespace: dict[str, Any], name: str, value: Any) -> Any:
    """Binds or deletes a name so that no open watch takes it for its code's doing. Returns what it was bound to."""
    with _binding:
        old = namespace.get(name, ABSENT)
        if value is ABSENT:
            namespace.pop(name, None)
        else:
            namespace[name] = value
        for watch in _open_watches:
            watch.note_assignment(namespace, name, value)
        return old


def _size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{round(size, 1):g} GB"


class VariableWatch:
    def __init__(
        self, copies: Copies, code: str, namespace: dict[str, Any], variables: Callable[[], Mapping[str, Any]]
    ) -> None:
        self._copies, self._namespace, self._variables = copies, namespace, variables
        self._assigned: dict[str, Any] = {}
        with _binding:
            self._before = dict(variables())
            _open_watches.add(self)
        self._snapshot = Snapshot(code, namespace, self._before)
        self._snapshot.copy_buffers(copies.budget_bytes)

    def note_assignment(self, namespace: dict[str, Any], name: str, value: Any) -> None:
        if namespace is self._namespace:
            self._assigned[name] = value

    def finish(self) -> VariableStep:
        with _binding:
            _open_watches.discard(self)
            after = dict(self._variables())
        snapshot, before = self._snapshot, {**self._before, **self._assigned}
        unwatched = snapshot.unwatched()
        # Something that cannot be looked into may hold a function of the notebook, which could bind any name.
        binds_any = snapshot.reach.everything or bool(unwatched)
        for name in self._assigned:
            snapshot.extents.pop(name, None)
        snapshot.compare()
        recorder = StepBuilder(snapshot, self._namespace, self._copies.budget_bytes)
        for name in {**before, **after}:
            old, new = before.get(name, ABSENT), after.get(name, ABSENT)
            if type(name) is not str or _HOST_NAME.fullmatch(name) or (old is ABSENT and new is ABSENT):
                continue
            if old is new or binds_any or name in snapshot.reach.binds:
                recorder.add(name, old, new)
        unwatched = [name for name in unwatched if name in self._before]
        del self._snapshot, self._before, self._assigned
        return self._copies.keep(self._namespace, recorder, unwatched)


class Copies:
    """The copies that one agent keeps. When they pass the budget, the oldest are dropped."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget_bytes = budget_bytes
        self._steps: list[weakref.ref[VariableStep]] = []
        self._lock = threading.Lock()

    @property
    def budget_bytes(self) -> int:
        return self._budget_bytes

    @budget_bytes.setter
    def budget_bytes(self, budget_bytes: int) -> None:
        self._budget_bytes = budget_bytes
        self._trim()

    def warnings(self, code: str, variables: Mapping[str, Any]) -> list[str]:
        """What could not be undone if the code changed it."""
        snapshot = Snapshot(code, variables, variables)
        bound = [name for name in variables if name in snapshot.reach.binds]
        budget, found = self._budget_bytes, []
        sizes: dict[object, int] = {}
        for name in dict.fromkeys([*snapshot.extents, *bound]):
            extent = snapshot.extent_of(name, variables[name])
            own_sizes = extent.sizes()
            size = sum(own_sizes.values())
            is_bare_array = is_a(variables[name], "numpy", "ndarray")  # of which only the copy is kept
            copied = 0 if is_bare_array else sum(owner.nbytes for owner in snapshot.memory_at_risk(extent))
            if not extent.is_whole:
                found.append(f"{name} has too many parts to copy, so changes to it cannot be undone.")
            elif extent.has_opaque and name in snapshot.extents:
                subject = name if extent.is_opaque() else f"Part of {name}"
                found.append(f"{subject} cannot be copied, so changes to it cannot be undone.")
            elif size > budget > 0:
                found.append(
                    f"{name} ({_size_text(size)}) is over the undo budget of {_size_text(budget)}, "
                    "so changes to it cannot be undone."
                )
            elif size + copied > budget > 0:
                found.append(
                    f"{name} ({_size_text(size)}) and a copy of it are over the undo budget of {_size_text(budget)}, "
                    "so changes to it may not be undone."
                )
            elif sum({**sizes, **own_sizes}.values()) > budget > 0:
                found.append(
                    f"{name} ({_size_text(size)}) does not fit in the undo budget of {_size_text(budget)} "
                    "beside the other variables, so changes to it may not be undone."
                )
            else:
                sizes.update(own_sizes)
        return found

    def watch(self, code: str, namespace: dict[str, Any], variables: Callable[[], Mapping[str, Any]]) -> VariableWatch:
        return VariableWatch(self, code, namespace, variables)

    def bind(self, namespace: dict[str, Any], name: str, value: Any) -> VariableStep:
        recorder = StepBuilder(Snapshot("", namespace, {}), namespace, self._budget_bytes)
        recorder.add(name, _assign(namespace, name, value), value)
        return self.keep(namespace, recorder, [])

    def keep(self, namespace: dict[str, Any], recorder: StepBuilder, unwatched: list[str]) -> VariableStep:
        recorder.mark_all()
        ended = note_agent_code(namespace, recorder.reads, recorder.entries)
        with self._lock:
            step = VariableStep(namespace, recorder.entries, unwatched, recorder.pinned, _assign)
            step.follow(self._steps, ended)
            self._steps.append(weakref.ref(step))
        self._trim()
        return step

    def _trim(self) -> None:
        with self._lock:
            sizes: dict[object, int] = {}
            total, holding = 0, []
            for reference in reversed(self._steps):
                step = reference()
                own_sizes = step.sizes() if step else {}
                if step is None or not own_sizes:
                    continue
                total += sum(size for key, size in own_sizes.items() if key not in sizes)
                sizes.update(own_sizes)
                if total > self._budget_bytes:
                    step.drop_copies()
                else:
                    holding.append(reference)
            self._steps = holding[::-1]
