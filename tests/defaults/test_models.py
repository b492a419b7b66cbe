"""An agent never forgets in silence or for the wrong reason, and a model's key goes only where it was meant to."""

import json

import openai
import pytest
from click.testing import CliRunner

from tests.support import agents
from tests.support.agents import Talk, of
from tests.support.http import Served
from tests.support.servers import ModelServer, calls, chunk, streamed
from tests.support.tools import collect, files_holding
from tests.support.tui import using
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main
from toolkiln.domain.actors import Actor

RULE = "Never pay more than 100."
FILLER = "word " * 400
OVERFLOW = {"message": "Your request was refused.", "code": "context_length_exceeded"}
KEY = "made-up-key-for-openai"


@pytest.fixture(scope="module")
def stage(tmp_path_factory, _own_environment):
    with agents.stocked(tmp_path_factory.mktemp("models") / "home") as shop_and_server:
        yield shop_and_server


@pytest.fixture
def talk(stage):
    return Talk(*stage, tools=("repeat",))


@pytest.fixture
def cramped(stage, monkeypatch):
    monkeypatch.setenv("TOOLKILN_MODEL_CONTEXT", "2048")
    with Workshop() as shop:
        yield Talk(shop, stage[1], tools=("repeat",))


def in_stream(error, before=""):
    return streamed(f"{before}data: {json.dumps({'error': error})}\n\n")


def notices(events):
    return [event.text for event in of(events, "notice")]


def model_knows_of_a_cut(talk):
    return talk.sent[0]["content"].count("were left out") == 1


@pytest.mark.parametrize(
    "words",
    [
        "Invalid 'tools': array too long. Expected an array with maximum length 128.",
        "Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64.",
        "The maximum number of output tokens is 4096.",
        "Could not load the model with this context size.",
    ],
)
async def test_an_unrelated_error_erases_no_history(talk, words):
    await talk.say(RULE, "Noted.")
    events = await talk.say("go", *[(400, {"error": {"message": words}})] * 3)
    assert words.removesuffix(".") in events[-1].error
    talk.server.replies.clear()
    await talk.goes_on()
    assert RULE in str(talk.sent)
    assert not notices(events)


async def test_a_cut_is_stored_only_when_it_helped(talk):
    await talk.say(RULE, "Noted.")
    too_long = (400, {"error": {"message": "This model's maximum context length is 4096 tokens."}})
    for second in (too_long, (400, {"error": {"message": "busy"}})):
        events = await talk.say("go", too_long, second)
        assert (events[-1].status, notices(events)) == ("failed", [])
        talk.server.replies.clear()
        await talk.goes_on()
        assert RULE in str(talk.sent)


OVERFLOWS = {
    "by its code": (400, {"error": OVERFLOW}),
    "in a list": (400, [{"error": {"message": "The input token count (9000) exceeds the maximum allowed (8192)."}}]),
    "as a string": (400, {"error": "The model is loaded with context length of only 4096 tokens."}),
    "as plain text": (413, "prompt is too long: 9000 tokens > 8192 maximum"),
    "in the stream": in_stream({"message": "Context size has been exceeded."}),
    "after some of the reply": in_stream(OVERFLOW, chunk("It is")),
}


@pytest.mark.parametrize("form", OVERFLOWS)
async def test_a_real_overflow_is_met_with_less_and_both_are_told(talk, form):
    await talk.say(RULE, "Noted.")
    events = await talk.say("go", OVERFLOWS[form], "Done.")
    assert (events[-1].error, events[-2].text) == (None, "Done.")
    assert "2 earlier messages" in notices(events)[0]
    assert not notices(await talk.say("more", "Yes."))
    assert RULE not in str(talk.sent)
    assert model_knows_of_a_cut(talk)


async def test_both_are_told_when_the_history_outgrows_the_context(cramped):
    for text in (RULE, FILLER):
        assert not notices(await cramped.say(text, "Noted."))
        assert not model_knows_of_a_cut(cramped)
    for _ in range(3):
        events = await cramped.say("word " * 600, "Noted.")
        assert [event.type for event in events] == ["notice", "delta", "message", "done"]
        assert RULE not in str(cramped.sent)
        assert model_knows_of_a_cut(cramped)
    assert events[0] in cramped.shop.chat.history(cramped.conversation)


