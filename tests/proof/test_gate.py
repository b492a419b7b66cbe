"""An edit that breaks an example is published by no route, and each route names the example."""

import pytest
from click.testing import CliRunner

from tests.support.http import Served
from tests.support.tools import ADD, collect
from toolkiln import ToolkilnError
from toolkiln.cli import main

BROKEN = ADD.replace("a + b", "a * b")


async def by_python(shop):
    try:
        return str(shop.tools.publish("add"))
    except ToolkilnError as error:
        return str(error)


async def by_command(shop):
    return (
        CliRunner()
        .invoke(main, ["tools", "publish", "add"], env={"TOOLKILN_HOME": str(shop.backend.settings.home)})
        .stderr
    )


async def by_http(shop):
    with Served(shop, roles=("author",)) as served:
        return served.author.post("/v1/tools/add/publish").text


async def by_chat(shop):
    return (await collect(shop.chat.send("/publish add")))[-1].error or ""


@pytest.mark.parametrize("publish", [by_python, by_command, by_http, by_chat])
async def test_no_route_publishes_an_edit_that_breaks_an_example(shop, publish):
    shop.tools.add(ADD)
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    shop.tools.publish("add")
    [example] = shop.tools.examples("add")
    shop.tools.add(BROKEN)
    assert shop.tools.test("add", {"a": 2, "b": 2}, expect=4).passed
    assert f"fails example {example.id}. add(a=1, b=2) returned 2, but 3 was expected" in await publish(shop)
    assert shop.tools.get("add").live_version == 1


async def test_nor_does_an_approval_that_is_older_than_the_example(shop):
    shop.tools.add(BROKEN)
    events = await collect(shop.chat.send("/test add a=2 b=2 gives 4"))
    [question] = [event for event in events if event.type == "pending"]
    assert question.kind == "publish"
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    done = (await collect(shop.chat.decide(question.id, approve=True)))[-1]
    assert "add(a=1, b=2) returned 2, but 3 was expected" in done.error
    assert shop.tools.get("add").live_version is None
