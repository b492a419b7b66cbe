"""Files in an agent's chat."""

import pytest
from click.testing import CliRunner
from langchain_core.tools import ToolException

from tests.support.agents import Talk, of
from tests.support.http import Served
from tests.support.servers import calls
from tests.support.tools import collect, published, tool
from toolkiln.cli import main

WRITE = tool("return io.BytesIO(text.encode())", parameters="text: str", above="import io", name="write")
READ = tool(
    "return file.read_text()",
    parameters="file: File",
    above="from toolkiln import File",
    header="approval = true",
    name="read",
)


@pytest.fixture(scope="module")
def stage(stage):
    published(stage[0], WRITE, {"text": "a"})
    published(stage[0], READ, {"file": {"name": "a", "data": "YQ=="}})
    return stage


@pytest.fixture
def talk(stage):
    return Talk(*stage, tools=("write", "read", "refund", "run_python"))


async def agree(talk, events):
    return await collect(talk.shop.chat.decide(of(events, "pending")[0].id, approve=True))


async def test_a_file_goes_to_another_tool_by_a_name_that_leaves_no_doubt(talk):
    named = {"file": {"name": "file.bin", "data": ""}}
    events = await talk.say("go", calls(("read", named), ("write", {"text": "one"}), ("read", named)), "Done.")
    [call] = of(await agree(talk, events), "call")
    assert ("no file named" in talk.told[0], call.input, call.run.result) == (True, named, "one")
    wanted = calls(("write", {"text": "two"}), ("read", named), ("read", {"file": "file.bin#2"}))
    await agree(talk, await talk.say("again", wanted, "Done."))
    assert ('file.bin#1, from write(text="one")' in talk.told[-2], talk.told[-1]) == (True, '"two"')


async def test_a_script_passes_on_its_own_file_and_nobody_gets_an_empty_one_by_a_name(talk):
    events = await talk.say("go", calls(("run_python", {"code": "read(write('one'))"})), "Done.")
    [call] = of(await agree(talk, events), "call")
    assert call.run.result == "one"
    named = {"file": {"name": "file.bin", "data": ""}}
    assert "no file named" in talk.shop.agents.call(talk.agent, "run_python", {"code": f"read(**{named})"}).error
    [read] = (one for one in talk.shop.agents.langchain_tools(talk.agent) if one.name == "read")
    with pytest.raises(ToolException, match="no file named"):
        read.invoke(named)


async def test_a_scripts_files_outlast_its_wait_for_approval(talk):
    events = await talk.say("go", calls(("run_python", {"code": "write('one')\nrefund(1)"})), "Done.")
    [call] = of(await agree(talk, events), "call")
    assert [one.data for one in call.run.files] == [b"one"]


def test_the_cli_saves_them(talk, tmp_path):
    talk.server.will_say(calls(("write", {"text": "one"})), "Done.")
    CliRunner().invoke(main, ["agents", "chat", talk.agent, "-m", "go", "--save", str(tmp_path)])
    assert (tmp_path / "file.bin").read_text() == "one"


@pytest.mark.parametrize("answer", ["approve", "decline"])
def test_the_cli_saves_those_that_follow_an_approval(talk, tmp_path, answer):
    talk.server.will_say(calls(("refund", {"amount": 1})), calls(("write", {"text": "one"})), "Done.")
    told = CliRunner().invoke(main, ["agents", "chat", talk.agent, "-m", "go", "--save", str(tmp_path)]).output
    command = told.partition("Or: toolkiln ")[2].partition(" (or decline)")[0]
    assert CliRunner().invoke(main, command.replace("approve", answer, 1)).exit_code == 0
    assert (tmp_path / "file.bin").read_text() == "one"


def test_the_cli_sends_a_file_as_the_live_version_takes_it(talk, tmp_path):
    (file := tmp_path / "a.txt").write_text("a")
    one = tool("return file.name", parameters="file: File", above="from toolkiln import File", name="named")
    published(talk.shop, one, {"file": {"name": "a", "data": "YQ=="}})
    talk.shop.agents.attach(talk.agent, "named")
    talk.shop.tools.add(one.replace("file: File", "file: list[File]"))
    for command in (["tools", "call"], ["agents", "call", talk.agent]):
        assert CliRunner().invoke(main, [*command, "named", "--file", f"file={file}"]).stdout == '"a.txt"\n'


def test_the_openai_route_says_that_it_cannot_deliver_one(talk):
    talk.server.will_say(calls(("write", {"text": "one"})), "Done.")
    with Served(talk.shop) as served:
        asked = {"model": talk.agent, "messages": [{"role": "user", "content": "go"}]}
        reply = served.admin.post("/v1/chat/completions", json=asked).json()["choices"][0]["message"]["content"]
    assert ("cannot deliver file.bin" in reply, reply.endswith("\n\nDone.")) == (True, True)
