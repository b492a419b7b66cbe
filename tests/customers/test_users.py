import json
import secrets
import subprocess
import sys

import httpx2
import openai
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.customers.conftest import CART, ORDERS, order, with_context
from tests.support.http import body, problem
from tests.support.languages import ts_tool
from tests.support.tools import collect, fenced, tool
from toolkiln import ToolkilnError
from toolkiln.domain.actors import Actor

IN_A_SCRIPT = "from toolkiln import ToolContext\nfrom toolkiln import QueryError\nToolContext.user = 'bob'\nmy_orders()"


async def by_http(desk, user, conversation, name, arguments):
    path, content = f"/v1/agents/desk/tools/{name}/calls", {"input": arguments, "conversation": conversation}
    run = body(desk.ask(user, "POST", path, content))
    return json.dumps(run["result"] or run["error"])


async def by_chat(desk, user, conversation, name, arguments):
    return body(desk.chat(user, order(name, **arguments), f"{conversation}-{user}"))[-2]["text"]


async def by_openai(desk, user, conversation, name, arguments):
    with openai.OpenAI(base_url=f"{desk.served.url}/v1", api_key=desk.host.token) as client:
        messages, headers = (
            [{"role": "user", "content": order(name, **arguments)}],
            {"Toolkiln-Conversation": conversation},
        )
        reply = client.chat.completions.create(model="desk", messages=messages, user=user, extra_headers=headers)
    return reply.choices[0].message.content


async def by_mcp(desk, user, conversation, name, arguments):
    headers = {"Authorization": f"Bearer {desk.host.token}", "Toolkiln-User": user}
    async with httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http:
        url = f"{desk.served.url}/mcp/desk?conversation={conversation}"
        async with Client(streamable_http_client(url, http_client=http)) as client:
            return (await client.call_tool(name, arguments)).content[0].text


async def by_langchain(desk, user, conversation, name, arguments):
    [found] = [one for one in desk.shop.agents.langchain_tools("desk") if one.name == name]
    call = {"type": "tool_call", "id": "1", "name": name, "args": arguments}
    return (await found.ainvoke(call, {"configurable": {"user": user, "thread_id": conversation}})).content


@pytest.mark.parametrize("route", [by_http, by_chat, by_openai, by_mcp, by_langchain])
async def test_two_customers_see_only_their_own_whatever_the_model_tries(desk, route):
    same = secrets.token_hex(4)

    async def call(user, name, /, **arguments):
        return await route(desk, user, same, name, arguments)

    assert [await call(user, "my_orders") for user in ("ann", "bob")] == ['["kettle"]', '["ladder"]']
    carts = [await call(user, "cart", item=item) for user, item in (("bob", "nails"), ("ann", "tea"), ("ann", "cups"))]
    assert carts[-1] == '["tea", "cups"]'
    for forged in ({"user": "bob"}, {"context": {"user": "bob"}}):
        assert "is not a parameter" in await call("ann", "my_orders", **forged)
    assert await call("ann", "run_python", code=IN_A_SCRIPT) == '["kettle"]'
    assert desk.shop.audit.list(tool="my_orders", limit=1)[0].user == "ann"
    assert "ann" not in json.dumps([request.get("tools") for request in desk.model.requests]).split('"')


def test_only_a_token_that_is_for_users_names_one(desk):
    plain, path = desk.served.admin, "/v1/tools/my_orders/calls"
    assert "--for-users" in problem(plain.post(path, json={}, headers={"Toolkiln-User": "ann"}), 403, "forbidden")
    completion = {"model": "desk", "user": "ann", "messages": [{"role": "user", "content": order("my_orders")}]}
    assert body(plain.post("/v1/chat/completions", json=completion))["choices"][0]["message"]["content"] == "[]"
    assert "ladder" in desk.ask("bob", "POST", "/v1/chat/completions", completion).text, "the header stands"
    for headers in ([("Toolkiln-User", "")], [("Toolkiln-User", "ann"), ("Toolkiln-User", "bob")]):
        assert desk.host.post(path, json={}, headers=headers).status_code == 400
    assert body(desk.ask("Åse", "POST", path, {}))["user"] == "Åse"
    with pytest.raises(Exception, match="cannot be an end user's id"):
        desk.shop.agents.langchain_tools("desk")[2].invoke({}, {"configurable": {"user": None}})


def test_a_conversation_and_its_question_are_one_customers(desk):
    question = body(desk.chat("ann", order("cancel", text="x")))[-2]
    conversation = f"/v1/conversations/{question['conversation']}"
    for other in (
        lambda *how: desk.ask("bob", *how),
        lambda method, path, it=None: desk.host.request(method, path, json=it),
    ):
        assert (
            question["conversation"] not in other("GET", "/v1/conversations").text + other("GET", "/v1/approvals").text
        )
        assert other("GET", f"{conversation}/messages").status_code == 403
        assert (
            other("POST", "/v1/agents/desk/chat", {"text": "yes", "conversation": question["conversation"]}).status_code
            == 403
        )
        assert other("POST", f"/v1/approvals/{question['id']}", {"approve": True}).status_code == 404
    assert body(desk.ask("ann", "POST", f"/v1/approvals/{question['id']}", {"approve": True}))[-1]["status"] == "ok"
    assert desk.posts == [["ann", "x"]]


