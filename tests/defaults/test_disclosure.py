"""Who sees the values of a call: other people, the audit log, a model, and whoever reads the database later."""

import pytest
from click.testing import CliRunner

from tests.support.agents import Talk, of
from tests.support.http import Served, body, problem
from tests.support.payments import posting
from tests.support.servers import calls
from tests.support.tools import collect, fenced, files_holding, published, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main

PRIVATE = "DE02120300000000202051"


def chart(ending="return {'diagnosis': patient, patient: 1}"):
    body = f"if len(patient) > 30:\n    raise LookupError(f'no chart for {{patient}}')\n{ending}"
    return tool(body, parameters="patient: str", name="chart")


def test_an_author_gets_the_shapes_of_other_peoples_calls(shop):
    published(shop, chart(), {"patient": "test"})
    shop.tools.add(chart("return {'diagnosis': patient.lower() + '!', patient: 2}"))
    with Served(shop) as served:
        for patient in (PRIVATE, PRIVATE * 2):
            served.caller.post("/v1/tools/chart/calls", json={"input": {"patient": patient}})
        served.author.post("/v1/tools/chart/calls", json={"input": {"patient": "mine" * 10}})
        for path in ("/v1/tools/chart/failures", "/v1/tools/chart/diff"):
            assert PRIVATE in served.admin.get(path).text
            assert PRIVATE.lower() not in served.author.get(path).text.lower()
        own, other = body(served.author.get("/v1/tools/chart/failures"))
        compared = body(served.author.get("/v1/tools/chart/diff"))["comparisons"][0]
    assert own["input"] == {"patient": "mine" * 10}
    assert (other["input"], other["error"].split("\n")[0]) == ({"patient": "<text>"}, "LookupError")
    assert (compared["verdict"], compared["new"]["result"]["diagnosis"]) == ("changed", "<text>")


@pytest.mark.parametrize("annotation", ["SecretStr", "list[Login] | None"])
async def test_a_secret_parameter_is_never_kept(shop, home, annotation):
    above = "from pydantic import BaseModel, SecretStr\n\nclass Login(BaseModel):\n    pin: SecretStr\n"
    found = "given[0].pin" if "Login" in annotation else "given"
    source = tool(
        f"assert (pin := {found}.get_secret_value()) == 'test', pin", parameters=f"given: {annotation}", above=above
    )
    spell = (lambda pin: [{"pin": pin}]) if "Login" in annotation else str
    published(shop, source, {"given": spell("test")})
    assert not shop.tools.call("probe", {"given": spell("horse-battery")}).ok
    assert len(shop.tools.failures("probe")) == 1
    assert files_holding(home, "horse-battery") == []


def test_audit_rows_hold_no_arguments_value(shop, site):
    published(shop)
    published(shop, chart(), {"patient": "test"})
    assert PRIVATE in shop.tools.call("add", {"a": PRIVATE, "b": 1}).error
    assert PRIVATE in shop.tools.call("chart", {"patient": PRIVATE * 2}).error
    shop.tools.test("chart", {"patient": PRIVATE}, expect_runs=True)
    shop.tools.drop_example("chart", shop.tools.examples("chart")[0].id)
    shop.tools.add(posting(site).replace('/pay"', '/pay/" + ref'))
    for reply in (None, {"id": 1}):
        shop.tools.test("pay", {"ref": PRIVATE}, reply=reply)
    rows = repr(shop.audit.list())
    assert PRIVATE not in rows
    assert "LookupError" in rows
    assert f"POST {site.url} (supplied)" in rows


async def chat_about_a_chart(shop, model_server):
    published(shop, chart("return patient[::-1]"), {"patient": "test"})
    talk = Talk(shop, model_server, ["chart"])
    events = await talk.say("the usual", calls(("chart", {"patient": PRIVATE})), "Found.")
    assert of(events, "call")[0].run.result == PRIVATE[::-1]
    return talk


