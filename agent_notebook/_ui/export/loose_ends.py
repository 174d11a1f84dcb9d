"""Code that would not run as it stands: it uses this package, or a name that only left-out code made.

A variable's present value stands in for the code that made it only if no other statement of the notebook binds or
plainly alters it. Otherwise that change would be made twice.
"""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from .cells import CodeCell, DataCell, Mark, Piece, Unbound, named
from .data import assignment
from .literals import Unwritable
from .statements import Statement, Transform, statements_in

_OUR_MAGIC = re.compile(
    r"agent(_undo|_status|_prune|_export|_compare|_improve|_review)? "
    r"|(\w*load_ext|pip|uv) .*agent[_-]notebook|config +AgentMagics"
)
_OUR_INSTALL = re.compile(r"(?m)^\s*!.*\binstall\b.*agent[_-]notebook")


@dataclass
class Leftovers:
    """What failed calls, and turns that are left out, put in the namespace."""

    names: set[str] = field(default_factory=set)
    imports: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, Statement] = field(default_factory=dict)

    def add(self, statements: list[Statement], changed: set[str]) -> None:
        """One call, of which only the start may have run."""
        self.names |= changed
        for name in changed:
            binding = [statement for statement in statements if name in statement.binds]
            self.definitions.pop(name, None)
            if len(binding) == 1 and binding[0].is_definition:
                self.definitions[name] = binding[0]
        for statement in statements:
            if not statement.imports_package:
                self.imports |= statement.imports


class LooseEnds:
    def __init__(
        self, pieces: list[Piece], leftovers: Leftovers, namespace: Mapping[str, Any], transform: Transform
    ) -> None:
        self._pieces, self._leftovers, self._namespace = pieces, leftovers, namespace
        self._statements = {it.source: statements_in(it.source, transform) for it in pieces if isinstance(it, CodeCell)}
        self._ours = {"_run", "_agent", "_review"}
        self._bound: set[str] = set()
        self._writes = Counter(piece.name for piece in pieces if isinstance(piece, DataCell))
        for piece in pieces:
            for statement in self._statements[piece.source] if isinstance(piece, CodeCell) else ():
                self._writes.update(statement.binds | statement.alters)

    def tied(self) -> Iterator[Piece]:
        for piece in self._pieces:
            if isinstance(piece, CodeCell):
                yield from self._code(piece)
            elif isinstance(piece, Unbound):
                self._ours |= piece.names
            else:
                if isinstance(piece, DataCell) and piece.name:
                    self._note_bound({piece.name})
                yield piece

    def _code(self, code: CodeCell) -> Iterator[Piece]:
        texts: list[str] = []
        as_data: list[str] = []
        lacking: list[str] = []
        is_changed = False
        for statement in self._statements[code.source]:
            if not self._needs_package(statement):
                yield from self._supply(statement.reads - self._bound)
                self._note_bound(statement.binds)
                texts.append(statement.text)
                continue
            is_changed = True
            texts.append(textwrap.indent(statement.text.rstrip(), "# ") + "\n")
            lacking += sorted(statement.alters - statement.binds - self._ours)
            for name in sorted(statement.binds - {"_"}):
                if self._is_ours(name, statement):
                    self._ours.add(name)
                elif source := self._present_value(name, writes=1):
                    texts.append(f"{source}\n")
                    as_data.append(name)
                    self._note_bound({name})
                else:
                    lacking.append(name)
        if not is_changed:
            yield code
            return
        sentences = ["In the next cell, the lines that need agent-notebook are commented out."]
        if as_data:
            sentences.append(f"Given as data instead, as at the time of the export: {named(as_data)}.")
        if lacking:
            sentences.append(f"Left without what those lines gave them: {named(lacking)}.")
        yield Mark(" ".join(sentences))
        yield CodeCell("".join(texts).rstrip("\n"), metadata=code.metadata)

    def _needs_package(self, statement: Statement) -> bool:
        has_our_magic = any(_OUR_MAGIC.match(f"{magic.name} {magic.line}") for magic in statement.magics)
        uses_ours = statement.imports_package or bool(statement.reads & self._ours)
        return has_our_magic or uses_ours or bool(_OUR_INSTALL.search(statement.text))

    def _is_ours(self, name: str, statement: Statement) -> bool:
        """Whether code that uses the name is lost as well."""
        if name not in self._namespace or name in statement.imports:
            return True
        value = self._namespace[name]
        is_our_object = any(kind.__module__.startswith("agent_notebook") for kind in type(value).__mro__)
        return isinstance(value, type | FunctionType) or is_our_object

    def _supply(self, unbound: set[str]) -> Iterator[Piece]:
        leftovers = self._leftovers
        needed = sorted(unbound & (leftovers.names | leftovers.imports.keys()) & self._namespace.keys())
        if imported := [name for name in needed if name in leftovers.imports]:
            self._note_bound(set(imported))
            yield DataCell(None, "\n".join(leftovers.imports[name] for name in imported))
        for name in needed:
            if name in self._bound:
                continue
            self._note_bound({name})
            uses = f"The code below uses {named([name])}, which was made by a call or a turn that is left out."
            definition = leftovers.definitions.get(name)
            if definition and not self._needs_package(definition):
                yield from self._supply(definition.reads - self._bound)
                yield Mark(f"{uses} Only its definition is kept.")
                yield DataCell(name, definition.text.strip("\n"))
            elif source := self._present_value(name, writes=0):
                yield Mark(f"{uses} It is given as data instead, as at the time of the export.")
                yield DataCell(name, source)
            else:
                yield Mark(f"{uses} Add code that makes it.")

    def _present_value(self, name: str, *, writes: int) -> str | None:
        try:
            return assignment(name, self._namespace[name], self._namespace) if self._writes[name] == writes else None
        except Unwritable:
            return None

    def _note_bound(self, names: set[str]) -> None:
        self._bound |= names
        self._ours -= names
