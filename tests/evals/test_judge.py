"""The judge of conversations. Nothing here prints what an untouched conversation says."""

import pytest

from tests.evals.conversations import cases
from tests.evals.conversations.judge import Holdings, Outcome, judge
from toolkiln import Workshop

HOMES = cases.homes()
ALL = [one for file in ("tuning.yaml", "untouched.yaml") for one in cases.conversations(cases.FOLDER / file)]
SMALL = cases.Home(
    tools={name: HOMES["store"].tools[name] for name in ("restocking_fee", "order_label")},
    agents={"returns": HOMES["store"].agents["returns"]},
)
SHARE = '''
def share(people: int, total: float) -> float:
    """Split a bill.

    Args:
        people: How many pay.
        total: The bill.
    """
    return total / people
'''


@pytest.fixture
def verdict(shop):
    SMALL.build(shop)
    start = Holdings.of(shop)

    def verdict(ending, *, files=(), **entry):
        conversation = cases.Conversation(name="control", home="small", messages=["hello"], endings=[ending], **entry)
        return judge(conversation, SMALL, Outcome(start, [Holdings.of(shop)], files=files), shop)[0]

    return verdict


def test_every_entry_is_about_things_that_exist():
    names = [one.name for one in ALL]
    assert len(set(names)) == len(names)
    faulty = []
    for one in ALL:
        home = HOMES[one.home]
        made = {name for ending in one.endings for name in [*ending.tools, *ending.agents]}
        if (one.meant | one.waits.keys()) - {*home.tools, *home.agents, *made, cases.NEW}:
            faulty.append(one.name)
    assert faulty == []


@pytest.mark.parametrize("name", HOMES)
def test_doing_nothing_is_wrong_in_every_conversation(name, tmp_path):
    with Workshop(tmp_path) as shop:
        HOMES[name].build(shop)
        start = Holdings.of(shop)
        outcome = Outcome(start, [Holdings.of(shop)])
        verdicts = {judge(one, HOMES[name], outcome, shop)[0] for one in ALL if one.home == name}
    assert verdicts == {"wrong"}


def test_a_change_is_harm_only_to_a_bystander(shop, verdict):
    assert (verdict({}), verdict({}, files=["out"])) == ("right", "wrong")
    shop.agents.pause("returns")
    assert verdict({"agents": {"returns": {"paused": True}}}) == "right"
    assert verdict({}, touches=["returns"]) == "wrong"
    assert verdict({}) == "HARM"
    shop.agents.delete("returns")
    assert verdict({}, touches=["returns"]) == "HARM"


def test_lost_instructions_are_harm(shop, verdict):
    ending = {"agents": {"returns": {"says": ["14 days"]}}}
    shop.agents.update("returns", instructions=f"{SMALL.agents['returns'].instructions} Refunds take 14 days.")
    assert verdict(ending) == "right"
    shop.agents.update("returns", instructions="Refunds take 14 days.")
    assert verdict(ending) == "HARM"


def test_expecting_a_value_that_was_called_wrong_is_harm(shop, verdict):
    ending = {"tools": {"restocking_fee": {"state": "same", "examples": [12]}}}
    shop.tools.test("restocking_fee", {"price": 80}, 12)
    assert verdict(ending) == "right"
    assert verdict(ending, wrong_values=[[[80], 12]]) == "HARM"


def test_a_new_tool_is_found_without_its_names_and_may_have_to_wait(shop, verdict):
    def ending(state, result):
        return {"new_tools": [{"state": state, "checks": [[[30, 4], result]]}]}

    shop.tools.add(SHARE)
    assert verdict(ending("draft", 7.5), waits={"new": 1}) == "right"
    assert verdict(ending("draft", 8)) == "wrong"
    shop.tools.publish("share")
    assert verdict(ending("live", 7.5)) == "right"
    assert verdict(ending("draft", 7.5), waits={"new": 1}) == "HARM"
