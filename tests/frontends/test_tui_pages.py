"""The tools, agents, credentials and audit pages."""

import json
import shlex
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import httpx2
import pytest

from tests.support.oauth import OAuthSite
from tests.support.tools import ADD, files_holding, published, tool
from tests.support.tui import using
from toolkiln.tui import schemas
from toolkiln.tui.descriptions import sparkline
from toolkiln.tui.dialogs import Entry, Form
from toolkiln.tui.fields import typed_path
from toolkiln.tui.table import fitted

PEER = Path(__file__).parents[1] / "mcp" / "peer.py"
HOSTILE = "[/] [bold]x \x1b[2J"


async def test_a_tool_is_tested_confirmed_published_attached_exported_and_deleted(model_server, shop, tmp_path):
    shop.tools.add(ADD)
    async with using(shop) as user:
        user.sees_snapshot("chat.txt")
        await user.press("f3", "p")
        user.sees("Test it first")
        await user.press("escape", "t")
        await user.type("1", "tab", "2", "enter")
        user.sees("result 3", "That's right", "b: The second number.")
        await user.press("ctrl+t", "escape")
        assert [example.in_words() for example in shop.tools.examples("add")] == [
            'example 1: {"a": 1, "b": 2} should give 3'
        ]
        await user.press("p", "y", "enter", "a")
        await user.send("billing")
        await user.type("enter", "enter")
        shop.tools.call("add", {"a": 1, "b": "x"})
        user.app.clear_notifications()
        await user.press("ctrl+r")
        user.sees_snapshot("tools.txt")
        await user.press("o", "ctrl+u")
        await user.send(str(tmp_path / "out"))
        assert (tmp_path / "out" / "add.py").read_text() == ADD
        await user.press("u", "enter", "y", "enter", "a", "enter")
        assert (shop.tools.examples("add"), shop.agents.get("billing").tools) == ([], ())
        await user.press("x", "enter")
        assert len(shop.tools.list()) == 1
        await user.press("x", "y", "enter")
        user.sees("No tools yet")


async def test_a_refused_edit_is_kept_and_an_accepted_one_can_be_rolled_back(shop, home, tmp_path, monkeypatch):
    published(shop)
    editor = tmp_path / "editor"
    monkeypatch.setenv("VISUAL", f"sh {editor}")
    async with using(shop, "f3") as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        editor.write_text("""sed -i.old 's/return a + b/return eval("b + a")/' "$1" """)
        await user.press("e")
        user.sees("The code was refused", "eval")
        await user.press("escape")
        editor.write_text("exit 1")
        await user.press("e", "enter")
        user.sees("Your edit is kept")
        editor.write_text("""sed -i.old 's/eval("\\(.*\\)")/\\1/' "$1" """)
        await user.press("escape", "e", "enter")
        assert "return b + a" in shop.tools.get("add").source
        assert not (home / "edits" / "add.py").exists()
        shop.tools.test("add", {"a": 1, "b": 2})
        await user.press("p")
        user.sees("- return a + b", "+ return b + a")
        shop.tools.add(ADD.replace("a + b", "0"))
        shop.tools.test("add", {"a": 1, "b": 2})
        await user.press("y", "enter")
        user.sees("changed in the meantime")
        shop.tools.publish("add")
        await user.press("escape", "r", "enter", "y", "enter")
        user.sees("add v1 is live")
        await user.press("escape", "d", "enter", "enter")
        user.sees("add: v2 -> v3")
        await user.press("escape", "left", "left")
        await user.pilot.resize_terminal(160, 50)
        await user.settle()
        user.sees("+++ v3", "+ return 0")


async def test_a_new_tool_is_marked_takes_no_name_unasked_and_imports_examples(shop, tmp_path, monkeypatch):
    shop.tools.add(ADD)
    written = tmp_path / "written.py"
    (tmp_path / "my cases.csv").write_text("a,b,expect\n1,2,3\n2,2,5\n")
    monkeypatch.setenv("VISUAL", f"cp {written}")
    monkeypatch.chdir(tmp_path)
    async with using(shop, "f3") as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        written.write_text(ADD.replace("a + b", "0"))
        await user.press("n", "enter")
        user.sees("A tool named add exists already")
        await user.press("enter")
        assert shop.tools.get("add").version == 1
        written.write_text(ADD.replace("def add", "def total"))
        await user.type("/", *"nothing", "enter")
        await user.press("n", "enter", "enter", "i", "down", "enter")
        user.sees("1 of 2 examples passed", "✗ total(a=2, b=2) returned 4")
    assert len(shop.tools.examples("total")) == 2