@pytest.mark.parametrize("length", [2, 20])
async def test_both_are_told_when_a_callers_own_history_is_cut(cramped, length):
    history = [{"role": "user", "content": RULE + FILLER * length}, {"role": "assistant", "content": "Noted."}]
    events = await cramped.say(FILLER, "Done.", history=history, can_ask=False)
    assert ["2 earlier messages" in text for text in notices(events)] == [True]
    assert model_knows_of_a_cut(cramped)


async def test_both_are_told_when_results_are_dropped(cramped):
    large = ("repeat", {"text": "word ", "times": 200})
    events = await cramped.say("go", calls(*[large] * 5), calls(("repeat", {})), "Done.")
    assert ["result" in text for text in notices(events)] == [True]
    assert "dropped" in cramped.told[0]
    assert "The call was made" in cramped.told[0]


async def test_an_exchange_that_cannot_fit_leaves_a_note_of_its_calls(talk):
    await talk.say(RULE, "Noted.")
    events = await talk.say("go", calls(("repeat", {})), *[(400, {"error": OVERFLOW})] * 2)
    assert "will not remember this message" in events[-1].error
    await talk.goes_on()
    assert RULE in str(talk.sent)
    assert "already called: repeat" in str(talk.sent)


def test_the_command_line_tells_of_a_cut(cramped):
    cramped.server.will_say("Noted.", "Done.")
    result = CliRunner().invoke(main, ["agents", "chat", cramped.agent, "-m", "word " * 600, "-m", FILLER])
    assert "2 earlier messages" in result.stderr
    assert result.stdout == "Noted.\nDone.\n"


async def test_the_terminal_app_tells_of_a_cut(model_server, home):
    model_server.will_say("Noted.", (400, {"error": {"message": "The prompt is too long."}}), "Done.")
    with Workshop(home) as shop:
        shop.agents.create("billing")
        async with using(shop, "f4", "t") as user:
            await user.send("hi")
            await user.send("go")
            user.sees("Done.", "leaves out 2 earlier")


def test_the_openai_route_tells_of_a_cut_in_its_reply(cramped):
    said = [{"role": "user", "content": FILLER * 2}, {"role": "assistant", "content": "Noted."}]
    asked = {"role": "user", "content": FILLER}
    cramped.server.will_say(*["Done."] * 3)
    with (
        Served(cramped.shop, roles=("caller",)) as served,
        openai.OpenAI(base_url=f"{served.url}/v1", api_key=served.caller.token) as client,
    ):
        create = client.chat.completions.create
        whole = create(model=cramped.agent, messages=[*said, asked]).choices[0].message.content
        assert "2 earlier messages" in whole
        assert whole.endswith("\n\nDone.")
        pieces = create(model=cramped.agent, messages=[*said, asked], stream=True)
        assert "".join(piece.choices[0].delta.content or "" for piece in pieces) == whole
        short = [{"role": "user", "content": "go"}, {"role": "assistant", "content": whole}, asked]
        assert create(model=cramped.agent, messages=short).choices[0].message.content == "Done."
    assert cramped.sent[2]["content"] == "Done.", "the model is not shown toolkiln's words as its own"


class Place:
    """An endpoint, and a home whose settings are split between the shell and the file."""

    def __init__(self, server, home, monkeypatch):
        self.server, self.url, self._patch = server, f"{server.url}/v1", monkeypatch
        self.config = home / "config.toml"
        home.mkdir()
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        monkeypatch.setenv("TOOLKILN_MODEL", "mock")

    def set(self, shell, file):
        for name, value in shell.items():
            self._patch.setenv(name.upper(), value)
        self.config.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in file.items()))

    def split(self, key_in="shell"):
        key, endpoint = {"openai_api_key": KEY}, {"openai_base_url": self.url}
        self.set(*((key, endpoint) if key_in == "shell" else (endpoint, key)))

    @property
    def keys(self):
        return {request.headers["Authorization"].removeprefix("Bearer ") for request in self.server.seen}


@pytest.fixture
def place(home, monkeypatch):
    with ModelServer(lambda body: {"actions": [{"do": "list"}]}) as server:
        yield Place(server, home, monkeypatch)


async def ask(desk, text="what do I have?", conversation="c"):
    return await collect(desk.chat.send(text, conversation))


