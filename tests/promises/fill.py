"""Fills a home with a release's own code, and stores it as text. docs/development.md says how to run it.

Only this file may use internal names, since it runs on the release alone.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args
from unittest.mock import patch

import mcp

from tests.promises import views
from tests.promises.surroundings import (
    CREDENTIALS,
    FOLDER,
    HARMLESS,
    HOST,
    MODEL_KEY,
    NEGATE,
    TYPED_SECRET,
    URL,
    served,
    surroundings,
)
from tests.support import databases
from tests.support.servers import calls
from tests.support.tools import collect, fenced, tool
from toolkiln import Workshop
from toolkiln.domain.records import PendingKind

HOSTS = f'hosts = ["{HOST}"]'
WEB = "import json\nimport os\nfrom urllib.request import Request, urlopen\n"
NEW = "/new a tool that negates a number; 4 gives -4"
ENDPOINT_FAILS = (400, {"error": {"message": "The model is away."}})


def posting(name, body, parameters, header=""):
    code = f'return json.load(urlopen(Request("{URL}/payments", json.dumps({body}).encode())))["accepted"]'
    return tool(code, parameters=parameters, above=WEB, header=f"{HOSTS}\n{header}".strip(), name=name)


def greet(word):
    return tool(f'return f"{word}, {{name}}!"', parameters="name: str", name="greet")


def negate(header):
    return tool("return -number", parameters="number: int", header=header, name="negate")


def double(body="return number * 2", parameter="number"):
    return tool(body, parameters=f"{parameter}: int", name="double")


def share(body):
    return tool(body, parameters="total: int, people: int", name="share")


VAT = tool(
    """
    if net < 0:
        raise ValueError("negative amount")
    return {"country": country, "vat": round(net * {"DE": 0.19, "FR": 0.2}[country], 2)}
    """,
    parameters="net: float, country: str = 'DE'",
    header='title = "VAT"\ncategory = "tax"\ntimeout = 5\nmemory_mb = 300',
    name="vat",
)
CUSTOMER = tool(
    f"""
    headers = {{"Authorization": "Bearer " + os.environ["CRM_TOKEN"]}}
    return json.load(urlopen(Request(f"{URL}/customers?id={{id}}", headers=headers)))
    """,
    parameters="id: int",
    above=WEB,
    header=f'{HOSTS}\ncredentials = ["CRM_TOKEN"]\nread_posts = ["{HOST}/search"]',
    name="customer",
)
PRICE = tool(
    'with open("prices.csv") as file:\n    return int(dict(line.split(",") for line in file)[item])',
    parameters="item: str",
    header='read = ["prices.csv"]',
    name="price",
)
TALLY = tool(
    'context.set_state("total", context.get_state("total", 0) + amount)\nreturn context.get_state("total")',
    parameters="amount: int, context: ToolContext",
    above="from toolkiln import ToolContext",
    name="tally",
)
UNDOCUMENTED = "def negate(number: int) -> int:\n    return -number\n"
STDIO_SERVER = """\
import json, sys
for message in map(json.loads, sys.stdin):
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "files", "version": "1"}},
        "tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]},
    }
    reply = {"result": results[message["method"]]} if message["method"] in results else {"error": {"code": -32601, "message": "No."}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
"""
CALLS = [
    ("vat", {"net": 12.5, "country": "FR"}),
    ("vat", {"net": -3}),
    ("greet", {"name": "Zoë ☃"}),
    ("double", {"number": 21}),
    ("share", {"total": 9, "people": 3}),
    ("share", {"total": 9, "people": 0}),
    ("square", {"side": 5}),
    ("customer", {"id": 8}),
    ("price", {"item": "cake"}),
    ("pay", {"ref": "direct"}),
    ("wire", {"amount": 2}),
    ("tally", {"amount": 6}),
    ("reviewed", {"ref": "by-an-author"}),
]


class Filler:
    def __init__(self, shop, home, services):
        self.shop, self.home, self.services = shop, home, services
        self.facts = {}

    def publish(self, source, input, expect, **options):
        name = self.shop.tools.add(source).name
        if (run := self.shop.tools.test(name, input, expect)).held:
            run = self.shop.tools.test(name, input, expect, **options)
        assert run.passed, run.error
        self.shop.tools.publish(name)

    async def say(self, conversation, text, *replies, to=None, ends="ok"):
        """`ends` is the kind of the question that the turn must ask, or else its status."""
        self.services.will_say(*replies)
        turn = (
            self.shop.agents.chat(to, text, conversation=conversation)
            if to
            else self.shop.chat.send(text, conversation)
        )
        *_, last, done = [None, *await collect(turn)]
        assert (last.kind if done.status == "waiting" else done.status) == ends, (conversation, last, done)
        assert not self.services.replies, conversation

    def library(self):
        tools = self.shop.tools
        for name, value in CREDENTIALS.items():
            self.shop.credentials.set(name, value)
        self.publish(VAT, {"net": 100}, {"country": "DE", "vat": 19.0})
        tools.test("vat", {"net": 10, "country": "FR"}, expect_fields={"vat": 2.0})
        tools.test("vat", {"net": -1}, expect_error="negative")
        tools.test("vat", {"net": "lots"}, expect_error=True)
        tools.test("vat", {"net": 0.1}, expect_runs=True)
        for word in ("Hello", "Grüß dich", "Hi"):
            self.publish(greet(word), {"name": "A"}, f"{word}, A!")
        tools.rollback("greet", 2)
        self.publish(double(), {"number": 4}, 8)
        self.publish(share("return total // people"), {"total": 6, "people": 2}, 3)
        self.publish(tool("return side**2", parameters="side: int", name="square"), {"side": 3}, 9)
        tools.add(tool("return length**2", parameters="length: int", name="square"))
        tools.add(tool("return text[::-1]", parameters="text: str", name="sketch"))
        self.publish(PRICE, {"item": "tea"}, 3)
        self.publish(TALLY, {"amount": 1}, 1)
        self.publish(CUSTOMER, {"id": 7}, {"id": 7, "plan": "pro"})
        self.publish(posting("pay", '{"ref": ref}', "ref: str"), {"ref": "first"}, {"ref": "first"}, send=True)
        wire = posting("wire", '{"amount": amount}', "amount: int", "approval = true")
        self.publish(wire, {"amount": 1}, "supplied", reply={"accepted": "supplied"})
        self.facts["held"] = tools.test("pay", {"ref": "held"}).held.id

    def agents(self):
        agents = self.shop.agents
        self.shop.servers.add("wiki", f"{URL}/mcp", credentials=["WIKI_TOKEN"], timeout=20)
        self.shop.servers.add("files", command=["env", "python3", "-c", STDIO_SERVER], credentials=["WIKI_TOKEN"])
        agents.create("billing", "Answer in one sentence.")
        for name in ("pay", "wire", "tally", "calculate", "current_time", "run_python", "wiki/page"):
            agents.attach("billing", name)
        agents.create("front", "Be kind.")
        for name in ("greet", "double"):
            agents.attach("front", name)
        agents.create("resting", model="another-model")
        agents.attach("resting", "vat")
        agents.pause("resting")

    async def team(self):
        shop, tokens = self.shop, self.facts.setdefault("tokens", {})
        tokens["revoked"] = shop.tokens.create("caller", "caller").token
        shop.tokens.revoke("caller")
        tokens |= {role: shop.tokens.create(role, role).token for role in ("caller", "author", "admin")}
        with served(self.home) as request:

            def post(role, path, **body):
                return request(tokens[role], path, body).raise_for_status().json()

            post("author", "/tools", source=posting("reviewed", '{"ref": ref}', "ref: str"))
            post("admin", f"/approvals/{shop.approvals.list()[0].id}", approve=True)
            self.publish(shop.tools.get("reviewed").source, {"ref": "a"}, {"ref": "a"}, send=True)
            post("author", "/tools", source=tool("return 1", header=HOSTS, name="unreviewed"))
            self.facts["conversations"] = {"review-of-a-saved-tool": shop.approvals.list()[0].conversation}
            self.services.will_say(fenced(negate(HOSTS)))
            [*_, done] = post("author", "/conversations", text=NEW)
            self.facts["conversations"]["review-in-chat"] = done["conversation"]
            post("caller", "/agents/billing/tools/tally/calls", input={"amount": 30}, conversation="counting")
            self.services.will_say(calls(("wire", {"amount": 9})))
            post("caller", "/agents/billing/chat", text="Wire 9", conversation="call-by-a-caller")

    async def answer_over_mcp(self):
        async def agree(_context, _question):
            return mcp.types.ElicitResult(action="accept", content={"approve": True})

        arguments = ["-m", "toolkiln", "mcp", "--agent", "billing"]
        server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with mcp.Client(mcp.stdio_client(server), elicitation_callback=agree) as client:
            assert not (await client.call_tool("wire", {"amount": 3})).is_error

    def real_calls(self):
        runs = [(name, input, self.shop.tools.call(name, input)) for name, input in CALLS]
        self.facts["calls"] = [
            {"tool": name, "input": input, "gives": {"ok": run.ok, "version": run.version, "result": run.result}}
            for name, input, run in runs
        ]

    async def finished_conversations(self):
        say = self.say
        await say("harmless", f"/list {HARMLESS}", ends="secret")
        await say("harmless", "no")
        await say("memory", "Count 5 herons", calls(("tally", {"amount": 5})), "That makes five.", to="billing")
        await say("unchecked-result", "/test double number=50")
        await say("numbered-results", "/edges double")
        await say("held-back", "Don't publish it yet. Test sketch: sketch('ab') gives 'ba'", reading("test", "sketch"))
        await say("model-failed", NEW, ENDPOINT_FAILS, ends="failed")
        await say("question-lapsed", "Delete greet", reading("delete", "greet"), ends="delete")
        await say("question-lapsed", "/agents")

    async def pauses_while_drafting(self):
        say = self.say
        await say("secret", f"{NEW}. My api_key={TYPED_SECRET}", ends="secret")
        await say(
            "similar",
            "Do we already have a tool for vat? If not, make a tool for it; 4 gives -4",
            reading("new"),
            ends="similar",
        )
        await say(
            "replace", "/new a tool that doubles; 5 gives 10", fenced(double("return number + number")), ends="replace"
        )
        await say("grant", NEW, fenced(negate(HOSTS)), ends="grant")
        await say("credential", NEW, fenced(negate('credentials = ["NEW_TOKEN"]')), ends="grant")
        await say("credential", "yes", ends="credential")
        await say("input", "/new a tool that negates a number", ends="input")
        guess = {"examples": [{"input": {"number": 12}, "expect": -12}]}
        await say("input-suggested", "/new a tool that negates a number", ends="input")
        await say("input-suggested", "a dozen turns into its opposite", guess, ends="input")
        await say(
            "carry-in-an-edit",
            "/edit double rename number to amount",
            fenced(double("return amount * 2", "amount")),
            ends="carry",
        )
        await say(
            "example-in-an-edit",
            "Change double so that 4 gives 12",
            reading("edit", "double"),
            fenced(double("return number * 3")),
            ends="example",
        )
        await say("send", '/test pay {"ref": "asked"} gives {"ref": "asked"}', ends="send")
        two = '/new a tool that tips. tip("one") gives {"tip": "one"}, tip("two") gives {"tip": "two"}'
        await say("send-the-second", two, fenced(posting("tip", '{"tip": ref}', "ref: str")), ends="grant")
        await say("send-the-second", "yes", ends="send")
        await say("send-the-second", "yes", ends="send")
        wrong = tool(
            f'urlopen("{URL}/").read()\nreturn number', parameters="number: int", above=WEB, header=HOSTS, name="negate"
        )
        await say("rerun", NEW, fenced(wrong), ends="grant")
        await say("rerun", "yes", ends="rerun")
        held = "Make a tool that negates a number; 4 gives -4. Don't publish it. Then remove greet from the front agent. Give it to the front agent"
        queued = {
            "actions": [
                {"do": "new"},
                {"do": "detach", "tool": "greet", "agent": "front"},
                {"do": "attach", "agent": "front"},
            ]
        }
        await say("grant-and-do-not-publish", held, queued, fenced(negate(HOSTS)), ends="grant")
        with patch("toolkiln_sandbox.guest.landlock.abi", lambda: 0):
            await say("sandbox", NEW, ends="sandbox")

    async def pauses_while_managing(self):
        say = self.say
        self.services.draft = tool("return number * 3", parameters="number: int", name="triple")
        both = {"actions": [{"do": "new"}, {"do": "attach", "agent": "front"}]}
        await say(
            "publish", "Make a tool that triples a number; 2 gives 6. Give it to the front agent", both, ends="publish"
        )
        self.services.draft = NEGATE
        await say("agent-to-attach-to", "/attach vat to sales", ends="agent")
        await say(
            "agent-to-create",
            "If you can, please put together an agent, named sales",
            reading("agents", agent="sales"),
            ends="agent",
        )
        await say("delete-a-tool", "Delete double", reading("delete", "double"), ends="delete")
        await say("delete-an-agent", "Delete the front agent", ends="delete")
        await say(
            "change-an-agent",
            "It is late. Set the front agent's instructions to Be brief.",
            reading("answer"),
            ends="change",
        )
        await say("change-by-exporting", "I would like an export of double", reading("export", "double"), ends="change")
        await say(
            "example-to-drop", f"Drop example {self.shop.tools.examples('double')[0].id} of double", ends="example"
        )
        await say("example-to-correct", "/test double number=4")
        await say("example-to-correct", "No, it should be 12", ends="example")
        await say("carry", "Carry over the examples of square", ends="carry")
        await say("rollback", "Roll greet back to v1", ends="rollback")
        await say("fix", "/why share", "It divides by zero.", ends="fix")

    async def pauses_of_agents(self):
        await self.say(
            "call",
            "Wire 5, then pay",
            calls(("wire", {"amount": 5}), ("pay", {"ref": "next"})),
            to="billing",
            ends="call",
        )
        script = calls(("run_python", {"code": 'paid = pay(ref="earlier")\nwire(amount=len(paid["ref"]))'}))
        await self.say("call-in-run-python", "Pay, then wire", script, to="billing", ends="call")

    async def pauses_for_a_download(self):
        """The hub is the mock, and is only asked for a size."""
        await self.say("download-to-answer", "What is a sandbox?", reading("answer"), ENDPOINT_FAILS, ends="failed")
        about = {"ETag": "made-up", "Content-Length": 2_000_000, "X-Repo-Commit": "0" * 40}
        self.services.routes["/model.gguf"] = lambda request: (200, "", about)
        embedded = {"TOOLKILN_MODEL": "local:made/up/model.gguf", "TOOLKILN_CACHE": str(FOLDER / "cache")}
        with (
            patch.dict(os.environ, embedded),
            patch("toolkiln.model.embedded.hub.hf_hub_url", lambda *_: f"{URL}/model.gguf"),
            Workshop(self.home) as shop,
        ):
            say = Filler(shop, self.home, self.services).say
            await say("download-to-understand", "Negating numbers would help us; 4 gives -4", ends="download")
            await say("download-to-draft", NEW, ends="download")
            await say("download-to-document", f"{NEW}\n{fenced(UNDOCUMENTED)}", ends="download")
            await say("download-to-read-input", "/test double a dozen turns into two dozen", ends="download")
            await say("download-to-answer", "/retry", ends="download")
            await say("download-for-an-agent", "Good morning", to="billing", ends="download")

    def files(self, into):
        for name in ("vat", "customer", "pay"):
            self.shop.tools.export(name, into / "exports" / name)
        self.services.will_say(fenced(double("return number + 2")), fenced(double("return 2 * number")))
        (into / "scripts").mkdir(exist_ok=True)
        with TemporaryDirectory() as scratch:
            # In a copy, so that the open questions stay about the tools as they are.
            with (
                closing(sqlite3.connect(self.home / "toolkiln.db")) as live,
                closing(sqlite3.connect(Path(scratch, "toolkiln.db"))) as copy,
            ):
                live.backup(copy)
            for name in ("vault.key", "config.toml"):
                shutil.copy(self.home / name, scratch)
            messages = ["-m", "/edit double put the factor first; 5 gives 10", "-m", "/attach double to billing"]
            command = [sys.executable, "-m", "toolkiln", "chat", "--yes", "--record", into / "scripts/recorded.yaml"]
            subprocess.run(
                [*command, *messages], env=os.environ | {"TOOLKILN_HOME": scratch}, check=True, capture_output=True
            )


def reading(do, tool=None, agent=None):
    return {"actions": [{"do": do, "tool": tool, "agent": agent}]}


def dump_of(home):
    with closing(sqlite3.connect(home / "toolkiln.db")) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            assert database.execute(f"SELECT 1 FROM {table}").fetchone(), f"Put a row in {table}."
        return "\n".join(database.iterdump()) + "\n"


def postgresql_schema():
    with patch.dict(os.environ, TOOLKILN_DATABASE_URL=(url := databases.new_database())), TemporaryDirectory() as home:
        Workshop(home).close()
    dump = subprocess.check_output(["pg_dump", "--schema-only", "--no-owner", "--no-privileges", url], text=True)
    return "".join(f"{line}\n" for line in dump.splitlines() if line and not line.startswith(("--", "\\", "SE")))


async def fill(home, services, into):
    home.mkdir()
    (home / "config.toml").write_text('# Ours.\norganisation = "made-up"\nmax_attempts = 3\n')
    with Workshop(home) as shop:
        shop.choose_model("mock", endpoint=f"{URL}/v1", key=MODEL_KEY)
        filler = Filler(shop, home, services)
        filler.library()
        filler.agents()
        await filler.team()
        await filler.answer_over_mcp()
        filler.real_calls()
        await filler.finished_conversations()
        await filler.pauses_while_drafting()
        await filler.pauses_while_managing()
        await filler.pauses_of_agents()
        await filler.pauses_for_a_download()
        filler.files(into)
        assert {approval.kind for approval in shop.approvals.list()} == set(get_args(PendingKind))
        facts = {"filled_at": datetime.now(UTC).isoformat(), **filler.facts, "shown": views.everything(shop)}
    (into / "facts.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    (into / "sqlite.sql").write_text(dump_of(home), encoding="utf-8")
    (into / "postgresql.sql").write_text(postgresql_schema())
    for name in ("vault.key", "config.toml"):
        shutil.copyfile(home / name, into / name)


if __name__ == "__main__":
    (into := Path(__file__).resolve().parent / sys.argv[1]).mkdir()
    for name in [name for name in os.environ if name.startswith(("TOOLKILN_", "OPENAI_"))]:
        del os.environ[name]
    with TemporaryDirectory() as scratch, surroundings() as services:
        os.environ |= {"TOOLKILN_HOME": f"{scratch}/home", "TOOLKILN_CACHE": f"{scratch}/cache"}
        os.chdir(FOLDER)
        asyncio.run(fill(Path(scratch, "home"), services, into))