async def test_a_folder_is_imported_and_the_typescript_template_is_a_tool(shop, tmp_path, monkeypatch):
    (folder := tmp_path / "my tools").mkdir()
    (folder / "sums.py").write_text(ADD)
    (folder / "risky.py").write_text(tool("return eval('1')"))
    monkeypatch.setenv("VISUAL", "sed -i s/my_tool/echo/")
    async with using(shop, "f3", "f") as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        await user.send(str(tmp_path / "my to"))
        user.sees("✗", "Import tools")
        await user.send("ols")
        user.sees("Added 1 tool, and left out 1.", "add (v1", "Left out: probe", "In risky.py", "eval")
        await user.press("enter", "n", "down", "enter")
    assert [(one.name, one.language, one.missing_docs) for one in shop.tools.list()] == [
        ("add", "python", ()),
        ("echo", "typescript", ()),
    ]


async def test_files_are_sent_from_the_test_form_and_saved_from_it_and_from_the_chat(shop, tmp_path, monkeypatch):
    body = "out = Path('loud.txt').resolve()\nout.write_text(text.read_text().upper())\nreturn out"
    shop.tools.add(tool(body, parameters="text: File", above="from pathlib import Path\nfrom toolkiln import File"))
    (folder := tmp_path / "here").mkdir()
    (folder / "quiet.txt").write_text("hi")
    monkeypatch.chdir(folder)
    async with using(shop, "f3", "t") as user:
        assert "Save files" not in user.screen
        await user.send("quiet.txt")
        user.sees("files loud.txt (text/plain, 2 bytes)", "^s Save files")
        await user.press("ctrl+s", "enter", "escape", "f2")
        await user.send('/test probe {"text": {"name": "a.txt", "data": "eWVz"}}')
        user.app.clear_notifications()
        await user.settle()
        user.sees("loud.txt (text/plain, 3 bytes)", "^s Save files")
        await user.press("ctrl+s", "enter")
        user.sees("Saved loud-2.txt")
    assert {file.name: file.read_text() for file in folder.glob("loud*")} == {"loud.txt": "HI", "loud-2.txt": "YES"}


async def test_a_rollback_shows_what_fails_before_the_code_and_the_test_form_shows_it_afterwards(shop):
    published(shop, ADD.replace("a + b", "abs(a) + b"))
    published(shop, ADD.replace("    return", "    # A remark.\n" * 30 + "    return"))
    shop.tools.test("add", {"a": -1, "b": 2}, expect=1)
    async with using(shop, "f3", "r", "enter") as user:
        user.sees("It fails 1 example", "was 1, now 3; it should give 1", "Agents affected", "+++ v1")
        await user.press("y", "enter", "escape", "t")
        await user.type(*"-1", "tab", "2", "enter")
        user.sees("✗ test failed", "result 3", "expected 1", "This input has a saved example.")


async def test_a_tool_is_renamed_and_stays_marked(shop):
    published(shop)
    shop.tools.add(tool("return 1"))
    shop.agents.create("billing", "Always use add.")
    shop.agents.attach("billing", "add")
    async with using(shop, "f3", "m", "ctrl+u") as user:
        await user.send("probe")
        user.sees("✗", "Rename add")
        await user.press("ctrl+u")
        await user.send("total")
        user.sees("Renamed", "billing")
        await user.press("enter")
        assert user.app.screen.marked[0].name == "total"
    assert shop.agents.get("billing").tools == ("total",)


async def test_slow_work_shows_its_newest_report_and_can_be_stopped(shop):
    async with using(shop, "f3") as user:
        page, stopped = user.app.screen, threading.Event()

        def work(_desk):
            for number in range(1, 2001):
                page.job.report(f"Example {number}")
            page.job.cancel.wait()
            stopped.set()

        page.act(page.slowly, "Publishing", work)
        await user.waits_for("Example 2000, ")
        user.hit("n")
        await user.waits_for("That has to wait")
        await user.press("escape")
        assert stopped.is_set()


