"""Waiting is fair, and has an end."""

import os
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.conformance.conftest import Box
from tests.defaults.test_on_record import refuse_writes
from tests.support.http import Served, body
from tests.support.servers import chunk, streamed
from tests.support.tools import collect, published, still_running, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.domain.errors import Unavailable
from toolkiln.services.calls.state import state_key
from toolkiln.turns.following import follow
from toolkiln_sandbox import sources
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.outcome import Busy
from toolkiln_sandbox.policy import Policy, Program
from toolkiln_sandbox.providers import forked
from toolkiln_sandbox.providers.forked import Forked, Walls
from toolkiln_sandbox.runner import Sandbox
from toolkiln_sandbox.slots import Bulk, Slots


def test_a_flood_from_one_token_keeps_no_other_waiting(desk):
    arrived = threading.Semaphore(0)
    desk.may_answer.clear()
    desk.site.routes["/ticket"], usual = (
        lambda request: arrived.release() or usual(request),
        desk.site.routes["/ticket"],
    )
    with ThreadPoolExecutor(12) as threads:
        flood = [
            threads.submit(desk.host.post, "/v1/tools/ticket/calls", json={"input": {"text": "a"}}) for _ in range(12)
        ]
        assert all(arrived.acquire(timeout=60) for _ in range(8))
        assert body(desk.served.caller.post("/v1/tools/my_orders/calls", json={}))["ok"]
        assert (len(desk.posts), any(call.done() for call in flood)) == (8, False)
        desk.may_answer.set()
    desk.site.routes["/ticket"] = usual


def test_slots_are_borrowed_only_by_those_who_have_none_and_only_so_far():
    slots = Slots(2, queue=0)
    with ExitStack() as held:
        for owner, is_let_in in zip("aaabbcd", [True, True, False, True, False, True, False], strict=True):
            with ExitStack() if is_let_in else pytest.raises(Busy):
                held.enter_context(slots.taken(owner, None))


@pytest.mark.faults
def test_a_stopped_fork_server_ends_calls_and_is_replaced(tmp_path):
    with Sandbox(Forked(Walls(), Environments(tmp_path))) as sandbox:
        server = (box := Box(sandbox))("return os.getppid()").value
        box("return 1")
        os.kill(server, signal.SIGSTOP)
        outcomes = [box("time.sleep(60)", timeout=0.2).failure for _ in range(3)]
        assert (outcomes, box("return os.getppid()").value in (server, None)) == (["limit"] * 3, False)


async def test_a_model_that_only_pings_times_out(model_server, home, monkeypatch):
    def pings():
        yield chunk("Hel")
        while not model_server.closing.wait(0.05):
            yield ": ping\n\n"

    monkeypatch.setenv("TOOLKILN_MODEL_TIMEOUT", "0.3")
    model_server.will_say(streamed(pings()))
    with Workshop(home) as shop:
        assert (
            "TOOLKILN_MODEL_TIMEOUT" in (await collect(shop.agents.chat(shop.agents.create("a").name, "hi")))[-1].error
        )


async def test_a_conversation_is_freed_as_soon_as_the_database_is_back(model_server, shop, monkeypatch):
    def fail(*_, **__):
        raise Unavailable("The database is away.")

    model_server.will_say("Hello.")
    with monkeypatch.context() as outage:
        outage.setattr(shop.backend.store.conversations, "release", fail)
        assert (await collect(shop.agents.chat(shop.agents.create("a").name, "hi", "c")))[-1].status == "failed"
    assert "is away" in (await collect(follow(shop.services.conversations, "c", 0)))[-1].error


def test_a_replica_with_the_wrong_vault_key_is_not_healthy(home, monkeypatch):
    for key, status in (("the right key", 200), ("another key", 503)):
        monkeypatch.setenv("TOOLKILN_VAULT_KEY", key)
        with Workshop(home) as shop, Served(shop, roles=()) as served:
            if status == 200:
                shop.credentials.set("KEY", "sixteen-letters!")
            assert served.nobody.get("/healthz").status_code == status


