"""A secret in a message stays masked, and a mask is never used as its value. Every secret here is made up."""

import pytest
from click.testing import CliRunner

from tests.support.agents import Talk, of
from tests.support.servers import calls
from tests.support.tools import collect, fenced, files_holding, published, tool
from tests.support.tui import using
from toolkiln import Refused, ToolkilnError
from toolkiln.cli import main

RATE = '/new rate a password. rate(password="abcdef12") gives 8'
RATER = fenced(tool("return len(password)", parameters="password: str", name="rate"))
KEY = "madeup12345678"


@pytest.fixture
def say(model_server, shop):
    async def say(text, *replies):
        model_server.will_say(*replies)
        return await collect(shop.chat.send(text, conversation="c"))

    return say


@pytest.fixture
def talk(model_server, shop):
    published(shop, tool("return text[::-1]", parameters="text: str", name="flip"), {"text": "a"})
    return Talk(shop, model_server, ["flip"])


@pytest.mark.parametrize("is_typed", [True, False])
async def test_no_keeps_the_secret_masked_and_the_mask_out_of_the_tests(say, shop, model_server, home, is_typed):
    question = (await say(RATE, RATER))[-2]
    events = await (say("no") if is_typed else collect(shop.chat.decide(question.id, approve=False)))
    assert "abcdef12" not in repr(model_server.requests)
    assert (events[-2].kind, shop.credentials.list()) == ("input", [])
    assert "[API_PASSWORD] is a mask" in events[-2].text
    assert (await say('"tree" gives 4'))[-2].kind == "publish"
    assert [example.input for example in shop.tools.examples("rate")] == [{"password": "tree"}]
    assert files_holding(home, "abcdef12") == []
    for attempt in (
        lambda: shop.tools.test("rate", {"password": "[API_PASSWORD]"}),
        lambda: shop.tools.test("rate", {"password": "a"}, expect="[API_PASSWORD]"),
    ):
        with pytest.raises(ToolkilnError, match="is a mask"):
            attempt()
    with pytest.raises(Refused, match="is a mask"):
        shop.tools.add(tool("return 'Basic [API_PASSWORD]'"))


def test_it_is_no_secret_is_an_answer_on_the_command_line(model_server, shop):
    model_server.will_say(RATER)
    asked = CliRunner().invoke(main, ["chat", "--conversation", "c", "-m", RATE])
    assert "-m 'it is no secret'" in asked.stderr
    CliRunner().invoke(main, ["chat", "--conversation", "c", "-m", "It isn't a secret."])
    assert shop.tools.examples("rate")[0].input == {"password": "abcdef12"}


async def test_it_is_no_secret_is_a_button(model_server, shop):
    model_server.will_say(RATER)
    async with using(shop) as user:
        await user.send(RATE)
        await user.pilot.click("#no-secret")
        await user.settle()
        user.sees("Publish rate v1?")
    assert shop.tools.examples("rate")[0].input == {"password": "abcdef12"}


async def test_the_question_for_a_credential_takes_a_plain_setting(say, shop):
    await say("/new give the rate", fenced(tool("return int(os.environ['VAT_RATE'])", above="import os")))
    await say("allow")
    events = await say("plain 7")
    assert [event.run.result for event in events if getattr(event, "run", None)] == [7]
    assert shop.credentials.list()[0].value == "7"


@pytest.mark.parametrize("text", ["My boarding pass is LH4711X", "ski_pass=AB12345", "the next page token is c2Vjb25k"])
async def test_a_ticket_is_no_secret(talk, text):
    await talk.say(text, "Noted.")
    assert talk.sent[-1]["content"] == text


@pytest.mark.parametrize(
    ("message", "mask", "advice"),
    [
        ("my pass is LH4711X", "[API_PASS]", "no secret"),
        (f"run sync --api-key {KEY}", "[API_KEY]", "no secret"),
        ("write to ada@example.com", "[SENDER]", "SENDER --plain"),
    ],
)
async def test_a_tool_never_gets_a_mask(talk, message, mask, advice):
    talk.shop.credentials.set("SENDER", "ada@example.com")
    wanted = calls(("flip", {"text": f"to {mask}"}), ("flip", {"text": "[URGENT]"}))
    refused, ran = of(await talk.say(message, wanted, "Sorry."), "call")
    assert mask in talk.sent[1]["content"]
    assert (refused.run.ok, ran.run.result, talk.ran) == (False, "]TNEGRU[", ["flip"])
    assert advice in talk.told[0]
    with pytest.raises(ToolkilnError, match="is a mask"):
        talk.shop.tools.call("flip", {"text": mask})


async def test_the_model_is_told_what_was_masked(talk):
    talk.shop.credentials.set("CRM_KEY", KEY)
    await talk.say("flip it", calls(("flip", {"text": KEY[::-1]})), "Done.")
    assert talk.told[0].startswith('"[CRM_KEY]"\nMasked as secret: CRM_KEY.')


async def test_a_key_in_instructions_is_masked(talk, home):
    told = CliRunner().invoke(main, ["agents", "create", "keyed", "--instructions", f"Use api_key={KEY} for it."])
    assert talk.shop.agents.get("keyed").instructions == "Use api_key=[API_KEY] for it."
    assert "seem to hold a secret" in told.stderr
    assert files_holding(home, KEY) == []


async def test_a_key_in_instructions_that_were_stored_whole_is_not_shown(talk):
    talk.shop.backend.store.agents.update(talk.agent, instructions=f"Use api_key={KEY} for it.")
    await talk.say("hello", "Hello.")
    for shown in (talk.shop.agents.get(talk.agent), talk.shop.agents.list(), talk.sent):
        assert "Use api_key=[API_KEY] for it." in repr(shown)
