"""The ways to write a tool, and what falls away around it."""

import pytest

from tests.support.languages import ts_tool, with_header
from toolkiln import Refused, ToolkilnError

DOC = "/**\n * Double a number.\n * @param {number} n The amount to double.\n * @returns Twice that.\n */\n"
FUNCTIONS = {
    "esm": f"{DOC}export function twice(n) {{ return n * 2 }}",
    "arrow": f"{DOC}export const twice = async ({{ n }}) => n * 2",
    "default": f"{DOC}export default function twice(n) {{ return n * 2 }}",
    "named below": f"{DOC}function inner(n) {{ return n * 2 }}\nexport {{ inner as twice }}",
    "default by name": f"{DOC}const twice = (n) => n * 2\nexport default twice",
    "not exported": f"const _two = () => 2\n{DOC}function twice(n) {{ return n * _two() }}",
    "commonjs": f"'use strict';\n{DOC}function twice(n) {{ return n * 2 }}\nmodule.exports = {{ twice }};",
    "commonjs member": f"{DOC}exports.twice = function (n) {{ return n * 2 }};",
    "commonjs method": f"module.exports = {{\n{DOC}twice(n) {{ return n * 2 }} }};",
    "commonjs whole": f"{DOC}module.exports = async function twice(n) {{ return n * 2 }}",
    "a script": f"#!/usr/bin/env node\n{DOC}export function twice(n) {{ return n * 2 }}\n"
    "async function main() { console.log(twice(eval(process.argv[2]))) }\nmain().catch(console.error)",
    "set up at the top": f"const RATES = {{}};\nfunction fill() {{ RATES.two = 2 }}\nfill();\n{DOC}"
    "export function twice(n) { return n * RATES.two }",
    "windows": "\ufeff" + f"{DOC}export function twice(n) {{\n  return n * 2;\n}}".replace("\n", "\r\n"),
}
INKEEP = """
import { agent, functionTool, subAgent } from "@inkeep/agents-sdk";
import { openai } from "@ai-sdk/openai";

const FACTOR = 2;
const twice = functionTool({
  name: "double-it",
  description: `Multiply a number by ${FACTOR}.`,
  inputSchema: { type: "object", properties: { n: { type: ["number", "null"], minimum: 0 } }, required: ["n"] },
  execute: async ({ n }) => { const agent = n * FACTOR; return agent; },
});
const helper = subAgent({ id: "helper", model: openai("m"), canUse: () => [twice] });
export const root = agent({ id: "root", defaultSubAgent: helper });
"""
AI_SDK = """
import { generateText, tool } from "ai";
import { z } from "zod";
import "dotenv/config";

async function main() {
  const result = await generateText({
    tools: {
      twice: tool({
        description: "Double a number.",
        inputSchema: Input,
        async execute({ n }) { return n * 2; },
      }),
    },
  });
}
const Input = z.object({ n: z.number().min(0).describe("The amount to double.") });
main();
"""
MCP = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import unheardOf from "unheard-of";

