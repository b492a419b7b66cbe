"""Each way that a model server fails gives one clear message, and loses nothing."""

import asyncio
import json
import os
import socket
import ssl

import pytest
import trustme
from jsonschema import validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph

from tests.support.servers import Site, chunk, streamed
from tests.support.tools import ADD, collect, fenced
from toolkiln import Workshop

NEW = "/new add two numbers; 1 and 2 gives 3"
AT_ONCE = {"retry-after-ms": "1"}
FAULTS = {
    "wrong key": ([(401, {"error": {"message": "bad key key-for-the-mock"}})], "Check OPENAI_API_KEY"),
    "unknown model": ([(404, {})], "does not have the model mock"),
    "blocked region": ([(403, {"error": {"message": "Country not supported"}})], "Country not supported"),
    "masked reason": ([(401, {"error": {"message": "key-for-the-mock has expired"}})], "[key] has expired"),
    "unverified": ([(404, {"error": {"message": "Verify your organization"}})], "Verify your organization"),
    "reason in a list": ([(400, [{"error": {"code": 400, "message": "Bad field"}}])], "HTTP 400: Bad field"),
    "reason as a string": ([(400, {"error": "No model loaded"})], "HTTP 400: No model loaded"),
    "reason as details": ([(422, {"detail": [{"msg": "Field required", "input": "x"}]})], "422: Field required."),
    "a provider's reason": ([(400, {"error": {"message": "Failed", "metadata": {"raw": "Bad role"}}})], "Bad role"),
    "a string in the stream": ([streamed('data: {"error": "Model unloaded"}\n\n')], "Model unloaded"),
    "rate limit": ([(429, {"error": {"message": "key-for-the-mock is too fast"}}, AT_ONCE)] * 3, "rate limit"),
    "server error": ([(500, "<html>oops</html>", AT_ONCE)] * 3, "HTTP 500"),
    "token limit": ([streamed(chunk(fenced(ADD)[:-20]) + chunk(finish="length"))], "cut off"),
    "stream ends early": ([streamed(chunk(fenced(ADD)))], "cut off"),
    "connection drops": ([(200, chunk("def"), {"Content-Length": "9999"})], "cut off"),
    "error in the stream": ([streamed('data: {"error": {"message": "overloaded"}}\n\n')], "overloaded"),
    "web page": ([(200, "<html>Welcome</html>")], "not as an OpenAI-compatible server"),
    "not JSON": ([streamed("data: {{{\n\n")], "not as an OpenAI-compatible server"),
}


async def say(shop, text):
    return await collect(shop.chat.send(text, conversation="c"))


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_is_one_message_and_retry_goes_on(model_server, shop, fault):
    replies, message = FAULTS[fault]
    model_server.will_say(*replies)
    done = (await say(shop, NEW))[-1]
    assert done.status == "failed"
    assert message in done.error
    assert "key-for-the-mock" not in done.error
    assert shop.tools.list() == []

    model_server.will_say(fenced(ADD))
    assert (await say(shop, "/retry"))[-2].kind == "publish"


