"""Untrusted SQL on real databases. Each guard is shown beside the same statement working without it."""

import socket
import sqlite3
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal

import psycopg
import pytest
import trustme

from tests.support.database_servers import PASSWORD, SHOP, MariaDbServer, PostgresServer
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.connections.databases import (
    Databases,
    QueryFailed,
    Target,
    Unusable,
    checked_url,
    file_of,
    pool,
    statements,
)

pytestmark = pytest.mark.slow

PATIENCE = 30


def on(*engines):
    marked = [pytest.param(name, marks=[] if name == "sqlite" else [pytest.mark.databases]) for name in engines]
    return pytest.mark.parametrize("db", marked, indirect=True)


everywhere, on_servers = on("sqlite", "postgres", "mariadb"), on("postgres", "mariadb")


class SqliteFile:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "shop.db"
        for statement in SHOP:
            self.admin(statement)

    def url(self, _user):
        return f"sqlite:///{self.file}"

    def connect(self, _user):
        return sqlite3.connect(self.file, isolation_level=None)

    def admin(self, sql):
        with closing(self.connect("boss")) as connection:
            return connection.execute(sql).fetchall()


class Shop:
    """Queries run as `writer` unless a test says otherwise, so that it is never the role that stops a write."""

    def __init__(self, engine, server, databases):
        self.engine, self.server, self.databases, self.admin = engine, server, databases, server.admin

    def target(self, user="writer", writable=True):
        return Target(checked_url(self.server.url(user)), PASSWORD, writable)

    def query(self, sql, parameters=None, **options):
        return self._run(self.databases.query, sql, parameters, **options)

    def execute(self, sql, parameters=None, **options):
        return self._run(self.databases.execute, sql, parameters, **options)

    def value(self, sql, parameters=None, **options):
        [row] = self.query(sql, parameters, **options)
        [value] = row.values()
        return value

    def unguarded(self, *sqls, user="writer"):
        with closing(self.server.connect(user)) as connection, closing(connection.cursor()) as cursor:
            for sql in sqls:
                cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else None

    def customers(self):
        return self.admin("SELECT * FROM customers ORDER BY id")

    def numbers(self, count):
        return {
            "sqlite": f"(WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < {count}) SELECT n FROM r) t",
            "postgres": f"(SELECT generate_series(1, {count}) AS n) t",
            "mariadb": f"(SELECT seq AS n FROM seq_1_to_{count}) t",
        }[self.engine]

    def text_of(self, length):
        return f"hex(zeroblob({length // 2}))" if self.engine == "sqlite" else f"repeat('0123456789', {length // 10})"

    @property
    def endless(self):
        return f"SELECT sum(n % 7) AS busy_marker FROM {self.numbers(10**13)}"

    def is_busy(self):
        running = {
            "postgres": "SELECT query FROM pg_stat_activity WHERE state = 'active' AND usename = 'writer'",
            "mariadb": "SELECT info FROM information_schema.processlist WHERE user = 'writer'",
        }
        return any("busy_marker" in (sql or "") for (sql,) in self.admin(running[self.engine]))

    def _run(self, method, sql, parameters, target=None, seconds=PATIENCE, stop=None):
        return method(target or self.target(), sql, parameters or {}, seconds=seconds, stop=stop or threading.Event())


