from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.tools import ADD, published, tool
from toolkiln import Refused, ToolkilnError, Workshop
from toolkiln.domain.actors import Actor
from toolkiln.services import Services

MULTIPLY = ADD.replace("a + b", "a * b")
ONE_TWO = {"a": 1, "b": 2}


def test_a_tool_goes_from_source_to_an_agent(shop):
    added = shop.tools.add(ADD)
    assert (added.name, added.version, added.live_version, added.status) == ("add", 1, None, "draft")
    assert added.input_schema["properties"]["a"] == {"type": "integer", "description": "The first number."}
    run = shop.tools.test("add", ONE_TWO, expect=3)
    assert (run.ok, run.matched, run.result, run.error, run.output) == (True, True, 3, None, "")
    assert shop.tools.publish("add").status == "published"
    shop.agents.create("billing", instructions="Be brief.")
    assert shop.agents.attach("billing", "add").tools == ("add",)
    assert shop.tools.call("add", {"a": 20, "b": 22}).result == 42

    rows = shop.audit.list(tool="add")[::-1]
    assert [row.action for row in rows] == ["add", "test", "add_example", "publish", "attach", "call"]
    assert all(row.actor and row.role == "admin" and row.version == 1 for row in rows)
    assert rows[-1].duration_ms > 0
    assert rows[-1].peak_memory_mb > 1


def test_an_untested_version_cannot_be_published_called_or_attached(shop):
    shop.tools.add(ADD)
    shop.agents.create("billing")
    with pytest.raises(ToolkilnError, match="no passing test"):
        shop.tools.publish("add")
    with pytest.raises(ToolkilnError, match="not been published"):
        shop.tools.call("add", ONE_TWO)
    with pytest.raises(ToolkilnError, match="not been published"):
        shop.agents.attach("billing", "add")


def test_an_edit_is_a_draft_while_the_live_version_serves(shop):
    published(shop)
    edited = shop.tools.add(MULTIPLY)
    assert (edited.version, edited.live_version, edited.status) == (2, 1, "draft")
    assert shop.tools.call("add", {"a": 2, "b": 5}).result == 7
    with pytest.raises(ToolkilnError, match="no passing test"):
        shop.tools.publish("add")
    shop.tools.test("add", ONE_TWO)
    shop.tools.publish("add")
    assert shop.tools.call("add", {"a": 2, "b": 5}).result == 10


def test_an_edit_that_breaks_an_example_is_not_published_until_that_is_dropped(shop):
    shop.tools.add(ADD)
    shop.tools.test("add", ONE_TWO, expect=3)
    shop.tools.add(MULTIPLY)
    assert shop.tools.test("add", {"a": 2, "b": 2}, expect=4).matched
    with pytest.raises(ToolkilnError, match=r"fails example 1\. add\(a=1, b=2\) returned 2, but 3 was expected"):
        shop.tools.publish("add")
    shop.tools.drop_example("add", 1)
    assert shop.tools.publish("add").live_version == 2
    assert shop.audit.list(action="drop_example")[0].detail == {"id": 1}


def test_publishing_reruns_the_examples_that_this_version_has_not_passed(shop):
    shop.tools.add(ADD)
    shop.tools.test("add", ONE_TWO, expect=3)
    shop.tools.add(ADD.replace("a + b", "b + a"))
    assert shop.tools.publish("add").live_version == 2
    assert [row.version for row in shop.audit.list(action="test")] == [2, 1]


def test_a_wrong_expectation_blocks_publishing_until_it_is_corrected(shop):
    shop.tools.add(ADD)
    assert shop.tools.test("add", ONE_TWO, expect=4).matched is False
    with pytest.raises(ToolkilnError, match="fails example"):
        shop.tools.publish("add")
    shop.tools.test("add", {"b": 2.0, "a": 1}, expect=3)
    assert [example.expect for example in shop.tools.examples("add")] == [3]
    assert shop.tools.publish("add").status == "published"


