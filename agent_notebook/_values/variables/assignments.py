"""What each piece of code assigned, and from what, so that undo knows which variables can still hold a change."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

_LEADS_ANYWHERE = re.compile(r"_+|_\d+|Out|globals|locals|vars|eval|exec|get_ipython")


class _Statement(NamedTuple):
    namespace_id: int
    began: int  # the moment at which its cell did
    reads: frozenset[str]
    writes: frozenset[str]  # in whole or in part
    replaces: frozenset[str]  # certainly, and in whole


_statements: list[_Statement] = []


def moment() -> int:
    return len(_statements)


def note_agent_code(namespace: Mapping[str, Any], reads: Iterable[str], writes: Iterable[str]) -> int:
    """Returns the moment just after it."""
    _statements.append(_Statement(id(namespace), moment(), frozenset(reads), frozenset(writes), frozenset()))
    return moment()


def note_cell(namespace: Mapping[str, Any], code: str, began: int, rebound: Container[str], *, succeeded: bool) -> None:
    """`rebound` has the names that are bound to other objects now, which shows that a branch was taken."""
    try:
        statements = list(_in_order(ast.parse(code).body))
    except (SyntaxError, ValueError, RecursionError):
        return
    for statement in statements:
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        reads = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        reads |= {_base(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
        stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        is_plain = isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            stored, is_plain = {statement.name}, True
        stored -= {_base(node.target) for node in nodes if isinstance(node, ast.comprehension)}
        parts = [node for node in nodes if isinstance(node, ast.Subscript | ast.Attribute)]
        writes = stored | {_base(node) for node in parts if isinstance(node.ctx, ast.Store)}
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            writes.add(_base(statement.value.func) if isinstance(statement.value.func, ast.Attribute) else "")
        # `pd.crosstab(df.a, df.b)` leaves nothing of `df` in `pd`.
        writes = {name for name in writes if name and not issubclass(type(namespace.get(name)), ModuleType)}
        replaces = frozenset(name for name in stored if name in rebound or (is_plain and succeeded))
        reads = _through_functions(reads, namespace)
        _statements.append(_Statement(id(namespace), began, frozenset(reads), frozenset(writes), replaces))


def assigned_afresh(namespace: Mapping[str, Any], changed: Iterable[str], since: int) -> set[str]:
    """Those of `changed` that a user's cell has since assigned, from nothing that comes from any of them."""
    holding = set(names := set(changed))
    for statement in _statements[since:]:
        if statement.namespace_id != id(namespace):
            continue
        if holding & statement.reads or any(map(_LEADS_ANYWHERE.fullmatch, statement.reads)):
            holding |= statement.writes
        elif statement.began >= since:  # a cell that called the agent may have assigned it first
            holding -= statement.replaces
    return names - holding


def _in_order(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.With) and len(statement.body) > 1:
            yield ast.With(statement.items, [])
            yield from _in_order(statement.body)
        else:
            yield statement


def _base(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _through_functions(reads: set[str], namespace: Mapping[str, Any]) -> set[str]:
    """With the names in the notebook's functions and classes that these lead to."""
    found: set[str] = set()
    pending: list[Any] = list(reads)
    while pending:
        item = pending.pop()
        if type(item) is CodeType:
            pending += [*item.co_names, *(inner for inner in item.co_consts if type(inner) is CodeType)]
        elif item not in found:
            found.add(item)
            value = namespace.get(item)
            members = vars(value if issubclass(type(value), type) else type(value)).values()
            functions = [it for it in (value, *members) if type(it) is FunctionType]
            pending += [function.__code__ for function in functions if function.__globals__ is namespace]
    return found
