"""A renamed tool is the same tool."""

import pytest

from tests.support.servers import calls
from tests.support.tools import ADD, collect, published, tool, with_header
from toolkiln import ToolkilnError
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import Conflict, Forbidden, NotFound


def desk(shop, role):
    return shop.desk_of(Actor(name=f"the {role}", role=role))


def test_all_that_a_tool_has_follows_it(shop):
    published(shop)
    shop.tools.test("add", {"a": 1, "b": 2}, 3)
    published(shop, ADD.replace("a + b", "b + a"))
    shop.agents.attach(shop.agents.create("sums", "Always use add.").name, "add")
    shop.tools.call("add", {"a": "one"})

    renamed = shop.tools.rename("add", "sum-up")
    assert (renamed.name, renamed.title, renamed.status, renamed.agents) == ("sum-up", "Sum up", "published", ("sums",))
    assert renamed.warnings == ("The instructions of the sums agent still say add.",)
    assert (
        [one.name for one in shop.tools.list(search="sum-up")] == [one.name for one in shop.tools.list()] == ["sum-up"]
    )
    assert shop.agents.call("sums", "sum-up", {"a": 2, "b": 2}).result == 4
    assert [call.input for call in shop.tools.failures("sum-up")] == [{"a": "one"}]
    assert [example.expect for example in shop.tools.examples("sum-up")] == [3]
    assert "+# name" not in shop.tools.diff("sum-up").code
    shop.tools.publish("sum-up")
    assert shop.audit.list(tool="sum-up", action="test") == []
    for name in ("add", "sum-up"):
        assert [row.detail for row in shop.audit.list(tool=name, action="rename")] == [{"from": "add", "to": "sum-up"}]
    with pytest.raises(NotFound):
        shop.tools.call("add", {"a": 1, "b": 2})

    earlier = shop.tools.rollback("sum-up", 1)
    assert (shop.tools.add(earlier.source).version, len(shop.tools.list())) == (1, 1)
    edited = shop.tools.add(earlier.source + "# edited")
    assert (edited.name, edited.version) == ("sum-up", 3)


@pytest.mark.parametrize(
    "header",
    [
        "",
        "dependencies = []",
        'name = "add"  # as agents know it\ntitle = "Adder"',
        "dependencies = []\ntool.toolkiln.timeout = 5\ntool.toolkiln.memory_mb = 128",
        "dependencies = []\ntool = {toolkiln = {timeout = 5}}",
        "dependencies = []\ntool = {ruff = {fix = true}}",
        "dependencies = []\ntool.ruff.fix = true",
        "[tool.toolkiln]\ntimeout = 5\n[tool.ruff]\nfix = true",
    ],
)
def test_its_source_and_its_export_come_back_as_the_same_version(shop, tmp_path, header):
    shop.tools.add(with_header(header, ADD))
    shop.tools.rename("add", "plus")
    renamed = shop.tools.rename("plus", "größe")
    assert renamed.title == ("Adder" if "title" in header else "Größe")
    shop.tools.export("größe", tmp_path / "out")
    assert shop.tools.add(renamed.source) == shop.tools.add(tmp_path / "out") == renamed


def test_an_error_names_the_line_of_the_renamed_source(shop):
    shop.tools.add(tool("return 1 / 0"))
    line = shop.tools.rename("probe", "broken").source.split("\n").index("    return 1 / 0") + 1
    assert f"line {line}" in shop.tools.test("broken").error


def test_recordings_follow(shop, site):
    source = tool(
        f"return urllib.request.urlopen('{site.url}/').status",
        above="import urllib.request",
        header=f'hosts = ["{site.host}"]',
    )
    assert shop.tools.test(shop.tools.add(source).name, {}, 200).passed
    shop.tools.rename("probe", "status")
    assert shop.tools.test("status", {}, 200, offline=True).passed
    assert shop.tools.publish("status").warnings == ()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("add", "probe", "exists already"),
        ("add", "calculate", "built-in"),
        ("gone", "free", "no tool named"),
        *(("add", bad, "cannot be a tool's name") for bad in ("", "a b", "crm/find", "x" * 65, "a\n", "\ud800", 'a"')),
    ],
)
def test_a_refusal_changes_nothing(shared_shop, old, new, words):
    before = [shared_shop.tools.add(source) for source in (ADD, tool("return 1"))]
    with pytest.raises(ToolkilnError, match=words):
        shared_shop.tools.rename(old, new)
    assert shared_shop.tools.list() == before


def test_it_is_undone_with_the_transaction_around_it(shop):
    before = published(shop)

    def rename_and_fail():
        with shop.backend.store.transaction():
            shop.tools.rename("add", "plus")
            shop.tools.get("add")

    with pytest.raises(NotFound, match="'add'"):
        rename_and_fail()
    assert (shop.tools.list(), shop.audit.list(action="rename")) == ([before], [])


async def test_it_neither_needs_a_review_nor_stands_in_for_one(shop):
    shop.credentials.set("TOKEN", "sixteen-letters!")
    author = desk(shop, "author")
    source = tool("return len(os.environ['TOKEN'])", above="import os", header='credentials = ["TOKEN"]')
    published(shop, source, {})
    with pytest.raises(Forbidden):
        desk(shop, "caller").tools.rename("probe", "measure")
    live = author.tools.rename("probe", "measure")
    assert (author.tools.call("measure").result, shop.approvals.list()) == (16, [])

    author.tools.add(live.source + "# edited")
    shop.tools.rename("measure", "length")
    [review] = author.approvals.list()
    with pytest.raises(Forbidden, match=f"approve {review.id}"):
        author.tools.test("length")
    await collect(shop.chat.decide(review.id, approve=True))
    assert author.tools.test("length").result == 16

    author.tools.add(source)
    with pytest.raises(Forbidden, match="reviewed"):
        author.tools.test("probe")


async def test_a_waiting_call_is_closed_and_its_conversation_goes_on(model_server, shop):
    published(shop, tool("return 1", header="approval = true", name="mail"), {})
    shop.agents.attach(shop.agents.create("post").name, "mail")
    model_server.will_say(calls(("mail", {})), "Nothing was sent.")
    question = (await collect(shop.agents.chat("post", "write to them")))[-2]
    shop.tools.rename("mail", "send_mail")
    with pytest.raises(Conflict, match="closed"):
        await collect(shop.chat.decide(question.id, approve=True))
    assert (await collect(shop.agents.chat("post", "well?", question.conversation)))[-1].status == "ok"
    assert shop.audit.list(action="call", outcome="ok") == []