const server = new McpServer({ name: "sums", version: "1" });
server.registerTool("twice", { description: "Double a number.", inputSchema: { n: z.number().min(0) } }, async ({ n }) => {
  if (n === 13) throw new McpError(ErrorCode.InvalidParams, "Not that one.");
  return n === 7 ? { isError: true, content: [{ type: "text", text: "Nor that." }] } : { content: [{ type: "text", text: `${n * 2}` }] };
});
server.tool("version", "Give the version.", async () => ({ content: [], structuredContent: { major: 1 } }));
server.tool("other", { n: z.number() }, async ({ n }) => unheardOf(n));
await server.connect(new StdioServerTransport());
"""


def picking(entry, source):
    return with_header(f'entry = "{entry}"', source)


@pytest.mark.parametrize("form", FUNCTIONS)
def test_a_function_is_found_however_it_is_exported(shared_shop, form):
    tool = shared_shop.tools.add(FUNCTIONS[form])
    assert (tool.name, tool.language, tool.description) == ("twice", "javascript", "Double a number.")
    assert tool.input_schema["properties"] == {"n": {"type": "number", "description": "The amount to double."}}
    run = shared_shop.tools.test("twice", {"n": 4})
    assert (run.result, run.output, tool.warnings) == (8, "", ())


def test_a_function_with_no_name_takes_its_files(shop, tmp_path):
    (file := tmp_path / "double-it.mjs").write_text(f"{DOC}export default (n) => {{\n  throw new Error('no')\n}}")
    assert shop.tools.add(file).name == "double-it"
    assert "line 7, in" in shop.tools.test("double-it", {"n": 1}).error


def test_the_language_is_stated_or_told_by_the_ending_or_the_syntax(shop, tmp_path):
    assert shop.tools.add(FUNCTIONS["esm"], language="typescript").language == "typescript"
    assert shop.tools.add("export function f(n: number) { return n }").language == "typescript"
    (file := tmp_path / "g.JS").write_text("export function g( {")
    with pytest.raises(Refused, match="not valid JavaScript"):
        shop.tools.add(file)
    with pytest.raises(ToolkilnError, match="Use python, javascript, typescript"):
        shop.tools.add("1", language="ruby")
    with pytest.raises(Refused, match="a file's name"):
        shop.tools.add("nights.ts")


@pytest.mark.parametrize(
    ("source", "name", "result"),
    [
        (INKEEP, "double-it", 8),
        (AI_SDK, "twice", 8),
        (picking("twice", MCP), "twice", "8"),
        (with_header('dependencies = ["zod@3.23.8"]\n[tool.toolkiln]\nentry = "twice"', MCP), "twice", "8"),
    ],
    ids=["inkeep", "ai", "mcp", "mcp with zod 3"],
)
def test_an_sdks_tool_comes_in_without_the_sdk(shop, source, name, result):
    tool = shop.tools.add(source)
    assert (tool.name, tool.input_schema["required"], tool.missing_docs, bool(tool.grants)) == (name, ["n"], (), False)
    assert all(package.startswith("zod") for package in tool.packages)
    assert shop.tools.test(name, {"n": "4"}, result).passed
    assert [shop.tools.test(name, wrong).failure for wrong in ({"n": -1}, {"n": 1, "m": 2})] == ["arguments"] * 2
    assert shop.tools.publish(name).description.endswith(("a number.", "by 2."))


def test_several_tools_are_refused_with_their_names_until_one_is_picked(shop):
    with pytest.raises(Refused, match="several tools: twice, version, other"):
        shop.tools.add(MCP)
    with pytest.raises(Refused, match="It has: twice, version, other"):
        shop.tools.add(picking("thrice", MCP))
    with pytest.raises(Refused, match="several tools: a, b"):
        shop.tools.add("export const a = () => 1, b = () => 2")
    shop.tools.add(picking("version", MCP))
    assert shop.tools.test("version").result == {"major": 1}
    shop.tools.add(picking("twice", MCP))
    assert shop.tools.test("twice", {"n": 13}, expect_error="Not that one").passed
    assert shop.tools.test("twice", {"n": 7}, expect_error="Nor that").passed


@pytest.mark.parametrize(
    ("execute", "known"),
    [
        ("async ({ a, b = 2 }) => a + b", ["a", "b"]),
        ("(params) => params.a + 2", []),
        ("(p: { a: number }) => p.a + 2", ["a"]),
    ],
)
def test_inkeeps_schema_may_be_missing(shared_shop, execute, known):
    source = 'const { functionTool } = require("@inkeep/agents-sdk");\n'
    source += (
        f'module.exports = functionTool({{ name: "Add two", description: "Add two to it.", execute: {execute} }});'
    )
    assert list(shared_shop.tools.add(source).input_schema["properties"]) == known
    assert shared_shop.tools.test("Add-two", {"a": 1}).result == 3


def test_zod_converts_refines_and_gives_defaults(shared_shop):
    source = """
    import { z } from "zod";
    const Input = z.object({ day: z.coerce.date(), code: z.string().regex(/^a/i).refine((one) => one != "ax", "is retired"), n: z.int().default(3) });
    export function probe({ day, code, n }: z.infer<typeof Input>) { return [day.getUTCFullYear(), code, n] }
    """
    assert shared_shop.tools.add(source).input_schema["required"] == ["day", "code"]
    assert shared_shop.tools.test("probe", {"day": "2031-03-01", "code": "Ab"}).result == [2031, "Ab", 3]
    assert "code: is retired" in shared_shop.tools.test("probe", {"day": "2031-03-01", "code": "ax"}).error


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("await new Promise(() => {})", "nothing will ever settle"),
        ("Promise.reject(new Error('aside')); await new Promise((done) => setTimeout(done, 500))", "Error: aside"),
        ("await new Promise(() => setTimeout(() => { throw new Error('later') }))", "Error: later"),
        ("throw { code: 7 }", 'Error: {"code":7}'),
        ("class Closed extends Error {}; throw new Closed('today')", "Closed: today"),
    ],
)
def test_every_way_to_fail_ends_the_run_with_words(shared_shop, body, words):
    shared_shop.tools.add(ts_tool(body))
    assert words in shared_shop.tools.test("probe").error


def test_nothing_that_is_printed_reaches_the_channel(shared_shop):
    body = "console.table([7]); console.count(); process.stdout.write('b'); Deno.stdout.writeSync(Buffer.from('c')); return 1"
    shared_shop.tools.add(ts_tool(body))
    run = shared_shop.tools.test("probe")
    assert (run.result, "7" in run.output, run.output.endswith("default: 1\nbc")) == (1, True, True)