@pytest.mark.parametrize(("days", "is_kept"), [("0", False), ("7", True)])
async def test_keeping_no_calls_covers_an_agents_chat(model_server, home, monkeypatch, days, is_kept):
    monkeypatch.setenv("TOOLKILN_KEEP_CALLS_DAYS", days)
    with Workshop(home) as shop:
        talk = await chat_about_a_chart(shop, model_server)
        assert [bool(files_holding(home, text)) for text in (PRIVATE, PRIVATE[::-1])] == [is_kept] * 2
        assert [event.tool for event in of(shop.chat.since(talk.conversation), "call")] == ["chart"]
        await talk.goes_on()


async def test_a_conversation_can_be_deleted(model_server, home, monkeypatch):
    with Workshop(home) as shop:
        talk = await chat_about_a_chart(shop, model_server)
        assert files_holding(home, "the usual")
        assert talk.conversation in CliRunner().invoke(main, ["conversations", "list"]).output
        assert CliRunner().invoke(main, ["conversations", "delete", talk.conversation]).exit_code == 0
        assert files_holding(home, "the usual") == []
        assert [row.detail for row in shop.audit.list(action="delete_conversation")] == [{"id": talk.conversation}]
        with pytest.raises(ToolkilnError, match="no conversation"):
            shop.chat.get(talk.conversation)


def test_only_its_owner_or_an_admin_deletes_a_conversation(shop):
    with Served(shop) as served:
        paths = [f"/v1/conversations/{body(served.caller.post('/v1/conversations'), 201)['id']}" for _ in range(2)]
        problem(served.author.delete(paths[0]), 403, "forbidden")
        assert [
            body(client.delete(path))["owner"]
            for client, path in zip((served.caller, served.admin), paths, strict=True)
        ] == ["caller"] * 2
        assert body(served.caller.get("/v1/conversations")) == []


async def test_why_shows_a_hosted_model_shapes_until_the_user_agrees(model_server, shop):
    published(shop, chart(), {"patient": "test"})
    shop.tools.call("chart", {"patient": PRIVATE * 2})
    model_server.will_say("The name is too long.")
    [question] = of(await collect(shop.chat.send("/why chart", "c")), "pending")
    assert "LookupError" in repr(model_server.requests)
    assert PRIVATE not in repr(model_server.requests)
    assert "model (mock)" in question.text
    await collect(shop.chat.send("yes", "c"))
    assert PRIVATE in repr(model_server.requests)


async def test_a_repair_that_asks_nothing_shows_the_model_shapes(model_server, shop):
    published(shop, chart(), {"patient": "test"})
    shop.tools.call("chart", {"patient": PRIVATE * 2})
    model_server.will_say("The name is too long.", fenced(chart().replace("> 30", "> 90")))
    assert of(await collect(shop.chat.send("/why chart fix", "c")), "pending")[0].kind == "publish"
    assert "failed: LookupError" in repr(model_server.requests[-1])
    assert PRIVATE not in repr(model_server.requests)


@pytest.mark.parametrize("is_asked", [True, False])
async def test_a_repair_shows_a_file_only_if_a_question_said_so(model_server, shop, tmp_path, is_asked):
    (file := tmp_path / "accounts.txt").write_text(PRIVATE)
    wrong, right = (
        tool(f"return {kind}(open('{file}').read())", header=f'read = ["{file}"]') for kind in ("int", "len")
    )
    model_server.will_say(fenced(wrong), fenced(right))
    if is_asked:
        [question] = of(await collect(shop.chat.send("/new count it; probe() gives 22", "c")), "pending")
        assert "model (mock)" in question.text
        events = await collect(shop.chat.send("yes", "c"))
    else:
        shop.tools.add(tool("return 0", header=f'read = ["{file}"]'))
        events = await collect(shop.chat.send("/edit probe count it; probe() gives 22", "c"))
    assert of(events, "pending")[0].kind == "publish"
    assert "ValueError" in repr(model_server.requests)
    assert (PRIVATE in repr(model_server.requests)) is is_asked
