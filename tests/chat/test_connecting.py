"""Connections and bound credentials in chat."""

import json

import pytest
from click.testing import CliRunner

from tests.support.chat import Talk, asked, said
from tests.support.oauth import OAuthSite
from tests.support.tools import fenced, files_holding, tool
from toolkiln.cli import main

TOKEN = "sk_live_0a1b2c3d4e5f6a7b8c9d"
WHO = tool(
    "return json.load(urllib.request.urlopen(os.environ['CRM_URL'] + '/me'))['name']",
    above="import json, os, urllib.request",
    name="who",
)


@pytest.fixture
def crm():
    with OAuthSite() as site:
        yield site


def connecting(site, **more):
    return {"do": "connect", "connection": {"name": "crm", "url": f"{site.url}/v2", **site.flags(**more)}}


async def test_from_a_sentence_to_a_tool_that_is_tested_on_staging(scripted, crm, home):
    talk, new = Talk(scripted), {"do": "new", "tool": "who", "examples": ['gives "Tester"']}
    with OAuthSite("staging-s3cret-1a2b3c4d") as staging:
        staging.guard("/v2/me", lambda request: (200, {"name": "Tester"}))
        vague = {"do": "connect", "connection": {"name": "crm", "url": f"{crm.url}/v2", "auth": "oauth"}}
        assert "its token URL and the client id" in said(
            await talk(f"Our CRM is at {crm.url}/v2, it uses OAuth", vague)
        )
        sides = {"test_url": f"{staging.url}/v2", "test_token_url": f"{staging.url}/token"}
        text = f'Tokens at /token, client kiln. Staging is {staging.url}/v2. Then write who; who() gives "Tester"'
        assert asked(await talk(text, connecting(crm, **sides), new, draft=fenced(WHO))) == "connection"
        assert (asked(await talk("yes")), scripted.connections.list()) == ("credential", [])
        assert "CRM_SECRET_TEST" in said(await talk(crm.secret))
        assert "again needs its secret" in said(await talk("mistyped-0123456789"))
        assert asked(await talk(staging.secret)) == "publish"
    await talk("yes")
    assert scripted.tools.call("who").result == "Ada"
    assert (scripted.tools.get("who").grants.in_words(), scripted.connections.get("crm").tools) == (
        ["use the connection crm"],
        ("who",),
    )
    assert [one.hosts for one in scripted.credentials.list()] == [(crm.host,), (staging.host,)]
    assert 'os.environ["CRM_URL"]' in talk.told("draft")
    assert crm.secret not in str(scripted.model.requests)
    assert files_holding(home, crm.secret) == []


async def test_a_model_cannot_choose_where_a_secret_goes(scripted, crm):
    talk = Talk(scripted)
    assert asked(await talk("Set up our CRM", connecting(crm))) == "detail"
    assert (scripted.connections.list(), crm.seen) == ([], [])


async def test_a_change_names_the_tools_and_a_broken_connection_is_not_repaired_by_drafts(scripted, crm):
    talk = Talk(scripted, yes=True)
    assert "answered HTTP 401" not in said(events := await talk(f"/connect crm {crm.url}/v2"))
    assert events[-1].status == "ok"
    assert f"use the connection crm ({crm.url}/v2, read-only)" in said(
        await talk('/new who() gives "Ada"', draft=fenced(WHO))
    )
    assert "The crm connection was refused" in (await talk("yes"))[-1].error
    assert (scripted.tools.get("who").status, len(scripted.model.requests)) == ("draft", 1)
    assert "these use it: who" in said(await talk("/connect crm --writable"))
    await talk("no")
    assert not scripted.connections.get("crm").writable


@pytest.mark.parametrize(
    ("sent", "is_bound"),
    [("os.environ['API_TOKEN']", True), ("hmac.new(os.environ['API_TOKEN'].encode(), b'', 'sha1').hexdigest()", False)],
)
async def test_a_secret_from_a_message_is_bound_unless_the_tool_computes_with_it(scripted, site, sent, is_bound):
    talk = Talk(scripted)
    talk.allows = ["secret", "grant"]
    body = f"return urllib.request.urlopen(urllib.request.Request('{site.url}/', headers={{'X-Key': {sent}}})).status"
    draft = fenced(tool(body, above="import hmac, os, urllib.request", name="ping"))
    events = await talk(f"/new ping {site.url} with API_TOKEN={TOKEN}; ping() gives 200", draft=draft)
    assert asked(events) == "publish", said(events)
    assert scripted.credentials.list()[0].hosts == (site.host,) * is_bound
    assert ("is bound to" if is_bound else "must compute with it") in said(events)
    assert (site.seen[0].headers["X-Key"] == TOKEN) == is_bound


@pytest.mark.parametrize(
    ("flags", "is_agreed"),
    [
        ([], False),
        (["host={host}"], False),
        (["host={host}", "credential=CRM_SECRET"], True),
        (["connection=crm"], True),
    ],
)
def test_what_agrees_in_advance(home, crm, model_server, flags, is_agreed):
    assert CliRunner().invoke(main, ["credentials", "set", "CRM_SECRET"], input=crm.secret).exit_code == 0
    model_server.will_say(json.dumps({"actions": [connecting(crm, credential="CRM_SECRET")]}))
    allowed = [f"--allow={flag.format(host=crm.host)}" for flag in flags]
    ended = CliRunner().invoke(main, ["chat", "--yes", *allowed, "-m", f"The CRM is {crm.url}/v2, with CRM_SECRET"])
    assert (ended.exit_code, bool(crm.grants)) == ((0, True) if is_agreed else (3, False)), ended.output


async def test_the_flags_of_connect(scripted, crm):
    talk = Talk(scripted)
    scripted.credentials.set("CRM_SECRET", crm.secret)
    oauth = f"--token-url {crm.url}/token --client-id kiln --scope read --scope=write"
    await talk(f"/connect crm {crm.url}/v2 {oauth} --writable=false")
    assert ((made := scripted.connections.get("crm")).scope, made.writable) == ("read write", False)
    await talk("/connect crm --auth none --writable=true")
    assert ((made := scripted.connections.get("crm")).auth, made.credential, made.writable) == (None, None, True)
    assert "Write it as" in (await talk("/connect crm --writable=perhaps"))[-1].error


async def test_giving_a_secret_agrees_to_nothing_else(scripted, site):
    talk = Talk(scripted)
    assert asked(await talk(f"/connect crm {site.url} --auth bearer")) == "credential"
    await talk("crm-0a1b2c3d4e5f")
    assert asked(await talk('/new who() gives "Ada"', draft=fenced(WHO))) == "grant"
