"""The official `openai` and `mcp` clients, unchanged."""

import asyncio
import json
import socket

import httpx2
import openai
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.http import PATIENCE, Served, body, held_reply, problem
from tests.support.servers import calls, chunk, streamed

ASK = [{"role": "user", "content": "What is 2 + 3?"}]


@pytest.fixture(scope="module")
def client(served):
    with openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.caller.token) as client:
        yield client


def mcp_client(url, token, mode="auto"):
    """The HTTP client, which is the caller's to close, and the MCP client on it."""
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE, verify=False)
    return http, Client(streamable_http_client(url, http_client=http), mode=mode)


def test_agents_are_models(served, client):
    served.shop.agents.pause(served.shop.agents.create("asleep").name)
    models = {model.id for model in client.models.list()}
    assert models & {"sums", "asleep"} == {"sums"}
    assert client.models.retrieve("sums").owned_by == "acme"


def test_a_completion_is_the_same_streamed_or_not(served, client, model):
    model.will_say(*[calls(("add", {"a": 2, "b": 3}), text="Let me see."), "It is\n5."] * 2)
    whole = client.chat.completions.create(model="sums", messages=ASK, temperature=0.2)
    with client.chat.completions.stream(model="sums", messages=ASK, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    assert whole.usage == streamed.usage
    assert 0 < whole.usage.prompt_tokens == whole.usage.total_tokens - whole.usage.completion_tokens
    for completion in (whole, streamed):
        [choice] = completion.choices
        assert (choice.message.role, choice.finish_reason) == ("assistant", "stop")
        assert choice.message.content == "Let me see.\n\nIt is\n5."
        events = body(served.caller.get(f"/v1/conversations/{completion.id.removeprefix('chatcmpl-')}/events"))
        assert [event["run"]["result"] for event in events if event["type"] == "call"] == [5]


def test_a_whole_completion_holds_no_thoughts(client, model):
    model.will_say(
        streamed(iter([chunk("The user wants a sum."), chunk("</think>5."), chunk(finish="stop")])), "Again."
    )
    # The second reply shows that the next one is not held back as thoughts.
    replies = [client.chat.completions.create(model="sums", messages=ASK) for _ in range(2)]
    assert [reply.choices[0].message.content for reply in replies] == ["5.", "Again."]


def test_the_history_of_a_chat_ui_reaches_the_model(client, model):
    model.will_say("Six.")
    messages = [
        {"role": "developer", "content": "Spell numbers out."},
        *ASK,
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "tool_call_id": "theirs", "content": "5"},
        {"role": "assistant", "content": "Five."},
        {"role": "user", "content": [{"type": "text", "text": "And"}, {"type": "text", "text": "one more?"}]},
    ]
    client.chat.completions.create(model="sums", messages=messages)
    system, *rest = (said["content"] for said in model.requests[-1]["messages"])
    assert "Spell numbers out." in system
    assert rest == ["What is 2 + 3?", "Five.", "And\none more?"]


def test_an_earlier_image_does_not_break_a_chat(client, model):
    model.will_say("Five.")
    parts = [{"type": "text", "text": "See this."}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    messages = [{"role": "user", "content": parts}, {"role": "assistant", "content": "I cannot."}, *ASK]
    assert client.chat.completions.create(model="sums", messages=messages).choices[0].message.content == "Five."
    assert model.requests[-1]["messages"][1]["content"].startswith("See this.\n[A part of type 'image_url'")


@pytest.mark.parametrize(
    ("fields", "runs"),
    [
        ({"messages": ASK, "tool_choice": "none"}, False),
        ({"messages": [*ASK, {"role": "assistant", "content": "It is"}]}, False),
        ({"messages": [*ASK, {"role": "assistant", "content": ""}], "tool_choice": "auto"}, True),
    ],
    ids=["none", "continue", "an empty place for the reply"],
)
def test_no_tool_runs_for_a_choice_of_none_or_for_continue(client, model, fields, runs):
    model.will_say(calls(("add", {"a": 2, "b": 3})), "five.")
    assert client.chat.completions.create(model="sums", **fields).choices[0].message.content == "five."
    assert ("tools" in model.requests[0], model.requests[1]["messages"][-1]["content"] == "5") == (runs, runs)


@pytest.mark.parametrize("stream", [False, True])
def test_errors_reach_the_client_as_its_own_and_a_failed_turn_is_not_repeated(client, model, stream):
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    for asking, fields, kind, words in [
        (client.with_options(api_key="wrong"), {}, openai.AuthenticationError, "unknown"),
        (client, {"model": "sum"}, openai.NotFoundError, "Did you mean sums"),
        (client, {"messages": picture}, openai.BadRequestError, "only text"),
        (client, {"n": 2}, openai.UnprocessableEntityError, "`n`"),
        (client, {}, openai.APIError, "no reply was queued"),
    ]:
        with pytest.raises(kind) as caught:
            list(asking.chat.completions.create(**{"model": "sums", "messages": ASK, "stream": stream} | fields))
        assert words in caught.value.body["message"]
    assert len(model.requests) == 1


@pytest.mark.parametrize("stream", [False, True])
async def test_hanging_up_on_a_completion_cancels_its_turn(served, model, stream):
    asked, release = held_reply(model, "Too late.")
    content = json.dumps({"model": "sums", "messages": ASK, "stream": stream})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {served.caller.token}\r\n"
    with socket.create_connection(("127.0.0.1", served.nobody.base_url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n{content}".encode())
        assert asked.wait(PATIENCE)
    [newest] = served.shop.chat.list(limit=1)
    assert [event.status async for event in served.shop.chat.follow(newest.id)] == ["cancelled"]
    release.set()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_calls_are_made_as_the_holder_until_the_token_is_revoked(served, mode):
    holder = served.holder(f"mcp-{mode}", "caller")
    http, client = mcp_client(f"{served.url}/mcp/sums", holder.token, mode)
    async with http, client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["add"]
        assert (await client.call_tool("add", {"a": 2, "b": 3})).structured_content == {"result": 5}
    assert [(row.action, row.agent) for row in served.shop.audit.list(actor=f"mcp-{mode}")] == [("call", "sums")]
    problem(holder.post("/mcp/none", json={}), 404, "not_found")
    served.shop.tokens.revoke(f"mcp-{mode}")
    problem(holder.post("/mcp/sums", json={}), 401, "unauthenticated")


def test_mcp_is_closed_to_other_sites_pages(served):
    def ping(origin):
        return served.caller.post(
            "/mcp/sums", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}, headers={"Origin": origin}
        )

    for origin in ("https://example.com", "http://localhost.example.com"):
        problem(ping(origin), 403, "forbidden")
    for origin in ("http://localhost:6274", "vscode-file://vscode-app"):
        assert ping(origin).status_code == 200


async def test_an_mcp_subscription_does_not_hold_up_a_shutdown(served, capfd):
    with Served(served.shop, roles=()) as second:
        http, client = mcp_client(f"{second.url}/mcp/sums", served.caller.token)
        async with http, client, client.listen(tools_list_changed=True):
            await asyncio.to_thread(second.stop)
    # uvicorn logs an error if it has to cut a response off.
    assert "ERROR" not in capfd.readouterr().err
