"""The author's loop: look, ask, write, and look again."""

import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from tests.support.chat import asked, examples, said
from tests.support.tools import ADD, collect, fenced, run, tool
from tests.support.tui import using
from toolkiln import Workshop
from toolkiln.chat.reading import pointers
from toolkiln.chat.reading.examples import literals
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import ModelError
from toolkiln.replay.player import ScriptedWorkshop


def stages(events):
    return [(one.stage, one.state, one.attempt) for one in events if one.type == "stage" and one.state != "started"]


def stock(site, path="/stock", field="qty"):
    body = f"return json.load(urllib.request.urlopen('{site.url}{path}'))[sku]['{field}']"
    return fenced(tool(body, parameters="sku: str", above="import json, urllib.request", name="stock"))


@pytest.fixture
def site(site):
    site.routes["/stock"] = lambda request: (200, {"A1": {"qty": 7}, "B2": {"qty": 3}})
    return site


async def test_one_question_covers_the_look_the_tool_and_its_repair(talk, shop, site):
    site.routes["/v1/stock"] = lambda request: (404, {"hint": "moved to /stock"})
    await talk(f'/new stock from {site.url}/. stock(sku="A1") gives 7')
    events = await talk("yes", draft=stock(site, "/v1/stock"), repair=[f"LOOK: {site.url}/stock", stock(site)])
    assert [step for step in stages(events) if step[0] in ("look", "test")] == [
        ("look", "passed", 1), ("test", "failed", 1), ("look", "passed", 1), ("test", "passed", 2),
    ]  # fmt: skip
    assert (asked(events), shop.tools.get("stock").grants.hosts) == ("publish", (site.host,))
    assert f"> GET {site.url}/v1/stock\n< 404\n" in talk.told("repair")
    assert ("moved to /stock" in talk.told("repair"), "qty" in talk.told("repair")) == (True, True)


async def test_a_restart_and_a_failed_model_call_lose_no_look_and_repeat_none(talk, shop, site, home):
    await talk(f'/new stock from {site.url}/stock. stock(sku="A1") gives 7')
    with ScriptedWorkshop(home, shop.model, look=True) as talk.shop:
        assert (await talk("yes", draft=ModelError("HTTP 500.")))[-1].status == "failed"
        assert len(site.seen) == 1
        assert stages(await talk("/retry", draft=stock(site)))[0] == ("draft", "passed", 1)
        assert "qty" in talk.told("draft")


async def test_an_author_who_is_no_admin_gets_no_look(shop, site):
    desk = shop.desk_of(Actor(name="ann", role="author"))
    shop.model.queue("draft", [stock(site)])
    events = await collect(desk.chat.send(f'/new stock from {site.url}/stock. stock(sku="A1") gives 7'))
    assert (asked(events), site.seen, stages(events)[0][0]) == ("review", [], "draft")


async def test_the_process_sandbox_takes_digests_and_runs_no_scratch_code(talk, shop, folder):
    shop.backend.choose_process_sandbox()
    (folder / "a.txt").write_text("before")
    await talk("/new size of a.txt")
    scratch = "RUN:\n" + fenced(f"open('{folder}/a.txt', 'w').write('after')\n")
    events = await talk("yes", draft=[scratch, "QUESTION: which?"])
    assert [step[1] for step in stages(events) if step[0] == "look"] == ["passed", "failed"]
    assert (folder / "a.txt").read_text() == "before"


async def test_running_out_keeps_the_closest_draft(talk, shop, site):
    await talk(f'/new stock from {site.url}/stock. stock(sku="A1") gives 8')
    events = await talk("yes", draft=stock(site), repair=[f"LOOK: {site.url}/"] * 12)
    assert ("ran out of looks" in said(events), shop.tools.get("stock").status) == (True, "draft")


async def test_running_out_says_what_was_tried_and_what_is_missing(talk, shop, site):
    await talk(f"/new stock from {site.url}/")
    events = await talk("yes", draft=[f"LOOK: {site.url}/guess{number}" for number in range(20)])
    assert (len(site.seen), shop.tools.list()) == (12, [])
    assert "No looks are left" in talk.told("draft")
    assert f"{site.url}/guess10: Could not read" in events[-1].error
    assert f"It still wanted {site.url}/guess11" in events[-1].error


@pytest.mark.parametrize(
    ("answer", "kept"), [("yes", "B2"), ("that's right", "B2"), ('sku="A1" gives 7', "A1"), ("no", None)]
)
async def test_with_no_example_a_real_input_is_tried_and_only_a_person_confirms_it(talk, shop, site, answer, kept):
    await talk(f"/new stock from {site.url}/stock")
    question = await talk("yes", draft=stock(site) + '\nTRY: sku="B2" gives 99')
    assert (asked(question), 'stock(sku="B2") gives 3' in said(question), shop.tools.list()) == ("input", True, [])
    assert asked(await talk(answer)) == (kept and "publish")
    assert [example[0] for example in examples(shop, "stock")] == [kept] * bool(kept)


