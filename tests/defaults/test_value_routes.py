"""Whichever way a call arrives, its digits reach the tool, and its answer reaches the caller."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.mcp.test_server import connected
from tests.support.agents import Talk, of, stocked
from tests.support.http import Served, body
from tests.support.servers import call_delta, chunk, streamed
from tests.support.tools import collect, fenced, published, tool
from toolkiln.cli import main
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop
from toolkiln.tui import schemas

ABOVE = "from decimal import Decimal\nfrom pydantic import BaseModel\n\nclass Line(BaseModel):\n    price: Decimal\n"
DIGITS = tool(
    "return [rate, lines[0].price, repr(other)]",
    parameters="rate: Decimal, lines: list[Line], other=None",
    above=ABOVE,
    name="digits",
)
INPUT = '{"rate": 1.123456789012345678, "lines": [{"price": 0.10}], "other": 2.50}'
RESULT = ["1.123456789012345678", "0.10", "2.5"]
PAIR = tool("return {'ids': [2**53 + 1, 2**53 - 1]}", parameters="pair: tuple[int,str]", name="pair")
CALL = f'{{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {{"name": "digits", "arguments": {INPUT}}}}}'


@pytest.fixture(scope="module")
def stock(tmp_path_factory, _own_environment):
    with stocked(tmp_path_factory.mktemp("routes") / "home") as (shop, server):
        published(shop, DIGITS, json.loads(INPUT))
        published(shop, PAIR, {"pair": [1, "a"]})
        yield shop, server


@pytest.fixture
def talk(stock):
    return Talk(*stock, tools=("digits", "pair", "run_python"))


def command(*arguments):
    return CliRunner().invoke(main, ["tools", *arguments])


def test_digits_from_the_command_line_are_kept_in_the_example(shop):
    shop.tools.add(DIGITS)
    expect = '[1.123456789012345678, 0.10, "2.5"]'
    assert command("test", "digits", "--input", INPUT, "--expect", expect.replace("678,", "679,")).exit_code == 1
    assert command("test", "digits", "--input", INPUT, "--expect", expect).exit_code == 0
    [saved] = shop.tools.test_examples("digits")
    assert (saved.result, saved.passed, saved.expect[0]) == (RESULT, True, RESULT[0])
    shop.tools.publish("digits")
    assert json.loads(command("call", "digits", "--input", INPUT).stdout) == RESULT


def test_a_float_result_meets_an_expectation_with_more_digits(shop):
    shop.tools.add(tool("return math.pi", above="import math"))
    assert command("test", "probe", "--expect", "3.14159265358979323846").exit_code == 0


def test_a_repeated_key_is_refused(shop):
    shop.tools.add(tool("return a", parameters="a: int"))
    assert "the key 'a' twice" in command("test", "probe", "--input", '{"a": 1, "a": 2}').output


def test_digits_from_a_json_file(shop):
    shop.tools.add(DIGITS)
    assert [run.result for run in shop.tools.test_examples("digits", f'[{{"input": {INPUT}}}]')] == [RESULT]


def test_digits_from_the_apps_form(talk):
    schema = talk.shop.tools.get("digits").input_schema
    typed = {"rate": RESULT[0], "lines": '[{"price": 0.10}]', "other": "2.50"}
    arguments = {name: schemas.argument(text, schema["properties"][name], schema) for name, text in typed.items()}
    assert talk.shop.tools.test("digits", arguments).result == RESULT


def test_digits_over_http_and_mcp(talk):
    with Served(talk.shop, roles=("caller",)) as served:
        plain = served.caller.post("/v1/tools/digits/calls", content=f'{{"input": {INPUT}}}')
        accept = {"Accept": "application/json, text/event-stream"}
        by_mcp = served.caller.post(f"/mcp/{talk.agent}", content=CALL, headers=accept)
    assert body(plain)["result"] == RESULT
    assert json.loads(by_mcp.text.partition("data:")[2])["result"]["structuredContent"] == {"result": RESULT}


def test_digits_over_mcp_on_stdio(talk):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    serve = [sys.executable, "-m", "toolkiln", "mcp", "--agent", talk.agent]
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line in (json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}), CALL):
            print(line, file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
    assert reply["result"]["structuredContent"] == {"result": RESULT}


@pytest.mark.parametrize(
    ("name", "arguments", "structured"),
    [
        ("pair", {"pair": [1, "a"]}, {"ids": ["9007199254740993", 2**53 - 1]}),
        ("run_python", {"code": "print(6 * 7)"}, {"result": None, "printed": "42\n"}),
    ],
)
async def test_the_whole_answer_is_in_mcps_structured_content(talk, name, arguments, structured):
    async with connected(talk.shop, talk.agent, "auto") as client:
        reply = await client.call_tool(name, arguments)
    assert reply.structured_content == structured


async def test_a_tuple_has_items_over_mcp(talk):
    async with connected(talk.shop, talk.agent, "auto") as client:
        listed = {found.name: found.input_schema for found in (await client.list_tools()).tools}
    assert listed["pair"]["properties"]["pair"].get("items") == {"anyOf": [{"type": "integer"}, {"type": "string"}]}


def test_a_tuple_has_items_for_langchain(talk):
    tools = {found.name: found for found in talk.shop.agents.langchain_tools(talk.agent)}
    assert tools["pair"].args["pair"].get("items") == {"anyOf": [{"type": "integer"}, {"type": "string"}]}


async def test_digits_in_a_models_call_outlast_the_question(talk):
    published(
        talk.shop,
        "# /// script\n# [tool.toolkiln]\n# approval = true\n# ///\n" + DIGITS.replace("def digits", "def wire"),
        json.loads(INPUT),
    )
    talk.shop.agents.attach(talk.agent, "wire")
    call = call_delta("wire", INPUT, index=0, id="call_0", type="function")
    asked = await talk.say("Go.", streamed(call + chunk(finish="tool_calls") + "data: [DONE]\n\n"))
    assert asked[-1].status == "waiting"
    assert [event.run.result for event in of(await talk.say("yes", "Done."), "call")] == [RESULT]


@pytest.mark.parametrize(
    "example", [INPUT, "digits(1.123456789012345678, [{'price': 0.10}], 2.50)"], ids=["json", "python"]
)
async def test_digits_in_a_chats_example(home, example):
    model = ScriptedModel()
    model.queue("draft", [fenced(DIGITS)])
    with ScriptedWorkshop(home, model) as shop:
        await collect(shop.chat.send(f"/new show digits. {example} gives {json.dumps(RESULT)}", shop.chat.create()))
        assert [run.result for run in shop.tools.test_examples("digits")] == [RESULT]


def test_an_exported_test_binds_and_encodes_as_the_sandbox_does(shop, tmp_path):
    above = "from datetime import time\nfrom pydantic import BaseModel, Field\n\nclass Out(BaseModel):\n    size: float = Field(alias='n')\n"
    shop.tools.add(
        tool("return Out(n=len(data) or float('inf'))", parameters="data: bytes, at: time = time(9)", above=above)
    )
    shop.tools.test("probe", {"data": "aGk="}, expect={"n": 2})
    shop.tools.test("probe", {"data": ""}, expect={"n": "Infinity"})
    shop.tools.test("probe", {"data": "", "at": 1430}, expect_error="time of day")
    shop.tools.export("probe", tmp_path / "out")
    examples = tmp_path / "out" / "probe.examples.json"
    wrong = {"input": {"data": "", "at": "noon"}, "expect_error": "words that it never says"}
    examples.write_text(json.dumps([*json.loads(examples.read_text()), wrong]))
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rf", "--tb=no", "-p", "no:cacheprovider"],
        cwd=tmp_path / "out",
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert ("1 failed, 4 passed" in ran.stdout, "noon" in ran.stdout) == (True, True), ran.stdout