async def test_a_customer_cannot_approve_a_call_that_needs_an_admin(desk):
    question = body(desk.chat("ann", order("refund", text="x")))[-2]
    path = f"/v1/approvals/{question['id']}"
    assert 'Only an admin may approve this. It is for the user "ann"' in question["text"]
    assert "Only an admin" in problem(desk.ask("ann", "POST", path, {"approve": True}), 403, "forbidden")
    assert "Only an admin" in body(desk.chat("ann", "yes", question["conversation"]))[-1]["error"]
    assert "needs an admin's approval" in await by_mcp(desk, "ann", "c", "refund", {"text": "x"})
    own = await collect(desk.shop.agents.chat("desk", order("refund", text="y"), user="bob"))
    typed = await collect(desk.shop.agents.chat("desk", "yes", own[-1].conversation, user="bob"))
    assert ("Only an admin" in typed[-1].error, desk.posts) == (True, [])
    assert body(desk.served.admin.post(path, json={"approve": True}))[-1]["status"] == "ok"
    assert desk.posts == [["ann", "x"]]


def test_taking_the_admin_out_of_an_approval_needs_a_review(desk):
    for approval, client in (('"admin"', desk.served.admin), ("true", desk.served.author)):
        body(
            client.post(
                "/v1/tools", json={"source": with_context("waive", "return 1", header=f"approval = {approval}")}
            ),
            201,
        )
        body(client.post("/v1/tools/waive/tests", json={}))
        published = client.post("/v1/tools/waive/publish")
    assert "until an admin has reviewed it" in problem(published, 403, "forbidden")


def test_an_example_carries_a_user_and_a_state_into_publishing_and_an_export(shop, tmp_path):
    source = with_context("basket", f"if not item: {ORDERS}\n{CART}", "item: str")
    shop.tools.add(source)
    assert shop.tools.test("basket", {"item": ""}, ["kettle"], user="ann").passed
    shop.tools.confirm("basket", shop.tools.test("basket", {"item": "b"}, state={"cart": ["a"]}))
    assert [run.passed for run in shop.tools.test_examples("basket", 'item,user,expect\n,bob,"[""ladder""]"')] == [True]
    shop.tools.publish("basket")
    shop.tools.export("basket", tmp_path / "out")
    exported = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:langsmith_plugin", "-p", "no:schemathesis"],
        cwd=tmp_path / "out",
        capture_output=True,
        text=True,
    )
    assert "4 passed" in exported.stdout
    shop.tools.add(source.replace("context.user", "'ann'"))
    with pytest.raises(ToolkilnError, match='for the user "bob"'):
        shop.tools.publish("basket")
    shop.tools.delete("basket")
    shop.tools.add(tmp_path / "out")
    assert [(one.user, one.state) for one in shop.tools.examples("basket")] == [
        ("ann", None),
        (None, {"cart": ["a"]}),
        ("bob", None),
    ]


async def test_chat_takes_a_user_in_an_example(model_server, shop):
    model_server.will_say(fenced(with_context("my_orders", ORDERS)))
    events = await collect(shop.chat.send('/new my orders; my_orders(user="ann") gives ["kettle"]'))
    assert (events[-2].kind, shop.tools.examples("my_orders")[0].user) == ("publish", "ann")
    assert "context.user" in model_server.requests[0]["messages"][0]["content"]


def test_typescript_has_the_user_and_the_call_id(shop):
    above = 'import type { ToolContext } from "toolkiln";'
    shop.tools.add(
        ts_tool("return [context.user, context.callId.length]", parameters="context: ToolContext", above=above)
    )
    assert [shop.tools.test("probe", user=user).result for user in ("ann", None)] == [
        ["ann", 36],
        [shop.services.actor.name, 36],
    ]


def test_an_author_reads_real_data_as_a_user_only_on_a_token_that_is_for_users(desk):
    path, given = "/v1/tools/ticket/tests", {"input": {"text": "as ann"}, "user": "ann"}
    assert "--for-users" in problem(desk.served.author.post(path, json=given), 403, "forbidden")
    trusted = desk.served.client(desk.shop.tokens.create("trusted", "author", for_users=True).token)
    assert "ann" in body(trusted.post(path, json=given))["held"]["body"]


def test_only_an_admin_sends_a_tests_request_if_calls_need_an_admin(desk):
    for name, client, status in (("refund", "author", 403), ("cancel", "author", 200), ("refund", "admin", 200)):
        post, path, given = getattr(desk.served, client).post, f"/v1/tools/{name}/tests", {"input": {"text": "mine"}}
        sent = len(desk.site.seen)
        assert body(post(path, json=given))["held"]
        assert (post(path, json=given | {"send": True}).status_code, len(desk.site.seen) - sent) == (
            status,
            status == 200,
        )


@pytest.fixture
def author(shop, site):
    """For a tool that asks a server about `context.user`."""
    site.routes["/orders"] = lambda request: (200, "kettle")
    fetch = f"return urllib.request.urlopen('{site.url}/orders?for=' + context.user).read().decode()"
    above, header = "import urllib.request\nfrom toolkiln import ToolContext", f'hosts = ["{site.host}"]'
    shop.tools.add(tool(fetch, parameters="context: ToolContext", above=above, header=header))
    return shop.desk_of(Actor(name="writer", role="author"))


def test_an_author_replays_a_customers_data_only_once_it_is_an_example(shop, site, author):
    assert shop.tools.test("probe", user="c8").result == "kettle"
    assert author.tools.test("probe", user="c8", offline=True).failure == "unrecorded"
    assert shop.tools.test("probe", {}, "kettle", user="c8").passed
    assert author.tools.test("probe", user="c8", offline=True).result == "kettle"
    site.routes["/orders"] = lambda request: (200, "ladder")
    assert not shop.tools.test("probe", {}, "kettle", user="c8").passed
    assert author.tools.test("probe", user="c8", offline=True).failure == "unrecorded"


def test_an_example_with_no_user_replays_for_whoever_tests_it(shop, author):
    assert author.tools.test("probe", {}, "kettle").passed
    assert shop.tools.test("probe", {}, "kettle", offline=True).passed
