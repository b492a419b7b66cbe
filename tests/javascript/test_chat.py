import pytest

from tests.support.chat import Talk, asked, said
from tests.support.languages import ts_tool
from tests.support.tools import ADD, fenced, published
from toolkiln import languages
from toolkiln.languages.snippets import pasted_code
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop
from toolkiln.tui.plain import code

IN_TYPESCRIPT = ts_tool("return a + b", parameters="a: number, b: number", name="add")
NEW = {"do": "new", "tool": "add", "examples": ["a=1 b=2 gives 3"]}


@pytest.fixture
def shop(home):
    with ScriptedWorkshop(home, ScriptedModel()) as shop:
        yield shop


def block(source):
    return f"```ts\n{source}```"


async def test_it_writes_typescript_when_asked_and_edits_in_that(shop):
    talk = Talk(shop, yes=True)
    await talk(
        "Addiere, auf TypeScript: a=1 b=2 gives 3",
        NEW | {"language": "typescript"},
        draft=fenced(ADD),
        repair=block(IN_TYPESCRIPT),
    )
    assert "This is Python. Write it in TypeScript." in talk.told("repair")
    assert (shop.tools.get("add").language, shop.tools.call("add", {"a": 2, "b": 2}).result) == ("typescript", 4)
    await talk(
        "Round it", {"do": "edit", "tool": "add"}, draft=block(IN_TYPESCRIPT.replace("a + b", "Math.round(a + b)"))
    )
    assert "whole file in TypeScript" in talk.told("draft")
    assert shop.tools.call("add", {"a": 2.2, "b": 2}).result == 4


async def test_python_is_the_default_and_a_tool_can_be_rewritten_with_its_examples(shop):
    talk = Talk(shop, yes=True)
    await talk("Add the lines in TypeScript files: a=1 b=2 gives 3", NEW, draft=fenced(ADD))
    assert shop.tools.get("add").language == "python"
    await talk(
        "/edit add write it in TypeScript",
        draft=block(IN_TYPESCRIPT.replace("a + b", "a - b")),
        repair=block(IN_TYPESCRIPT),
    )
    assert (shop.tools.get("add").language, shop.tools.get("add").live_version) == ("typescript", 2)


async def test_a_draft_gets_its_name_grants_and_docs_and_loses_an_examples_default(shop, site):
    draft = f"export async function greetUser({{ who = 'Ada' }}: {{ who: string }}) {{\n  return await (await fetch('{site.url}')).text() + who;\n}}\n"
    docs = (
        '{"summary": "Greet someone by name.", "parameters": {"who": "Their first name."}, "returns": "The greeting."}'
    )
    (talk := Talk(shop, yes=True)).allows.append("grant")
    await talk('/new in TypeScript, greet(who="Ada") gives "helloAda"', draft=block(draft), document=docs)
    tool = shop.tools.get("greet")
    assert (tool.status, tool.grants.hosts, tool.warnings) == ("published", (site.host,), ())
    assert tool.input_schema["properties"] == {"who": {"type": "string", "description": "Their first name."}}


async def test_a_draft_that_repeats_the_example_fails(shop):
    talk = Talk(shop, yes=True)
    await talk(
        "In JS: a=1 b=2 gives 3", NEW, draft=block(IN_TYPESCRIPT.replace("a + b", "3")), repair=block(IN_TYPESCRIPT)
    )
    assert "ignores its parameters" in talk.told("repair")


@pytest.mark.parametrize(
    "message", [f"{IN_TYPESCRIPT}\nadd(1, 2) gives 3", f"Take this:\n{block(IN_TYPESCRIPT)}\nadd(1, 2) gives 3"]
)
async def test_pasted_code_needs_no_draft(shop, message):
    await Talk(shop, yes=True)(message, NEW)
    assert (shop.tools.get("add").source.strip(), shop.tools.get("add").status) == (IN_TYPESCRIPT.strip(), "published")


@pytest.mark.parametrize("answer", ["yes", "no"])
async def test_a_package_off_the_list_is_not_fetched_until_the_user_agrees(registry, shop, answer):
    talk, draft = Talk(shop, yes=True), IN_TYPESCRIPT.replace("a + b", "a + b + require('inner').length - 1")
    events = await talk("In TypeScript: a=1 b=2 gives 3", NEW, draft=block(draft))
    assert (asked(events), "use the package inner" in said(events), registry.seen) == ("grant", True, [])
    await talk(answer)
    assert ([tool.status for tool in shop.tools.list()], bool(registry.seen)) == (
        (["published"], True) if answer == "yes" else ([], False)
    )


def test_an_agent_calls_it_beside_a_python_tool(shop):
    published(shop)
    published(shop, ts_tool("return a * b", parameters="a: number, b: number", name="times"))
    shop.agents.create("sums")
    for name in ("add", "times"):
        shop.agents.attach("sums", name)
    assert [shop.agents.call("sums", name, {"a": 2, "b": 3}).result for name in ("add", "times")] == [5, 6]


def test_a_draft_is_coloured_in_its_own_language():
    source = "// why\nconst a = 1;\nexport function f() {}"
    assert code(source).spans == code(source, "typescript").spans != code(source, "python").spans
    assert languages.by_its_looks(ADD).name == languages.by_its_looks("import math\n").name == "python"


@pytest.mark.parametrize(
    ("words", "language"),
    [
        ("Count nights. Write it in TypeScript, with dayjs.", "typescript"),
        ("make a tool in javascript that slugs a title", "javascript"),
        ("In Python, add days to ts", "python"),
        ("In TypeScript, turn keys to Python style", "typescript"),
        ("rename the parameter b to ts", None),
        ("a tool that converts a JSON sample to TypeScript interfaces", None),
        ("don't write it in TypeScript", None),
        ("check the TypeScript version in package.json", None),
    ],
)
def test_only_words_about_the_tool_choose_its_language(words, language):
    assert languages.asked_for(words) == language


def test_another_language_or_prose_is_not_pasted_code():
    for message in ("port this\n```php\nfunction add($a) { return $a; }\n```", "export default settings as csv"):
        assert pasted_code(message) == (None, message)
    assert pasted_code(f"Like\n{block(IN_TYPESCRIPT)}\nbut\n{fenced(ADD)}")[0] == ADD
