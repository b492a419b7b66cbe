"""Setting up a connection: agree to it, give its secrets, and see it checked."""

from typing import TYPE_CHECKING

from toolkiln.chat.reading import context, naming
from toolkiln.chat.reading.connections import options_meant
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.domain.errors import CheckFailed, ToolkilnError
from toolkiln.domain.events import Message
from toolkiln.domain.grants import Grants
from toolkiln.domain.text import bulleted
from toolkiln.services.connections.urls import hosts_of

if TYPE_CHECKING:
    from toolkiln.services.connections.login import Login


async def list_connections(turn: Turn) -> None:
    found = await turn.run(turn.services.connections.list)
    lines = [f"- {one.name}: {one.in_words()}; used by {one.users or 'nothing yet'}" for one in found]
    await turn.tell("\n".join(lines) or "There are no connections yet. Say where a system is, and how one signs in.")


async def connect(turn: Turn) -> None:
    action, connections = turn.plan.action, turn.services.connections
    turn.services.actor.require("admin", "manage connections")
    name = action.connection.get("name", "")
    known = next((one for one in await turn.run(connections.list) if one.name.lower() == name.lower()), None)
    if answer := turn.answer_to():
        if not await turn.settle(answer):
            raise ToolkilnError(f"The {name} connection was not {'changed' if known else 'set up'}.")
        action.is_agreed |= answer.approval.kind == "connection"
    said = await turn.run(context.users_words, turn)
    wanted = await turn.run(connections.checked, **options_meant(action.connection, known, said))
    is_change = not (known and known.has_options(wanted))
    if is_change and not (action.is_agreed or (action.direct and not (known and known.users))):
        raise await turn.run(_question, turn, wanted, known, said)
    await _ask_for_secrets(turn, wanted)
    if is_change:
        await turn.run(connections.add, **wanted.model_dump())
        if action.is_agreed:
            turn.notes.adopt(connection=wanted.name)
    await _log_in(turn, wanted)
    await _check(turn, wanted)


def _question(turn: Turn, wanted: ConnectionOptions, known: Connection | None, said: str) -> Paused:
    stored = {credential.name for credential in turn.services.credentials.list()}
    facts = bulleted(f"{label}: {text}" for label, text in wanted.facts())
    users = f"It is now {known.in_words()}, and these use it: {known.users}. " if known and known.users else ""
    shown = turn.model_will_see("samples of what is there, and the replies to a test that fails")
    hosts = hosts_of(wanted.url, wanted.token_url, wanted.test_url, wanted.test_token_url)
    needs = Grants(hosts=hosts, credentials=wanted.credentials)
    return Paused(
        "connection",
        f"{'Change' if known else 'Set up'} the {wanted.name} connection?\n{facts}{users}"
        f"Tools that are written in this chat may use it, and never hold its secret.{shown}",
        connection=wanted.name,
        grants=needs.model_dump(mode="json"),
        replaces=known is not None,
        # A stored secret that the user did not name is the model's own choice.
        unsure=any(name in stored and not naming.is_in(name, said) for name in wanted.credentials),
    )


async def _ask_for_secrets(turn: Turn, wanted: ConnectionOptions) -> None:
    stored = {credential.name for credential in await turn.run(turn.services.credentials.list)}
    if missing := [name for name in wanted.credentials if name not in stored]:
        raise _secret_question(turn, wanted, missing[0], "needs")


def _secret_question(turn: Turn, wanted: ConnectionOptions, name: str, needs: str) -> Paused:
    turn.notes.adopt(credential=name)
    side = wanted if name == wanted.credential else wanted.for_tests()
    need = f"The {wanted.name} connection {needs} its secret for {side.url}, which is kept as {name}."
    return Paused(
        "credential",
        f"{need} Set it with `toolkiln credentials set {name}`, then say yes to go on.",
        credential=name,
        need=need,
    )


async def _log_in(turn: Turn, wanted: ConnectionOptions) -> None:
    connections = turn.services.connections

    def show(login: "Login") -> None:
        turn.record(Message(text=login.invitation))
        login.open_browser()

    for is_test, side in enumerate(wanted.sides()):
        if not turn.is_unattended and await turn.run(connections.needs_login, side):
            await turn.run(connections.login, wanted.name, show, test=bool(is_test))


async def _check(turn: Turn, wanted: ConnectionOptions) -> None:
    try:
        found = await turn.run(turn.services.connections.check, wanted.name)
    except CheckFailed as failure:
        if not (wrong := [name for name in failure.refused if name in turn.notes.credentials]):
            raise
        await turn.say(str(failure))
        raise _secret_question(turn, wanted, wrong[0], "was refused, so it again needs") from None
    await turn.say("\n".join(found))
    await turn.tell(f"The {wanted.name} connection is set up: {wanted.in_words()}.")
