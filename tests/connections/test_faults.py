"""A connection whose peer stalls, floods or is killed, and one whose database is locked or refuses writes."""

import sqlite3
from contextlib import closing

import pytest

from tests.connections.test_oauth import browser
from tests.defaults.test_on_record import refuse_writes
from tests.support.tools import published, tool
from toolkiln import ToolkilnError
from toolkiln.services.connections import oauth as tokens
from toolkiln.services.connections import token_endpoint
from toolkiln.services.connections.databases.sqlite import SqliteLink

pytestmark = pytest.mark.slow


@pytest.fixture
def logged_in(kiln, add, name, oauth):
    """Its token has just been revoked, so the next call renews it."""
    flags = oauth.flags(credential="CLIENT_SECRET", authorize_url=f"{oauth.url}/authorize")
    connection = kiln.connections.add(name, f"{oauth.url}/v2", **flags)
    kiln.connections.login(name, browser, port=0)
    add("return _ask('/me')", publish_on={})
    oauth.valid.clear()
    return connection


def test_a_token_endpoint_that_stalls_or_floods_is_named_and_costs_no_login(kiln, name, oauth, logged_in, monkeypatch):
    usual = oauth.routes["/token"]
    for route, seconds, words in [
        (lambda request: (oauth.closing.wait(), oauth.hang_up()), 0.2, "no complete reply"),
        (lambda request: (200, iter(lambda: b" " * 65536, None)), 15, "does not end"),
        (lambda request: (200, "[" * 100_000), 15, "gave no token"),
        (lambda request: (400, "[" * 100_000), 15, "HTTP 400"),
        (lambda request: (400, "5"), 15, "HTTP 400"),
    ]:
        monkeypatch.setattr(token_endpoint, "ASK_SECONDS", seconds)
        oauth.routes["/token"] = route
        run = kiln.tools.call(name)
        assert (run.failure, words in run.error) == ("connection", True), run.error
    oauth.routes["/token"] = usual
    assert kiln.tools.call(name).result == {"name": "Ada"}


@pytest.mark.sqlite
def test_a_refresh_token_is_not_spent_or_lost_while_the_database_refuses_writes(kiln, name, oauth, logged_in, monkeypatch):  # fmt: skip
    allow_writes = refuse_writes(kiln.home_folder, "oauth_tokens")
    with pytest.raises(ToolkilnError, match="database"):
        kiln.tools.call(name)
    allow_writes()
    assert oauth.grants == ["authorization_code"]

    undo, store = [], kiln.backend.store.connections
    oauth.before_a_token, keep = lambda: undo.append(refuse_writes(kiln.home_folder, "oauth_tokens")), store.keep_token

    def keep_and_then_recover(*arguments):
        try:
            keep(*arguments)
        finally:
            undo and undo.pop()()

    monkeypatch.setattr(store, "keep_token", keep_and_then_recover)
    assert kiln.tools.call(name).result == {"name": "Ada"}
    assert oauth.grants == ["authorization_code", "refresh_token"]


def test_a_renewal_that_a_killed_replica_began_is_taken_over_when_its_lease_ends(kiln, name, logged_in):
    store, key = kiln.backend.store.connections, tokens.key_of(logged_in)
    assert store.take_token(name, key, store.token(key).sealed, "a dead replica", 0.3)
    assert kiln.tools.call(name).result == {"name": "Ada"}


def test_an_api_that_stalls_ends_the_call_at_its_limit_and_a_write_is_in_doubt(kiln, add, name, other):
    other.routes["/slow"] = lambda request: (other.closing.wait(), other.hang_up())
    kiln.connections.add(name, other.url, writable=True)
    add("return path and _ask(path, {})", "path: str", "timeout = 2", publish_on={"path": ""})
    run = kiln.tools.call(name, {"path": "/slow"})
    assert (run.ok, "before any second call" in run.error, len(other.seen)) == (False, True, 1), run.error


@pytest.fixture
def database(kiln, name, tmp_path):
    """A SQLite file, and a tool that runs a statement on it."""
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        database.execute("create table notes (text)")
        kiln.connections.add(name, f"sqlite:///{tmp_path}/a.db", writable=True)
        body = f"ask = context.query if sql.startswith('select') else context.execute\nreturn ask('{name}', sql, {{'a': 'x' * size}})"
        parts = {"above": "from toolkiln import ToolContext", "header": f'connections = ["{name}"]\ntimeout = 6'}
        source = tool(body, parameters="context: ToolContext, sql: str, size: int = 1", name=name, **parts)
        published(kiln, source, {"sql": "select 1"})
        yield database


WRITE = {"sql": "insert into notes values (:a)"}


@pytest.mark.parametrize("lock", ["immediate", "exclusive"])
def test_a_locked_database_is_named_and_nothing_is_written_later(kiln, name, database, lock):
    database.execute(f"begin {lock}")
    assert "locked" in kiln.tools.call(name, WRITE).error
    database.execute("rollback")
    assert (kiln.tools.call(name, WRITE).result, database.execute("select * from notes").fetchall()) == (1, [("x",)])


def test_a_write_whose_process_is_killed_is_undone(kiln, name, database, monkeypatch):
    write = SqliteLink.write

    def write_and_die(link, *arguments):
        write(link, *arguments)
        link._child.kill()
        link._child.wait()

    with monkeypatch.context() as patch:
        patch.setattr(SqliteLink, "write", write_and_die)
        # More than SQLite's cache holds, so that it leaves a journal to roll back, as a full disk does too.
        assert "process ended" in kiln.tools.call(name, WRITE | {"size": 4_000_000}).error
    assert kiln.tools.call(name, WRITE).result == 1
    assert kiln.tools.call(name, {"sql": "select * from notes"}).result == [{"text": "x"}]


def test_an_oversize_query_is_refused_as_a_query(kiln, name, database):
    run = kiln.tools.call(name, WRITE | {"size": 9_000_000})
    assert ("query" in run.error, "8 MB" in run.error) == (True, True), run.error
    assert database.execute("select * from notes").fetchall() == []
