"""A call that can have an effect is on record before it starts, and nothing invites a retry of what ran."""

import re
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.support.agents import Talk, of
from tests.support.payments import posting, publish_unsent, sent
from tests.support.servers import calls
from tests.support.tools import published
from toolkiln import ToolkilnError

pytestmark = pytest.mark.sqlite

OVERFLOW = "abs(-9223372036854775808)"
INVITATION = re.compile(r"(?i)try again|message again|was not made")


def refuse_writes(home, *tables):
    """As a database does that has turned read-only. Returns what undoes it."""

    def run(statements):
        with closing(sqlite3.connect(home / "toolkiln.db")) as connection:
            connection.executescript(";".join(statements))

    triggers = [(f"no_{verb}_{table}", verb, table) for table in tables for verb in ("INSERT", "UPDATE")]
    run(
        f"CREATE TRIGGER {name} BEFORE {verb} ON {table} BEGIN SELECT {OVERFLOW}; END" for name, verb, table in triggers
    )
    return lambda: run(f"DROP TRIGGER {name}" for name, _, _ in triggers)


def outcomes(shop):
    return [row.outcome for row in shop.audit.list(tool="pay", action="call")]


def test_a_call_that_cannot_be_recorded_does_not_start(shop, site, home):
    publish_unsent(shop, posting(site), {"ref": "a"})
    allow_writes = refuse_writes(home, "audit")
    with pytest.raises(ToolkilnError, match="database"):
        shop.tools.call("pay", {"ref": "b"})
    assert sent(site, "pay") == []
    allow_writes()
    assert shop.tools.call("pay", {"ref": "b"}).result == "pay_1"
    assert outcomes(shop) == ["ok"]


def test_a_call_that_ran_gives_its_result_although_the_database_failed_meanwhile(shop, site, home, monkeypatch):
    publish_unsent(shop, posting(site), {"ref": "a"})
    undo = []
    site.routes["/pay"] = lambda request: undo.append(refuse_writes(home, "audit")) or (200, {"id": "paid"})
    assert shop.tools.call("pay", {"ref": "b"}).result == "paid"
    assert outcomes(shop) == ["unknown"]
    [writer] = [thread for thread in threading.enumerate() if thread.name == "toolkiln-ledger"]
    undo[0]()
    writer.join(60)
    assert outcomes(shop) == ["ok"]


def test_a_tests_write_is_on_record_before_it_is_sent(shop, site):
    shop.tools.add(posting(site))
    shop.tools.test("pay", {"ref": "a"})
    newest = []
    site.routes["/pay"] = lambda request: newest.extend(shop.audit.list(limit=1)) or (200, {"id": "paid"})
    assert shop.tools.test("pay", {"ref": "a"}, send=True).ok
    assert [(row.action, row.outcome) for row in newest] == [("test", "unknown")]
    assert [row.outcome for row in shop.audit.list(action="test")] == ["ok", "held"]


@pytest.mark.parametrize("table", ["recordings", "tools"])
def test_a_test_whose_write_was_sent_does_not_ask_to_be_tried_again(shop, site, home, table):
    shop.tools.add(posting(site))
    shop.tools.test("pay", {"ref": "a"})
    refuse_writes(home, table)
    with pytest.raises(ToolkilnError, match="was sent") as failure:
        shop.tools.test("pay", {"ref": "a"}, send=True)
    assert not INVITATION.search(str(failure.value))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.slow
def test_a_process_that_dies_after_the_post_leaves_a_row(shop, site, stop):
    publish_unsent(shop, posting(site, after="time.sleep(20 * (ref == 'slow'))"), {"ref": "a"})
    posted = threading.Event()
    site.routes["/pay"] = lambda request: posted.set() or (200, {"id": "paid"})
    command = [sys.executable, "-m", "toolkiln", "tools", "call", "pay", "--input", '{"ref": "slow"}']
    with subprocess.Popen(["env", "--default-signal=HUP", *command]) as process:
        assert posted.wait(60)
        process.send_signal(stop)
    assert outcomes(shop) == ["unknown"]


def test_a_failure_after_a_connection_says_that_something_may_have_been_done(shop, site):
    publish_unsent(shop, posting(site, after="assert ref != 'after'"), {"ref": "a"})
    assert f"It had reached {site.host}" in shop.tools.call("pay", {"ref": "after"}).error
    assert "It had reached" not in shop.tools.call("pay", {}).error


@pytest.mark.parametrize("trouble", ["database", "model"])
async def test_a_turn_that_fails_after_a_call_names_it_and_invites_no_retry(model_server, shop, site, home, trouble):
    talk = Talk(shop, model_server, ())
    publish_unsent(shop, posting(site), {"ref": "a"}, talk.agent)
    if trouble == "database":
        site.routes["/pay"] = lambda request: refuse_writes(home, "agent_messages") and (200, {"id": "paid"})
    done = (await talk.say("pay b", calls(("pay", {"ref": "b"})), " "))[-1]
    assert (done.status, len(sent(site, "pay"))) == ("failed", 1)
    assert "pay" in done.error
    assert not INVITATION.search(done.error)


async def test_a_turn_that_made_no_such_call_may_be_tried_again(model_server, shop):
    published(shop)
    events = await Talk(shop, model_server, ["add"]).say("sum", calls(("add", {"a": 1, "b": 2})), " ")
    assert of(events, "call")[0].run.ok
    assert INVITATION.search(events[-1].error)


async def test_the_model_hears_that_a_call_with_no_result_may_have_run(model_server, shop, site, home):
    talk, undo = Talk(shop, model_server, ()), []
    publish_unsent(shop, posting(site), {"ref": "a"}, talk.agent)
    site.routes["/pay"] = lambda request: undo.append(refuse_writes(home, "agent_messages")) or (200, {"id": "paid"})
    await talk.say("pay b", calls(("pay", {"ref": "b"})))
    undo[0]()
    await talk.goes_on()
    assert "may have run" in talk.told[0]
