"""A tool on a database, from its test to its replay."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from tests.support.database_servers import PASSWORD, SHOP, MariaDbServer, PostgresServer
from tests.support.tools import files_holding, published, tool
from toolkiln import ToolkilnError

JOIN = '''
    sql = """select c.name, o.total, o.placed from orders o
             join customers c on c.id = o.customer_id where c.name = :name order by o.id"""
    return [[row["name"], float(row["total"]), str(row["placed"])] for row in context.query(NAME, sql, {"name": who})]
'''
ADA = [["Ada", 19.9, "2024-01-05"], ["Ada", 5.0, "2024-02-11"]]
ENDLESS = {
    "postgresql": "select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b",
    "mysql": "select count(*) from seq_1_to_99999999999 where seq % 7 = 3",
    "sqlite": "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n",
}


@contextmanager
def sqlite(folder):
    file, aside = folder / "shop.db", folder / "aside.db"

    def admin(sql):
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            return database.execute(sql).fetchall()

    for statement in ("PRAGMA journal_mode = WAL", *SHOP):
        admin(statement)
    moves = {"stop": lambda: shutil.move(file, aside), "start": lambda: shutil.move(aside, file)}
    yield SimpleNamespace(scheme="sqlite", url=lambda user: f"sqlite:///{file}", admin=admin, **moves)


@pytest.fixture(
    scope="module",
    params=["sqlite", *(pytest.param(one, marks=pytest.mark.databases) for one in (PostgresServer, MariaDbServer))],
)
def server(request, kiln, tmp_path_factory):
    kiln.credentials.set("DB_PASSWORD", PASSWORD)
    with sqlite(tmp_path_factory.mktemp("shop")) if request.param == "sqlite" else request.param() as server:
        yield server


@pytest.fixture
def connect(kiln, server, name):
    def connect(user="reader", **flags):
        login = {} if server.scheme == "sqlite" else {"credential": "DB_PASSWORD"}
        return kiln.connections.add(name, server.url(user), **login | flags)

    return connect


@pytest.fixture
def source(name):
    def source(body, parameters, header=""):
        above, header = (
            f"from toolkiln import QueryError, ToolContext\nNAME = '{name}'",
            f'connections = ["{name}"]\n{header}',
        )
        made = tool(body, parameters=parameters, above=above, header=header, name=name)
        return made.replace(f"def {name}(", f"def {name}(context: ToolContext, ")

    return source


def test_a_join_is_tested_published_called_and_replayed_with_the_server_down(kiln, server, connect, source, name):
    connect()
    kiln.tools.add(source(JOIN, "who: str"))
    assert kiln.tools.test(name, {"who": "Ada"}, ADA).matched
    kiln.tools.publish(name)
    assert kiln.tools.call(name, {"who": "Grace"}).result == [["Grace", 120.5, "2024-03-20"]]
    assert kiln.tools.call(name, {"who": "' or 1=1 --"}).result == []
    assert kiln.audit.list(action="call")[0].hosts == (name,)
    server.stop()
    try:
        kiln.tools.add(source(JOIN + "    # edited", "who: str"))
        assert kiln.tools.publish(name).warnings == ("1 example passed only on a recording, with no network.",)
        down = kiln.tools.call(name, {"who": "Ada"})
        assert (down.failure, f"toolkiln connections show {name}" in down.error) == ("connection", True)
        kiln.tools.add(source(JOIN.replace("o.id", "o.total"), "who: str"))
        assert kiln.tools.test(name, {"who": "Ada"}, offline=True).failure == "unrecorded"
    finally:
        server.start()
    assert kiln.tools.call(name, {"who": "Ada"}).result == ADA
    assert files_holding(kiln.home_folder, PASSWORD) == []


def test_writes_several_statements_and_endless_queries_are_stopped(kiln, server, connect, source, name):
    connect("writer", writable=True)
    published(kiln, source("return context.query(NAME, sql)", "sql: str", "timeout = 1.5"), {"sql": "select 1 as a"})
    write = "insert into customers values (9, 'Eve')"
    for sql, words in [
        (write, "QueryError"),
        (f"select 1; {write}", "one statement"),
        (ENDLESS[server.scheme], "did not finish"),
    ]:
        assert words in kiln.tools.call(name, {"sql": sql}).error
    assert server.admin("select count(*) from customers where id = 9")[0][0] == 0


def test_a_write_needs_a_writable_connection_and_in_a_test_a_yes(kiln, server, connect, source, name):
    def rows():
        return server.admin("select count(*) from customers where id > 100")[0][0]

    body = """
        try:
            return context.execute(NAME, "insert into customers values (:id, :name)", {"id": id, "name": "Zoë"})
        except QueryError:
            return "taken"
    """
    connect("writer")
    kiln.tools.add(source(body, "id: int"))
    assert "is read-only, so `execute` was not sent" in kiln.tools.test(name, {"id": 101}).error
    connect("writer", writable=True)
    held = kiln.tools.test(name, {"id": 101}, 1).held
    assert (held.method, held.body.splitlines()[-1], rows()) == ("EXECUTE", '{"id": 101, "name": "Zoë"}', 0)
    assert (kiln.tools.test(name, {"id": 101}, 1, send=True).matched, rows()) == (True, 1)
    assert (kiln.tools.test(name, {"id": 102}, 1, reply=1).not_sent, rows()) == (True, 1)
    kiln.tools.add(source(body + "    # edited", "id: int"))
    kiln.tools.publish(name)
    assert [kiln.tools.call(name, {"id": 103}).result for _ in range(2)] == [1, "taken"]
    assert rows() == 2


def test_values_keep_their_types_both_ways(kiln, server, connect, source, name):
    if server.scheme == "sqlite":
        pytest.skip("SQLite has no dates or decimals")
    connect()
    body = """
        [row] = context.query(NAME, "select total, placed from orders where placed = :day", {"day": day})
        return [str(row["total"] * 3), row["placed"].weekday()]
    """
    kiln.tools.add(source(body, "day: date").replace("NAME =", "from datetime import date\nNAME =", 1))
    for offline in (False, True):
        assert kiln.tools.test(name, {"day": "2024-01-05"}, offline=offline).result == ["59.70", 4]


def test_a_superuser_and_a_wrong_password_name_their_remedies(kiln, server, connect, name):
    if server.scheme == "sqlite":
        pytest.skip("SQLite has no roles")
    with pytest.raises(ToolkilnError, match=r"(?s)GRANT SELECT.*Nothing was stored"):
        connect("boss")
    kiln.credentials.set("WRONG", "wrong-0a1b2c3d4e5f")
    connect(credential="WRONG")
    with pytest.raises(ToolkilnError, match=f"The {name} connection was refused.*credentials set WRONG"):
        kiln.connections.check(name)


def test_toolkilns_own_database_is_no_connection_and_an_unlisted_one_is_not_reached(kiln, source, name):
    (own := kiln.home_folder / "toolkiln.db").touch()
    with pytest.raises(ToolkilnError, match="toolkiln's home"):
        kiln.connections.add(name, f"sqlite:///{own}")
    kiln.tools.add(source("return context.query(NAME, sql)", "sql: str").replace(f'["{name}"]', "[]"))
    assert f'Add "{name}" to `connections`' in kiln.tools.test(name, {"sql": "select 1"}).error


def test_a_tool_that_opens_a_wal_file_itself_is_told_to_use_a_connection(kiln, name, tmp_path):
    with sqlite(tmp_path):
        body, header = (
            f"sqlite3.connect('{tmp_path}/shop.db').execute('select * from orders')",
            f'read = ["{tmp_path}"]',
        )
        kiln.tools.add(tool(body, above="import sqlite3", header=header, name=name))
        assert "toolkiln connections add" in kiln.tools.test(name).error


def test_a_tool_that_opens_postgresql_itself_is_told_to_use_a_connection(kiln, name):
    # The real driver raises just this, with no words, when it is refused a socket.
    above = "class OperationalError(Exception):\n    __module__ = 'psycopg2'"
    kiln.tools.add(tool("raise OperationalError", above=above, name=name))
    assert "toolkiln connections add" in kiln.tools.test(name).error
