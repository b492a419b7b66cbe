from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.support.tools import ADD, files_holding, published, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.domain.actors import Actor
from toolkiln.domain.agents import NeedsConsent

TALLY = tool(
    """
    context.set_state("total", context.get_state("total", 0) + amount)
    if amount < 0:
        raise ValueError("negative")
    return context.get_state("total")
    """,
    parameters="amount: int, context: ToolContext",
    above="from toolkiln import ToolContext",
    name="tally",
)
REFUND = tool("return f'refunded {amount}'", parameters="amount: int", header="approval = true", name="refund")
_numbers = count()


@pytest.fixture(scope="module")
def stocked(shared_shop):
    published(shared_shop)
    published(shared_shop, TALLY, {"amount": 1})
    published(shared_shop, REFUND, {"amount": 1})
    return shared_shop


@pytest.fixture
def agent(stocked):
    name = stocked.agents.create(f"agent{next(_numbers)}").name
    for attached in ("add", "tally", "refund", "calculate", "current_time", "run_python"):
        stocked.agents.attach(name, attached)
    return name


def tally(shop, agent, amount, conversation="c1"):
    return shop.agents.call(agent, "tally", {"amount": amount}, conversation)


def python(shop, agent, code, consent=None):
    return shop.services.toolbox.call(agent, "run_python", {"code": code}, "c1", consent)


def test_state_lasts_for_one_conversation_and_across_a_restart(stocked, agent):
    assert tally(stocked, agent, 5).result == 5
    with Workshop(stocked.backend.settings.home) as restarted:
        assert tally(restarted, agent, 3).result == 8
    assert tally(stocked, agent, 3, "c2").result == 3
    assert [tally(stocked, agent, 3, None).result for _ in range(2)] == [3, 3]
    assert tally(stocked.desk_of(Actor(name="other", role="caller")), agent, 1).result == 1


def test_a_failed_call_changes_no_state(stocked, agent):
    assert [tally(stocked, agent, amount).result for amount in (5, -1, 0)] == [5, None, 5]


def test_concurrent_calls_lose_no_update(stocked, agent):
    with ThreadPoolExecutor(8) as threads:
        totals = threads.map(lambda _: tally(stocked, agent, 1).result, range(24))
    assert sorted(totals) == list(range(1, 25))


@pytest.mark.parametrize(
    ("value", "word"),
    [("os.environ['STATE_TOKEN']", "a secret"), ("object()", "state['kept']"), ("'x' * 2**21", "1 MB")],
)
def test_state_holds_no_secret_and_is_bounded(stocked, agent, value, word):
    stocked.credentials.set("STATE_TOKEN", "value-that-must-stay-out")
    body = f"before = context.get_state('kept')\nif keep: context.set_state('kept', {value})\nreturn len(before or '')"
    source = tool(
        body,
        parameters="keep: bool, context: ToolContext",
        above="import os\nfrom toolkiln import ToolContext",
        header='credentials = ["STATE_TOKEN"]',
    )
    stocked.agents.attach(agent, published(stocked, source, {"keep": False}).name)
    first, second = (stocked.agents.call(agent, "probe", {"keep": keep}, "c1") for keep in (True, False))
    assert word in first.error
    assert second.result == 0
    assert not files_holding(stocked.backend.settings.home, "value-that-must-stay-out")


def test_only_the_local_users_direct_call_needs_no_approval(stocked, agent):
    assert stocked.tools.call("refund", {"amount": 5}).result == "refunded 5"
    with pytest.raises(NeedsConsent):
        stocked.desk_of(Actor(name="boss", role="admin")).tools.call("refund", {"amount": 5})
    with pytest.raises(NeedsConsent) as need:
        stocked.agents.call(agent, "refund", {"amount": 5})
    call = stocked.services.toolbox.call
    with pytest.raises(NeedsConsent):
        call(agent, "refund", {"amount": 500}, None, need.value.consent)
    assert call(agent, "refund", {"amount": 5}, None, need.value.consent).ok


