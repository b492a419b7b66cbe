"""Looking at what the request points at, and at what the author asks to see. What comes back is only ever data."""

import re
import time
from functools import reduce
from operator import or_
from urllib.parse import urlsplit

from toolkiln.chat.author import evidence
from toolkiln.chat.plan import Wish
from toolkiln.chat.reading import pointers
from toolkiln.chat.steps.consent import ask_for_credential
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import StageState
from toolkiln.domain.grants import Grants
from toolkiln.domain.looks import Sight, Target
from toolkiln.domain.text import bulleted
from toolkiln.services.looks import ROOM

_SMALL_ROOM = 1600
_MOST_POINTERS = 4
_DESCRIPTION = re.compile(r"(?i)(openapi|swagger|docs?)(\.json|/)?$|\.(ya?ml|html|md)$")
_WANTS_A_KEY = ("HTTP 401", "HTTP 403")


async def look(turn: Turn) -> str:
    looking = turn.work.looking
    await _take_answer(turn)
    if turn.may_look:
        looking.wishes += await turn.run(_pointed_at, turn)
    aimed = [await turn.run(_aim, turn, wish) for wish in looking.wishes]
    if targets := [one for one in aimed if isinstance(one, Target)]:
        await _get_leave(turn, targets)
        await turn.checkpoint()
    for one in aimed:
        if isinstance(one, Target):
            await _look_at(turn, one)
        else:
            await _show(turn, one)
        del looking.wishes[0]
    return "seen"


async def _take_answer(turn: Turn) -> None:
    work, looking = turn.work, turn.work.looking
    if not (answer := turn.answer_to("grant") or turn.answer_to("credential")):
        return
    if await turn.settle(answer):
        work.granted |= answer.approval.grants
        looking.is_agreed = work.may_show_model = True
        return
    name = answer.approval.subject.get("credential", "")
    refused = [wish for wish in looking.wishes if name in wish.text]
    for wish in refused:
        await _show(turn, Sight(target=wish.label, text="The user did not allow this look.", ok=False))
    looking.wishes = [wish for wish in looking.wishes if wish not in refused]
    looking.is_declined = not looking.is_agreed
    looking.does_without += [name] * bool(name)


def _pointed_at(turn: Turn) -> list[Wish]:
    work, looking = turn.work, turn.work.looking
    if work.pasted or work.failure or turn.plan.action.is_self_contained:
        return []
    # At the bare URL of an API there is seldom anything to see.
    connections = [one.name for one in turn.services.connections.list() if one.spec or not one.is_api]
    found = pointers.find(work.text, work.given, connections, is_wary=turn.model.is_small)
    new = [one for one in found if one not in looking.pointers]
    looking.pointers += new
    return [Wish(text=one) for one in new[:_MOST_POINTERS]]


def _aim(turn: Turn, wish: Wish) -> Target | Sight:
    """A wish that cannot be met gives the reason, for the author to read."""
    work, aiming, known = turn.work, turn.services.aiming, evidence.not_the_authors(turn.work)
    try:
        target = aiming.script(wish.text, work.granted, known) if wish.is_code else aiming.at(wish.text, known)
    except ToolkilnError as error:
        return _failed(turn, wish.label, error)
    if _may_act(turn, wish, target):
        reason = "Each call of this tool needs approval, and even a GET may act, so only a description is looked at."
        return Sight(target=target.label, text=reason, ok=False)
    return target


def _may_act(turn: Turn, wish: Wish, target: Target) -> bool:
    head = turn.services.authoring.head(turn.work.name or "")
    if not (turn.work.approval or (head and head.approval)) or target.kind not in ("url", "script") or target.besides:
        return False
    return wish.is_the_authors or not _DESCRIPTION.search(urlsplit(target.where).path)


