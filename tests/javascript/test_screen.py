import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.javascript.test_forms import AI_SDK, FUNCTIONS, INKEEP, MCP, picking
from tests.support.languages import ts_tool
from toolkiln.domain.grants import Grants
from toolkiln.languages import needs
from toolkiln.languages.javascript import TYPESCRIPT, inspecting, screening
from toolkiln_sandbox.findings import Unacceptable


def findings(source):
    try:
        screening.screen(source, (), None)
    except Unacceptable as problem:
        return "\n".join(map(str, problem.findings))
    return ""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("new Function('return 1')", "Function runs text as code"),
        ("globalThis['eval']('1')", "eval runs text as code"),
        ("require('child_process')", "starts programs"),
        ("await import('node:net')", "Use `fetch`"),
        ("new WebSocket('wss://a.example')", "Use `fetch`"),
        ("await import('./helpers.js')", "A tool is one file"),
        ("await import('/etc/' + name)", "worked out in the run"),
        ("const load = require", "without being called"),
        ("await import('https://a.example/x.js')", "neither an npm package"),
        ("require('lodash/../../x')", "neither an npm package"),
        ("localStorage.getItem('a')", "ToolContext.setState"),
    ],
)
def test_a_finding_has_its_line_and_a_way_out(line, words):
    assert findings(f"export async function f(name) {{\n  // one\n  {line};\n}}").startswith("line 3: ")
    assert words in findings(f"export async function f(name) {{ {line} }}")


@pytest.mark.parametrize(
    "body",
    [
        "return 'eval(x)' // require(x)",
        "return a.eval(1) instanceof Function",
        "const prompt = 1, Worker = 2; return prompt + Worker",
    ],
)
def test_words_and_names_of_the_tools_own_pass(body):
    assert findings(f"export function f(a) {{ {body}\n}}") == ""


def test_a_tool_cannot_use_what_falls_away():
    assert "uses generateText. That comes from ai" in findings(AI_SDK.replace("n * 2", "generateText(n)"))
    assert "uses result, which belongs to the code around it" in findings(AI_SDK.replace("n * 2", "result"))


@pytest.mark.parametrize(
    ("top", "words"),
    [
        ("// /// script\n// [tool.toolkiln]\n// aproval = true\n// ///", "line 3: [tool.toolkiln] has no key"),
        ("// /// script\n// [tool.toolkiln]\n// approval = true", "End it with a line `// ///`"),
        ("/*\n * [tool.toolkiln]\n * approval = true\n */", "is not in a script header"),
        ("/*\n# /// script\n# dependencies = []\n# ///\n*/", "is not in a script header"),
        ("// approval = true", "is not in a script header"),
        ('// /// script\n// dependencies = ["a@file:../a"]\n// ///', "no URL, path or alias"),
        ('// /// script\n// dependencies = ["a@npm:b@1"]\n// ///', "no URL, path or alias"),
    ],
)
def test_a_header_that_would_be_ignored_is_refused(top, words):
    assert words in findings(f"{top}\nexport function f() {{}}")
    assert findings(f"export function f() {{ return `\n{top}\n` }}") == ""


def test_deep_nesting_is_a_finding():
    assert "nested too deeply" in findings(f"export const f = () => {'[' * 5000}{']' * 5000}")


@settings(max_examples=300)
@given(st.sampled_from([INKEEP, AI_SDK, picking("twice", MCP), *FUNCTIONS.values()]), st.data())
def test_a_damaged_file_is_refused_or_cut_with_its_lines_in_place(source, data):
    start = data.draw(st.integers(0, len(source)))
    source = (
        source[:start]
        + data.draw(st.sampled_from(["", "\n", "/**/", "é"]))
        + source[start + data.draw(st.integers(0, 30)) :]
    )
    if not findings(source):
        reading = screening.read(source)
        assert reading.cut.code("").count("\n") == source.count("\n")
        assert TYPESCRIPT.parses(reading.cut.code(reading.tail))


def test_grants_are_worked_out_from_the_code():
    body = """
        const { API_KEY, REGION = "eu" } = process.env, mode = process.env.MODE ?? "live";
        await fetch(`https://api.example.com/v1/${n}`), await fetch(process.env["CRM_URL"]!);
        return context.query("shop", fs.readFileSync("query.sql", "utf8"));
    """
    source = ts_tool(body, parameters="n: number, context: ToolContext", above='import fs from "fs";')
    found = needs.of(TYPESCRIPT, source, [], "query.sql".__eq__, {"crm": True, "shop": False, "idle": True}, Grants())
    assert found == {
        "hosts": ["api.example.com"],
        "credentials": ["API_KEY"],
        "connections": ["crm", "shop"],
        "read": ["query.sql"],
    }


@pytest.mark.parametrize(
    ("line", "needs_it"),
    [
        ("const sent = `Bearer ${key.trim()}`", False),
        ("const sent = 'Basic ' + btoa(key)", False),
        ("const sent = key.split('-')[1]", True),
        ("const cut = (whole) => whole.slice(3), sent = cut(key)", True),
        ("const sent = crypto.subtle.sign('HMAC', key, body)", True),
    ],
)
def test_a_placeholder_will_not_do_for_code_that_looks_into_a_secret(line, needs_it):
    code = f"const key = process.env.KEY ?? ''; {line}; fetch(url, {{ headers: {{ sent }} }})"
    assert inspecting.needs_the_value(code, (), "KEY") == needs_it
