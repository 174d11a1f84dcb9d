"""The tables, views and columns behind a database connection.

Only the catalogue is read, and never in a way that begins or ends a transaction or drops a pending result. Nothing of a
URL is told, and of an error only its kind, since either can hold a password.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, NamedTuple

from ..._core.limits import CATALOGUE_CHARS, one_line, plural
from ..optional_types import is_a

_MOST_TABLES, _MOST_COLUMNS = 200, 100  # whose columns are read, and columns shown of each
_COMMITTED_ONLY = "temporary and uncommitted tables are not listed"
_DUCKDB_COLUMNS = """
    select database_name, schema_name, table_name, view_oid is not null,
        database_name = 'temp' or database_name = current_database() and schema_name = current_schema(),
        column_name, data_type
    from duckdb_columns() left join (select view_oid from duckdb_views()) on view_oid = table_oid
    where not internal
    order by 5 desc, 1, 2, 3, column_index
"""


class DatabaseTable(NamedTuple):
    name: str  # as a query would spell it
    is_view: bool
    columns: list[tuple[str, str]] | None  # None: they were not read

    def heading(self) -> str:
        return f"{'view' if self.is_view else 'table'} {one_line(self.name, 200)}"

    def text(self) -> str:
        if self.columns is None:
            return self.heading()
        columns = [one_line(f"{_quoted(name)} {kind}", 200) for name, kind in self.columns[:_MOST_COLUMNS]]
        if len(self.columns) > _MOST_COLUMNS:
            columns.append(f"… {len(self.columns) - _MOST_COLUMNS:,} more")
        return f"{self.heading()} ({', '.join(columns)})"


@dataclass(frozen=True)
class Catalogue:
    dialect: str
    tables: list[DatabaseTable]
    caveat: str = ""

    def text(self) -> str:
        """Within a fixed size. The names of all tables go before the columns of any."""
        lines, room = [], CATALOGUE_CHARS
        for table in self.tables:
            if room <= len(table.heading()):
                break
            lines.append(table.heading())
            room -= len(table.heading()) + 1
        complete = 0
        for at, table in enumerate(self.tables[: len(lines)]):
            if table.columns is not None and (extra := len(table.text()) - len(lines[at])) <= room:
                lines[at], room = table.text(), room - extra
                complete += len(table.columns) <= _MOST_COLUMNS
        views = sum(table.is_view for table in self.tables)
        counts = plural(len(self.tables) - views, "table") + (f" and {plural(views, 'view')}" if views else "")
        notes = [self.caveat] if self.caveat else []
        if len(lines) < len(self.tables):
            notes.append(f"{len(lines):,} named")
        if complete < len(self.tables):
            notes.append(f"{complete:,} with all columns")
        return "\n".join([f"{self.dialect} catalogue: {'; '.join([counts, *notes])}", *lines])


class Unreadable(Exception):
    """Its message is safe to send."""


def is_connection(value: object) -> bool:
    return (
        is_a(value, "sqlite3", "Connection")
        or is_a(value, "duckdb", "DuckDBPyConnection")
        or is_a(value, "sqlalchemy.engine", "Engine", "Connection")
    )


def catalogue_of(connection: Any) -> Catalogue:
    try:
        if is_a(connection, "sqlite3", "Connection"):
            return _sqlite(connection)
        if is_a(connection, "duckdb", "DuckDBPyConnection"):
            return _duckdb(connection)
        return _sqlalchemy(connection)
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(_reason(error)) from None


def _reason(error: Exception) -> str:
    if "same thread" in str(error):
        return "SQLite lets only the thread that opened it use it"
    ways_to_say_closed = ("closed database", "been closed", "already closed", "connection is closed")
    if any(words in str(error).lower() for words in ways_to_say_closed):
        return "it is closed"
    return type(error).__name__


def _sqlite(connection: Any) -> Catalogue:
    def rows(query: str) -> list[list[Any]]:
        with closing(connection.cursor()) as cursor:
            cursor.row_factory = None
            found = cursor.execute(query).fetchall()
        # The connection's text_factory may be bytes.
        return [[cell.decode() if isinstance(cell, bytes) else cell for cell in row] for row in found]

    tables: list[DatabaseTable] = []
    for _, database, _ in rows("pragma database_list"):
        listed = f"select name, type from {_in_quotes(database)}.sqlite_master where type in ('table', 'view')"
        for name, kind in rows(f"{listed} and substr(name, 1, 7) != 'sqlite_' order by name"):
            columns = None
            if len(tables) < _MOST_TABLES:
                with suppress(sys.modules["sqlite3"].OperationalError):  # a view whose table is gone
                    found = rows(f"pragma {_in_quotes(database)}.table_xinfo({_in_quotes(name)})")
                    columns = [(column, declared) for _, column, declared, *_, hidden in found if hidden != 1]
            tables.append(
                DatabaseTable(_dotted([name] if database == "main" else [database, name]), kind == "view", columns)
            )
    return Catalogue("sqlite", tables)


def _duckdb(connection: Any) -> Catalogue:
    duckdb = sys.modules["duckdb"]
    # Versions that have this exception refuse a query while a result is pending. Older ones drop that result.
    if hasattr(duckdb, "ResourceInUseException"):
        with suppress(duckdb.ResourceInUseException, duckdb.TransactionException, duckdb.InvalidInputException):
            return Catalogue("duckdb", _duckdb_tables(connection, short_names=True))
    with closing(connection.cursor()) as cursor:  # which does not follow the connection's USE
        return Catalogue("duckdb", _duckdb_tables(cursor, short_names=False), _COMMITTED_ONLY)


def _duckdb_tables(connection: Any, *, short_names: bool) -> list[DatabaseTable]:
    tables = []
    for (*path, is_view, is_near), rows in groupby(connection.sql(_DUCKDB_COLUMNS).fetchall(), lambda row: row[:5]):
        # An enum's type spells out its members, which are values.
        columns = [(name, "ENUM" if "ENUM(" in kind else kind) for *_, name, kind in rows]
        tables.append(DatabaseTable(_dotted(path[-1:] if is_near and short_names else path), is_view, columns))
    return tables


def _sqlalchemy(source: Any) -> Catalogue:
    engine = source.engine
    if source is not engine and engine.dialect.name == "sqlite":
        return _sqlite(source.connection.driver_connection)
    if source is not engine and source.closed:
        raise Unreadable("it is closed")
    if is_a(engine.pool, "sqlalchemy.pool", "StaticPool", "SingletonThreadPool"):
        return _through_only_connection(engine)
    # A connection of its own, since a query on the user's would begin a transaction, or on failing abort one.
    with engine.connect() as connection:
        tables = _inspected(sys.modules["sqlalchemy"].inspect(connection))
    return Catalogue(engine.dialect.name, tables, "" if source is engine else _COMMITTED_ONLY)


def _through_only_connection(engine: Any) -> Catalogue:
    """These pools give everybody one connection, so closing a `Connection` would roll back the user's work."""
    if engine.dialect.name != "sqlite":
        raise Unreadable("its pool has no second connection; attach the driver's own connection")
    if is_a(engine.pool, "sqlalchemy.pool", "StaticPool"):
        return _sqlite(engine.pool.connection.driver_connection)
    with closing(engine.raw_connection()) as borrowed:  # the pool counts borrowers, and resets only after the last
        return _sqlite(borrowed.driver_connection)


def _inspected(inspector: Any) -> list[DatabaseTable]:
    names = [(name, False) for name in sorted(inspector.get_table_names())]
    names += [(name, True) for name in sorted(inspector.get_view_names())]
    columns = {}
    for name, _ in islice(names, _MOST_TABLES):
        with suppress(sys.modules["sqlalchemy"].exc.SQLAlchemyError):
            found = inspector.get_columns(name)
            columns[name] = [(column["name"], _type_name(column["type"])) for column in found]
    return [DatabaseTable(_quoted(name), is_view, columns.get(name)) for name, is_view in names]


def _type_name(column_type: Any) -> str:
    return "" if is_a(column_type, "sqlalchemy.types", "NullType") else str(column_type)


def _dotted(path: Iterable[str]) -> str:
    return ".".join(map(_quoted, path))


def _quoted(name: str) -> str:
    return name if name.isidentifier() else _in_quotes(name)


def _in_quotes(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
