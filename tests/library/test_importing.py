"""`tools import`, beyond the cases: what it keeps, what it leaves out, and why."""

import textwrap

import pytest
from click.testing import CliRunner

from tests.support.chat import said
from tests.support.tools import collect
from toolkiln import ToolkilnError
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.languages.python import PYTHON

MCP = "from mcp.server.fastmcp import Context, FastMCP\nmcp = FastMCP('x')\n"
HEADER = "# /// script\n# [tool.toolkiln]\n# %s\n# ///\n"
TWO = "RATE = 2\n\ndef double(n: int):\n    return n * RATE\n\ndef half(n: int):\n    return n / 2\n"


@pytest.fixture
def bring(shop, tmp_path):
    def bring(text, only=None, **others):
        (folder := tmp_path / "theirs").mkdir(exist_ok=True)
        for name, content in ({"kit": text} | others).items():
            (folder / f"{name}.py").write_text(textwrap.dedent(content))
        return shop.tools.add_all(folder, only)

    return bring


def versions(found):
    return {tool.name: tool.version for tool in found.tools}


def test_importing_again_makes_versions_only_of_what_changed(bring):
    assert versions(bring(TWO)) == versions(bring(TWO)) == {"double": 1, "half": 1}
    assert versions(bring(TWO.replace("RATE = 2", "RATE = 3"))) == {"double": 2, "half": 1}
    assert versions(bring(TWO, ["half"])) == {"half": 1}
    with pytest.raises(ToolkilnError, match="Did you mean half"):
        bring(TWO, ["hall"])


def test_an_edit_in_the_library_outlasts_an_import_until_the_file_changes(shop, bring):
    bring(TWO)
    shop.tools.add(HEADER % "approval = true" + "def double(n: int):\n    return n + n\n")
    assert (versions(bring(TWO))["double"], "n + n" in shop.tools.get("double").source) == (2, True)
    changed = bring(TWO.replace("RATE = 2", "RATE = 3")).tools[0]
    assert (changed.version, "RATE = 3" in changed.source, changed.approval) == (3, True, True)
    back = bring(TWO).tools[0]
    assert ("RATE = 2" in back.source, back.approval) == (True, True)


def test_the_files_approval_holds_until_the_library_has_a_stricter_one(shop, bring):
    marked = "from agents import function_tool\n@function_tool(needs_approval=%s)\ndef f(): return %d"
    assert [bring(marked % (asks, 1)).tools[0].approval for asks in (True, False, True)] == [True, False, True]
    shop.tools.add(shop.tools.get("f").source.replace("approval = true", 'approval = "admin"'))
    assert bring(marked % (True, 2)).tools[0].approval == "admin"