def test_expecting_null_differs_from_expecting_nothing(shop):
    shop.tools.add(ADD)
    assert shop.tools.test("add", ONE_TWO).matched is None
    assert shop.tools.examples("add") == []
    assert shop.tools.test("add", ONE_TWO, expect=None).matched is False


def test_a_mistyped_argument_is_a_failed_run_and_no_example(shop):
    shop.tools.add(ADD)
    run = shop.tools.test("add", {"a": 1, "bb": 2}, expect=3)
    assert "Did you mean b?" in run.error
    assert shop.tools.examples("add") == []


def test_refused_code_is_never_stored(shop, home):
    with pytest.raises(Refused) as refusal:
        shop.tools.add("def risky(text):\n    return eval(text + 'telltale')\n")
    assert [finding.line for finding in refusal.value.findings] == [2]
    assert shop.tools.list() == []
    assert shop.audit.list()[0].outcome == "refused"
    assert not any(b"telltale" in path.read_bytes() for path in home.iterdir())


def test_publishing_names_what_the_docstring_lacks(shop):
    shop.tools.add("def add(a: int, b: int):\n    '''\n    Args:\n        a: The first number.\n    '''\n    return a")
    shop.tools.test("add", ONE_TWO)
    with pytest.raises(ToolkilnError, match="a summary line; a description of the parameter b"):
        shop.tools.publish("add")


def test_deleting_names_the_agents_that_lose_the_tool(shop):
    published(shop)
    for agent in ("billing", "support"):
        shop.agents.create(agent)
        shop.agents.attach(agent, "add")
    assert shop.tools.delete("add").agents == ("billing", "support")
    assert shop.agents.get("billing").tools == ()
    assert shop.tools.add(ADD).version == 1
    with pytest.raises(ToolkilnError, match="no passing test"):
        shop.tools.publish("add")


def test_an_unknown_name_suggests_the_nearest(shop):
    shop.tools.add(ADD)
    with pytest.raises(ToolkilnError, match=r"Did you mean add\?"):
        shop.tools.get("addd")


def test_the_library_pages_orders_and_searches(shop):
    shop.tools.add(tool("return 1", name="vat", header='title = "100% Größe"\ncategory = "Money"'))
    shop.tools.add(tool("return 1", name="zip_code"))
    shop.tools.add(ADD)

    def names(**options):
        return [found.name for found in shop.tools.list(**options)]

    assert names() == ["add", "vat", "zip_code"]
    assert names(order="-name", limit=2, offset=1) == ["vat", "add"]
    assert names(order="created") == ["vat", "zip_code", "add"]
    assert names(search="WHOLE two") == ["add"]
    assert names(search="%") == names(search="GRÖSSE") == names(category="money") == ["vat"]
    assert shop.tools.get("zip_code").title == "Zip code"
    with pytest.raises(ToolkilnError, match="Cannot order"):
        names(order="name; drop table tools")


def test_roles_are_enforced_by_the_services(shop):
    published(shop)
    caller, author = (Services(shop.backend, Actor(name=role, role=role)) for role in ("caller", "author"))
    assert caller.tools.call("add", ONE_TWO).result == 3
    assert shop.audit.list()[0].actor == "caller"
    assert author.tools.add(MULTIPLY).version == 2
    for forbidden in (
        lambda: caller.tools.add(ADD),
        lambda: caller.tools.test("add", ONE_TWO),
        lambda: caller.tools.publish("add"),
        lambda: caller.tools.delete("add"),
        lambda: author.credentials.set("TOKEN", "value"),
    ):
        with pytest.raises(ToolkilnError, match="only an"):
            forbidden()


def test_workshops_that_start_together_share_one_home(home):
    def add(number):
        with Workshop(home) as shop:
            return shop.tools.add(ADD.replace("a + b", f"a + b + {number}")).version

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(add, range(4))) == [1, 2, 3, 4]