async def _get_leave(turn: Turn, targets: list[Target]) -> None:
    """One question, for the looks and for the tool that follows them."""
    work, looking = turn.work, turn.work.looking
    needs = wanted = reduce(or_, (target.grants for target in targets))
    if needs.hosts and not looking.seen:
        stored = [one.name for one in await turn.run(turn.services.credentials.list)]
        named = [name for name in pointers.credentials(work.text, stored) if name not in looking.does_without]
        wanted |= Grants(credentials=tuple(named))
    here = Grants(connections=tuple(name for name in needs.connections if name in turn.notes.connections))
    work.granted |= here
    if here and not (wanted.beyond(here) or work.failure):
        looking.is_agreed = work.may_show_model = True
    if (new := wanted.beyond(work.granted)) or (needs and not work.may_show_model):
        raise await turn.run(_question, turn, targets, new or wanted)
    await ask_for_credential(turn, wanted, "The look")


def _question(turn: Turn, targets: list[Target], new: Grants) -> Paused:
    work, services = turn.work, turn.services
    linked = {one.name: one.in_words() for one in services.connections.list()}
    labels = list(dict.fromkeys(services.secrets.scrub_sample(target.label)[:300] for target in targets))
    is_the_authors = any(wish.is_the_authors for wish in work.looking.wishes)
    opening = "The model asks to look at" if is_the_authors else "Before it writes the tool, the model would look at"
    wishes = new.in_words(linked)
    wishes += [f"send {name} to {', '.join(new.hosts)} as well" for name in work.granted.credentials if new.hosts]
    wishes += [
        f"add a read-only connection for {target.label}, which is in WAL mode; SQLite keeps two files beside it"
        for target in targets
        if services.looks.needs_a_connection(target)
    ]
    return Paused(
        "grant",
        f"{opening} {', '.join(labels)}. The look and the tool need your leave to:\n{bulleted(wishes)}"
        f"A look only reads, and the model may look there again while it works."
        f"{turn.model_will_see('a sample of what is there, and the requests and replies of a test that fails')} Allow?",
        tool=work.name,
        grants=new.model_dump(mode="json"),
        drops_approval=False,
        shows_model=True,
        look=labels,
    )


async def _look_at(turn: Turn, target: Target) -> None:
    work, started = turn.work, time.monotonic()
    await turn.stage("look", "started", work.name, target=target.label)
    if name := await turn.run(turn.services.looks.connection_for, target, work.granted):
        await turn.tell(f"Tools read {target.label} through the connection {name}.")
        work.granted |= Grants(connections=(name,))
        label = f"the connection {name}, which the tool must use in place of the file {target.label}"
        target = (await turn.run(turn.services.aiming.at, name)).model_copy(update={"label": label})
    sight = await turn.run(_sight_of, turn, target)
    # A capable author chooses how to send a key. For a small one, code tries the likeliest way.
    is_refused = not sight.ok and any(words in sight.text for words in _WANTS_A_KEY)
    keys, is_the_only_host = work.granted.credentials, target.grants.hosts == work.granted.hosts != ()
    if turn.model.is_small and is_refused and is_the_only_host and len(keys) == 1:
        headers, grants = pointers.key_header(work.text, keys[0]), target.grants | Grants(credentials=keys)
        sight = await turn.run(_sight_of, turn, target.model_copy(update={"headers": headers, "grants": grants}))
    work.looking.seconds += time.monotonic() - started
    await _show(turn, sight, source=target.where if target.kind == "script" else None)


def _sight_of(turn: Turn, target: Target) -> Sight:
    room = _SMALL_ROOM if turn.model.is_small else ROOM
    try:
        return turn.services.looks.take(target, turn.work.granted, turn.work.text, room)
    except ToolkilnError as error:
        return _failed(turn, target.label, error)


async def _show(turn: Turn, sight: Sight, source: str | None = None) -> None:
    turn.work.looking.seen.append(sight.model_copy(update={"code": source}))
    state: StageState = "passed" if sight.ok else "failed"
    await turn.stage("look", state, turn.work.name, target=sight.target, seen=sight.text, source=source)


def _failed(turn: Turn, label: str, error: ToolkilnError) -> Sight:
    return Sight(target=label, text=turn.services.secrets.scrub_sample(str(error)), ok=False)
