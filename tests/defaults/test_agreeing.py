"""What a person agrees to is exactly what runs, once."""

import json

import pytest
from click.testing import CliRunner

from tests.support.agents import Talk, of
from tests.support.payments import posting, publish_unsent, sent
from tests.support.servers import calls
from tests.support.tools import collect, fenced, published, tool
from toolkiln import Workshop
from toolkiln.cli import main
from toolkiln.replay import Mismatch, play

APPROVAL = "approval = true"


@pytest.fixture
def talk(model_server, shop):
    return Talk(shop, model_server, ["run_python"])


@pytest.fixture
def paying(talk, shop, site):
    publish_unsent(shop, posting(site), {"ref": "a"}, talk.agent)
    wire = posting(site, "wire", "amount: int, note: str = ''", header=APPROVAL)
    publish_unsent(shop, wire, {"amount": 1}, talk.agent)
    return talk


def script(code):
    return calls(("run_python", {"code": code}))


@pytest.mark.parametrize(
    "value",
    ["uuid.uuid4()", "random.random()", "time.time()", "datetime.now()", "time.strftime('%c'), time.monotonic_ns()", "{*'abcdefgh'}"],
)  # fmt: skip
async def test_a_script_that_goes_on_after_a_yes_repeats_nothing(paying, site, home, value):
    code = (
        "import random, time, uuid\nfrom datetime import datetime\n"
        f"ref = str([{value}])\npay(ref=ref)\nwire(amount=5, note=str([{value}]))\nref"
    )
    [question] = of(await paying.say("go", script(code)), "pending")
    with Workshop(home) as restarted:
        events = await paying.say("yes", "Done.", shop=restarted)
    assert events[-1].status == "ok"
    [paid], [wired] = sent(site, "pay"), sent(site, "wire")
    assert json.dumps(json.loads(wired)["note"]) in question.text
    assert of(events, "call")[0].run.result == json.loads(paid)["ref"]


async def test_a_script_that_takes_another_course_is_stopped(paying, site):
    await paying.say("go", script("import os\npay(ref=str(os.getpid()))\nwire(amount=5)"))
    [call] = of(await paying.say("yes", "Sorry."), "call")
    assert "another course" in call.run.error
    assert (len(sent(site, "pay")), sent(site, "wire")) == (1, [])


@pytest.mark.parametrize(("ending", "answers"), [("1 / 0", []), ("wire(amount=5)", ["no"])])
async def test_the_model_is_told_what_an_unfinished_script_had_done(paying, ending, answers):
    paying.server.will_say(script(f"pay(ref='first')\n{ending}"), "Sorry.")
    for text in ["go", *answers]:
        await paying.say(text)
    assert 'pay(ref="first")' in paying.told[0]


async def test_bad_arguments_are_refused_before_anyone_is_asked(paying):
    events = await paying.say("go", calls(("wire", {"amount": "lots"})), "Sorry.")
    assert (of(events, "pending"), of(events, "call")[0].run.failure) == ([], "arguments")


async def test_the_question_shows_all_that_will_run(talk, shop):
    source = tool(
        "return [everyone, count, key, text]",
        parameters="text: str, count: int, everyone: bool = True, key: str = Field(default_factory=_key)",
        above="import uuid\nfrom pydantic import Field\n\ndef _key():\n    return uuid.uuid4().hex\n",
        header=APPROVAL,
    )
    shop.agents.attach(talk.agent, published(shop, source, {"text": "", "count": 1}).name)
    text = "x" * 3000 + " and the end"
    [question] = of(await talk.say("go", calls(("probe", {"text": text, "count": "2", "everyone": None}))), "pending")
    everyone, count, key, _ = of(await talk.say("yes", "Done."), "call")[0].run.result
    assert (everyone, count) == (True, 2)
    assert question.text == f'Call probe(text="{text}", count=2, everyone=true, key="{key}")?'


def test_a_held_write_is_shown_whole(shop, site):
    shop.tools.add(posting(site))
    assert "and the end" in shop.tools.test("pay", {"ref": "x" * 5000 + " and the end"}).error


