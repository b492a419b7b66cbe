"""What reads a tool's source, and a library's folder."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example
from hypothesis import strategies as st

from tests.javascript.test_forms import AI_SDK, FUNCTIONS, INKEEP, MCP
from tests.library.test_import_cases import CASES
from tests.parsers.fuzzing import damaged, for_any, reshaped
from toolkiln import ToolkilnError
from toolkiln.languages import PYTHON, TYPESCRIPT, headers
from toolkiln.languages.docs import Docs
from toolkiln.languages.javascript import jsdoc
from toolkiln.languages.python import docstrings
from toolkiln.services.library.folders import settings
from toolkiln.services.library.folders.reading import ToolFolders
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen.source import read as read_source

HEADERS = [
    'dependencies = ["requests>=2"]\nrequires-python = ">=3.11"\n[tool.toolkiln]\nhosts = ["*.a.test:8443"]\ntimeout = 5\n',
    'tool = { toolkiln = { read_posts = ["a.test/b"], approval = "admin" } }\n',
    "tool.toolkiln.credentials = [\n  'KEY', # why\n]\ntool.other.title = '''a\nb'''\n",
    "[tool]\nother = {}\n[tool.toolkiln]\nname = 'f'\n[tool.more]\n",
]
CODE = {PYTHON: "def f(a: int):\n    return a\n", TYPESCRIPT: "export function f(a: number) { return a; }\n"}
DOCSTRINGS = [
    "Add them.\n\nArgs:\n    a (int): The first\n        one.\n    b: The other.\n\nReturns:\n    The sum.\n\nRaises:\n    X: y",
    "Add.\n\nParameters\n----------\na : int\n    The first.\n\nReturns\n-------\nint\n:param int b: Other.\n:rtype: int",
    "/**\n * Add {@link x}.\n * @param {{a: number}=} [a.b=[1]] - The first.\n * @typedef {Object} T\n * @returns {number} Sum.\n */",
]
SENTENCES = st.from_regex(r"[A-Zé][a-z]{0,5}( [a-z0-9(),'-]{1,6}){1,4}\.", fullmatch=True)
TOOLKITS = [text for case in CASES for name, text in case["files"].items() if name.endswith(".py") and text]
EXPORT = {file.name: file.read_text() for file in (Path(__file__).parents[1] / "promises/9d48e84/exports/pay").glob("pay.*")}  # fmt: skip
SETTINGS = [
    'instructions = """Be\nbrief."""\ntools = ["add"]\n[pins]\nadd = 2\n[[interpreters]]\nname = "run_python"\n',
    'url = "https://a.test"\nauth = "bearer"\nwritable = true\n',
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("toolkit")


@for_any(toml=damaged(HEADERS, ["///", "/// script\n", "[[tool]]\n", "inf", "2031-01-02"]), language=st.sampled_from(list(CODE)))  # fmt: skip
@example(toml='tool.a.b = 1\ndependencies = ["c"]\ntool.a.d = 2', language=PYTHON)
def test_any_header_has_findings_or_takes_more_options(toml, language):
    lines = ["/// script", *toml.removesuffix("\n").split("\n"), "///"]
    source = "".join(f"{language.comment} {line}\n" for line in lines) + CODE[language]
    before, findings = language.header(source)
    assert all(finding.line >= 1 and finding.reason and finding.fix for finding in findings)
    if not findings:
        after, findings = language.header(changed := headers.with_options(language, source, {"connections": ["crm"]}))
        assert (after.options, findings) == (before.options.model_copy(update={"connections": ["crm"]}), [])
        assert (after.dependencies, changed.endswith(CODE[language])) == (before.dependencies, True)


@for_any(title=st.text(st.characters(min_codepoint=32, max_codepoint=0xD7FF), min_size=1, max_size=20), language=st.sampled_from(list(CODE)))  # fmt: skip
def test_an_option_comes_back_as_it_was_written_and_stays_in_the_header(title, language):
    source = headers.with_options(language, CODE[language], {"title": title})
    header, findings = language.header(source)
    assert (header.options.title, findings, language.parses(source)) == (title, [], True)
    assert headers.without_header(language, source) == CODE[language]


@for_any(text=damaged(DOCSTRINGS, ["Args:", "\n---\n", "@param ", "*/", ":return:"]))
def test_any_docstring_or_comment_is_read(text):
    assert docstrings.parse(text, ["a", "b"]).parameters.keys() <= {"a", "b"}
    assert jsdoc.render(jsdoc.parse(text), "").count("*/") == 1


@for_any(5, summary=SENTENCES, parameters=st.dictionaries(st.sampled_from(["a", "args", "returns"]), SENTENCES), returns=SENTENCES)  # fmt: skip
def test_docs_come_back_as_they_were_written(summary, parameters, returns):
    docs = Docs(summary, parameters, returns)
    assert docstrings.parse(docstrings.render(docs), parameters) == docs
    tags = [jsdoc.Tag("param", "string", name, name == "a", text) for name, text in parameters.items()]
    comment = jsdoc.Comment(summary, [*tags, jsdoc.Tag("returns", "", "", False, returns)])
    assert jsdoc.parse(jsdoc.render(comment, "  ")) == comment


@for_any(text=damaged(TOOLKITS, ["@tool\n", "*", "**", "async ", "self.", "; ", "lambda: ", "\\\n"]))
@example(text='from agents import function_tool\n@function_tool(name_override=" ")\ndef f(tool_context): pass\n')
@example(text='from agents import function_tool\n@function_tool(name_override="m²")\ndef f(tool_context): pass\n')
@example(text="def main(a: int):\n    return a\\\n\n")
def test_any_python_toolkit_is_cut_into_code_or_is_refused(folder, text):
    (file := folder / "kit.py").write_text(text)
    # The importer answers a RecursionError with a finding.
    with suppress(Unacceptable, RecursionError):
        for piece in PYTHON.toolkit(read_source(file), file, folder).pieces:
            assert piece.findings or PYTHON.parses(piece.source)


def test_an_escape_that_python_does_not_know_gives_no_warning(folder):
    [piece] = PYTHON.toolkit('def digits():\n    return "\\d"\n', folder / "kit.py", folder).pieces
    assert (piece.name, piece.findings) == ("digits", [])


@for_any(10, text=damaged([INKEEP, AI_SDK, MCP, *FUNCTIONS.values()], ["...", "?.", "async ", "/**/", "${", " as any"]))
def test_any_javascript_toolkit_is_cut_into_code_or_is_refused(shared_shop, folder, text):
    with suppress(Unacceptable):
        for piece in TYPESCRIPT.toolkit(text, folder / "kit.ts", folder).pieces:
            source = headers.with_options(TYPESCRIPT, piece.source, piece.options)
            assert TYPESCRIPT.screen(source, shared_shop.backend.settings).entry.name


@for_any(10, data=st.data(), name=st.sampled_from(["pay.examples.json", "pay.recordings.json", "pay.packages.json"]))
def test_any_folder_of_a_tool_is_read_or_names_its_bad_file(shared_shop, data, name):
    files = EXPORT | {"pay.py": "def pay(to: str, amount: float): pass", "pay.examples.json": "[]"}
    sound = EXPORT.get(name, '{"for": ["a"], "packages": ["a==1"]}')
    files[name] = data.draw(damaged([sound]) | reshaped([json.loads(sound)], ["user", "state", "places", "readings"]).map(json.dumps))  # fmt: skip
    try:
        reader = shared_shop.services.authoring._use(ToolFolders)
        said = reader.read("tools/pay", {f"tools/pay/{name}": text for name, text in files.items()}, []).file
    except ToolkilnError as error:
        said = str(error)
    assert said.startswith("tools/pay/pay.")


@for_any(text=damaged(SETTINGS), instructions=st.text())
@example(text=f"a = {'9' * 5000}", instructions="")
def test_any_file_of_settings_is_read_or_refused_and_one_that_was_written_comes_back(text, instructions):
    for form, given in (settings.AgentFile, {}), (settings.ConnectionFile, {"name": "crm"}):
        with suppress(ToolkilnError):
            assert isinstance(settings.read("a.toml", text, form, **given), form)
    agent = settings.AgentFile(instructions=instructions, pins={instructions: 1})
    assert settings.read("a.toml", settings.written(agent), settings.AgentFile) == agent