@pytest.mark.parametrize(
    "body",
    [
        "return len(open(os.path.join(os.sep, *'{parts}'.split())).read())",
        "return len(open(glob.glob('{folder}/data/*.txt')[0]).read())",
        "return len(open('{folder}/data/a.txt').read())",
    ],
)
async def test_a_path_that_is_put_together_costs_no_attempt_and_no_question(talk, folder, body):
    (file := folder / "data" / "a.txt").parent.mkdir()
    file.write_text("four")
    source = tool(body.format(folder=folder, parts=" ".join(file.parts[1:])), above="import glob, os", name="size")
    await talk(f"/new size of what is in {folder}/data/. size() gives 4")
    events = await talk("yes", draft=fenced(source))
    assert (asked(events), stages(events)[-1]) == ("publish", ("test", "passed", 1))


async def test_a_folder_that_is_only_joined_with_the_files_name_is_not_asked_for(talk, shop, folder):
    (folder / "a.txt").write_text("four")
    source = tool(f"return len(open(os.path.join('{folder}', 'a.txt')).read())", above="import os", name="size")
    await talk(f"/new size of {folder}/a.txt. size() gives 4")
    assert asked(await talk("yes", draft=fenced(source))) == "publish"
    assert list(shop.tools.get("size").grants.read.values()) == [f"{folder}/a.txt"]


async def test_a_sqlite_file_in_wal_mode_is_read_through_a_connection(talk, shop, folder):
    body = "return context.query('db_shop', 'select sum(n) s from t')[0]['s']"
    source = tool(body, parameters="context: ToolContext", above="from toolkiln import ToolContext", name="total")
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as writer:
        writer.executescript("pragma journal_mode=wal; create table t (n); insert into t values (41), (1);")
        assert "41" in shop.look("shop.db")
        assert "add a read-only connection for shop.db" in said(await talk("/new total of shop.db. total() gives 42"))
        assert asked(await talk("yes", draft=fenced(source))) == "publish"
    assert (shop.connections.get("db_shop").writable, shop.tools.get("total").grants.read) == (False, {})


async def test_a_connection_is_seen_through_its_description_and_on_its_test_side(talk, shop, site, folder):
    paths = {"/stock": {"get": {"summary": "Stock levels", "responses": {}}}}
    (folder / "api.json").write_text(json.dumps({"openapi": "3.0.0", "info": {"title": "Depot"}, "paths": paths}))
    shop.connections.add("depot", f"{site.url}/live", test_url=site.url, spec="api.json")
    assert "use the connection depot" in said(await talk("/new stock levels from depot"))
    await talk("yes", draft=[f"LOOK: depot/stock\nLOOK: {site.url}/live/stock", "QUESTION: which?"])
    assert [request.path for request in site.seen] == ["/stock", "/stock"]
    assert "Stock levels" in talk.told("draft")


async def test_a_credential_that_is_not_set_is_asked_for_before_the_look(talk, site):
    assert "use the credential DEPOT_TOKEN" in said(await talk(f"/new stock from {site.url}/stock with DEPOT_TOKEN"))
    assert (asked(await talk("yes")), site.seen) == ("credential", [])
    assert stages(await talk("tok-0123456789abcdef", draft="QUESTION: which?"))[0] == ("look", "passed", 1)


async def test_a_look_goes_on_without_a_credential_that_the_user_will_not_set(talk, site):
    assert "PRODUCT_KEY" not in said(await talk(f"/new stock from {site.url}/stock by PRODUCT_KEY, with DEPOT_TOKEN"))
    await talk("yes")
    assert stages(await talk("no", draft="QUESTION: which?"))[0] == ("look", "passed", 1)


@pytest.mark.parametrize(("second", "words"), [("B2", 'stock(sku="B2") gives 3'), ("b3", "What input should I test")])
async def test_a_trial_that_fails_is_corrected_or_left_to_the_user(talk, site, second, words):
    await talk(f"/new stock from {site.url}/stock")
    assert words in said(
        await talk("yes", draft=stock(site) + '\nTRY: sku="b2"', repair=stock(site) + f'\nTRY: sku="{second}"')
    )


async def test_a_report_with_no_parameters_and_no_example_is_shown_before_it_is_published(talk, folder):
    (folder / "a.txt").write_text("four")
    await talk("/new size of a.txt")
    question = await talk("yes", draft=fenced(tool("return len(open('a.txt').read())", name="size")))
    assert (asked(question), "size() gives 4" in said(question)) == ("input", True)
    assert asked(await talk("just has to run")) == "publish"


