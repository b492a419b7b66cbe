import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.database_servers import PASSWORD, SHOP, MariaDbServer, PostgresServer
from toolkiln.services.connections.databases import Databases, Target, checked_url
from toolkiln_sandbox.sources import Unreadable, digests

TABLES = [
    "CREATE TABLE rfnd (id integer PRIMARY KEY, oid integer NOT NULL, st varchar(2), FOREIGN KEY (oid) REFERENCES orders (id))",
    "INSERT INTO rfnd VALUES " + ", ".join(f"({n}, 1, '{'N' if n > 2900 else 'P'}')" for n in range(1, 3001)),
    "CREATE VIEW spent AS SELECT customer_id, sum(total) AS amount FROM orders GROUP BY customer_id",
]


def made(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)
    return path


def through_a_connection(url, engine):
    with closing(Databases(None)) as databases:
        target = Target(checked_url(url), PASSWORD, False)

        def query(sql, parameters=None):
            return databases.query(target, sql, parameters or {}, seconds=30, stop=threading.Event())

        return digests.of_database(query, engine, "rfnd by state", 6000)


def check(digest):
    lines = digest.lower().splitlines()
    assert lines[1].startswith("table rfnd (")
    assert "values come from a sample" in lines[1]
    assert "primary key" in lines[2]
    assert "not null -> orders.id" in lines[3]
    assert 'values "p", "n"' in lines[4]
    assert all(part in digest for part in ("View spent (not sampled)", "Table customers (3 rows)", 'row: 1, "Ada"'))


def test_sqlite_through_a_connection(tmp_path):
    check(through_a_connection(f"sqlite:///{made(tmp_path / 'a.db', *SHOP, *TABLES)}", "sqlite"))


@pytest.mark.databases
@pytest.mark.parametrize(("kind", "engine"), [(PostgresServer, "postgresql"), (MariaDbServer, "mysql")])
def test_a_server_through_a_connection(kind, engine):
    with kind() as server:
        for statement in TABLES:
            server.admin(statement)
        if engine == "postgresql":
            server.admin("CREATE SCHEMA hr; CREATE TYPE mood AS ENUM ('up', 'down')")
            server.admin('CREATE TABLE hr."Odd :name%" (m mood, tags text[], doc jsonb, raw bytea, u uuid)')
            server.admin("""INSERT INTO hr."Odd :name%" VALUES ('up', '{a}', '{"k": 1}', 'x', gen_random_uuid())""")
            server.admin(
                "GRANT USAGE ON SCHEMA hr TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA hr, public TO reader"
            )
            odd = 'hr."Odd :name%" (1 row)'
        else:
            server.admin("CREATE TABLE `Odd :name%` (m enum('up', 'down'), doc json, raw blob, at time, b bit)")
            server.admin("INSERT INTO `Odd :name%` VALUES ('up', '{}', 'x', '1:00', 1)")
            odd = "`Odd :name%` (1 row)"
        digest = through_a_connection(server.url("reader"), engine)
    check(digest)
    assert odd in digest
    assert "enum('up','down')" in digest


def test_a_large_table_is_never_scanned(tmp_path):
    fill = (
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 200000) SELECT n, n % 3 AS st FROM r"
    )
    path = made(tmp_path / "a.db", f"CREATE TABLE big AS {fill}", "CREATE VIEW sums AS SELECT sum(n) FROM big")
    thousands_of_steps = []
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = lambda cursor, row: dict(sqlite3.Row(cursor, row))
        connection.set_progress_handler(lambda: thousands_of_steps.append(1), 1000)
        digest = digests.of_database(
            lambda sql, given=None: connection.execute(sql, given or {}).fetchall(), "sqlite", "", 1600
        )
    assert "up to 200,000 rows" in digest
    assert len(thousands_of_steps) < 100


def test_a_file_is_opened_without_a_write_and_a_log_in_use_is_read(tmp_path):
    path = made(tmp_path / "a #1.bin", "PRAGMA journal_mode = wal", *SHOP)
    changed = tmp_path.stat().st_mtime_ns
    assert digests.is_sqlite(path)
    assert '"Grace"' in digests.of_path(path, "", 1600)
    assert tmp_path.stat().st_mtime_ns == changed
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO customers VALUES (4, 'Edsger')")
        assert '"Edsger"' in digests.of_path(path, "", 1600)


def test_among_many_tables_those_that_bear_on_the_request_come_first(tmp_path):
    others = [f"CREATE TABLE a{n} (x, y)" for n in range(60)]
    broken = "CREATE VIEW zone_totals AS SELECT * FROM gone"
    wanted = ['CREATE TABLE "z list" (zone, wh REFERENCES w)', "CREATE TABLE w (id PRIMARY KEY) WITHOUT ROWID"]
    digest = digests.of_path(made(tmp_path / "a.db", *others, broken, *wanted), "by zone", 1600)
    assert digest.index('Table "z list"') < digest.index("Table w") < digest.index("Table a0")
    assert "zone_totals: a query failed" in digest
    assert "Other tables: a" in digest


def test_a_database_that_cannot_be_asked_says_why():
    def query(sql, parameters=None):
        raise RuntimeError("no route")

    with pytest.raises(Unreadable, match=r"the database: a query failed \(no route\)"):
        digests.of_database(query, "mysql", "", 1600)


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_file_says_when_it_keeps_a_log(tmp_path, mode):
    path = made(tmp_path / "a.db", f"PRAGMA journal_mode = {mode}", *SHOP)
    assert digests.is_wal(path) == ("WAL mode" in digests.of_path(path, "", 1600)) == (mode == "wal")
    assert not any(map(digests.is_wal, [tmp_path, tmp_path / "gone", __file__]))