async def test_a_dead_endpoint_is_named(home, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://user:hidden@127.0.0.1:{unused.getsockname()[1]}/v1")
        with Workshop(home) as shop:
            error = (await say(shop, NEW))[-1].error
    assert "Could not connect to the model server at 127.0.0.1" in error
    assert "hidden" not in error


async def test_a_stalled_server_times_out(model_server, home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_MODEL_TIMEOUT", "0.5")
    model_server.will_stall()
    with Workshop(home) as shop:
        assert "did not answer within 0.5 s" in (await say(shop, NEW))[-1].error


async def test_a_server_with_no_schemas_key_or_model_name_works(model_server, home, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("TOOLKILN_MODEL")
    reply = '<think>hm {}</think>Sure:\n```json\n{"actions": [{"do": "list"}]}\n```'
    model_server.will_say((400, {}), streamed('data: {"choices": []}\n\n' + chunk(reply, finish="stop")))
    with Workshop(home) as shop:
        assert "no tools yet" in (await say(shop, "what do I have?"))[-2].text
    first, second = model_server.requests
    assert ("response_format" in first, "response_format" in second, second["model"]) == (True, False, "mock")
    assert not {"temperature", "max_tokens"} & second.keys()


async def test_any_value_in_a_schema_names_its_types(model_server, shop):
    model_server.will_say(fenced(ADD), {"examples": [{"input": {"a": 2, "b": 3}, "expect": 5}]})
    await say(shop, "/new add two numbers. Try it with two apples and three pears")
    schema = model_server.requests[-1]["response_format"]["json_schema"]["schema"]
    expect = schema["properties"]["examples"]["items"]["properties"]["expect"]
    assert "number" in expect.get("type", ())
    for value in (5, 0.5, "five", None, True, {"a": [1]}, [[1, {}], "x"]):
        validate(value, expect)


async def test_a_model_that_speaks_only_responses_drafts(model_server, shop):
    events = [{"type": "response.output_text.delta", "delta": fenced(ADD)}, {"type": "response.completed"}]
    model_server.routes["/v1/responses"] = lambda _: streamed(f"data: {json.dumps(one)}\n\n" for one in events)
    model_server.will_say((404, {"error": {"message": "This model is only supported in v1/responses."}}))
    assert (await say(shop, NEW))[-1].status == "waiting"
    assert "add two numbers" in model_server.requests[-1]["input"][-1]["content"]


def models_at(url, home, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    with Workshop(home) as shop:
        return shop.services.doctor.model(shop.model)


def listing(site):
    site.routes["/v1/models"] = lambda _: (200, {"data": [{"id": "mock"}]})
    return site


def test_a_private_authority_is_trusted_beside_the_usual_ones(home, tmp_path, monkeypatch):
    usual, private, unknown = trustme.CA(), trustme.CA(), trustme.CA()
    for name, authority in {"SSL_CERT_FILE": usual, "TOOLKILN_CA_BUNDLE": private}.items():
        authority.cert_pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setattr("toolkiln.model.client._RETRIES", 0)
    for authority, status in ((usual, "ok"), (private, "ok"), (unknown, "warning")):
        authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        with listing(Site(tls)) as site:
            check = models_at(site.url, home, monkeypatch)
        assert check.status == status, check.text
    assert "TOOLKILN_CA_BUNDLE" in check.text


@pytest.fixture
def _no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.usefixtures("_no_proxies")
def test_a_proxy_serves_every_endpoint_but_this_machines(model_server, site, home, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", listing(site).url)
    assert (models_at(model_server.url, home, monkeypatch).status, site.seen) == ("ok", [])
    assert models_at("http://models.invalid", home, monkeypatch).status == "ok"
    assert site.seen[0].headers["Host"] == "models.invalid"


@pytest.mark.usefixtures("_no_proxies")
async def test_a_socks_proxy_is_used_or_explained(home, monkeypatch):
    async def proxy(reader, writer):
        for reply in (
            b"\5\0",
            b"\5\0\0\1" + bytes(6),
            b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{"data": []}',
        ):
            await reader.read(9999)
            writer.write(reply)
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        for scheme, text in (("socks5", "model at models.invalid"), ("socks4", "ALL_PROXY")):
            monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}")
            assert text in (await asyncio.to_thread(models_at, "http://models.invalid", home, monkeypatch)).text


async def test_a_turn_takes_nothing_from_the_graph_that_it_runs_in(model_server, shop):
    async def ask(_state):
        return (await say(shop, NEW))[-1].status

    model_server.will_say(fenced(ADD))
    graph = StateGraph(str).add_node(ask).set_entry_point("ask").compile(checkpointer=(saver := InMemorySaver()))
    assert await graph.ainvoke("", {"recursion_limit": 3, "configurable": {"thread_id": "t"}}) == "waiting"
    assert list(saver.storage["t"]) == [""]


@pytest.mark.parametrize("variable", ["LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"])
async def test_an_old_tracing_variable_fails_no_turn(model_server, shop, site, monkeypatch, variable):
    monkeypatch.setenv(variable, "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", site.url)
    shop.agents.create("helper")
    model_server.will_say("Hello.")
    assert (await say(shop, "/list"))[-1].error is None
    assert (await collect(shop.agents.chat("helper", "hi")))[-1].error is None