@pytest.mark.parametrize(
    ("above", "asks"),
    [
        ("from agents import function_tool\n@function_tool(needs_approval=True)", True),
        ("from agents import function_tool\n@function_tool(needs_approval=lambda *_: True)", True),
        ("from agents import function_tool\n@function_tool(needs_approval=False)", False),
        ("from agno.tools import tool\n@tool(requires_confirmation=True)", True),
        (MCP + "@mcp.tool(annotations={'destructiveHint': True})", True),
        (MCP + "@mcp.tool(annotations={'destructiveHint': False})", False),
        (MCP + "RISKY = {'destructiveHint': True}\n@mcp.tool(annotations=RISKY)", True),
        ("from pydantic_ai import FunctionToolset\nkit = FunctionToolset(requires_approval=True)\n@kit.tool", True),
        (MCP + "def agent(): return Human(interrupt_on={'refund': True})\n@mcp.tool", True),
        (MCP + "def agent(): return Human(interrupt_on={'other': True})\n@mcp.tool", False),
        (MCP + "def agent(check): return Agent(before_tool_callback=check)\n@mcp.tool", True),
        ("from agno.approval import approval\nfrom agno.tools import tool\n@approval\n@tool", True),
        ("from crewai.hooks import before_tool_call\n@before_tool_call\ndef _check(call): ...", True),
        ("def _guard(check): refund.tool_input_guardrails = [check]", True),
        ("def _agent(kit): return Agent(toolsets=[kit.approval_required()])", True),
        ("def _agent(kit): return Agent(toolsets=[ApprovalRequiredToolset(kit)])", True),
        ("def _agent(rule): return Agent(interventions=[rule])", True),
        ("def _kit(): return Kit(include_tools=['other'])", True),
        ("def _kit(): return Kit(include_tools=['refund'])", False),
        (HEADER % "approval = false" + MCP + "@mcp.tool(annotations={'destructiveHint': True})", True),
        (HEADER % "approval = 'admin'" + MCP + "@mcp.tool(annotations={'destructiveHint': True})", "admin"),
        (HEADER % "approval = false" + "def _agent(rule): return dict(hooks=[rule])", True),
        ("from pydantic_ai import Tool\ndef kits(): return Tool(refund), Tool(refund, requires_approval=True)", True),
    ],
)
def test_a_tool_that_asked_first_still_does(bring, above, asks):
    [tool] = bring(f"{above}\ndef refund(amount: int):\n    return amount\n").tools
    assert tool.approval == asks


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (
            MCP + "@mcp.tool(exclude_args=['who'])\ndef f(who: str = 'me'):\n    return who",
            3,
            "`exclude_args` would be lost",
        ),
        (MCP + "@mcp.tool()\nasync def f(ctx: Context):\n    return await ctx.sample('hi')", 5, "uses ctx.sample"),
        (MCP + "@mcp.tool()\ndef f():\n    return mcp.name", 4, "no framework runs here"),
        (MCP + "def add(db):\n    @mcp.tool()\n    def f():\n        return db", 5, "uses db from add"),
        ("# A note.\nimport json\n\ndef g(): return 1\ndef f(code: str):\n    return eval(code)", 6, "eval"),
        ("class MyTools:\n    def __init__(self, key): ...\n    def f(self):\n        return 1", 2, "needs key"),
        ("TO = 'n.txt'\ndef g(): return open(TO).read()\ndef f(a: str): open(TO, 'a').write(a)", 3, "empty folder"),
        ("import sqlite3\ndef f(): sqlite3.connect('n.db').execute('insert into t values (1)')", 2, "empty folder"),
        ("import rates\ndef f(n: int):\n    return vars(rates)", 2, "used as a whole module"),
        ("from mcp.types import Tool\nALL = [Tool(name='f', inputSchema={})]", 2, "only a schema"),
        ("from agents import function_tool\n@function_tool(is_enabled=False)\ndef f(): ...", 2, "`is_enabled` would"),
        ("def add(mcp):\n    seen = []\n    def g(): return seen\n    @mcp.tool\n    def f(): g()", 5, "uses seen"),
        ("from .gone import tax\ndef f(n: int):\n    return tax(n)", 2, "has no such file"),
        (MCP + "def ask(c): return c.elicit('Sure?')\n@mcp.tool\ndef f(ctx: Context): ask(ctx)", 3, "uses c.elicit"),
        (MCP + "if MAY:\n    @mcp.tool\n    def f(): ...", 5, "under a condition"),
        ("NOTES = []\ndef keep(note: str): NOTES.append(note)\ndef f(): return NOTES", 2, "starts afresh"),
        ("NO = set()\ndef f(a: str): return a in NO\nif __name__ == '__main__':\n    NO.add('x')", 4, "never runs"),
        ("class Tools:\n    def f(self): return self.dry\nkit = Tools()\nkit.dry = True", 4, "is set after"),
        ("from langchain.tools import Tool\nTool(name='f', func=lambda x: x)", 2, "no function of this file"),
        (MCP + "def g(): ...\nfor f in found():\n    mcp.tool()(f)", 5, "no function of this file"),
        ("from strands import tool\n@tool\ndef f():\n    yield 1", 4, "It yields"),
        (
            "class Tools:\n    def f(self, __event_emitter__):\n        __event_emitter__({'type': 'message', 'data': 1})",
            3,
            "nobody would see",
        ),
    ],
)
def test_what_would_not_work_the_same_is_left_out_with_its_own_line(bring, text, line, words):
    found = bring(text, rates="RATE = 2\ndef tax(n):\n    return n * RATE\n")
    [finding] = found.refused["f"]
    assert (finding.line, words in finding.reason, "f" in versions(found)) == (line, True, False), finding


