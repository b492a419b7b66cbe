"""Model servers as they really behave. No quirk crashes a turn, runs a cut-off call or breaks the next turn."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.agents import Talk, of, streamed_text
from tests.support.servers import call_delta, calls, chunk, streamed
from tests.support.tools import published, tool
from toolkiln import Workshop
from toolkiln.domain.agents import Offer
from toolkiln.model import CutOff, Dialogue
from toolkiln.model.calling import in_text, schemas
from toolkiln.model.scripted import ScriptedModel

ONE, TWO = '{"a": 1, "b": 2}', '{"a": 3, "b": 4}'
WRITTEN = f'{{"name": "add", "arguments": {ONE}}}'


def reply(*chunks, finish="tool_calls"):
    return streamed("".join([*chunks, chunk(finish=finish) if finish else ""]))


def typed(text, finish="stop"):
    """In pieces so small that they split every tag."""
    return reply(*(chunk(text[start : start + 3]) for start in range(0, len(text), 3)), finish=finish)


@pytest.fixture
def talk(stage):
    return Talk(*stage, tools=("add", "repeat"))


CALLS = {
    "no index or id": (reply(call_delta("add"), call_delta(None, ONE[:5]), call_delta(None, ONE[5:]), call_delta("add"), call_delta(None, TWO)), [3, 7]),
    "one index for all": (reply(call_delta("add", ONE, index=0, id="a"), call_delta("add", TWO, index=0, id="b")), [3, 7]),
    "one id for all": (reply(call_delta("add", ONE, index=0, id="a"), call_delta("add", TWO, index=1, id="a")), [3, 7]),
    "interleaved": (reply(call_delta("add", index=0), call_delta("add", index=1), call_delta(None, TWO, index=1), call_delta(None, ONE, index=0)), [3, 7]),
    "the name in every delta": (reply(*(call_delta("add", part, index=0) for part in (ONE[:5], ONE[5:], ""))), [3]),
    "an empty object first": (reply(call_delta("add", "{}", index=0), call_delta(None, ONE, index=0)), [3]),
    "no choices": (reply('data: {"choices": []}\n\n', call_delta("add", ONE), 'data: {"usage": {}}\n\n'), [3]),
    "empty arguments": (reply(call_delta("repeat", "")), ["x"]),
    "arguments as an object, or encoded twice": (reply(call_delta("add", json.loads(ONE)), call_delta("add", json.dumps(TWO), index=1)), [3, 7]),
    "stop despite calls": (reply(call_delta("add", ONE), finish="stop"), [3]),
    "in tags": (typed(f"<tool_call>\n{WRITTEN}\n</tool_call>\n<tool_call>{WRITTEN}</tool_call>"), [3, 3]),
    "as a marked list": (typed(f"<|tool_call|>[{WRITTEN}]"), [3]),
    "after a name": (typed(f"[TOOL_CALLS]add[ARGS]{ONE}"), [3]),
    "as XML": (typed("<tool_call>\n<function=add>\n<parameter=a>\n1\n</parameter>\n<parameter=b>2</parameter></function></tool_call>"), [3]),
    "as bare JSON": (typed(WRITTEN.replace("arguments", "parameters")), [3]),
    "fenced, after thoughts": (typed(f"<think>or <tool_call>{TWO}</think>\n```json\n{WRITTEN}\n```"), [3]),
}  # fmt: skip


@pytest.mark.parametrize("quirk", CALLS)
async def test_a_call_is_understood(talk, quirk):
    first, results = CALLS[quirk]
    events = await talk.say("go", first, "Done.")
    assert [call.run.result for call in of(events, "call")] == results
    assert (streamed_text(events), events[-1].error) == ("Done.", None)


NOT_RUN = {
    "cut in the arguments": (reply(call_delta("add", ONE[:-1]), finish="length"), "cut off"),
    "cut before the arguments": (reply(call_delta("repeat", ""), finish="length"), "cut off"),
    "cut in a written call": (typed(f"<tool_call>{WRITTEN[:-2]}", "length"), "cut off"),
    "cut, and the server does not say": (reply(call_delta("add", ONE[:-1])), "not usable JSON"),
    "written, and cut likewise": (typed('<tool_call>{"name": "repeat", "argu'), "not usable JSON"),
    "XML, and cut likewise": (typed("<function=repeat><parameter=text>a</parameter><parameter=times>1"), "not usable JSON"),
    "no object": (reply(call_delta("add", "[1, 2]")), "no object"),
    "not a number": (reply(call_delta("add", '{"a": NaN}')), "JSON cannot carry"),
    "half a character": (reply(call_delta("repeat", '{"text": "\\ud83d"}')), "not usable JSON"),
    "no name": (reply(call_delta(None, ONE)), "no tool named"),
}  # fmt: skip


@pytest.mark.parametrize("quirk", NOT_RUN)
async def test_an_unsound_call_never_runs_and_the_model_hears_why(talk, quirk):
    first, reason = NOT_RUN[quirk]
    assert (await talk.say("go", first, "Sorry."))[-1].error is None
    assert reason in talk.told[0]
    assert talk.ran == []


FAILURES = {
    "the stream ends in a call": (reply(call_delta("add", ONE), finish=None), "cut off"),
    "the answer is cut": (typed("It is", "length"), "token limit"),
    "nothing but thoughts": (typed("<think>hm</think>"), "was empty"),
    "calls of another shape": (reply(chunk(tool_calls=["add"])), "not as an OpenAI-compatible server"),
}


@pytest.mark.parametrize("quirk", FAILURES)
async def test_a_failed_reply_does_not_break_the_next_turn(talk, quirk):
    first, reason = FAILURES[quirk]
    assert reason in (await talk.say("go", first))[-1].error
    await talk.goes_on()
    assert talk.ran == []


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>hm</think>\n\nIt is 3.", "It is 3."),
        ("hm</think>It is 3.", "It is 3."),
        ('{"name": "Ada"}', None),
        (f"Models write `<tool_call>{WRITTEN}`.", None),
        (f"You could send {WRITTEN}", None),
    ],
)
def test_thoughts_are_dropped_and_what_only_looks_like_a_call_is_kept(text, answer):
    assert in_text.split(text, {"add"}) == (answer or text, [])


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(["a", " ", "\n", "<", "[", "{", '"', "```", "<tool_", "call>", WRITTEN, "x" * 30])),
    st.booleans(),
)
def test_what_is_streamed_is_the_start_of_the_message(pieces, thinks):
    narrator = in_text.Narrator()
    shown = "".join(map(narrator.hear, ["<th", "ink>hm</th", "ink>"] * thinks + pieces))
    assert in_text.split(narrator.heard, {"add"})[0].startswith(shown)


async def test_thoughts_with_no_opening_tag_are_held_back_once_they_have_been_seen(talk):
    await talk.say("go", "No thoughts.")
    assert (await talk.say("go", typed("hm</think>One.")))[-2].text == "One."
    assert streamed_text(await talk.say("go", typed("hm</think>Two."))) == "Two."
    assert streamed_text(await talk.say("go", typed("Three."))) == "Three."


async def test_a_servers_own_fields_go_back_to_it_alone(talk):
    signature = {"google": {"thought_signature": "signed-by-them"}}
    thinking = chunk(reasoning_content="Let me "), chunk(reasoning_content="add.", unheard_of=1)
    await talk.say("go", reply(*thinking, call_delta("add", ONE, extra_content=signature)), "3")
    await talk.goes_on()
    sent = talk.sent[2]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("Let me add.", signature)
    assert "unheard_of" not in sent
    talk.shop.agents.update(talk.agent, model="another")
    await talk.goes_on()
    assert "signed-by-them" not in str(talk.sent)
    assert "reasoning_content" not in str(talk.sent)


async def test_odd_names_and_arrays_with_no_items_are_made_acceptable(stage):
    published(stage[0], tool("return len(pair)", parameters="pair: tuple[int, int]", name="größe"), {"pair": [1, 2]})
    talk = Talk(*stage, tools=("größe",))
    await talk.goes_on()
    function = talk.server.requests[-1]["tools"][0]["function"]
    assert "items" in function["parameters"]["properties"]["pair"]
    [call] = of(await talk.say("go", calls((function["name"], {"pair": [1, 2]})), "2"), "call")
    assert (call.tool, call.run.result, talk.told) == ("größe", 2, ["2"])


async def test_a_server_that_takes_no_tools_is_asked_for_json(talk):
    refusal = (400, {"error": {"message": "mock does not support tools"}})
    with Workshop() as shop:
        assert "HTTP 400" in (await talk.say("go", (400, {"error": {"message": "busy"}}), shop=shop))[-1].error
        await talk.say("go", (400, {"error": {"message": "Failed to call a function"}}), {"answer": "Hm."}, shop=shop)
        events = await talk.say(
            "go", refusal, {"tool": "add", "arguments": json.loads(ONE)}, typed('{"answer": "It is 3."}'), shop=shop
        )
        assert (talk.ran, streamed_text(events), events[-2].text) == (["add"], "It is 3.", "It is 3.")
        assert talk.sent[-1]["content"].startswith("Result of add: 3\n")
        assert (await talk.say("thanks", "No JSON at all.", shop=shop))[-2].text == "No JSON at all."
    assert ["tools" in request for request in talk.server.requests] == [True, True, False, True, False, False, False]


def events_of(*events):
    return streamed("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events))


async def test_openai_itself_is_spoken_to_through_responses(talk, monkeypatch):
    monkeypatch.setattr("toolkiln.model.endpoint._OPENAI", f"{talk.server.url}/v1")
    monkeypatch.setitem(talk.server.routes, "/v1/responses", lambda request: talk.server.replies.popleft())
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "add", "arguments": ONE}
    done = [{"type": "response.output_item.done", "item": item} for item in (reasoning, call)]
    completed = {"type": "response.completed"}
    cut = {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}}
    answer = events_of({"type": "response.output_text.delta", "delta": "It is 3."}, completed)
    with Workshop() as shop:
        events = await talk.say("go", events_of(*done, completed), events_of(*done, cut), answer, shop=shop)
        assert (talk.ran, streamed_text(events), events[-1].status) == (["add"], "It is 3.", "ok")
        request = talk.server.requests[-1]
        assert (request["store"], request["tools"][0]["name"], request["tools"][0]["strict"]) == (False, "add", False)
        _, *first, second_call, second_result = request["input"]
        assert first == [reasoning, call, {"type": "function_call_output", "call_id": "call_1", "output": "3"}]
        assert second_call["call_id"] == second_result["call_id"] != "call_1"
        failed = {"type": "response.failed", "response": {"error": {"message": "overloaded"}}}
        assert "overloaded" in (await talk.say("again", events_of(failed), shop=shop))[-1].error
        assert "cut off" in (await talk.say("again", events_of(*done), shop=shop))[-1].error
    assert talk.ran == ["add"]


USE_RESPONSES = (
    400,
    {"error": {"message": "Function tools are not supported here. Please use /v1/responses instead."}},
)


async def test_a_refusal_that_names_responses_switches_to_it(talk, monkeypatch):
    monkeypatch.setitem(talk.server.routes, "/v1/responses", lambda request: talk.server.replies.popleft())
    answer = events_of({"type": "response.output_text.delta", "delta": "Hi."}, {"type": "response.completed"})
    overflow = {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded", "message": "No."}}}
    with Workshop() as shop:
        assert streamed_text(await talk.say("go", USE_RESPONSES, answer, shop=shop)) == "Hi."
        assert streamed_text(await talk.say("again", events_of(overflow), answer, shop=shop)) == "Hi."
    assert [request.path for request in talk.server.seen] == ["/v1/chat/completions", *["/v1/responses"] * 3]
    assert all(request["tools"] for request in talk.server.requests)


@pytest.mark.parametrize("refusal", [USE_RESPONSES, (400, {"error": "mock does not support tools"})])
async def test_json_serves_where_neither_protocol_takes_tools(talk, refusal):
    with Workshop() as shop:
        assert streamed_text(await talk.say("go", refusal, {"answer": "Hi."}, shop=shop)) == "Hi."


async def test_ollama_is_not_left_to_cut_a_prompt_in_silence(talk, monkeypatch):
    def ollama(text):
        return reply(chunk(text).replace('{"id"', '{"system_fingerprint": "fp_ollama", "id"'), finish="stop")

    loaded = {"models": [{"name": "mock:latest", "context_length": 1000}]}
    monkeypatch.setitem(talk.server.routes, "/api/ps", lambda request: (200, loaded))
    assert streamed_text(await talk.say("word " * 300, ollama("One."))) == "One."
    events = await talk.say("word " * 300, ollama("From half a prompt."), ollama("Two."))
    assert (streamed_text(events), len(of(events, "notice"))) == ("Two.", 1)
    assert "OLLAMA_CONTEXT_LENGTH" in (await talk.say("word " * 900, ollama("No."), ollama("No.")))[-1].error
    monkeypatch.delitem(talk.server.routes, "/api/ps")
    assert streamed_text(await talk.say("go", ollama("Three."))) == "Three."


async def test_a_server_is_sent_no_reference_and_no_schema_without_a_type(stage):
    above = "import enum, typing\nclass Size(enum.Enum):\n    S = 's'\n    L = 'l'"
    parameters = "size: Size, anything: typing.Any, things: list, pair: tuple[int, str]"
    source = tool("return 1", parameters=parameters, above=above, name="mixed")
    published(stage[0], source, {"size": "s", "anything": 1, "things": [], "pair": [1, "a"]})
    talk = Talk(*stage, tools=("mixed",))
    await talk.goes_on()
    schema = talk.server.requests[-1]["tools"][0]["function"]["parameters"]
    assert not [text for text in ("$ref", "$defs", "{}") if text in json.dumps(schema)]
    size, anything, things, pair = schema["properties"].values()
    assert (size["enum"], pair["items"]) == (["s", "l"], {"anyOf": [{"type": "integer"}, {"type": "string"}]})
    assert {"number", "string", "array"} < set(anything["type"]) == set(things["items"]["type"])


def test_references_that_multiply_or_lead_nowhere_are_inlined_within_a_bound():
    def fork(level):
        return {"type": "object", "properties": {side: {"$ref": f"#/$defs/{level + 1}"} for side in "abc"}}

    schema = fork(-1) | {"$defs": {str(level): fork(level) for level in range(25)}}
    offer = Offer(name="walk", kind="remote", title="", category="", description="Walk.", input_schema=schema)
    sent = json.dumps(schemas.function(offer))
    assert ("$" in sent, len(sent) < 1_000_000) == (False, True)


async def test_a_small_model_is_held_to_a_schema_and_cannot_repeat_a_call(talk, monkeypatch):
    model = ScriptedModel()
    model.is_small = True
    monkeypatch.setattr(talk.shop.models, "default", model)
    call = f'{{"tool": "add", "arguments": {ONE}}}'
    model.queue("agent", [call, call, '{"answer": "3"}', call, '{"answer": "Still 3"}'])
    assert (await talk.say("1 + 2?"))[-2].text == "3"
    assert talk.ran == ["add"]
    assert (await talk.say("again"))[-2].text == "Still 3"
    assert talk.ran == ["add", "add"]
    assert [len(request.schema["anyOf"]) for request in model.requests] == [3, 3, 1, 3, 3]
    assert "a (integer): The first number." in model.requests[0].messages[0].text
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later.messages[: len(earlier.messages)] == earlier.messages, "the prompt only grows, so a cache serves"


class Spelling(ScriptedModel):
    """Sends its reply a character at a time."""

    def __init__(self, text, ending=None):
        self.text, self.ending = text, ending

    async def stream(self, request):
        for character in self.text:
            yield character
        if self.ending:
            raise self.ending


@settings(max_examples=40)
@given(st.text(st.sampled_from('a "\\\n/u{}é😀'), min_size=1), st.booleans())
async def test_an_answer_in_json_streams_as_its_text(answer, as_ascii):
    model = Spelling(json.dumps({"tool": "none", "answer": answer}, ensure_ascii=as_ascii))
    *pieces, said = [piece async for piece in model.converse(Dialogue("", [], []))]
    assert pieces == list(answer)
    assert said.text == answer


@pytest.mark.parametrize("ending", [CutOff("cut"), None])
async def test_half_a_call_in_json_cannot_run(ending):
    model = Spelling('{"tool": "repeat", "arguments": {"text": "a"}, ', ending)
    [said] = [piece async for piece in model.converse(Dialogue("", [], []))]
    assert (said.calls[0].tool, bool(said.calls[0].problem)) == ("repeat", True)


def test_a_grammar_keeps_the_shape_and_drops_what_llama_cpp_cannot_read():
    node = {
        "type": "object",
        "properties": {"pattern": {"type": "string", "pattern": "(?!a)"}, "next": {"$ref": "#/$defs/Node"}},
    }
    schema = {"properties": {"tree": {"$ref": "#/$defs/Node"}}, "required": ["tree"], "$defs": {"Node": node}}
    offer = Offer(name="walk", kind="remote", title="", category="", description="Walk.", input_schema=schema)
    grammar = schemas.grammar(offer)
    assert grammar["properties"]["tree"]["properties"]["pattern"] == {"type": "string"}
    assert "$" not in json.dumps(grammar)
    assert "tree ({pattern: string, next: {pattern: string" in schemas.in_words(offer)
