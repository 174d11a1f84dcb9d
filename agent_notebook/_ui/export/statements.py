"""A cell's top-level statements as they were typed, each with the names and magics that it uses."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

Transform = Callable[[str], str]  # from a cell's text to plain Python
_RUNS_PYTHON = ("time", "timeit", "capture", "prun")
_MAGIC_CALLS = ("run_line_magic", "run_cell_magic")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_IN_PLACE = {"append", "extend", "insert", "pop", "remove", "clear", "update", "add", "sort", "reverse", "setdefault"}
_OUT = re.compile(r"""(?:^|\s)(?:-o|--out)[\s=]+["']?(\w+)""")
_NAMED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Magic(NamedTuple):
    name: str
    line: str
    body: str | None


@dataclass
class Statement:
    text: str = ""  # with the comments and blank lines above it
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    alters: set[str] = field(default_factory=set)  # what it plainly changes in place
    imports: dict[str, str] = field(default_factory=dict)  # for each name, a statement that imports only that
    magics: list[Magic] = field(default_factory=list)
    is_magic: bool = False  # it is one magic and no more, though its value may be assigned
    is_definition: bool = False  # it is one def or class and no more

    @property
    def imports_package(self) -> bool:
        return any(re.match(r"\w+ agent_notebook\b", line) for line in self.imports.values())


def statements_in(source: str, transform: Transform) -> list[Statement]:
    """Their texts add up to the source, less any blank lines at its start."""
    lines = re.findall(r".*\n|.+", re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", source)))
    try:
        python = transform("".join(lines))
        nodes = ast.parse(python).body
    except (SyntaxError, ValueError, RecursionError):
        nodes = []
    if not nodes:
        return [Statement(source)]
    lines_agree = python.rstrip().count("\n") == "".join(lines).rstrip().count("\n")  # not for a cell magic
    statements: list[Statement] = []
    done = 0
    for node in nodes:
        begins = node.lineno > done
        if begins:
            statements.append(Statement())
        statement, earlier = statements[-1], set(statements[-1].binds)
        _note(node, found := Statement(), transform)
        _merge(statement, found, hidden=earlier)
        statement.is_magic = begins and isinstance(node, ast.Expr | ast.Assign) and bool(_magic(node.value))
        statement.is_definition = lines_agree and isinstance(node, _NAMED)
        end = (node.end_lineno or 0) if lines_agree and node is not nodes[-1] else len(lines)
        statement.text += "".join(lines[done:end])
        done = max(done, end)
    return statements


def _merge(into: Statement, found: Statement, hidden: set[str]) -> None:
    into.reads |= found.reads - hidden
    into.binds |= found.binds
    into.alters |= found.alters
    into.imports |= found.imports
    into.magics += found.magics


def _note(node: ast.AST, statement: Statement, transform: Transform) -> None:
    if isinstance(node, _NAMED):
        statement.binds.add(node.name)
    if isinstance(node, (*_SCOPES, ast.ClassDef)):
        inner = Statement()
        for child in ast.iter_child_nodes(node):
            _note(child, inner, transform)
        shared = {name for child in ast.walk(node) if isinstance(child, ast.Global) for name in child.names}
        local = inner.binds - shared
        if inner.imports_package:
            statement.imports |= inner.imports
        statement.reads |= inner.reads - local
        statement.alters |= (inner.alters | inner.binds) - local
        statement.magics += inner.magics
        return
    if isinstance(node, ast.Name):
        (statement.reads if isinstance(node.ctx, ast.Load) else statement.binds).add(node.id)
    elif isinstance(node, ast.arg):
        statement.binds.add(node.arg)
    elif isinstance(node, ast.Import | ast.ImportFrom):
        statement.imports |= dict(_imports(node))
        statement.binds |= statement.imports.keys()
    elif magic := _magic(node):
        statement.magics.append(magic)
        if magic.name in ("agent_compare", "agent_improve", "agent_review"):
            statement.binds.update(_OUT.findall(magic.line))
        for inner in _inside(magic, transform):
            _merge(statement, inner, hidden=set(statement.binds))
    if name := _altered(node):
        statement.alters.add(name)
        statement.reads.add(name)
    for child in ast.iter_child_nodes(node):
        _note(child, statement, transform)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
    for alias in node.names:
        yield alias.asname or alias.name.partition(".")[0], f"{start}import {ast.unparse(alias)}"


def _magic(node: ast.AST) -> Magic | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MAGIC_CALLS:
        given = [str(argument.value) if isinstance(argument, ast.Constant) else "" for argument in node.args]
        if len(given) >= 2:
            return Magic(given[0], given[1], given[2] if len(given) > 2 else None)
    return None


def _inside(magic: Magic, transform: Transform) -> list[Statement]:
    if magic.name not in _RUNS_PYTHON:
        return []
    return statements_in(magic.body or re.sub(r"^(\s*-\w+(\s+\d+)?)*\s*", "", magic.line), transform)


def _altered(node: ast.AST) -> str | None:
    """`x[0] = 1`, `x.a = 1`, `x += 1`, `x.append(1)` and `x.dropna(inplace=True)` alter `x`."""
    target: ast.AST | None = None
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        target = node
    elif isinstance(node, ast.AugAssign):
        target = node.target
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        is_in_place = node.func.attr in _IN_PLACE or any(keyword.arg == "inplace" for keyword in node.keywords)
        target = node.func if is_in_place else None
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None
