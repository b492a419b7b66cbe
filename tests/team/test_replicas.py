"""Real `toolkiln serve` processes, each with its own home, on one PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx2
import psutil
import pytest

from tests.customers.conftest import posting, publish_unsent
from tests.support.databases import new_database, sql
from tests.support.http import PATIENCE, body, stream
from tests.support.replicas import Replica
from tests.support.servers import ModelServer
from tests.support.tools import ADD, fenced, still_running, tool
from toolkiln import Workshop

pytestmark = pytest.mark.postgres


class Fleet:
    def __init__(self, stack, folder, url):
        self.url, self.model = url, stack.enter_context(ModelServer())
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("TOOLKILN_DATABASE_URL", url)
        patch.setenv("TOOLKILN_VAULT_KEY", "the shared key")
        patch.setenv("TOOLKILN_MODEL", "mock")
        patch.setenv("OPENAI_BASE_URL", f"{self.model.url}/v1")
        # All start at once on an empty database, so all try to migrate it.
        self.one, self.two, self.doomed = replicas = [Replica(stack, folder / name) for name in "abc"]
        for replica in replicas:
            replica.wait_until_ready()
        self.shop = stack.enter_context(Workshop(folder / "operator"))
        tokens = [self.shop.tokens.create(name, role).token for name, role in (("ben", "author"), ("ada", "admin"))]
        for replica in replicas:
            replica.sign_in(tokens)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, _own_environment):
    with ExitStack() as stack:
        yield Fleet(stack, tmp_path_factory.mktemp("fleet"), new_database())


def conversation_on(replica):
    return f"/v1/conversations/{body(replica.author.post('/v1/conversations'), 201)['id']}"


def say(replica, conversation, text):
    return body(replica.author.post(f"{conversation}/messages", json={"text": text}))


def approve(client, question):
    return client.post(f"/v1/approvals/{question['id']}", json={"approve": True})


def until_it_drafts(events):
    """The stored events that came before the model stalled."""
    stored = []
    while (event := next(events))["type"] != "delta":
        stored.append(event)
    return stored


def test_a_request_on_one_replica_is_approved_on_the_other(fleet):
    fleet.shop.credentials.set("TOKEN", "sixteen-letters!")
    fleet.model.will_say(fenced(tool("return len(os.environ['TOKEN'])", above="import os", name="measure")))
    review = say(fleet.one, conversation_on(fleet.two), "/new measure the token; measure() gives 16")[-2]
    assert (review["kind"], approve(fleet.two.author, review).status_code) == ("review", 403)
    publish = body(approve(fleet.two.admin, review))[-2]
    assert body(approve(fleet.one.author, publish))[-1]["status"] == "ok"
    assert body(fleet.two.author.post("/v1/tools/measure/calls", json={"input": {}}))["result"] == 16


def test_a_turn_is_followed_and_cancelled_from_the_other_replica(fleet):
    conversation = conversation_on(fleet.one)
    fleet.model.will_stall()
    with stream(fleet.one.author, "POST", f"{conversation}/messages", json={"text": "/new add numbers"}) as own:
        first, *stored = until_it_drafts(own)
        with stream(
            fleet.two.author, "GET", f"{conversation}/events", {"Last-Event-ID": str(first["seq"])}
        ) as followed:
            assert fleet.two.author.post(f"{conversation}/messages", json={"text": "/list"}).status_code == 409
            assert body(fleet.two.author.post(f"{conversation}/cancel")) == {"cancelled": True}
            heard = list(followed)
        assert heard == stored + [event for event in own if event["type"] != "delta"]
    assert heard[-1]["status"] == "cancelled"


def test_twenty_approvals_at_once_publish_once(fleet):
    fleet.model.will_say(fenced(ADD))
    question = say(fleet.one, conversation_on(fleet.one), "/new add two numbers; 1 and 2 gives 3")[-2]
    together = threading.Barrier(20)

    def answer(client):
        together.wait()
        return approve(client, question)

    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(answer, [fleet.one.author, fleet.two.author, fleet.one.admin, fleet.two.admin] * 5))
    assert {answer.status_code for answer in answers} == {200, 409}
    assert [answer.json()[-1]["status"] for answer in answers if answer.status_code == 200].count("ok") == 1
    assert [len(fleet.shop.audit.list(tool="add", action=action)) for action in ("publish", "approval")] == [1, 1]


def test_both_replicas_carry_on_after_their_connections_drop(fleet):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'toolkiln'"
    assert len(sql(fleet.url, f"SELECT pg_terminate_backend(pid, 10000) {others}")) >= 2
    assert say(fleet.one, conversation_on(fleet.two), "/list")[-1]["status"] == "ok"


def test_kill_9_during_a_turn_loses_nothing_that_was_acknowledged(fleet):
    doomed, conversation = fleet.doomed, conversation_on(fleet.doomed)
    acknowledged, under_way = [], threading.Event()

    def keep_writing():
        with suppress(httpx2.TransportError):
            while True:
                acknowledged.append(conversation_on(doomed))
                under_way.set()

    added = body(doomed.author.post("/v1/tools", json={"source": tool("return 1", name="kept")}), 201)
    fleet.model.will_stall()
    with (
        stream(doomed.author, "POST", f"{conversation}/messages", json={"text": "/new double a number"}) as own,
        stream(fleet.two.author, "GET", f"{conversation}/events") as followed,
        ThreadPoolExecutor(1) as threads,
    ):
        stored, writing = until_it_drafts(own), threads.submit(keep_writing)
        under_way.wait(PATIENCE)
        children = psutil.Process(doomed.process.pid).children(recursive=True)
        doomed.process.kill()
        writing.result()
        *heard, closing = followed
    assert heard == stored
    assert (closing["status"], "stopped during this turn" in closing["error"]) == ("failed", True)
    assert body(fleet.one.author.get("/v1/tools/kept")) == added
    assert {fleet.one.author.get(path).status_code for path in acknowledged} == {200}
    assert body(fleet.one.author.get(f"{conversation}/messages"))[0] == {"text": "/new double a number"}
    after = say(fleet.one, conversation, "/list")
    assert (after[0]["seq"], after[-1]["status"]) == (closing["seq"] + 1, "ok")
    assert still_running(children) == []


def test_one_key_across_two_replicas_sends_one_post(fleet, site):
    site.routes["/ticket"] = lambda request: (200, {"id": len(site.seen)})
    publish_unsent(fleet.shop, posting("ticket", site))

    def send(number):
        client = (fleet.one, fleet.two)[number % 2].author
        return body(
            client.post("/v1/tools/ticket/calls", json={"input": {"text": "a"}}, headers={"Idempotency-Key": "k"})
        )

    with ThreadPoolExecutor(32) as threads:
        assert ([run["result"] for run in threads.map(send, range(32))], len(site.seen)) == ([{"id": 1}] * 32, 1)
