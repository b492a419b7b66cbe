"""Bodies and addresses as people and programs really send them."""

import json

import pytest

from tests.support.http import body, problem
from tests.support.tools import published, tool

CALL = "/v1/tools/add/calls"


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "text/plain", "application/json; charset=utf-8"])
def test_json_is_read_whatever_it_is_called_and_with_a_byte_order_mark(served, kind):
    content = '{"input": {"a": 1,\r\n"b": 2}}'.encode("utf-8-sig")
    assert body(served.caller.post(CALL, content=content, headers={"Content-Type": kind}))["result"] == 3


@pytest.mark.parametrize(
    "value",
    [b"NaN", b"-Infinity", rb'"\ud800"', b'"\xff"', b"[" * 100_000, b"9" * 5000, b"'a'"],
    ids=lambda v: str(v[:9]),
)
def test_what_is_not_json_is_refused_with_its_place(served, value):
    response = served.caller.post(CALL, content=b'{"input": {"b": 1, "a": ' + value + b"}}")
    assert "line 1 column" in problem(response, 422, "invalid")


@pytest.mark.parametrize("value", [b"1e999", rb'"\u0000"', b"[" * 150 + b"]" * 150], ids=["huge", "nul", "deep"])
def test_awkward_json_makes_a_failed_run(served, value):
    assert body(served.caller.post(CALL, content=b'{"input": {"b": 1, "a": ' + value + b"}}"))["failure"] == "arguments"
    expecting = served.author.post("/v1/tools/add/tests", content=b'{"input": {}, "expect": ' + value + b"}")
    if value.startswith(b'"'):
        assert body(expecting)["matched"] is False
    else:
        assert "The expected value" in problem(expecting, 400, "bad_request")


@pytest.mark.parametrize("value", [b"1e999", b"[" * 190 + b"]" * 190], ids=["huge", "deep"])
def test_a_run_that_is_handed_back_cannot_bring_in_what_no_test_could(served, value):
    run = served.author.post("/v1/tools/add/tests", json={"input": {"a": 111, "b": 0}}).content
    forged = b'{"run": ' + run.replace(b'"a":111', b'"a":' + value) + b"}"
    problem(served.author.post("/v1/tools/add/confirm", content=forged), 400, "bad_request")


def test_awkward_text_from_a_tool_is_still_a_response(served):
    source = tool("print(chr(code))\nreturn {chr(code): chr(code)}", parameters="code: int", name="character")
    published(served.shop, source, {"code": 65})
    nul, half, separator = (
        body(served.caller.post("/v1/tools/character/calls", json={"input": {"code": code}}))
        for code in (0, 0xD800, 0x2028)
    )
    assert (nul["result"], separator["result"], separator["output"]) == ({"\0": "\0"}, {"\u2028": "\u2028"}, "\u2028\n")
    assert (half["failure"], half["error"].partition(":")[0]) == ("exception", "UnicodeEncodeError")
    rows = body(served.author.get("/v1/audit?tool=character&action=call"))
    assert [row["outcome"] for row in rows] == ["ok", "failed", "ok"]


def test_a_wrong_field_is_named(served):
    for url, sent, field in [
        ("/v1/tools/add/tests", {"input": {}, "expected": 3}, "expected"),
        ("/v1/approvals/any", {"approve": "no"}, "approve"),
        ("/v1/tools", None, "body"),
        ("/v1/tools", [], "body"),
    ]:
        response = served.author.post(url, json=sent)
        assert f"`{field}`" in problem(response, 422, "invalid")
        assert response.json()["error"]["param"] == field
    assert "`limit`" in problem(served.author.get("/v1/tools?limit=1001"), 422, "invalid")


def test_odd_names_are_not_found(served):
    for name in ("a%00b", "%ED%A0%80", "%0D%0ASet-Cookie:a", "x" * 5000):
        for url in (f"/v1/tools/{name}", f"/v1/agents/{name}", f"/v1/conversations/{name}/events"):
            problem(served.author.get(url), 404, "not_found")
        assert body(served.author.get(f"/v1/audit?tool={name}")) == []


@pytest.mark.parametrize(
    "value", [b"NaN", b"1e999", rb'"\ud800"', rb'"\u0000"', b"[" * 100_000], ids=lambda v: str(v[:9])
)
@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_mcp_answers_awkward_json_with_an_error_of_its_own(served, value, version):
    meta = {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"name": "add", "arguments": {"a": "HERE", "b": 1}, "_meta": meta if version > "2026" else {}}
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    headers = {"Mcp-Protocol-Version": version, "Mcp-Method": "tools/call", "Mcp-Name": "add"}
    assert '"result":3' in served.caller.post("/mcp/sums", content=call.replace(b'"HERE"', b"2"), headers=headers).text
    response = served.caller.post("/mcp/sums", content=call.replace(b'"HERE"', value), headers=headers)
    assert response.status_code in (200, 400)
    assert '"isError":true' in response.text or "-32700" in response.text