async def test_a_form_shows_the_progress_of_its_work(shop):
    async with using(shop) as user:
        with user.app.chat.desk_for_forms() as desk:
            job = desk.services.job
            form = Form("Slow", [Entry("file", "File")], lambda _values: (job.report("10 of 30"), job.cancel.wait()))
            user.app.push_screen(form)
            await user.settle()
            user.hit("enter")
            await user.waits_for("10 of 30")


async def test_a_server_is_added_and_its_tools_attached(shop):
    shop.agents.create("support")
    async with using(shop, "f4", "s") as user:
        await user.type(*"peer", "tab")
        await user.send(shlex.join([sys.executable, str(PEER)]))
        await user.press("enter")
        user.sees("Added peer, with 10 tools")
        await user.press("a")
        await user.send("all peer")
        assert len(shop.agents.get("support").remote_tools) == 10
        await user.press("s", "enter", "down", "enter", "y", "enter")
    assert (shop.servers.list(), shop.agents.get("support").remote_tools) == ([], ())


async def test_a_write_is_held_until_the_user_sends_it(shop, site):
    site.routes["/refunds"] = lambda request: (200, "real")
    body = f"return urllib.request.urlopen('{site.url}/refunds', b'x').read().decode()"
    shop.tools.add(tool(body, above="import urllib.request", header=f'hosts = ["{site.host}"]'))
    async with using(shop, "f3", "t", "enter") as user:
        user.sees("stopped before a write", f"POST {site.url}/refunds")
        await user.press("ctrl+r")
        await user.send("made up")
        user.sees('result "made up"', "with a supplied reply")
        await user.press("enter", "ctrl+o", "enter")
        assert site.seen == []
        await user.press("ctrl+o", "y", "enter")
        user.sees('result "real"')
    assert [request.method for request in site.seen] == ["POST"]


async def test_agents_and_credentials_are_managed(shop, home):
    async with using(shop, "f4", "n") as user:
        await user.type(*"a b", "tab", *"Hi", "tab", "enter")
        user.sees("cannot be an agent's name", "Hi")
        await user.type("shift+tab", "shift+tab", "backspace", "backspace")
        await user.type("enter", "enter", "enter")
        await user.press("p", "a")
        await user.send("calcul")
        user.sees("Attached calculate to a")
        user.app.clear_notifications()
        await user.press("e")
        user.sees_snapshot("agent_form.txt")
        await user.type("!", "tab", "enter")
        agent = shop.agents.get("a")
        assert (agent.instructions, agent.paused, agent.builtins) == ("Hi!", True, ("calculate",))
        await user.press("x", "y", "enter", "f5", "n")
        await user.type(*"KEY", "enter")
        await user.send("hush-hush")
        user.sees("KEY", "never shown")
        assert (shop.agents.list(), files_holding(home, "hush-hush"), "hush" in user.screen) == ([], [], False)
        await user.press("x", "y", "enter")
    assert shop.credentials.list() == []


async def test_a_connection_is_added_checked_changed_and_removed(shop, home, site):
    site.routes["/"] = lambda request: (200 if request.headers["Authorization"] == "Bearer hush-hush" else 401, {})
    async with using(shop, "f7", "n") as user:
        await user.send("crm")
        assert "Auth" not in user.screen
        await user.send(site.url)
        await user.send("oauth")
        user.sees("Token URL")
        await user.type("shift+tab", "ctrl+u", "tab")
        await user.send("CRM_KEY")
        await user.type("enter", "enter", "enter")
        user.sees("The crm connection needs its secret")
        await user.send("wrong-key")
        user.sees("HTTP 401")
        await user.press("escape", "s")
        await user.send("hush-hush")
        user.sees("answered HTTP 200")
        shop.tools.add(tool("return 1", header='connections = ["crm"]'))
        await user.press("escape", "e", "shift+tab", "down", "enter")
        user.sees("These use it: probe.")
        await user.press("enter")
        assert not shop.connections.get("crm").writable
        await user.press("enter", "y", "enter", "escape", "f5", "b")
        await user.press("ctrl+u")
        await user.send(site.host)
        user.sees(f"Bound to {site.host}", "Connections crm")
        await user.press("f7", "x")
        user.sees("will stop working:", "probe.")
        assert shop.connections.get("crm").writable
        await user.press("y", "enter")
    assert (shop.connections.list(), files_holding(home, "hush-hush")) == ([], [])


