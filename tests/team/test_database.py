"""What the services rely on, on whichever database the run is given."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from sqlalchemy import make_url, select, text, update

from tests.support.databases import SERVER, new_database, sql
from tests.support.tools import published
from toolkiln import ToolkilnError, Workshop
from toolkiln.domain.errors import Unavailable
from toolkiln.store import Store, engines
from toolkiln.store.tables.conversations import conversations


@pytest.fixture
def stores(tmp_path):
    """Opens the same database as often as it is asked, as replicas do."""
    url, made = new_database() if SERVER else None, []

    def connect(number=0):
        (home := tmp_path / str(number) if url else tmp_path).mkdir(exist_ok=True)
        made.append(store := Store(home, url))
        return store

    connect.url = url
    yield connect
    for store in made:
        store.database.close()


def test_transactions_on_several_replicas_never_lose_an_update(stores):
    replicas = [stores(number) for number in range(3)]
    replicas[0].conversations.add("c", "ann")

    def count(number):
        store = replicas[number % 3]
        with store.transaction():
            store.conversations.update("c", last_seq=store.conversations.get("c").last_seq + 1)

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(count, range(90)))
    assert replicas[0].conversations.get("c").last_seq == 90


def test_a_transaction_that_fails_leaves_nothing(stores):
    store = stores()

    def add_twice():
        with store.transaction():
            store.conversations.add("c", "ann")
            store.conversations.add("c", "ann")

    with pytest.raises(ToolkilnError, match="at the same time"):
        add_twice()
    assert store.conversations.get("c") is None


def test_a_replica_whose_clock_is_ahead_cannot_take_state_that_is_held(stores, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=1)

    store = stores()
    store.agents.add("a")
    assert store.state.take("a", "held", "first", 60) == store.state.take("a", "lapsed", "first", -1) == {}
    monkeypatch.setattr("toolkiln.store.tables.columns.datetime", Ahead)
    assert store.state.take("a", "held", "second", 60) is None
    assert store.state.take("a", "lapsed", "second", 60) == {}


def test_a_look_up_sees_its_own_transaction_and_another_replicas_commit_and_explains_a_failure(stores):
    one, other = stores(0), stores(1)
    assert not other.clearances.has("digest\0\ud800")
    with one.transaction():
        one.clearances.add("digest", "ann")
        assert (one.clearances.has("digest"), other.clearances.has("digest")) == (True, False)
    assert other.clearances.has("digest")
    one.database.change(text("DROP TABLE clearances"))
    with pytest.raises(Unavailable, match=r"The database at .* failed: .*clearances"):
        other.clearances.has("digest")


def test_odd_text_huge_numbers_and_order_are_the_same_on_both_databases(stores):
    store = stores()
    store.conversations.add("c", "a\0b\ud800")
    store.conversations.update("c", interrupted=(plan := {"a\0": ["\0\ud800", 10**40, 0.1]}))
    assert (store.conversations.get("c").owner, store.conversations.get("c").interrupted) == ("a\ufffdb?", plan)
    assert store.conversations.get("c\0") is None
    with pytest.raises(ToolkilnError, match="out of the range"):
        store.database.change(update(conversations).values(last_seq=2**70))
    for name in (names := ["c", "a_b", "aa", "B", "é", "a-c"])[1:]:
        store.conversations.add(name, "ann")
    assert store.database.column(select(conversations.c.id).order_by(conversations.c.id)) == sorted(names)


@pytest.mark.parametrize(
    "url",
    ["mysql://u:hunter2@h/d", "postgresql://u:a@hunter2@h/d", "postgres://u:hunter2/d", "sqlite://", "hunter2"],
)
def test_a_bad_url_is_explained_without_its_password(home, monkeypatch, url):
    monkeypatch.setenv("TOOLKILN_DATABASE_URL", url)
    with pytest.raises(ToolkilnError, match="Write it as postgresql://") as refusal:
        Workshop(home)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_driver_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ToolkilnError, match="`postgres` extra"):
        Store(tmp_path, f"postgres:///kiln?host={tmp_path}")


@pytest.mark.postgres
@pytest.mark.parametrize("form", ["postgresql://u:hunter2@/d?host={}", "postgres:///d?host={}&password=hunter2"])
def test_a_server_that_is_down_is_named_without_the_password(tmp_path, form):
    with pytest.raises(Unavailable, match="Check that it is running") as failure:
        Store(tmp_path, form.format(tmp_path))
    assert "hunter2" not in str(failure.value)


def drop_connections(url):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'toolkiln'"
    assert sql(url, f"SELECT pg_terminate_backend(pid, 10000) {others}")


@pytest.mark.postgres
def test_a_dropped_connection_is_renewed(stores):
    store = stores()
    drop_connections(stores.url)
    store.conversations.add("kept", "ann")

    def cut_off():
        with store.transaction():
            store.conversations.add("lost", "ann")
            drop_connections(stores.url)

    with pytest.raises(Unavailable, match="may not have been made"):
        cut_off()
    assert [row.id for row in store.conversations.newest(None, None, 0)] == ["kept"]


@pytest.mark.postgres
def test_the_pool_is_bounded(stores):
    store, start = stores(), threading.Barrier(40)

    def backend(_):
        start.wait()
        return store.database.row(text("SELECT pg_backend_pid(), pg_sleep(0.02)"))[0]

    with ThreadPoolExecutor(40) as threads:
        assert 1 < len(set(threads.map(backend, range(40)))) <= engines.CONNECTIONS


@pytest.mark.postgres
def test_calls_neither_wait_for_another_replicas_transaction_nor_run_out_of_ids(shop, tmp_path):
    published(shop)
    other = Store(tmp_path, shop.backend.store.database.engine.url.render_as_string(hide_password=False))
    for table in ("audit", "recent_calls"):
        other.database.rows(text(f"SELECT setval('{table}_id_seq', {2**31 - 2})"))
    with other.transaction():
        assert {shop.tools.call("add", {"a": 1, "b": 2}).result for _ in range(130)} == {3}
    other.database.close()
    assert len(shop.audit.list(action="call")) == 130


@pytest.mark.postgres
@pytest.mark.parametrize("query", [{}, {"prepare_threshold": "None"}])
def test_no_statement_is_prepared_since_a_pooler_would_lose_it(stores, tmp_path, query):
    store = Store(tmp_path, make_url(stores.url).update_query_dict(query).render_as_string(hide_password=False))
    with closing(store.database):
        for _ in range(10):
            store.tools.names()
        assert store.database.column(text("SELECT name FROM pg_prepared_statements")) == []