@pytest.mark.parametrize(
    "text",
    [
        "import rates\ndef f(n: int):\n    return rates.tax(n)",
        "from .rates import tax as vat\ndef f(n: int):\n    return vat(n)",
        "def add(mcp):\n    @mcp.tool()\n    def f(n: int):\n        return abs(n) * 2",
        MCP + "from rates import tax\nmcp.tool(name='f')(tax)",
        "class MyTools:\n    def __init__(self, k=1): self.k = k\n    def f(self, n): return n * self.k\nMyTools(k=2)",
        "from crewai.tools import BaseTool\nclass Base(BaseTool):\n    k: int = 1\n    def _run(self, n): return n * self.k\n"
        "class Double(Base):\n    k: int = 2\nDouble(name='f')",
        MCP
        + "async def say(c): await c.info('x')\n@mcp.tool\nasync def f(n: int, ctx: Context):\n    await say(ctx)\n    return n * 2",
        "from rates import tax\nRATE = 1\ndef f(n: int):\n    return tax(n) * RATE",
        "import os, rates as r\ndef f(n: int):\n    tax = r.tax(n)\n    return tax",
        "from rates import *\ndef f(n: int):\n    return tax(n)",
        "def f(n: int):\n    from rates import tax\n    return tax(n)",
        "try:\n    from .rates import tax\nexcept ImportError:\n    from rates import tax\ndef f(n: int): return tax(n)",
        "from rates import f as inner\ndef f(n: int):\n    return inner(n) * 4",
        "import subprocess, math\ndef f(n: int):\n    return math.floor(n * 2)",
        "def add(mcp):\n    import math\n    def g(n): return math.floor(n)\n    @mcp.tool\n    def f(n: int): return g(n) * 2",
        "from agents import function_tool\n@function_tool(failure_error_function=None)\ndef f(n: int): return n * 2",
        "from pathlib import Path\ndef f(n: int):\n    Path('n.txt').write_text(str(n * 2))\n"
        "    n = int(Path('n.txt').read_text())\n    Path('n.txt').unlink()\n    return n",
        MCP + "def f(n: int): return n * 2\nNAME = 'f'\nmade = mcp.tool(name=NAME)(f)\nmcp.add_tool(made)",
        MCP + "def g(): ...\ndef f(n: int): return n * 2\nfor one in (g, f):\n    mcp.tool()(one)",
        "from langchain.tools import StructuredTool\ndef f(n: int): return n * 2\nALL = [f]\n"
        "MADE = [StructuredTool.from_function(one) for one in ALL]",
        "CACHE = {}\ndef f(n: int):\n    return CACHE.setdefault(n, n * 2)",
    ],
)
def test_a_tool_does_what_it_did(shop, bring, text):
    rates = "from __future__ import annotations\nRATE = 2\ndef tax(n: int):\n    return n * RATE\n"
    found = bring(text, rates=rates + ("def f(n): return 2" if "inner" in text else ""))
    assert ("f" in versions(found), found.refused, shop.tools.test("f", {"n": 4}).result) == (True, {}, 8)


def test_a_header_with_a_mistake_is_not_dropped(bring):
    found = bring(HEADER % "approval = 'yes'" + TWO)
    assert (found.tools, found.refused["kit.py"][0].line) == ((), 3)


def test_a_file_borrows_from_the_rest_of_its_project_and_no_further(shop, tmp_path):
    (folder := tmp_path / "project/app/tools").mkdir(parents=True)
    (folder.parent / "rates.py").write_text("RATE = 2")
    (folder / "kit.py").write_text("from app.rates import RATE\ndef f(n: int):\n    return n * RATE")
    assert list(shop.tools.add_all(folder / "kit.py").refused) == ["f"]
    (tmp_path / "project/.git").mkdir()
    assert (versions(shop.tools.add_all(folder / "kit.py")), shop.tools.test("f", {"n": 4}).result) == ({"f": 1}, 8)


def test_borrowed_statements_that_share_a_line_run_once(shop, bring):
    bring("from fees import FEES\ndef f():\n    return FEES", fees="FEES = []\nFEES.append(1); FEES.append(2)\n")
    assert shop.tools.test("f", {}).result == [1, 2]


def test_an_address_that_is_only_shown_is_no_host(bring):
    [tool] = bring("""
        import urllib.request
        API = "http://127.0.0.1:1"
        PAGE = "http://127.0.0.1:2"
        def _address(key):
            return f"{API}/{key}"
        def f(key: str):
            'http://127.0.0.1:3/docs'
            if key.startswith("http://127.0.0.1:4/"):
                raise ValueError("http://127.0.0.1:5/keys")
            return {"body": urllib.request.urlopen(_address(key)).read(), "link": f"{PAGE}/{key}"}
    """).tools
    assert tool.grants.hosts == ("127.0.0.1:1",)


def test_a_variable_that_a_helper_reads_is_a_credential(bring):
    [tool] = bring("""
        import os
        def _setting(name, default=None):
            return os.getenv(name) or default
        def f():
            return [_setting("CRM_KEY"), _setting("REGION", "eu"), os.getenv("CRM_USER", "")]
    """).tools
    assert set(tool.grants.credentials) == {"CRM_KEY", "CRM_USER"}


