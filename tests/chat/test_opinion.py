"""A second opinion can hold a draft back, and can make no example."""

import json

import pytest

from tests.support.chat import Talk, asked, examples, said
from tests.support.tools import fenced, tool
from toolkiln.domain.errors import ModelError

NEW = "/new fee: 5, and free from 100 on. fee(total=20) gives 5"
RIGHT, SLIP, BROKEN = (
    fenced(tool(body, parameters="total: int", name="fee"))
    for body in ("return 0 if total >= 100 else 5", "return 0 if total > 100 else 5", "return total - total")
)


def opinion(*cases):
    return json.dumps({"cases": [{"rule": "free from 100", "input": {"total": n}, "expect": fee} for n, fee in cases]})


@pytest.fixture
def talk(scripted):
    return Talk(scripted, yes=True)


async def test_it_sees_the_request_and_the_signature_and_never_the_code(talk, scripted):
    events = await talk(NEW, draft=RIGHT, opinion=opinion((100, 0), (99, 5)))
    assert ("2 more cases, and the draft agrees" in said(events), "Published fee v1" in said(events)) == (True, True)
    told = talk.told("opinion")
    assert ("free from 100 on" in told, "fee(total: int)" in told, "return" in told) == (True, True, False)
    assert examples(scripted, "fee") == [(20, "5")]


async def test_the_author_mends_a_slip_that_the_example_missed(talk, scripted):
    events = await talk(NEW, draft=SLIP, opinion=opinion((100, 0)), repair=RIGHT)
    assert "Assumed: fee(total=100) gives 0, as a second opinion expects, and not 5." in said(events)
    assert "fee(total=100) returned 5, but 0 was expected" in talk.told("repair")
    assert (scripted.tools.call("fee", {"total": 100}).result, scripted.tools.get("fee").version) == (0, 1)


@pytest.mark.parametrize("second_thoughts", ["STANDS", SLIP, BROKEN, fenced("def fee(total):\n    eval('1')\n")])
async def test_yes_does_not_publish_past_a_dispute(talk, scripted, second_thoughts):
    events = await talk(NEW, draft=SLIP, opinion=opinion((100, 0)), repair=second_thoughts)
    assert "In dispute: fee(total=100) gives 5; a second opinion expects 0." in events[-2].text
    assert (asked(events), scripted.tools.get("fee").status, examples(scripted, "fee")) == (
        "publish",
        "draft",
        [(20, "5")],
    )
    assert asked(await talk("make fee live", {"do": "publish", "tool": "fee"})) == "publish"
    assert "Published fee v1" in said(await talk("yes"))
    assert examples(scripted, "fee") == [(20, "5")]


@pytest.mark.parametrize(("verdict", "fee"), [("1 is right", "5"), ("1 should be 0", "0")])
async def test_a_persons_verdict_settles_it(talk, scripted, verdict, fee):
    await talk(NEW, draft=SLIP, opinion=opinion((100, 0)), repair="STANDS")
    assert "Published fee" in said(await talk(verdict, repair=RIGHT))
    assert examples(scripted, "fee") == [(20, "5"), (100, fee)]


async def test_a_dispute_stays_with_the_tool(talk, scripted):
    await talk(NEW, draft=SLIP, opinion=opinion((100, 0)), repair="STANDS")
    edited = SLIP.replace("> 100", "> 100 or total < 0")
    assert (
        asked(await talk("/edit fee: a negative total pays nothing", draft=edited, opinion=opinion((-1, 0))))
        == "publish"
    )
    scripted.tools.rename("fee", "shipping")
    assert "In dispute: shipping(total=100)" in said(await Talk(scripted, yes=True)("/test shipping total=30 gives 5"))
    assert scripted.tools.get("shipping").status == "draft"


async def test_it_cannot_dispute_the_users_own_example_or_with_a_mistyped_input(talk):
    assert "Published fee" in said(await talk(NEW, draft=RIGHT, opinion=opinion((20, 6), (99.5, 5))))


@pytest.mark.parametrize(
    "reply", ["Looks fine to me.", '{"cases": [{"input": {"sum": 1}, "expect": 1}]}', ModelError("HTTP 500.")]
)
async def test_one_that_fails_is_reported_and_skipped(talk, reply):
    told = said(await talk(NEW, draft=RIGHT, opinion=reply))
    assert ("There is no second opinion" in told, "Published fee" in told) == (True, True)