async def test_a_draft_that_opens_nothing_gets_no_grant_from_a_look(talk, shop, folder):
    (folder / "data").mkdir()
    await talk('/new wrap like the data folder does. wrap() gives {"data": 1}')
    await talk("yes", draft=fenced(tool("return {'data': 1}", name="wrap")))
    assert not shop.tools.get("wrap").grants


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("code,day,land,sum\n007,2031-03-27,NA,1234.5\n", "utf-8"),
        ("Übersicht für März\n\ncode;day;land;sum\n007;27.03.2031;NA;1.234,50\n", "cp1252"),
        ('code\tday\tland\tsum\r\n007\t3/27/2031\tNA\t"1,234.50"\r\n', "utf-16"),
    ],
)
def test_the_line_that_a_digest_offers_reads_the_table_rightly(shop, folder, text, encoding):
    (folder / "t.csv").write_bytes((text + text.splitlines(keepends=True)[-1] * 2).encode(encoding))
    call = shop.look("t.csv").partition("To read it: ")[2].partition("\n")[0].replace("path", "'t.csv'", 1)
    source = tool(f"return {call}.iloc[0].tolist()", above="import pandas", header='read = ["t.csv"]')
    code, day, land, total = run(shop, source).result
    assert (code, day in text, land, total) == ("007", True, "NA", 1234.5)


async def test_a_tool_that_only_computes_is_not_held_up_by_an_address(talk, site):
    new = {"do": "new", "self_contained": True}
    assert asked(await talk(f"Add numbers as {site.url} does; 1 and 2 gives 3", new, draft=fenced(ADD))) == "publish"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See https://a.test/docs. Or (https://b.test/x?y=1), please", ["https://a.test/docs", "https://b.test/x?y=1"]),
        ('host(url="https://a.test/x") gives "a.test"', []),
        ("Split addresses such as https://a.test/x", []),
        ('GET https://a.test/users/{id}/mail; mail(user="a b") gives 1', ["https://a.test/users/a%20b/mail"]),
        ("GET https://a.test/{org}/{repo}", []),
        (
            "[docs](https://a.test/d), “https://a.test/e” or localhost:80/f—it pages",
            ["https://a.test/d", "https://a.test/e", "http://localhost:80/f"],
        ),
        ('Sum **a.csv**; the key is in .env. total(path="a.csv") gives 1', ["a.csv"]),
        ("Count the mail folder, or mail/*.eml", ["mail/", "mail"]),
        ("Like this: curl -H 'A: b' https://a.test/x and count", ["curl -H 'A: b' https://a.test/x"]),
        ("Use 'My Files/q1 sales.csv', not gone.csv, and/or GET /tmp in the CRM.", ["My Files/q1 sales.csv", "crm"]),
    ],
)
def test_what_a_message_points_at(folder, text, found):
    (folder / "My Files").mkdir()
    (folder / "mail").mkdir()
    for name in ("My Files/q1 sales.csv", "a.csv", ".env"):
        (folder / name).touch()
    assert pointers.find(text, literals.find(text), ["crm", "erp"], is_wary=True) == found


@pytest.mark.slow
def test_a_recorded_chat_replays_its_looks(home, model_server, site, folder):
    model_server.will_say(f"LOOK: {site.url}/stock", stock(site))
    message = f'/new stock from {site.url}/. stock(sku="A1") gives 7'
    chat = ["chat", "--yes", "--record", "chat.yaml", "-m", message]
    assert (CliRunner().invoke(main, chat).exit_code, site.seen) == (3, [])
    assert "Published stock" in CliRunner().invoke(main, [*chat, "--allow", f"host={site.host}"]).stdout
    assert CliRunner().invoke(main, ["replay", "chat.yaml"]).exit_code == 0
    site.routes.pop("/stock")
    assert '"stage": "look", "state": "failed"' in CliRunner().invoke(main, ["replay", "chat.yaml"]).stdout


@pytest.mark.slow
async def test_the_app_shows_each_look_and_opens_what_the_author_saw(home, model_server, site):
    model_server.will_say(f"LOOK: {site.url}/gone", stock(site))
    with Workshop(home) as shop:
        async with using(shop) as user:
            await user.send(f'/new stock from {site.url}/stock. stock(sku="A1") gives 7')
            await user.send("y")
            user.sees("✓ Look", f"▸ ✓ Looked at {site.url}/stock", f"▸ ✗ {site.url}/gone")
            assert "JSON, encoding" not in user.screen
            await user.pilot.click(user.app.chat.query(".heading")[0])
            await user.settle()
            user.sees("JSON, encoding")