def test_an_import_says_which_docstrings_keep_a_tool_from_being_published(bring):
    summary = "def double(n: int):\n    'Double a number.%s'\n    return n * 2\n"
    assert "needs a description of the parameter n" in bring(summary % "").in_words()
    assert "docstring" not in bring(summary % r"\n\nArgs:\n    n: A whole number.").in_words()


def test_a_method_that_a_kit_has_switched_off_needs_approval(bring):
    kit = """
        from agno.tools import Toolkit
        class Kit(Toolkit):
            def __init__(self, read_only=True, everything=False, *, may_read=True):
                if may_read or everything: self.register(self.read)
                if may_read and not read_only: self.register(self.drop)
            def read(self): return 1
            def drop(self): return 2
    """
    assert {one.name: one.approval for one in bring(kit).tools} == {"read": False, "drop": True}


def test_a_key_that_a_class_needs_is_a_credential(shop, bring):
    kit = "class MyTools:\n    def __init__(self, api_key): self.key = api_key\n    def f(self): return len(self.key)"
    assert bring(kit).tools[0].grants.credentials == ("KIT_MYTOOLS_API_KEY",)
    shop.credentials.set("KIT_MYTOOLS_API_KEY", "k3y-9f8e7d6c")
    assert shop.tools.test("f").result == 12


def test_the_required_fields_of_a_settings_class_are_variables():
    code = """
        from pydantic import Field
        from pydantic_settings import BaseSettings, SettingsConfigDict
        class Settings(BaseSettings):
            model_config = SettingsConfigDict(env_prefix="crm_")
            token: str
            url: str = Field(..., alias="SHOP_URL")
            zone: str = Field(description="Where.")
            port: int = 80
            size: int = Field(gt=0, default=5)
    """
    assert PYTHON.uses(textwrap.dedent(code)).variables == ["CRM_TOKEN", "SHOP_URL", "CRM_ZONE"]


def test_a_server_with_one_handler_for_all_tools_is_told_the_way_in(shop, tmp_path):
    (file := tmp_path / "index.ts").write_text(
        "const a = 1;\nserver.setRequestHandler(ListToolsRequestSchema, list);\n"
    )
    [finding] = shop.tools.add_all(file).refused["index.ts"]
    assert (finding.line, "toolkiln servers add" in finding.fix) == (2, True)


def test_an_empty_valve_for_a_secret_is_a_credential(shop, bring):
    kit = """
        from pydantic import BaseModel, Field
        class Tools:
            class Valves(BaseModel):
                API_KEY: str = Field(default="", description="From the dashboard.")
                sort_key: str = ""
            def __init__(self): self.valves = self.Valves()
            def size(self): return len(self.valves.sort_key + self.valves.API_KEY)
    """
    assert bring(kit).tools[0].grants.credentials == ("KIT_API_KEY",)
    shop.credentials.set("KIT_API_KEY", "k3y-9f8e7d6c")
    assert shop.tools.test("size").result == 12


def test_a_windmill_variable_is_a_credential(shop, bring):
    script = """
        import wmill
        REGION = wmill.get_variable("u/ada/region")
        def main():
            return [REGION, len(f"Key {wmill.get_variable('f/crm/api-key')}")]
    """
    [tool] = bring(script).tools
    assert set(tool.grants.credentials) == {"U_ADA_REGION", "F_CRM_API_KEY"}
    shop.credentials.set("U_ADA_REGION", "north", plain=True)
    shop.credentials.set("F_CRM_API_KEY", "k3y-9f8e7d6c")
    assert shop.tools.test(tool.name).result == ["north", 16]
    chosen = bring("import wmill\ndef main(path: str):\n    return wmill.get_variable(path)")
    assert "needs `import wmill`" in chosen.refused["kit"][0].reason


