"""Whether a value is equal to what a variable held before, though it may be made of other objects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .arrays import Array
from .graph import Graph
from .objects import Contents, Value
from .state import PRIMITIVES, Past, State, same_item
from .tables import TableState

_MOST_OBJECTS = 200_000


def is_equal(
    old: Any, new: Any, old_states: Mapping[int, State], past: Past, graph: Graph, root: State | None = None
) -> bool:
    """`old_states` has the earlier states of the objects that were changed in place, and `root` that of `old`."""
    pending = [(old, new)]
    seen: set[tuple[int, int]] = set()
    while pending:
        old, new = pending.pop()
        if type(old) is not type(new) or len(seen) > _MOST_OBJECTS:
            return False
        if type(old) in PRIMITIVES:
            if not same_item(old, new):
                return False
        elif (id(old), id(new)) not in seen:
            seen.add((id(old), id(new)))
            before, now, root = root or old_states.get(id(old)) or graph.read(old), graph.read(new), None
            if isinstance(before, Contents) and isinstance(now, Contents) and not callable(old):
                if (len(before.items), len(before.attributes)) != (len(now.items), len(now.attributes)):
                    return False
                pending += zip((*before.items, *before.attributes), (*now.items, *now.attributes), strict=True)
            elif isinstance(before, TableState) and isinstance(now, TableState):
                if not before.has_same_values(now, past):
                    return False
                if old is new:
                    pending += [(child, child) for child in before.children()]
            elif old is new or isinstance(before, Array):
                if before.differs(now, past):
                    return False
                pending += [(child, child) for child in before.children()]
            elif not (type(before) is Value and before.mark(None) and before.mark(None) == now.mark(None)):
                return False
    return True
