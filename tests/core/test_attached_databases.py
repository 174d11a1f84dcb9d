import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest
import sqlalchemy as sa

from agent_notebook._values.variables.context import gather

SETUP = [
    'create table sales (region text, "unit price" integer)',
    "insert into sales values ('Atlantis', 1), ('Mu', 2), ('Ys', 3)",
    "create view regions as select region from sales",
]


def sent(connection):
    return gather("", {}, {"db": connection}, "")


def filled(connection):
    for statement in SETUP:
        connection.execute(statement)
    connection.commit()
    return connection


@pytest.fixture(params=[sqlite3, duckdb], ids=["sqlite", "duckdb"])
def db(request):
    with closing(filled(request.param.connect(":memory:"))) as connection:
        yield connection


@pytest.fixture
def lite():
    with closing(filled(sqlite3.connect(":memory:"))) as connection:
        yield connection


@pytest.fixture(params=["file", "memory", "static"])
def sql_engine(request):
    pool = {"poolclass": sa.StaticPool} if request.param == "static" else {}
    made = sa.create_engine("sqlite:///shop.db" if request.param == "file" else "sqlite://", **pool)
    with made.begin() as connection:
        for statement in SETUP:
            connection.exec_driver_sql(statement)
    yield made
    made.dispose()


def lists_the_shop(context):
    assert context.summary.startswith("the catalogue of db (1 table and 1 view")
    assert '"unit price" INTEGER)' in context.text
    assert "regions (region " in context.text
    assert "Atlantis" not in context.text


def test_tables_views_and_columns_are_sent_and_no_rows(db):
    lists_the_shop(sent(db))


def test_a_pending_result_and_its_transaction_are_left_intact(db):
    db.execute("begin")
    db.execute("delete from sales where region = 'Ys'")
    pending = db.execute("select region from sales order by 1")
    assert pending.fetchone() == ("Atlantis",)
    lists_the_shop(sent(db))
    assert pending.fetchall() == [("Mu",)]
    lists_the_shop(sent(db))
    assert db.execute("select count(*) from sales").fetchall() == [(2,)]
    db.rollback()
    assert db.execute("select count(*) from sales").fetchall() == [(3,)]


def test_a_temporary_table_is_listed_or_said_not_to_be(db):
    db.execute("create temp table scratch (n integer)")
    for _ in range(2):
        context = sent(db)
        assert ("scratch (n INTEGER)" in context.text) != ("temporary and uncommitted" in context.summary)
        db.execute("select * from sales")


def test_a_closed_connection_is_labelled(db):
    db.close()
    assert sent(db).summary == "only the type of db (its tables could not be read: it is closed)"


def test_duckdb_in_a_failed_transaction_and_with_an_enum():
    with filled(duckdb.connect()) as connection:
        connection.execute("alter table sales add column kind enum('Lemuria')")
        connection.execute("begin")
        with pytest.raises(duckdb.Error):
            connection.execute('insert into sales ("unit price") select region::integer from sales').fetchall()
        assert "kind ENUM)" in sent(connection).text


def test_sqlite_from_another_thread_is_labelled(lite):
    with ThreadPoolExecutor(1) as pool:
        assert "only the thread that opened it" in pool.submit(sent, lite).result().summary
    lists_the_shop(sent(lite))


def test_sqlite_with_factories_odd_names_and_a_broken_view(lite):
    lite.executescript('attach \':memory:\' as "o ther"; create table "o ther"."a""b" (n); drop table sales')
    lite.row_factory, lite.text_factory = lambda cursor, row: {"row": row}, bytes
    assert 'view regions\ntable "o ther"."a""b" (n)' in sent(lite).text


def test_a_large_catalogue_is_cut_and_says_so(lite):
    for n in range(300):
        lite.execute(f"create table t{n} ({', '.join(f'column_{c} text' for c in range(20))})")
    context = sent(lite)
    assert len(context.text) < 8_300
    assert "table t299" in context.text
    assert "301 tables and 1 view; " in context.summary
    assert "with all columns" in context.summary


def test_sqlalchemy_keeps_the_users_transaction_and_begins_none(sql_engine):
    lists_the_shop(sent(sql_engine))
    with sql_engine.connect() as connection:
        lists_the_shop(sent(connection))
        assert not connection.in_transaction()
        connection.exec_driver_sql("delete from sales where region = 'Ys'")
        pending = connection.exec_driver_sql("select region from sales order by 1")
        lists_the_shop(sent(connection))
        lists_the_shop(sent(sql_engine))
        assert pending.scalars().all() == ["Atlantis", "Mu"]
        assert connection.exec_driver_sql("select count(*) from sales").scalar() == 2
        connection.rollback()
        assert connection.exec_driver_sql("select count(*) from sales").scalar() == 3
    assert "it is closed" in sent(connection).summary


def test_no_password_is_sent_from_a_url_or_an_error():
    def refuse():
        raise sqlite3.OperationalError("wrong password hunter2")

    engine = sa.create_engine("sqlite:///shop.db", creator=refuse)
    engine.url = sa.make_url("postgresql://me:hunter2@db/shop?password=hunter2")
    context = gather("", {}, {"db": engine, "both": {"engine": engine}, "url": engine.url}, "")
    assert "could not be read: OperationalError" in context.summary
    assert "hunter2" not in context.text + context.summary
