"""Two workshops on one database stand for two replicas."""

import asyncio
import os
import threading

import pytest

from tests.support.tools import collect
from toolkiln import Workshop
from toolkiln.domain.errors import Conflict, Forbidden, NotFound, Unavailable
from toolkiln.domain.events import Message
from toolkiln.services import Services
from toolkiln.services.conversations import liveness
from toolkiln.services.conversations.transcripts import LEASE_SECONDS, Conversations
from toolkiln.store.conversations import ConversationStore

ELSEWHERE = "another-machine 1 0.0"


@pytest.fixture(scope="module")
def replica(team):
    """The author's desk there."""
    with Workshop(team.shop.backend.settings.home) as other:
        yield other.desk_of(team.author.services.actor)


@pytest.fixture
def rows(team):
    return team.shop.backend.store.conversations


def begun(team, conversation):
    """A turn that nothing keeps alive."""
    conversations = Services(team.shop.backend, team.author.services.actor).conversations
    conversations.begin_turn(conversation)
    return conversations


async def stalled(team, conversation):
    team.model.will_stall()
    events = team.author.chat.send("/new add two numbers", conversation)
    seen = []
    while (event := await anext(events)).type != "delta":
        seen.append(event)
    return seen, events


async def test_a_conversation_belongs_to_its_owner(team):
    chat, conversation = team.author.chat, team.author.chat.create()
    assert (chat.get(conversation).title, await collect(chat.follow(conversation))) == ("", [])
    for text in ("/list  a\nb", "/help"):
        await collect(chat.send(text, conversation))
    assert chat.list(1) == [chat.get(conversation)] == team.admin.chat.list(1)
    assert (chat.get(conversation).owner, chat.get(conversation).title) == ("ben", "/list a b")
    other = team.other_author.chat
    assert other.list() == []
    for look in (other.get, other.since, other.cancel, other.history):
        with pytest.raises(Forbidden):
            look(conversation)
    with pytest.raises(NotFound):
        chat.get("no\0such")


async def test_another_replica_follows_and_cancels_a_turn(team, replica):
    seen, events = await stalled(team, "followed")
    following = replica.chat.follow("followed")
    heard = [await anext(following) for _ in seen]
    assert replica.chat.get("followed").busy
    with pytest.raises(Conflict, match="busy"):
        await collect(replica.chat.send("/list", "followed"))
    assert replica.chat.cancel("followed")
    heard += await collect(following)
    assert heard == seen + [event for event in await collect(events) if event.type != "delta"]
    assert heard[-1].status == "cancelled"
    for after in (-(10**30), 1, len(heard), 10**30):
        assert await collect(replica.chat.follow("followed", after)) == heard[max(after, 0) :]
    assert not replica.chat.cancel("followed")
    assert (await collect(replica.chat.send("/list", "followed")))[-1].status == "ok"


async def test_a_turn_on_another_machine_lives_as_long_as_its_lease(team, replica, rows):
    lost = begun(team, "leased")
    rows.update("leased", running_in=ELSEWHERE)
    lost.record("leased", Message(text="still here"))
    listeners = [replica.chat.follow("leased"), team.author.chat.follow("leased")]
    assert [(await anext(events)).text for events in listeners] == ["still here"] * 2
    assert replica.chat.get("leased").busy
    rows.update("leased", lease_until=0)
    first, second = await asyncio.gather(*map(collect, listeners))
    assert first == second
    assert [(event.status, "stopped during this turn" in event.error) for event in first] == [("failed", True)]

    begun(team, "leased")
    for late in (lambda: lost.record("leased", Message(text="late")), lambda: lost.end_turn("leased", first[0])):
        with pytest.raises(Conflict, match="was closed"):
            late()
    assert (lost.keep_turn("leased"), replica.chat.since("leased", 2), replica.chat.get("leased").busy) == (
        False,
        [],
        True,
    )


async def test_a_dead_process_on_this_machine_is_noticed_at_once(team, rows):
    begun(team, "killed")
    assert team.author.chat.get("killed").busy
    machine, _, _ = liveness.this_process().rsplit(" ", 2)
    rows.update("killed", running_in=f"{machine} {os.getpid()} -1.0")
    await collect(team.author.chat.send("/list", "killed"))
    assert [event.status for event in team.author.chat.since("killed") if event.type == "done"] == ["failed", "ok"]


async def test_a_turn_renews_its_lease_even_while_the_event_loop_is_blocked(team, rows, monkeypatch):
    _, events = await stalled(team, "renewed")
    renewed, renew = threading.Event(), ConversationStore.renew
    monkeypatch.setattr(ConversationStore, "renew", lambda *arguments: (renew(*arguments), renewed.set()))
    rows.update("renewed", lease_until=0)
    assert renewed.wait(30)
    assert 0 < rows.get("renewed").seconds_left <= LEASE_SECONDS
    await events.aclose()


async def test_a_turn_that_lost_its_lease_stops_and_leaves_the_next_alone(team, replica, rows):
    _, events = await stalled(team, "overtaken")
    with team.shop.backend.store.transaction():
        rows.update("overtaken", lease_until=0)
        begun(team, "overtaken")
    before = replica.chat.since("overtaken")
    assert "was closed" in (await collect(events))[-1].error
    assert (replica.chat.since("overtaken"), replica.chat.get("overtaken").busy) == (before, True)


@pytest.mark.parametrize("failures", [1, 2])
async def test_a_turn_that_cannot_be_closed_frees_its_conversation(team, rows, monkeypatch, failures):
    errors, end_turn = [Unavailable("The disk is full.")] * failures, Conversations.end_turn

    def failing(*arguments, **remembered):
        if errors:
            raise errors.pop()
        return end_turn(*arguments, **remembered)

    monkeypatch.setattr(Conversations, "end_turn", failing)
    chat, conversation = team.author.chat, team.author.chat.create()
    assert (await collect(chat.send("/list", conversation)))[-1].error == "The disk is full."
    if failures == 2:
        assert "toolkiln-heartbeat" not in [thread.name for thread in threading.enumerate()]
        rows.update(conversation, lease_until=0)
    await collect(chat.send("/list", conversation))
    assert [event.status for event in chat.since(conversation) if event.type == "done"] == ["failed", "ok"]
