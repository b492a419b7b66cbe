"""kill -9 at each stage of one request."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.tools import collect, fenced, published, tool
from toolkiln import Workshop

pytestmark = pytest.mark.faults

REQUEST = "Make a tool that doubles a number; double(4) gives 8. Publish it and give it to the billing agent"
PLAN = {"actions": [{"do": "new"}, {"do": "publish"}, {"do": "attach", "agent": "billing"}]}


async def agree_to_all(shop, text):
    events = await collect(shop.chat.send(text, "c"))
    while events[-1].status == "waiting":
        events = await collect(shop.chat.send("yes", "c"))
    assert events[-1].status == "ok", events[-1].error


@pytest.mark.parametrize("stage", ["draft", "screen", "test", "publish", "attach"])
async def test_nothing_reported_is_lost_and_asking_again_finishes_the_job(
    stage, start, home, model_server, index, stall
):
    with Workshop(home) as shop:
        published(shop)
    source = tool(
        f"urllib.request.urlopen({index.url!r})\nreturn number * 2",
        above="import urllib.request" + "\nimport kiln_sample" * (stage == "screen"),
        header=f'hosts = ["{index.host}"]',
        parameters="number: int",
        name="double",
    )
    model_server.will_say(PLAN)
    model_server.will_stall() if stage == "draft" else model_server.will_say(fenced(source))
    # Publishing and attaching wait for nothing outside, so there the kill lands anywhere after their start.
    held = {"screen": "/kiln_sample-2.0-py3-none-any.whl", "test": "/"}.get(stage)
    held = held and stall(held)

    chat = start("chat", "--conversation", "c", "--json", "--yes", "--allow", f"host={index.host}")
    chat.say(REQUEST)
    chat.until(type="delta") if stage == "draft" else chat.until(stage=stage, state="started")
    if held:
        held.wait()
    chat.kill_9()
    if held:
        held.release()

    with closing(sqlite3.connect(home / "toolkiln.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with Workshop(home) as shop:
        kept = [event.model_dump(mode="json") for event in shop.chat.history("c", 10)]
        assert all(event in kept for event in chat.events if event["type"] != "delta")
        assert kept[-1]["type"] == "done"
        was_live = any(one.name == "double" and one.live_version for one in shop.tools.list())
        assert was_live == any(row.action == "publish" for row in shop.audit.list(tool="double"))
        if stage in ("draft", "screen", "test"):
            assert "/retry" in kept[-1]["error"]
            assert not was_live
        assert shop.tools.call("add", {"a": 1, "b": 2}).result == 3

        # A kill at the last stage may land after the turn's end, which leaves nothing to retry.
        is_retried = stage in ("draft", "screen", "test")
        model_server.will_say(*[PLAN] * (not is_retried), fenced(source))
        await agree_to_all(shop, "/retry" if is_retried else REQUEST)
        assert shop.agents.call("billing", "double", {"number": 21}).result == 42
        assert shop.approvals.list() == []