def test_an_agent_calls_only_what_it_has_and_nothing_while_paused(stocked, agent):
    stocked.agents.detach(agent, "calculate")
    with pytest.raises(ToolkilnError, match="It has: add"):
        stocked.agents.call(agent, "calculate", {"expression": "1"})
    stocked.agents.pause(agent)
    with pytest.raises(ToolkilnError, match="paused"):
        tally(stocked, agent, 1)
    row = stocked.audit.list(agent=agent)[0]
    assert (row.action, row.outcome, row.tool, "paused" in row.detail["error"]) == ("call", "refused", "tally", True)
    stocked.agents.resume(agent)
    assert tally(stocked, agent, 1).ok


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("0.1 + 0.2", 0.3), ("-2^10 * sqrt(4)", -2048), ("round(pi, 2)", 3.14), ("1,000 + 1", None), ("open('x')", None)],
)
def test_calculate(stocked, agent, expression, expected):
    run = stocked.agents.call(agent, "calculate", {"expression": expression})
    assert run.result == expected
    assert run.ok or "not arithmetic" in run.error


def test_current_time(stocked, agent):
    tokyo, nowhere = (stocked.agents.call(agent, "current_time", {"timezone": name}) for name in ("tokyo", "GMT+2"))
    assert tokyo.result["time"].endswith("+09:00")
    assert "IANA" in nowhere.error
    assert {offer.category for offer in stocked.agents.builtins()} == {"math", "utility", "code"}


def test_a_custom_tool_overrides_a_built_in_and_that_is_logged(stocked, agent):
    stocked.tools.add(mine := tool("return 'mine'", name="calculate"))
    with pytest.raises(ToolkilnError, match="also a draft"):
        stocked.agents.attach(agent, "calculate")
    published(stocked, mine, {})
    stocked.agents.attach(agent, "calculate")
    assert stocked.agents.call(agent, "calculate").result == "mine"
    assert [offer.kind for offer in stocked.agents.tools(agent) if offer.name == "calculate"] == ["custom"]
    assert stocked.audit.list(agent=agent, action="override_builtin")
    stocked.tools.delete("calculate")
    assert stocked.agents.call(agent, "calculate", {"expression": "2"}).result == 2


def test_the_interpreter_calls_tools_by_the_usual_route(stocked, agent):
    code = "try:\n    tally(-1)\nexcept ToolError as error:\n    print(error)\nadd(tally(5), b=tally(3))"
    run = python(stocked, agent, code)
    assert (run.result, "negative" in run.output) == (13, True)
    called = [row.tool for row in stocked.audit.list(agent=agent, action="call")]
    assert called == ["add", "tally", "tally", "tally", "run_python"]


@pytest.mark.parametrize(
    ("code", "word"),
    [
        ("import subprocess", "starts another program"),
        ("open(FILE).read()", "Permission denied"),
        ("x = 1\nx / 0", "line 2"),
        ("while True: add(1, 2)", "limit of 200 calls"),
    ],
)
def test_the_interpreter_is_screened_and_confined(stocked, agent, tmp_path, code, word):
    (tmp_path / "private").write_text("private")
    assert word in python(stocked, agent, code.replace("FILE", repr(str(tmp_path / "private")))).error


def test_each_nested_call_is_approved_and_none_is_repeated(stocked, agent):
    code, consent, asked = "[tally(1), refund(5), refund(5), tally(1)]", None, 0
    while True:
        try:
            run = python(stocked, agent, code, consent)
            break
        except NeedsConsent as need:
            consent, asked = need.consent, asked + 1
    assert (run.result, asked) == ([1, "refunded 5", "refunded 5", 2], 2)
    assert len(stocked.audit.list(agent=agent, tool="refund", action="call", outcome="ok")) == 2


def test_a_nested_call_uses_its_parents_slot_and_the_process_sandbox_needs_a_setting(home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_MAX_CONCURRENT_RUNS", "1")
    monkeypatch.setenv("TOOLKILN_MAX_QUEUED_RUNS", "0")
    with Workshop(home) as shop:
        shop.agents.create("coder")
        for name in (published(shop, ADD).name, "run_python"):
            shop.agents.attach("coder", name)
        assert python(shop, "coder", "add(1, 2)").result == 3
    monkeypatch.setenv("TOOLKILN_SANDBOX", "process")
    with Workshop(home) as shop, pytest.raises(ToolkilnError, match="ALLOW_UNCONFINED_INTERPRETER"):
        python(shop, "coder", "1")