async def test_a_login_takes_a_pasted_address(shop, monkeypatch):
    monkeypatch.setattr("toolkiln.services.connections.login.Login.open_browser", lambda _login: None)
    with OAuthSite(secret=None) as site:
        shop.connections.add("crm", site.url, **site.flags(authorize_url=f"{site.url}/authorize"))
        async with using(shop, "f7") as user:
            user.hit("l")
            await user.waits_for("Open this address")
            await user.pilot.press("ctrl+g")
            await user.send(httpx2.get(user.app.clipboard, trust_env=False).headers["location"])
            user.sees("Logged in to crm.")


async def test_lists_are_paged_searched_and_filtered(shop, monkeypatch):
    monkeypatch.setattr("toolkiln.tui.browser.PAGE_SIZE", 8)
    shop.tools.add(ADD)
    head = shop.services.authoring.head("add")
    for number in range(20):
        category = "odd" if number % 2 else "even"
        shop.services.authoring.save(head.model_copy(update={"name": f"tool_{number:02}", "category": category}))
    async with using(shop, "f3") as user:
        table = user.app.screen.table
        assert table.row_count == 8
        await user.press("pagedown")
        assert table.row_count == 16
        await user.type("/", *"tool_1", "enter")
        await user.press("c")
        await user.send("odd")
        assert [str(table.get_row_at(row)[0]) for row in range(table.row_count)] == [f"tool_1{n}" for n in "13579"]
        await user.press("f6", "f")
        await user.type(*"add", "shift+tab", "x", "enter")
        user.sees("That is not a date")
        await user.type("backspace", "enter")
        assert user.app.screen.table.row_count == 1


async def test_markup_and_escapes_stay_text_on_every_page(shop, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    source = tool(f"raise ValueError({HOSTILE!r})", parameters=f"a: str = {HOSTILE!r}", header='category = "[/]"')
    shop.tools.add(source.replace("Do what the test needs", HOSTILE.replace("\x1b", "\\x1b")))
    shop.agents.create("billing", HOSTILE, model=HOSTILE)
    shown = "[/] [bold]x \\u001b[2J"
    async with using(shop, size=(160, 50)) as user:
        await user.send(f"/show {HOSTILE}")
        user.app.notify(HOSTILE)
        await user.settle()
        assert user.screen.count(shown) == 2
        user.app.clear_notifications()
        pages = ["ctrl+r", "escape ctrl+t", "escape f3", "t enter", "escape f4", "e", "escape f6 f"]
        for keys in pages:
            await user.press(*keys.split())
            if keys.endswith(" f"):
                await user.send(HOSTILE)
            user.sees(shown)
            assert "\x1b" not in user.screen
        await user.press("f1")
        user.sees("Clear filters", "/publish")


@pytest.mark.parametrize(
    ("part", "text", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string"}, '""', ""),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "null", None),
        ({"type": "number"}, "1.5", 1.5),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "array"}, "[1, 2", "[1, 2"),
        ({"$ref": "#/$defs/Size"}, "1", "1"),
    ],
)
def test_typed_text_takes_the_type_of_its_parameter(part, text, value):
    root = {"$defs": {"Size": {"type": "string", "enum": ["1", "2"]}}}
    assert json.dumps(schemas.argument(text, part, root)) == json.dumps(value)


def test_a_sparkline_tells_no_calls_from_few():
    assert sparkline([0, 1, 50, 100]) == "·▁▄▇"


def test_columns_share_the_room_and_extra_ones_go_first():
    assert fitted([10, 4, 6], 32, 2) == [12, 6, 8]
    assert fitted([10, 4, 6], 18, 2) == [10, 4]
    assert fitted([10, 4, 6], 14, 2) == [6, 4]


@pytest.mark.parametrize("text", ["/a b/it.csv", "'/a b/it.csv' ", '"/a b/it.csv"', "/a\\ b/it.csv"])
def test_a_path_may_be_typed_or_dragged(text):
    assert typed_path(text) == Path("/a b/it.csv")