def texting(site, header=APPROVAL, result="reply['id']"):
    site.routes["/sms"] = site.routes["/status"] = lambda request: (
        200,
        {"id": 7} if request.query["to"] == "me" else {},
    )
    body = (
        f'reply = json.load(urlopen("{site.url}/sms?to=" + to))\nurlopen("{site.url}/status?to=" + to)\nreturn {result}'
    )
    header = f'hosts = ["{site.host}"]\n{header}'
    above = "import json\nfrom urllib.request import urlopen"
    return tool(body, parameters="to: str", above=above, header=header, name="send_sms")


def test_a_test_of_a_tool_that_needs_approval_asks_once_before_its_gets(shop, site):
    shop.tools.add(texting(site))
    assert (shop.tools.test("send_sms", {"to": "me"}).held.method, site.seen) == ("GET", [])
    assert shop.tools.test("send_sms", {"to": "me"}, expect=7, send=True).passed
    assert [request.path for request in site.seen] == ["/sms", "/status"]
    shop.tools.add(texting(site, result="reply.get('id')"))
    shop.tools.publish("send_sms")
    assert len(site.seen) == 2
    shop.tools.add(texting(site, header=""))
    assert shop.tools.test("send_sms", {"to": "me"}).ok


def test_a_supplied_reply_agrees_to_no_get(shop, site):
    shop.tools.add(texting(site))
    assert "/status" in shop.tools.test("send_sms", {"to": "me"}, reply={"id": 1}).held.url
    assert site.seen == []


@pytest.mark.parametrize("header", [APPROVAL, ""])
async def test_a_real_calls_input_is_never_run_live_unasked(model_server, shop, site, header):
    shop.tools.add(texting(site, header))
    for send in (False, True):
        shop.tools.test("send_sms", {"to": "me"}, send=send)
    shop.tools.publish("send_sms")
    assert not shop.tools.call("send_sms", {"to": "customer"}).ok
    site.seen.clear()
    model_server.will_say("It has no id.")
    [question] = of(await collect(shop.chat.send("/why send_sms fix", "c")), "pending")
    assert (question.kind, site.seen) == ("fix", [])
    await collect(shop.chat.send("yes", "c"))
    assert bool(site.seen) is not bool(header)


@pytest.fixture
def record(home, model_server, tmp_path):
    def record(*messages, flags=()):
        command = ["chat", "--record", str(tmp_path / "chat.yaml"), *flags]
        return tmp_path / "chat.yaml", CliRunner().invoke(main, command, input="\n".join(messages))

    return record


def test_a_replay_sends_no_write(record, model_server, site):
    model_server.will_say(fenced(posting(site)))
    site.routes["/pay"] = lambda request: (201, {"id": "pay_1", "access_token": "made-up-4711-token"})
    path, result = record('/new pay; ref="a" gives "pay_1"', "yes", "yes", "yes")
    assert (result.exit_code, len(sent(site, "pay"))) == (0, 1), result.output
    assert [event.run.result for event in play(path) if getattr(event, "run", None)] == ["pay_1"]
    assert len(sent(site, "pay")) == 1
    assert "made-up-4711-token" not in path.read_text()


def test_a_script_with_no_reply_to_its_write_says_what_to_add(site, tmp_path):
    turns = [{"add": posting(site)}, {"say": '/test pay ref="a"'}, {"approve": True}]
    (path := tmp_path / "old.yaml").write_text(json.dumps({"turns": turns}))
    with pytest.raises(Mismatch, match=rf"(?s)turn 3.*writes:.*POST {site.url}/pay"):
        play(path)
    assert site.seen == []


def test_a_script_that_was_edited_is_replaced_only_when_asked(record):
    path, _ = record("/list")
    assert record("/help")[1].exit_code == 0
    path.write_text(edited := path.read_text() + "# Checked.\n")
    result = record("/list")[1]
    assert (result.exit_code, path.read_text()) == (1, edited)
    assert "--overwrite" in result.output
    assert record("/list", flags=["--overwrite"])[1].exit_code == 0
    assert "Checked" not in path.read_text()
