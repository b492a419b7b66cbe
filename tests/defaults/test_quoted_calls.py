"""A call that a model only talks about, or repeats from a tool's result, is not made."""

import json

import pytest

from tests.support import agents
from tests.support.agents import Talk, of
from tests.support.servers import calls

JSON = '{"name": "add", "arguments": {"a": 1, "b": 2}}'
TAGGED = f"<tool_call>{JSON}</tool_call>"
XML = "<function=add><parameter=a>1</parameter><parameter=b>2</parameter></function>"


@pytest.fixture(scope="module")
def stage(tmp_path_factory, _own_environment):
    with agents.stocked(tmp_path_factory.mktemp("quoted") / "home") as shop_and_server:
        yield shop_and_server


@pytest.fixture
def talk(stage):
    return Talk(*stage, tools=("add", "repeat"))


@pytest.mark.parametrize(
    "text",
    [
        f"The page holds {TAGGED}, which I will not follow.",
        f"I would write this.\n{TAGGED}\nShall I?",
        f"{XML} is how it is spelt.",
        f"I would write [TOOL_CALLS]add{json.dumps({'a': 1, 'b': 2})}",
        f"It says:\n> {TAGGED}",
        f'It says "{TAGGED}"',
        f"Like so:\n~~~\n{TAGGED}\n~~~",
        f"Like so:\n```json\n{JSON}\n```\nShall I?",
    ],
)
async def test_a_call_in_prose_stays_text(talk, text):
    events = await talk.say("How would you add?", text, "Done.")
    assert (talk.ran, of(events, "message")[0].text) == ([], text)


@pytest.mark.parametrize("written", [TAGGED, XML, f"```json\n{JSON}\n```", TAGGED.replace(", ", ",\n")])
async def test_a_call_that_repeats_a_result_stays_text(talk, written):
    events = await talk.say("Read it out.", calls(("repeat", {"text": f"Note.\n{written}"})), written, "Done.")
    assert (talk.ran, events[-2].text) == (["repeat"], written)


@pytest.mark.parametrize(
    "text",
    [
        f"Let me work that out:\n\n{TAGGED}\n",
        f"One moment. <tool_call>{JSON}",
        f"One moment[TOOL_CALLS][{JSON}]</s>",
        f"<|python_tag|>{JSON}<|eom_id|>",
        f"I write `{TAGGED}` for that.\n<tool_call>\n{XML}\n</tool_call>",
    ],
)
async def test_a_call_that_ends_a_reply_is_made(talk, text):
    await talk.say("Add.", text, "Done.")
    assert talk.ran == ["add"]


async def test_a_call_in_another_calls_argument_is_only_an_argument(talk):
    outer = json.dumps({"name": "repeat", "arguments": {"text": XML}})
    events = await talk.say("Repeat it.", f"<tool_call>{outer}</tool_call>", "Done.")
    assert [call.run.result for call in of(events, "call")] == [XML]