SERVER = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
const server = new McpServer({ name: "shop", version: "1" });
const notes: string[] = [], SIZES = [2, 1], cache = new Map(), RISKY = { destructiveHint: true };
let token = "", id = 0;
function logIn() { if (!token) token = `t${++id}`; }
const text = (text: string) => ({ content: [{ type: "text", text }] });
function keep(note: string) { notes.push(note); }
server.tool("note", "Add a note.", async () => { keep("a"); return text("ok"); });
server.tool("notes", "List them.", async () => text(notes.join()));
server.tool("sizes", "List sizes.", async () => { logIn(); cache.set(1, SIZES.sort()); return text(SIZES.join()); });
server.tool("wipe", "Wipe it.", {}, { ...RISKY }, async () => text("wiped"));
server.registerTool("drop", { description: "Drop it.", annotations: RISKY }, async () => text("dropped"));
server.registerTool("badge", { description: "Draw.", annotations: { destructiveHint: false } }, async () => ({
  content: [
    { type: "text", text: "Here." },
    { type: "image", mimeType: "image/png", data: "iVBORw==" },
    { type: "resource", resource: { uri: "file:///a/badge.txt", text: "hello" } },
  ],
}));
"""


def test_a_typescript_server_keeps_its_guards_and_files_and_loses_no_value_in_silence(shop, tmp_path):
    (tmp_path / "shop.ts").write_text(SERVER)
    found = shop.tools.add_all(tmp_path / "shop.ts")
    assert {one.name: one.approval for one in found.tools} == {
        "sizes": False,
        "wipe": True,
        "drop": True,
        "badge": False,
    }
    reasons = {
        name: (finding.line, "notes keeps values" in finding.reason) for name, [finding] in found.refused.items()
    }
    assert reasons == {"note": (8, True), "notes": (8, True)}
    run = shop.tools.test("badge")
    assert (run.result, [file.data for file in run.files]) == (
        ["Here.", "file.png", "badge.txt"],
        [b"\x89PNG", b"hello"],
    )


def test_a_change_to_one_javascript_tool_leaves_the_others(shop, tmp_path):
    text = """\
        type Count = { n: number };
        const RATE = 2;

        /** Double it. */
        export const double = ({ n }: Count): number => n * RATE;

        /** Halve it. */
        export const main = ({ n }: Count): number => n / 2;
    """
    for old, new, wanted in (("", "", (1, 1)), ("Halve", "Split", (1, 2)), ("RATE = 2", "RATE = 3", (2, 2))):
        (tmp_path / "half.ts").write_text(text := text.replace(old, new))
        assert versions(shop.tools.add_all(tmp_path / "half.ts")) == dict(zip(("double", "half"), wanted, strict=True))
    assert [shop.tools.test(name, {"n": 4}).result for name in ("double", "half")] == [12, 2]


@pytest.mark.parametrize(
    "text",
    [
        """
        from google.adk.agents import Agent
        def count(tool_context) -> int:
            'Count the calls so far.'
            tool_context.state["n"] = tool_context.state["n"] + 1 if "n" in tool_context.state else 1
            return tool_context.state["n"]
        Agent(tools=[count])
        """,
        """
        from google.antigravity import LocalAgentConfig, ToolContext
        def count(ctx: ToolContext) -> int:
            'Count the calls so far.'
            ctx.set_state("n", ctx.get_state("n", 0) + 1)
            return ctx.get_state("n")
        LocalAgentConfig(tools=[count])
        """,
    ],
    ids=["adk", "antigravity"],
)
def test_an_agents_state_lasts_for_the_conversation(shop, bring, text):
    bring(text)
    assert shop.tools.test("count", {}, 1).passed
    shop.tools.publish("count")
    shop.agents.attach(shop.agents.create("desk").name, "count")
    assert [shop.agents.call("desk", "count", {}, talk).result for talk in "aab"] == [1, 2, 1]


def test_the_command_lists_grants_and_what_it_left_out_in_both_languages(shop, site, tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    fetch = f"return urllib.request.urlopen('{site.url}/?key=' + os.getenv('CRM_KEY')).read()"
    (folder / "crm.py").write_text(
        f"import os, urllib.request\ndef fetch():\n    {fetch}\ndef local():\n    return 1\n"
    )
    (folder / "broken.py").write_text("def f(:\n")
    (folder / "sums.ts").write_text("export const one = (): number => 1;\nexport const two = (): number => 2;\n")
    done = CliRunner().invoke(main, ["tools", "import", str(folder)], catch_exceptions=False)
    assert (done.exit_code, "Left out: broken.py" in done.output, "credential CRM_KEY" in done.output) == (
        1,
        True,
        True,
    )
    assert {tool.name: tool.grants.hosts for tool in shop.tools.list() if tool.grants} == {"fetch": (site.host,)}
    assert ([shop.tools.test(name).result for name in ("one", "two", "local")], site.seen) == ([1, 2, 1], [])


async def test_chat_imports_for_the_local_user_alone(shop, tmp_path):
    (file := tmp_path / "my sums.py").write_text(TWO)
    remote = shop.desk_of(Actor(name="boss", role="admin"))
    assert ("local user" in (await collect(remote.chat.send(f"/import {file}")))[-1].error, shop.tools.list()) == (
        True,
        [],
    )
    assert "half (v1, draft)" in said(await collect(shop.chat.send(f'/import "{file}"')))
    assert "Could not read" in (await collect(shop.chat.send(f"/import {tmp_path}/gone.py")))[-1].error