@pytest.mark.parametrize("key_in", ["shell", "file"])
@pytest.mark.parametrize(("answer", "sent"), [("yes", KEY), ("no", "no-key-set")])
async def test_a_key_from_another_place_waits_for_an_answer_that_is_remembered(place, key_in, answer, sent):
    place.split(key_in)
    with Workshop() as shop:
        question = (await ask(shop))[-2]
        assert place.keys == set()
        assert (question.kind, place.url in question.text) == ("key", True)
        assert "no tools yet" in (await ask(shop, answer))[-2].text
    with Workshop() as shop:
        assert (await ask(shop, conversation="another"))[-1].status == "ok"
    assert place.keys == {sent}
    assert len(files_holding(place.config.parent, KEY)) == (key_in == "file")


async def test_a_yes_covers_one_key_and_one_endpoint(place, monkeypatch):
    place.split()
    with Workshop() as shop:
        await ask(shop)
        await ask(shop, "yes")
    monkeypatch.setenv("OPENAI_API_KEY", "another-made-up-key")
    with Workshop() as shop:
        assert (await ask(shop))[-1].status == "waiting"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    place.config.write_text(place.config.read_text().replace('/v1"', '/v2"', 1))
    with Workshop() as shop:
        assert (await ask(shop, "yes"))[-1].status == "waiting", "that yes was to the question about the other key"
    assert (place.keys, len(place.server.seen)) == ({KEY}, 1)


async def test_where_nobody_can_be_asked_no_key_is_sent_and_a_refusal_says_how_to_pair(place, monkeypatch):
    place.split()
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"authorization: Bearer {KEY}\nX-Gateway-Key: {KEY}")
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    line = f'send_key_to = ["{place.url}"]'
    with Workshop() as shop:
        assert shop.services.preferences.models_at(place.url) == ["mock"]
        status = shop.model.status()
        shop.agents.create("own", "Be brief.", model="another")
        place.server.will_say("Hello.", (401, {"error": {"message": "no key"}}))
        turns = [await collect(shop.agents.chat("own", "hello", can_ask=False)) for _ in range(2)]
        assert not any(KEY in str(request.headers) for request in place.server.seen)
        assert (turns[0][-2].text, line in turns[1][-1].error, line in status) == ("Hello.", True, True)
        assert (await collect(shop.agents.chat("own", "hello")))[-2].kind == "key"
    place.config.write_text(place.config.read_text() + line)
    with Workshop() as shop:
        assert (await ask(shop))[-1].status == "ok"
    assert (KEY in place.keys, place.server.seen[-1].headers["X-Gateway-Key"]) == (True, KEY)


async def test_only_an_admin_pairs_a_key_and_anothers_no_holds_for_their_conversation(place):
    place.split()
    with Workshop() as shop:
        shop.agents.create("helper", "Be brief.")
        caller = shop.desk_of(Actor(name="app", role="caller"))
        question = (await collect(caller.agents.chat("helper", "hello", "c")))[-2]
        assert place.keys == set()
        with pytest.raises(ToolkilnError, match="admin"):
            await collect(caller.chat.decide(question.id, True))
        for text in ("no", "and now?"):
            assert (await collect(caller.agents.chat("helper", text, "c")))[-1].status == "ok"
        assert place.keys == {"no-key-set"}
        question = (await collect(caller.agents.chat("helper", "hello", "d")))[-2]
        assert (await collect(shop.chat.decide(question.id, True)))[-1].status == "ok"
    assert KEY in place.keys


def test_yes_on_the_command_line_does_not_pair_a_key(place):
    place.split()
    result = CliRunner().invoke(main, ["chat", "--yes", "-m", "what do I have?"])
    assert (result.exit_code, place.keys) == (3, set())


@pytest.mark.parametrize("where", ["shell", "file", "file, with another key in the shell"])
async def test_a_key_and_an_endpoint_from_one_place_need_no_question(place, where):
    pair = {"openai_api_key": "its-own-key", "openai_base_url": place.url}
    stray = {"openai_api_key": KEY} if "another" in where else {}
    place.set(*((pair, stray) if where == "shell" else (stray, pair)))
    with Workshop() as shop:
        assert (await ask(shop))[-1].status == "ok"
    assert place.keys == {"its-own-key"}