@pytest.mark.sqlite
def test_a_damaged_or_emptied_database_is_named(home):
    with Workshop(home) as shop:
        published(shop)
    with closing(sqlite3.connect(file := home / "toolkiln.db")) as database:
        [(page,)] = database.execute("select rootpage from sqlite_schema where name = 'events'")
    with file.open("r+b") as damaged:
        damaged.seek((page - 1) * 4096)
        damaged.write(b"\xff" * 4096)
    with Workshop(home) as shop:
        assert shop.services.doctor._home().status == "failed"
    file.write_bytes(b"")
    with pytest.raises(ToolkilnError, match="is empty, and it has not always been"):
        Workshop(home)
    file.unlink()
    with Workshop(home) as shop:
        assert shop.tools.list() == []


async def test_a_revoked_token_loses_its_subscription(desk, monkeypatch):
    monkeypatch.setattr("toolkiln.mcp_server.changes.POLL_SECONDS", 0.05)
    headers = {"Authorization": f"Bearer {desk.shop.tokens.create('listener', 'caller').token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http,
        Client(streamable_http_client(f"{desk.served.url}/mcp/desk", http_client=http)) as client,
    ):
        with pytest.raises(Exception, match="ended"):  # noqa: PT012
            async with client.listen(tools_list_changed=True) as changes:
                desk.shop.tokens.revoke("listener")
                await anext(aiter(changes))


def test_calls_that_wait_for_one_conversation_keep_no_other_call_of_their_token_waiting(desk, monkeypatch):
    state, waiting, may_go_on = desk.shop.backend.store.state, threading.Semaphore(0), threading.Event()
    usual, busy = state.take, state_key("host", None, "busy")

    def take(agent, key, *rest):
        if key == busy and not may_go_on.is_set():
            waiting.release()
            may_go_on.wait(60)
        return usual(agent, key, *rest)

    def add_to_cart(conversation):
        sent = {"input": {"item": "a"}, "conversation": conversation}
        return len(body(desk.host.post("/v1/agents/desk/tools/cart/calls", json=sent))["result"])

    monkeypatch.setattr(state, "take", take)
    with ThreadPoolExecutor(9) as threads:
        stuck = [threads.submit(add_to_cart, "busy") for _ in range(9)]
        assert all(waiting.acquire(timeout=60) for _ in range(8))
        assert (add_to_cart("quiet"), any(call.done() for call in stuck)) == (1, False)
        may_go_on.set()
        assert sorted(call.result() for call in stuck) == list(range(1, 10))


def test_large_results_are_held_one_at_a_time_and_small_ones_do_not_wait(desk):
    published(desk.shop, tool("return 'x' * size", parameters="size: int", name="filler"), {"size": 1})
    with ThreadPoolExecutor(1) as thread:
        with closing(Bulk()) as anothers:
            anothers.wait_for_room()
            large = thread.submit(desk.shop.tools.call, "filler", {"size": 1_000_000})
            assert all(desk.shop.tools.call("filler", {"size": 1}).ok for _ in range(10))
            assert not large.done()
        assert len(large.result().result) == 1_000_000


def test_only_so_many_sets_of_packages_keep_a_server(tmp_path, monkeypatch):
    monkeypatch.setattr(forked, "_MOST_SERVERS", 1)
    with Sandbox(Forked(Walls(), Environments(tmp_path))) as sandbox:
        first = psutil.Process(Box(sandbox)("return os.getppid()").value)
        assert sandbox.call(Program("1", "", (sources.__name__,)), {}, Policy()).value == 1
        assert not still_running([first])


@pytest.mark.sqlite
def test_doctor_fails_a_database_that_takes_no_writes(shop, home):
    assert shop.services.doctor._home().status == "ok"
    refuse_writes(home, "alembic_version")
    assert shop.services.doctor._home().status == "failed"