def until(condition):
    """A server announces nothing, so it is asked again; each question is a round trip."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def postgres(authority):
    with PostgresServer(authority.issue_cert("127.0.0.1")) as server:
        yield server


@pytest.fixture(scope="module")
def mariadb(authority):
    with MariaDbServer(authority.issue_cert("127.0.0.1")) as server:
        yield server


@pytest.fixture
def db(request, tmp_path):
    server = SqliteFile(tmp_path) if request.param == "sqlite" else request.getfixturevalue(request.param)
    with closing(Databases(None)) as databases:
        yield Shop(request.param, server, databases)
    if request.param != "sqlite":
        for statement in ("DROP TABLE IF EXISTS made", "DELETE FROM customers", SHOP[2]):
            server.admin(statement)


# URLs


@pytest.mark.parametrize(
    ("given", "spelled"),
    [
        (" postgres://reports@DB.example.com:5432/shop ", "postgresql://reports@db.example.com/shop"),
        ("mariadb://a%40b@[::1]:3307/my%20shop?sslmode=prefer", "mysql://a%40b@[::1]:3307/my%20shop"),
        ("postgresql://u@h/d?sslrootcert=system&sslmode=verify-full", "postgresql://u@h/d?sslmode=verify-full"),
        ("postgresql://u@:5433/d?host=%2Frun%2Fpg", "postgresql://u@:5433/d?host=/run/pg"),
        ("mysql://u@/d?unix_socket=/run/my.sock", "mysql://u@/d?unix_socket=/run/my.sock"),
    ],
)
def test_a_url_gets_one_spelling(given, spelled):
    assert checked_url(given) == checked_url(spelled) == spelled
    assert file_of(spelled) is None


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgresql://u:hunter2@h/d", "--credential"),
        ("postgresql://u:hunter2/#?@h/d", "--credential"),
        ("mysql://u@h/d?password=hunter2", "--credential"),
        ("mysql://u@h/d?local_infile=1", "'local_infile' is not allowed"),
        ("postgresql://u@h/d?options=-crole%3Dboss", "'options' is not allowed"),
        ("postgresql://u@h/d?host=other", "absolute path"),
        ("postgresql://u@/d?host=/run,other", "absolute path"),
        ("postgresql://u@h/d?sslmode=maybe", "verify-full"),
        ("postgresql://u@h/d?sslrootcert=ca.pem", "needs sslmode"),
        ("postgresql://u@h/d?sslmode=verify-ca&sslrootcert=absent.pem", "no file"),
        ("sqlite:///absent.db", "no file"),
        ("sqlite:///:memory:", "no file"),
        ("sqlite:///shop.db?mode=rwc", "no options"),
        *[
            (url, "Write it as")
            for url in (
                *("", "oracle://u@h/d", "mysql://h/d", "mysql://u@h", "mysql://u@/d", "mysql://u@h:x/d", "sqlite://"),
                *("postgresql://u@a,b/d", "postgresql://u@h/d%00", "mysql://u@h/d?sslmode=require&sslmode=disable"),
            )
        ],
    ],
)
def test_a_bad_url_is_refused_with_advice(url, advice):
    with pytest.raises(ToolkilnError, match=advice) as refusal:
        checked_url(url)
    assert "hunter2" not in str(refusal.value)


def test_every_spelling_of_a_sqlite_file_gives_its_absolute_path(tmp_path, monkeypatch):
    (file := tmp_path.resolve() / "my #1.db").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    [url] = {checked_url(f"sqlite://{path}") for path in (f"/{file}", file, "/my #1.db", "/~/my #1.db")}
    assert (file_of(url), checked_url(url)) == (str(file), url)
    with closing(Databases(None)) as databases:
        assert databases.check(Target(url, None, False)) == f"SQLite {sqlite3.sqlite_version}"


def test_a_target_does_not_show_its_password():
    assert PASSWORD not in repr(Target("mysql://u@h/d", PASSWORD, False))


@pytest.mark.parametrize(
    ("engine", "driver", "extra"), [("postgresql", "psycopg", "postgres"), ("mysql", "pymysql", "mysql")]
)
def test_a_missing_driver_names_its_extra(engine, driver, extra, monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, f"{pool.__package__}.{engine}", raising=False)
    monkeypatch.setitem(sys.modules, driver, None)
    option = "host" if engine == "postgresql" else "unix_socket"
    with pytest.raises(Unusable, match=f"`{extra}` extra") as refusal:
        Databases(None).check(Target(f"{engine}://u@/d?{option}={tmp_path}", None, False))
    assert refusal.value.cause == "driver"


# Parameters and values


@everywhere
def test_a_value_is_never_read_as_sql(db):
    for text in ("x' OR '1'='1", "\\' OR 1=1 -- ", "%s %(a)s :b $1 ? ;", "Zoë 🏺\n"):
        assert db.value("SELECT :a AS v", {"a": text, "unused": 1}) == text
        assert db.query("SELECT id FROM customers WHERE name = :a", {"a": text}) == []


@everywhere
def test_colons_percents_and_semicolons_in_strings_and_comments_are_left_alone(db):
    sql = """/* :a; it's */ SELECT '12:30' AS t, 'it''s :b; -- ' AS "u :c" -- :d; it's
        FROM customers WHERE name LIKE 'A%' AND id % 2 = :odd LIMIT :odd; -- done"""
    assert db.query(sql, {"odd": 1}) == [{"t": "12:30", "u :c": "it's :b; -- "}]


@everywhere
@pytest.mark.parametrize(
    ("condition", "value", "expected"),
    [
        ("id IN :x", [1, 3], [1, 3]),
        ("id in ( :x )", [2], [2]),
        ("id IN (:x)", 2, [2]),
        ("name NOT IN :x", ["Ada"], [2, 3]),
        ("id IN :x", [], []),
        ("id NOT IN (:x)", [], [1, 2, 3]),
        ("(id, name) IN :x", [[1, "Ada"], [2, "Ada"]], [1]),
        (":x IS NULL OR name = :x", None, [1, 2, 3]),
        (":x IS NULL OR name = :x", "Grace", [2]),
        ("id IN (SELECT customer_id FROM orders WHERE placed > :x)", date(2024, 3, 1), [2]),
        ("id IN (SELECT customer_id FROM orders WHERE placed > :x)", "2024-03-01", [2]),
        ("(SELECT sum(total) FROM orders WHERE customer_id = customers.id) > :x", Decimal("24.95"), [2]),
    ],
)
def test_parameters_in_conditions(db, condition, value, expected):
    rows = db.query(f"SELECT id FROM customers WHERE {condition} ORDER BY id", {"x": value})
    assert [row["id"] for row in rows] == expected


@everywhere
def test_every_kind_of_parameter_is_taken(db):
    moment, clock, span = datetime(2024, 1, 2, 3, 4, 5), time_of_day(12, 30), timedelta(minutes=90)
    same = [None, True, -7, 1.5, b"\0\xff'", Decimal("2.5")]
    others = [moment.date(), clock, moment, span, [1, 2], {"on": moment.date()}]
    texts = ["2024-01-02", "12:30:00", "2024-01-02 03:04:05"]
    expected = {
        "sqlite": [*texts, 5400, "[1, 2]", '{"on": "2024-01-02"}'],
        "mariadb": [*texts, "01:30:00", "[1, 2]", '{"on": "2024-01-02"}'],
        "postgres": [*others[:-1], {"on": "2024-01-02"}],
    }[db.engine]
    assert [db.value("SELECT :x AS v", {"x": value}) for value in same + others] == same + expected


@everywhere
@pytest.mark.parametrize(
    ("sql", "parameters", "message"),
    [
        ("SELECT :id", {"key": 1}, r":id, which has no value.*given: key"),
        ("SELECT :id", {"id": {1}}, "id is a set"),
        ("SELECT :id", {"id": {"a": b""}}, "JSON cannot hold a bytes"),
        ("SELECT :id", {"id": "\ud800"}, "surrogates not allowed"),
        (" -- nothing\n;", {}, "empty"),
        ("SELECT 1 /* open", {}, "never ends"),
        ("SELECT 1\0 WHERE FALSE", {}, "NUL"),
        ("SELECT 'open", {}, "refused the statement"),
        ("SELECT totl FROM orders", {}, "totl"),
    ],
)
def test_a_mistake_is_explained_and_the_next_query_works(db, sql, parameters, message):
    with pytest.raises(QueryFailed, match=message):
        db.query(sql, parameters)
    assert db.value("SELECT count(*) FROM orders") == 3


@everywhere
def test_columns_with_one_name_are_refused_unless_they_agree(db):
    join = "FROM orders o JOIN customers c ON c.id = o.customer_id"
    with pytest.raises(QueryFailed, match=r"several columns named 'id'.* AS"):
        db.query(f"SELECT * {join}")
    assert db.query(f"SELECT c.id, o.customer_id AS id {join} WHERE o.id = 3") == [{"id": 2}]


@on("postgres")
def test_postgres_syntax_and_types(db):
    assert db.value("SELECT :id::int + '1'::int", {"id": "3"}) == 4
    with pytest.raises(QueryFailed, match=":name::text"):
        db.query("SELECT concat(:a, '!')", {"a": "x"})
    assert db.value(r"SELECT $t$ :a '$t$ || E'\' :b' || '\' /* /* :c */ :d */ || :e", {"e": "!"}) == " :a '' :b\\!"
    assert db.value("SELECT (ARRAY[1,2,3])[2:id] FROM customers WHERE id = ANY(:ids)", {"ids": [3]}) == [2, 3]
    assert (
        db.value("SELECT count(date_trunc(:u, placed)) FROM orders GROUP BY date_trunc(:u, placed)", {"u": "year"}) == 3
    )
    assert db.query("SELECT total, placed FROM orders WHERE id = 1") == [
        {"total": Decimal("19.90"), "placed": date(2024, 1, 5)}
    ]
    uuid = "00000000-0000-0000-0000-000000000001"
    [row] = db.query(f"SELECT ARRAY['{uuid}'::uuid] a, '192.0.2.1'::inet b, int4range(1, 5) c, ROW(1, 'x') d")
    assert row == {"a": [uuid], "b": "192.0.2.1", "c": "[1, 5)", "d": ["1", "x"]}


@on("mariadb")
def test_mariadb_syntax_and_types(db):
    assert db.query("SELECT 'a\\' :b' AS `:c`, 1--:n AS d # :e", {"n": 1}) == [{":c": "a' :b", "d": 2}]
    assert db.query("SELECT total, placed FROM orders WHERE id = 1") == [
        {"total": Decimal("19.90"), "placed": date(2024, 1, 5)}
    ]
    moment = datetime.fromisoformat("2024-01-02T03:00+05:00")
    assert db.value("SELECT UNIX_TIMESTAMP(:at)", {"at": moment}) == moment.astimezone(UTC).timestamp()
    assert [row["Field"] for row in db.query("DESCRIBE customers")] == ["id", "name"]


@on("mariadb")
def test_a_mariadb_servers_own_settings_neither_cut_a_result_nor_open_a_string(db):
    db.admin("SET GLOBAL sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES', GLOBAL sql_select_limit = 1")
    try:
        assert db.unguarded("SELECT '\\' FROM customers") == [("\\",)]
        for _ in range(2):
            assert db.query("SELECT 'a\\'' AS a, :b AS b FROM customers", {"b": "\\'"}) == [{"a": "a'", "b": "\\'"}] * 3
    finally:
        db.admin("SET GLOBAL sql_mode = DEFAULT, GLOBAL sql_select_limit = DEFAULT")


# Reading only

INSERT = "INSERT INTO customers VALUES (9, 'Eve')"
WRITES = [
    *[
        (engine, sql)
        for engine in ("sqlite", "postgres", "mariadb")
        for sql in (INSERT, "DELETE FROM customers RETURNING id", "CREATE TABLE made (a int)")
    ],
    ("sqlite", "WITH one AS (SELECT 1) DELETE FROM customers"),
    ("postgres", f"COMMIT; {INSERT}"),
    ("postgres", f"SELECT 1; COMMIT; {INSERT}"),
    ("postgres", f"SET TRANSACTION READ WRITE; {INSERT}"),
    ("postgres", f"WITH added AS ({INSERT} RETURNING id) SELECT * FROM added"),
    ("postgres", "SELECT 1 AS a INTO made"),
    ("postgres", "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1"),
    ("postgres", f"DO $$ BEGIN {INSERT}; END $$"),
    ("postgres", "TRUNCATE customers"),
    ("mariadb", "TRUNCATE customers"),
    ("mariadb", f"SET STATEMENT tx_read_only=0 FOR {INSERT}"),
]


def cases(pairs):
    marked = [pytest.param(*pair, marks=[] if pair[0] == "sqlite" else [pytest.mark.databases]) for pair in pairs]
    return pytest.mark.parametrize(("db", "sql"), marked, indirect=["db"])


def state(db):
    catalog = "sqlite_master WHERE name" if db.engine == "sqlite" else "information_schema.tables WHERE table_name"
    return db.customers(), db.admin(f"SELECT count(*) FROM {catalog} = 'made'")


def assert_stopped(db, sql):
    before = state(db)
    with pytest.raises(QueryFailed):
        db.query(sql)
    assert state(db) == before


@cases(WRITES)
def test_the_database_itself_stops_a_write(db, sql, monkeypatch):
    before = state(db)
    assert_stopped(db, sql)
    monkeypatch.setattr(f"{pool.__package__}.{db.target().url.partition(':')[0]}.bound", lambda sql, *_, **__: sql)
    assert_stopped(db, sql)
    db.unguarded(sql)
    assert state(db) != before


@cases(
    ("mariadb", sql)
    for sql in (
        "SET STATEMENT tx_read_only=0 FOR TRUNCATE customers",
        "/*!SET STATEMENT tx_read_only=0 FOR CREATE TABLE made */ SELECT 1 AS a",
        "/*M!100000 SET STATEMENT tx_read_only=0 FOR CREATE TABLE made */ SELECT 1 AS a",
        "EXECUTE IMMEDIATE 'SET STATEMENT tx_read_only=0 FOR TRUNCATE customers'",
        f"BEGIN NOT ATOMIC COMMIT; SET tx_read_only=0; {INSERT}; END",
    )
)
def test_a_statement_that_could_end_read_only_is_never_sent(db, sql):
    before = state(db)
    assert_stopped(db, sql)
    db.unguarded(sql)
    assert state(db) != before


@on_servers
def test_a_query_cannot_write_through_a_function_or_a_sequence(db):
    body, advance = f"BEGIN {INSERT}; RETURN 1; END", "SELECT nextval(counter)"
    if db.engine == "postgres":
        body, advance = f"LANGUAGE plpgsql AS $$ {body} $$", "SELECT nextval('counter')"
    db.unguarded(f"CREATE FUNCTION add_eve() RETURNS int {body}", "CREATE SEQUENCE counter")
    assert_stopped(db, "SELECT add_eve()")
    assert_stopped(db, advance)
    assert db.unguarded("SELECT add_eve()", advance) == [(1,)]
    assert (9, "Eve") in db.customers()


@cases(
    ("postgres", sql)
    for sql in (
        "SELECT set_config('transaction_read_only', NULL, true), nextval('ticket')",
        r"""SELECT U&"set\005Fconfig"('transaction_read_only', NULL, true), nextval('ticket')""",
        "SELECT query_to_xml('SELECT set' || '_config(''transaction_read_only'', NULL, true)', true, true, ''), nextval('ticket')",
    )
)
def test_a_postgres_query_cannot_reset_read_only(db, sql):
    db.admin("DROP SEQUENCE IF EXISTS ticket; CREATE SEQUENCE ticket")
    assert_stopped(db, sql)
    assert db.admin("SELECT is_called FROM ticket") == [(False,)]
    if db.admin("SHOW server_version_num") < [("160000",)]:
        db.unguarded("BEGIN READ ONLY", sql)
        assert db.admin("SELECT is_called FROM ticket") == [(True,)]


@on("postgres")
def test_copy_is_refused(db):
    for run in (db.query, db.execute):
        for sql in ("COPY customers TO STDOUT", "COPY customers FROM STDIN"):
            with pytest.raises(QueryFailed, match="COPY"):
                run(sql)


@cases(
    [
        ("postgres", ("SELECT pg_advisory_lock(7)", "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")),
        ("postgres", ("SELECT set_tenant()", "SELECT length(current_setting('shop.tenant', true))")),
        ("mariadb", ("SELECT GET_LOCK('mine', 0)", "SELECT IS_USED_LOCK('mine')")),
        ("mariadb", ("SELECT @kept := 5", "SELECT @kept")),
    ]
)
def test_a_query_leaves_nothing_for_the_next_on_its_connection(db, sql):
    leave, find = sql
    identity = "SELECT CONNECTION_ID()"
    if db.engine == "postgres":
        identity = "SELECT pg_backend_pid()"
        db.admin("CREATE OR REPLACE FUNCTION set_tenant() RETURNS text RETURN set_config('shop.tenant', 'a', false)")
    first = db.value(identity)
    db.query(leave)
    assert not db.value(find)
    assert db.value(identity) == first
    assert db.unguarded(leave, find)[0][0]


# Writing


@everywhere
def test_execute_commits_and_counts(db):
    assert db.execute("INSERT INTO customers VALUES (:id, :name);", {"id": 9, "name": "O'Hara"}) == 1
    assert db.execute("UPDATE customers SET name = name WHERE id IN :ids", {"ids": [1, 2, 7]}) == 2
    assert db.execute("DELETE FROM customers WHERE id < 3 RETURNING id") == 2
    assert db.execute("CREATE TABLE made (a int)") == 0
    assert db.customers() == [(3, "Linus"), (9, "O'Hara")]


@everywhere
@pytest.mark.parametrize("sql", [f"{INSERT}; DELETE FROM customers", f"{INSERT}, (1, 'Again')"])
def test_execute_does_one_whole_statement_or_nothing(db, sql, monkeypatch):
    before = db.customers()
    with pytest.raises(QueryFailed):
        db.execute(sql)
    monkeypatch.setattr(f"{pool.__package__}.{db.target().url.partition(':')[0]}.bound", lambda sql, *_, **__: sql)
    with pytest.raises(QueryFailed):
        db.execute(sql)
    assert db.customers() == before


@everywhere
def test_execute_leaves_nothing_for_the_next_statement(db):
    hide = "CREATE TEMPORARY TABLE customers (id int)"
    db.execute(hide)
    assert db.value("SELECT count(*) FROM customers") == db.execute("UPDATE customers SET id = id") == 3
    assert db.unguarded(hide, "SELECT count(*) FROM customers") == [(0,)]


@everywhere
def test_a_write_that_runs_out_of_time_is_undone(db):
    before = db.customers()
    with pytest.raises(QueryFailed, match="did not finish"):
        db.execute(f"INSERT INTO customers SELECT n + 10, 'x' FROM {db.numbers(10**13)} WHERE n % 9999 = 1", seconds=1)
    assert db.value("SELECT count(*) FROM customers", target=db.target(writable=False)) == len(before)


@on("postgres")
def test_a_commit_that_is_cut_short_is_reported_as_in_doubt(db):
    db.admin("""
        CREATE TABLE made (a int);
        CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(600); END $$;
        CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON made INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger()
    """)
    with pytest.raises(QueryFailed, match="may have been made"):
        db.execute("INSERT INTO made VALUES (1)", seconds=2)


@on("mariadb")
def test_the_server_is_never_sent_a_local_file(db, tmp_path):
    import pymysql

    (file := tmp_path / "rows").write_text("9\tEve\n")
    sql = f"LOAD DATA LOCAL INFILE '{file}' INTO TABLE customers"
    with pytest.raises(QueryFailed):
        db.execute(sql)
    assert (9, "Eve") not in db.customers()
    login = {"host": "127.0.0.1", "port": db.server.port, "user": "writer", "password": PASSWORD, "database": "shop"}
    with pymysql.connect(**login, local_infile=True, autocommit=True) as connection:
        connection.query(sql)
    assert (9, "Eve") in db.customers()


# Limits


@everywhere
def test_the_row_limit_is_exact_and_an_endless_result_meets_it(db):
    assert len(db.query(f"SELECT n FROM {db.numbers(10_000)}")) == 10_000
    for count in (10_001, 10**13):
        with pytest.raises(QueryFailed, match=r"10,000 rows.*LIMIT"):
            db.query(f"SELECT n FROM {db.numbers(count)}")


@everywhere
def test_a_large_result_is_dropped_as_it_arrives(db):
    assert len(db.value(f"SELECT {db.text_of(7_000_000)} AS v")) == 7_000_000
    wide = ", ".join(f"{db.text_of(7_000_000)} AS v{number}" for number in range(12))
    tracemalloc.start()
    try:
        for sql in (f"SELECT {db.text_of(100_000)} FROM {db.numbers(10**13)}", f"SELECT {db.text_of(9_000_000)}"):
            with pytest.raises(QueryFailed, match="8 MB"):
                db.query(sql)
        assert tracemalloc.get_traced_memory()[1] < 80_000_000
    finally:
        tracemalloc.stop()
    with pytest.raises(QueryFailed, match="8 MB"):
        db.query(f"SELECT {wide}")


@on_servers
def test_a_dropped_result_leaves_no_server_process_waiting_to_send_it(db):
    for _ in range(15):
        with pytest.raises(QueryFailed, match="8 MB"):
            db.query(f"SELECT {db.text_of(100_000)} AS busy_marker FROM {db.numbers(10**13)}", seconds=600)
    until(lambda: not db.is_busy())


@on("postgres")
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts a socket's bytes.")
def test_a_giant_error_is_dropped_too(db):
    with pytest.raises(QueryFailed, match="8 MB"):
        db.query("SELECT repeat(repeat('x', 1000), 150000)::int")


@on("mariadb")
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT repeat('x', 100000000)",
        "SELECT length(group_concat(repeat('x', 1000))) FROM seq_1_to_9000",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5000) SELECT count(*) FROM r",
    ],
)
def test_a_result_that_mariadb_cuts_with_a_warning_fails(db, sql):
    assert db.unguarded(sql)
    with pytest.raises(QueryFailed, match="cut the result"):
        db.query(sql)


@everywhere
def test_a_query_runs_out_of_time(db):
    db.query("SELECT 1")
    with pytest.raises(QueryFailed, match=r"did not finish within 0\.3 s"):
        db.query(db.endless, seconds=0.3)
    assert db.value("SELECT 1") == 1


@on_servers
def test_the_server_is_given_the_time_limit(db):
    limit = {
        "postgres": "SELECT setting::float / 1000 FROM pg_settings WHERE name = 'statement_timeout'",
        "mariadb": "SELECT @@max_statement_time",
    }[db.engine]
    assert 100 < db.value(limit, seconds=200) <= 200


@on("mariadb")
def test_a_statement_that_lifts_the_servers_limit_is_still_ended(db):
    with pytest.raises(QueryFailed, match="did not finish"):
        db.execute(f"SET STATEMENT max_statement_time=0 FOR {db.endless}", seconds=1)
    until(lambda: not db.is_busy())


@on_servers
@pytest.mark.parametrize("by", ["stop", "close"])
def test_a_cancelled_query_ends_on_the_server(db, by, monkeypatch):
    stop, cancel, lost = threading.Event(), psycopg.Connection.cancel_safe, [True] * (by == "stop")
    # PostgreSQL ignores a request that comes at the wrong moment.
    monkeypatch.setattr(
        psycopg.Connection, "cancel_safe", lambda own, **given: lost.pop() if lost else cancel(own, **given)
    )
    with ThreadPoolExecutor() as threads:
        running = threads.submit(db.query, db.endless, seconds=600, stop=stop)
        until(db.is_busy)
        stop.set() if by == "stop" else db.databases.close()
        with pytest.raises(QueryFailed, match="cancelled"):
            running.result(PATIENCE)
    until(lambda: not db.is_busy())


@everywhere
def test_nothing_is_written_once_stop_is_set(db):
    (stop := threading.Event()).set()
    with pytest.raises(QueryFailed, match="cancelled"):
        db.execute(INSERT, stop=stop)
    assert (9, "Eve") not in db.customers()


@contextmanager
def relay(port):
    """Passes bytes to and from the server until the event is set, and then swallows them."""
    silent, sockets = threading.Event(), []

    def carry(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if not silent.is_set():
                    sink.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                sockets.append(near := listener.accept()[0])
                sockets.append(far := socket.create_connection(("127.0.0.1", port)))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=carry, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1], silent
        finally:
            for each in (listener, *sockets):
                with suppress(OSError), each:
                    each.shutdown(socket.SHUT_RDWR)


@on_servers
def test_a_server_that_goes_silent_does_not_hang_us(db):
    with relay(db.server.port) as (port, silent):
        target = Target(db.target().url.replace(str(db.server.port), str(port)), PASSWORD, True)
        assert db.value("SELECT 1", target=target) == 1
        silent.set()
        with pytest.raises(QueryFailed, match="did not finish"):
            db.query("SELECT 1", target=target, seconds=0.3)
        with pytest.raises(Unusable, match="did not answer") as failure:
            db.query("SELECT 1", target=target, seconds=0.3)
        assert failure.value.cause == "unreachable"


@everywhere
def test_many_threads_share_a_few_connections(db, monkeypatch):
    opened, open_link = [], pool._opened
    monkeypatch.setattr(pool, "_opened", lambda *arguments: opened.append(1) or open_link(*arguments))
    with ThreadPoolExecutor(24) as threads:
        assert list(threads.map(lambda n: db.value("SELECT :n", {"n": n}), range(100))) == list(range(100))
    assert len(opened) <= pool.AT_ONCE


# SQLite's file


@on("sqlite")
@pytest.mark.parametrize("sql", ["ATTACH '{}' AS other", "VACUUM INTO '{}'"])
def test_sqlite_reaches_no_other_file(db, sql, tmp_path, monkeypatch):
    sql = sql.format(other := tmp_path / "other.db")
    monkeypatch.setattr(statements, "_must_read", lambda *_: None)
    for run in (db.query, db.execute):
        with pytest.raises(QueryFailed):
            run(sql)
    assert not other.exists()
    db.unguarded(sql)
    assert other.exists()


@on("sqlite")
@pytest.mark.parametrize("sql", ["PRAGMA user_version = 7", "PRAGMA main.Application_ID(7)", "PRAGMA journal_mode=WAL"])
def test_a_pragma_changes_nothing(db, sql):
    before = db.server.file.read_bytes()
    for run in (db.query, db.execute):
        with pytest.raises(QueryFailed, match="PRAGMA that changes"):
            run(sql)
    assert db.server.file.read_bytes() == before
    db.unguarded(sql)
    assert db.server.file.read_bytes() != before


@on("sqlite")
def test_sqlite_describes_tables_and_reads_virtual_ones(db):
    db.unguarded("CREATE VIRTUAL TABLE notes USING fts5(body)", "INSERT INTO notes VALUES ('blue glaze')")
    assert db.value("SELECT body FROM notes WHERE notes MATCH :word", {"word": "glaze"}) == "blue glaze"
    assert db.value("SELECT sum(value) FROM json_each(:list)", {"list": [1, 2]}) == 3
    for sql in ("pragma table_info(customers)", "SELECT name FROM pragma_table_info('customers')"):
        assert [row["name"] for row in db.query(sql)] == ["id", "name"]


@on("sqlite")
def test_sqlite_reads_beside_a_live_writer(db):
    target = db.target(writable=False)
    with closing(db.server.connect("writer")) as writer:
        for sql in ("PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE", INSERT):
            writer.execute(sql)
        before = db.server.file.read_bytes()
        assert db.value("SELECT count(*) FROM customers", target=target) == 3
        writer.execute("COMMIT")
        assert db.value("SELECT count(*) FROM customers", target=target) == 4
        assert db.server.file.read_bytes() == before


@on("sqlite")
def test_a_sqlite_file_that_has_gone_or_is_no_database_is_unreachable(db):
    target = db.target()
    db.query("SELECT 1")
    db.server.file.unlink()
    for run in (db.query, db.execute):
        with pytest.raises(Unusable, match="unable to open"):
            run("SELECT 1", target=target)
    assert not db.server.file.exists()
    db.server.file.write_text("Not a database. " * 20)
    with pytest.raises(Unusable, match="not a database") as failure:
        db.databases.check(target)
    assert failure.value.cause == "unreachable"


@on("sqlite")
def test_sqlite_cannot_fill_memory_with_values_that_are_each_allowed(db):
    with pytest.raises(QueryFailed, match="too much memory"):
        db.query(f"SELECT {', '.join(f'hex(zeroblob({3_000_000 + n}))' for n in range(100))}")


@on("sqlite")
def test_a_sqlite_function_that_cannot_be_interrupted_is_killed(db):
    db.query("SELECT 1")
    [idle] = db.databases._idle
    with pytest.raises(QueryFailed, match="did not finish"):
        db.query("SELECT instr(hex(zeroblob(3900000)), hex(zeroblob(1900000)) || 'x')", seconds=0.2)
    assert idle.link._child.wait(PATIENCE) < 0


# Roles and logins


@on_servers
def test_check_names_the_server_and_the_role(db):
    product = {"postgres": "PostgreSQL", "mariadb": "MariaDB"}[db.engine]
    name, version, *rest = db.databases.check(db.target("reader", writable=False)).split()
    assert (name, rest) == (product, ["as", "reader"])
    assert version.rstrip(",") in db.admin("SELECT version()")[0][0]


@on_servers
def test_a_superuser_is_refused_with_sql_that_makes_a_role_that_works(db):
    assert "can reach beyond" in db.databases.check(db.target("boss", writable=True))
    with pytest.raises(Unusable) as refusal:
        db.query("SELECT 1", target=db.target("boss", writable=False))
    assert refusal.value.cause == "role"
    for statement in str(refusal.value).splitlines()[1:]:
        db.admin(statement.replace("choose one", PASSWORD))
    target = db.target("toolkiln_reader", writable=False)
    assert db.value("SELECT count(*) FROM orders", target=target) == 3


@on_servers
def test_a_read_only_transaction_would_not_stop_a_superuser_writing_a_file(db):
    file = db.server.folder / "written"
    sql = f"SELECT 1 INTO OUTFILE '{file}'" if db.engine == "mariadb" else f"COPY (SELECT 1) TO '{file}'"
    with pytest.raises(Unusable):
        db.query(sql, target=db.target("boss", writable=False))
    assert not file.exists()
    db.unguarded("START TRANSACTION READ ONLY", sql, user="boss")
    assert file.exists()


@cases(
    [
        ("postgres", "GRANT pg_read_server_files TO {}"),
        ("postgres", "GRANT pg_execute_server_program TO inner_role"),
        ("postgres", "ALTER ROLE inner_role SUPERUSER"),
        ("postgres", "ALTER ROLE {} REPLICATION"),
        ("postgres", "GRANT EXECUTE ON FUNCTION lo_export TO inner_role"),
        ("mariadb", "GRANT FILE ON *.* TO {}"),
        ("mariadb", "GRANT PROCESS, SUPER ON *.* TO outer_role"),
        ("mariadb", "GRANT FILE ON *.* TO inner_role"),
    ]
)
def test_a_role_that_gains_a_power_is_refused_from_its_next_connection(db, sql, monkeypatch):
    monkeypatch.setattr(pool, "LIFETIME", 0)
    login = "NOINHERIT PASSWORD" if db.engine == "postgres" else "IDENTIFIED BY"
    for statement in (
        *(f"CREATE USER rising {login} '{PASSWORD}'", "GRANT SELECT ON orders TO rising"),
        *("CREATE ROLE outer_role", "CREATE ROLE inner_role"),
        *("GRANT inner_role TO outer_role", "GRANT outer_role TO rising"),
    ):
        db.admin(statement)
    try:
        assert db.value("SELECT 1", target=db.target("rising", writable=False)) == 1
        db.admin(sql.format("rising"))
        with pytest.raises(Unusable) as refusal:
            db.query("SELECT 1", target=db.target("rising", writable=False))
        assert refusal.value.cause == "role"
    finally:
        if db.engine == "postgres":
            db.admin("DROP OWNED BY rising, inner_role")
        db.admin("DROP USER rising")
        db.admin("DROP ROLE outer_role, inner_role")


@on("postgres")
def test_dblink_is_refused_until_the_advice_is_followed(db):
    db.admin("CREATE EXTENSION dblink")
    try:
        with pytest.raises(Unusable, match="dblink_exec") as refusal:
            db.databases.check(db.target("reader", writable=False))
        db.admin(str(refusal.value).splitlines()[-1])
        assert db.databases.check(db.target("reader", writable=False))
    finally:
        db.admin("DROP EXTENSION dblink")


@on("mariadb")
def test_rights_from_a_default_role_outlast_the_check_and_the_reset(db):
    for statement in (
        *(f"CREATE USER clerk IDENTIFIED BY '{PASSWORD}'", "CREATE ROLE reading, unused"),
        *("GRANT SELECT ON shop.* TO reading", "GRANT reading TO clerk", "GRANT unused TO clerk"),
        "SET DEFAULT ROLE reading FOR clerk",
    ):
        db.admin(statement)
    for _ in range(2):
        assert db.value("SELECT count(*) FROM orders", target=db.target("clerk", writable=False)) == 3


@on_servers
def test_a_wrong_password_is_a_login_failure_even_with_a_pooled_connection(db):
    db.query("SELECT 1")
    with pytest.raises(Unusable) as failure:
        db.query("SELECT 1", target=Target(db.target().url, "wrong-秘密", True))
    assert failure.value.cause == "login"
    assert "wrong-" not in str(failure.value)


@on("postgres")
@pytest.mark.parametrize("variable", ["PGPASSWORD", "PGPASSFILE", "PGSERVICE"])
def test_the_operators_own_password_is_not_used(db, variable, tmp_path, monkeypatch):
    import psycopg

    (tmp_path / "pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    (tmp_path / "pgpass").chmod(0o600)
    (tmp_path / "services").write_text(f"[mine]\npassword={PASSWORD}\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    values = {"PGPASSWORD": PASSWORD, "PGPASSFILE": str(tmp_path / "pgpass"), "PGSERVICE": "mine"}
    monkeypatch.setenv(variable, values[variable])
    psycopg.connect(db.target().url).close()
    with pytest.raises(Unusable) as failure:
        db.databases.check(Target(db.target().url, None, False))
    assert failure.value.cause == "login"


@on_servers
def test_a_unix_socket_can_be_used(db):
    assert db.value("SELECT 1", target=Target(checked_url(db.server.socket_url("reader")), PASSWORD, False)) == 1


@on_servers
def test_tls_is_used_and_verified_as_the_url_asks(db, authority, tmp_path, monkeypatch):
    authority.cert_pem.write_to_path(ours := tmp_path / "ours.pem")
    trustme.CA().cert_pem.write_to_path(other := tmp_path / "other.pem")
    cipher = {
        "postgres": "SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
        "mariadb": "SELECT variable_value FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'",
    }[db.engine]

    def is_encrypted(options, bundle=None, host="127.0.0.1"):
        url = checked_url(f"{db.server.url('reader').replace('127.0.0.1', host)}?sslmode={options}")
        with closing(Databases(bundle)) as databases:
            return bool(Shop(db.engine, db.server, databases).value(cipher, target=Target(url, PASSWORD, False)))

    assert not is_encrypted("disable")
    assert is_encrypted("require")
    assert is_encrypted("verify-full", ours)
    assert is_encrypted(f"verify-full&sslrootcert={ours}")
    assert is_encrypted("verify-ca", ours, "localhost")
    for untrusted in (
        ["verify-full", other],
        ["verify-full", ours, "localhost"],
        [f"verify-ca&sslrootcert={other}", ours],
    ):
        with pytest.raises(Unusable, match="certificate") as failure:
            is_encrypted(*untrusted)
        assert failure.value.cause == "unreachable"
    monkeypatch.setenv("SSL_CERT_FILE", str(ours))
    assert is_encrypted("verify-full", other)


@on_servers
def test_a_restarted_server_is_found_again(db):
    db.query("SELECT 1")
    db.server.stop()
    db.server.start()
    assert db.value("SELECT 1") == 1
    with ThreadPoolExecutor() as threads:
        running = threads.submit(db.query, db.endless)
        until(db.is_busy)
        db.server.stop()
    try:
        with pytest.raises(Unusable) as failure:
            db.query("SELECT 1")
        assert failure.value.cause == running.exception().cause == "unreachable"
    finally:
        db.server.start()
    assert db.value("SELECT 1") == 1
