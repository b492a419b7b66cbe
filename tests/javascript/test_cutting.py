"""A tool gives what it would if its file were imported, or is refused."""

import pytest

from tests.javascript.test_screen import findings
from tests.support.languages import with_header
from toolkiln.languages.javascript import screening

SERVER = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
const server = new McpServer({}), unused = 1;
const blocked = new Set();
async function load() { blocked.add("bob") }
server.registerTool("blocked", { description: "List them." }, async () => [...blocked]);
"""


@pytest.mark.parametrize(
    ("above", "result", "expected"),
    [
        ("const rows = [1, 2, 3]; const header = rows.shift();", "rows", [2, 3]),
        ("const base = { a: 1 }; const same = Object.assign(base, { a: 2 });", "base.a", 2),
        (
            "const all = {}; class Unit { constructor(name) { all[name] = 1 } }\nconst KM = new Unit('km');",
            "all",
            {"km": 1},
        ),
        ("const rows = [{}]; for (const row of rows) row.n = 1;", "rows", [{"n": 1}]),
        ("const table = {}; const alias = table; alias.a = 1;", "table", {"a": 1}),
        ("const table = {}; const fill = (one) => one.a = 1; fill(table);", "table", {"a": 1}),
        ("let n = 0; const setUp = { go() { n = 2 } }; setUp.go();", "n", 2),
        ("const cfg = { a: {} }; const fill = (one) => one.b = 1; fill(cfg.a);", "cfg", {"a": {"b": 1}}),
        ("const m = {}; const put = (to, k) => to[k] = 1; ['a'].forEach((k) => put(m, k));", "m", {"a": 1}),
        ("const cfg = {}; const get = () => cfg; get().a = 1;", "cfg", {"a": 1}),
        ("const m = {}; class A { static { m.a = 1 } }", "m", {"a": 1}),
        ("let n = 0; if (process.argv.includes('-x')) n = 1; else n = 2;", "n", 2),
        (
            "import { setDefaultOptions, getWeek } from 'date-fns'; setDefaultOptions({ weekStartsOn: 1 });",
            "getWeek(new Date(2024, 0, 7))",
            1,
        ),
        ("probe.rate = 2;", "probe.rate", 2),
        ("if (!process.env.REGION) { process.env.REGION = 'eu' }", "process.env.REGION", "eu"),
        ("let n = 1; if (import.meta.main) { n = 2; probe() }", "n", 1),
        (
            "import dayjs from 'dayjs'; import 'dayjs/locale/de'; const used = dayjs.locale('de');",
            "dayjs('2031-03-09').format('MMMM')",
            "März",
        ),
        ("const unique = [1]; let n = 0; for (let i = 0; i < unique.length; i++) n++;", "n", 1),
    ],
)
def test_set_up_is_kept(shared_shop, above, result, expected):
    shared_shop.tools.add(f"{above}\nexport function probe() {{ return {result} }}")
    assert shared_shop.tools.test("probe").result == expected


def test_set_up_that_is_tangled_with_a_server_is_refused(shared_shop):
    assert "line 7: This seems to change blocked" in findings(
        f"{SERVER}main();\nasync function main() {{ await load(); await server.connect() }}"
    )
    assert "seems to change blocked" in findings(
        f"{SERVER}main();\nfunction main() {{ blocked.seed(); server.connect() }}"
    )
    assert (
        findings(
            f"{SERVER}process.on('SIGINT', () => {{ blocked.clear(); server.close() }}); server.resource('a', load);"
        )
        == ""
    )
    shared_shop.tools.add(f"{SERVER}await load();\nawait server.connect();")
    assert shared_shop.tools.test("blocked").result == ["bob"]


@pytest.mark.parametrize(
    "below",
    [
        "export const create = () => fetch(BASE, { method: 'POST', body: RATES.toString() }); create().then(console.log);",
        "import express from 'express'; const app = express(); app.get('/', (q, r) => r.json(RATES.valueOf())); app.listen(3000);",
        "import { test, expect } from 'vitest'; test('rates', () => expect(RATES.a).toBe(1));",
    ],
)
def test_what_only_shares_a_constant_falls_away(below):
    source = f"const BASE = 'http://a.example', RATES = {{ a: 1 }};\nexport const probe = () => [BASE, RATES];\n{below}"
    screened, _ = screening.screen(with_header('entry = "probe"', source), (), None)
    assert (screened.requirements, "POST" in screened.code) == ((), False)


@pytest.mark.parametrize(
    ("source", "given", "expected"),
    [
        ("const STOP = ['a']; STOP.push('the'); export const probe = (stop = STOP) => stop", {}, ["a", "the"]),
        ("const start = 5; export const probe = (start, end = start) => end", {"start": 1}, 1),
        ("export const probe = (x, sep = String(0)) => x.join(sep)", {"x": [1, 2], "sep": None}, "102"),
        ("type Fn = (a: number, b: number) => number; export const probe: Fn = (a, b) => a + b", {"a": "1", "b": 2}, 3),
        ("export const probe = ({ a, b }: Record<string, number>) => a + b", {"a": "1", "b": 2}, 3),
        (
            "export const probe = ({ k, n }: { k: 'a'; n: number } | { k: 'b'; n: number }) => n + 1",
            {"k": "b", "n": "3"},
            4,
        ),
        (
            "export const probe = (name, { loud = false } = {}) => [name, loud]",
            {"name": "a", "options": {"loud": "true"}},
            ["a", True],
        ),
        ("export const probe = <T extends number>(items: T[]) => items", {"items": ["1"]}, [1]),
        (
            "import { z } from 'zod'; const I = z.object({ n: z.number().transform((n) => n * 100) });"
            "export const probe = (input: z.input<typeof I>) => I.parse(input).n",
            {"n": 3},
            300,
        ),
        ("exports.helper = (n) => n + 1; exports.probe = (n) => exports.helper(n)", {"n": 1}, 2),
    ],
)
def test_arguments_arrive_as_the_signature_says(shared_shop, source, given, expected):
    shared_shop.tools.add(source)
    assert shared_shop.tools.test("probe", given).result == expected


def test_a_helper_is_not_taken_for_a_wrapped_export():
    assert "defines no tool" in findings(
        "function round(n) { return n }\nexport const price = memoize((n) => round(n));"
    )


def test_the_ai_sdks_approval_holds_and_a_computed_default_is_not_shown(shared_shop):
    source = """import { tool } from "ai"; import { z } from "zod";
    export const pay = tool({ needsApproval: %s, inputSchema: z.object({ id: z.string().default(() => crypto.randomUUID()) }), execute() { throw new Error("no") } });"""
    assert [shared_shop.tools.add(source % stated).approval for stated in ("true", "(a) => a", "false")] == [
        True,
        True,
        False,
    ]
    assert shared_shop.tools.get("pay").input_schema["properties"] == {"id": {"type": "string"}}
    assert "line 2, in execute: export const pay = tool(" in shared_shop.tools.test("pay").error
