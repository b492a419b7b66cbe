import secrets
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from sqlalchemy import select

from tests.customers.conftest import order
from tests.support.http import SSE, body, problem
from tests.support.servers import calls
from toolkiln.services.calls import once
from toolkiln.store.tables.conversations import requests

TICKET = "/v1/tools/ticket/calls"


@pytest.fixture
def key():
    return {"Idempotency-Key": secrets.token_hex(8)}


def test_repeats_of_a_key_get_the_first_response_also_while_it_runs(desk, key):
    def send(_number=0, user="ann", text="help", **headers):
        return desk.ask(user, "POST", TICKET, {"input": {"text": text}}, **headers or key)

    with ThreadPoolExecutor(8) as threads:
        responses = list(threads.map(send, range(8)))
    assert ({response.text for response in [*responses, send()]}, desk.posts) == (
        {responses[0].text},
        [["ann", "help"]],
    )
    assert sum("Idempotent-Replayed" in response.headers for response in responses) == 7
    assert "another request" in problem(send(text="other"), 422, "key_reused")
    assert body(send(user="bob"))["result"] == {"id": 2}
    assert [body(send(unrelated="header"))["result"] for _ in range(2)] == [{"id": 3}, {"id": 4}]
    assert len({seen.headers["Idempotency-Key"] for seen in desk.site.seen}) == 4


def test_a_streamed_turn_is_repeated_whole(desk, key):
    first, second = (
        desk.ask("ann", "POST", "/v1/agents/desk/chat", {"text": order("ticket", text="a")}, **key, **SSE)
        for _ in range(2)
    )
    assert (second.text, second.headers["content-type"], len(desk.posts)) == (
        first.text,
        first.headers["content-type"],
        1,
    )


def test_what_is_kept_of_a_response_is_encrypted(desk, key):
    made = [
        body(desk.served.admin.post("/v1/tokens", json={"name": "kept", "role": "caller"}, headers=key), 201)
        for _ in range(2)
    ]
    kept = str(desk.shop.backend.store.database.rows(select(requests)))
    assert (made[0], made[0]["token"] in kept, "gAAAA" in kept) == (made[1], False, True)


def test_a_request_whose_replica_died_is_not_begun_again(desk, key, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(once, "_LEASE_SECONDS", 0.001)
        dying.setattr(once.Once, "settle", lambda *_: None)
        body(desk.ask("ann", "POST", TICKET, {"input": {"text": "a"}}, **key))
    repeat = desk.ask("ann", "POST", TICKET, {"input": {"text": "a"}}, **key)
    assert ("audit log" in problem(repeat, 409, "outcome_unknown"), len(desk.posts)) == (True, 1)


def test_the_openai_client_with_its_own_retries_opens_one_ticket(desk):
    """A model words a second attempt differently, so only the request can be recognised, and not the call."""
    attempts = []

    def on_request(request):
        attempts.append(request.headers["x-stainless-retry-count"])
        if len(attempts) == 3:
            desk.may_answer.set()

    def ask(timeout):
        http = httpx2.Client(event_hooks={"request": [on_request]}, trust_env=False, verify=False)
        with openai.OpenAI(
            base_url=f"{desk.served.url}/v1", api_key=desk.host.token, timeout=timeout, http_client=http
        ) as client:
            return client.chat.completions.create(
                model="desk", messages=[{"role": "user", "content": "help"}], user="ann"
            )

    desk.may_answer.clear()
    desk.model.will_say(
        calls(("ticket", {"text": "first"})), "Opened.", calls(("ticket", {"text": "second"})), "Again."
    )
    assert (ask(httpx2.Timeout(5, read=1)).choices[0].message.content, attempts) == ("Opened.", ["0", "1", "2"])
    assert desk.posts == [["ann", "first"]]
    assert (ask(30).choices[0].message.content, len(desk.posts)) == ("Again.", 2), "the same words, sent on purpose"


def test_a_tool_gets_the_same_call_id_for_the_same_key(desk, key, monkeypatch):
    monkeypatch.setattr("toolkiln.http.repeats.DAY", 0)
    for _ in range(2):
        body(desk.ask("ann", "POST", TICKET, {"input": {"text": "a"}}, **key))
    assert [seen.headers["Idempotency-Key"] for seen in desk.site.seen] == [
        desk.site.seen[0].headers["Idempotency-Key"]
    ] * 2


def test_a_test_that_sends_its_call_id_can_be_agreed_to_and_replayed(desk):
    tools, given = desk.shop.tools, {"text": secrets.token_hex(4)}
    assert tools.test("ticket", given).held
    assert (
        tools.test("ticket", given, send=True).result == tools.test("ticket", given, offline=True).result == {"id": 1}
    )
