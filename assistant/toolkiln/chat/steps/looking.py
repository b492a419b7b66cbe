"""Looking at what the request points at, and at what the author asks to see. What comes back is only ever data."""

import time
from functools import reduce
from operator import or_

from toolkiln.chat.plan import Wish, Work
from toolkiln.chat.reading import pointers
from toolkiln.chat.steps.consent import ask_for_credential
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import StageState
from toolkiln.domain.grants import Grants
from toolkiln.domain.looks import SCRATCH, Sight, Target
from toolkiln.services.looks import ROOM

_SMALL_ROOM = 1600
_MOST_POINTERS = 4
_DESCRIBES = ("openapi", "swagger", "docs", ".yaml", ".yml", ".html")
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
        await _look_at(turn, one) if isinstance(one, Target) else await _show(turn, one)
        del looking.wishes[0]
    return "seen"


async def _take_answer(turn: Turn) -> None:
    work, looking = turn.work, turn.work.looking
    if not (answer := turn.answer_to("grant") or turn.answer_to("credential")):
        return
    subject = answer.approval.subject
    if not await turn.settle(answer):
        for wish in looking.wishes:
            await _show(turn, Sight(target=_label(wish), text="The user did not allow this look.", ok=False))
        looking.wishes, looking.is_declined = [], not looking.is_agreed
    elif "grants" in subject:
        work.granted |= Grants.model_validate(subject["grants"])
        looking.is_agreed = work.may_show_model = True


def _pointed_at(turn: Turn) -> list[Wish]:
    work, looking = turn.work, turn.work.looking
    if work.pasted or work.failure or turn.plan.action.is_self_contained:
        return []
    connections = [one.name for one in turn.services.connections.list()]
    found = pointers.find(work.text, work.given, connections, is_wary=turn.model.is_small)
    new = [one for one in found if one not in looking.pointers]
    looking.pointers += new
    return [Wish(text=one) for one in new[:_MOST_POINTERS]]


def _aim(turn: Turn, wish: Wish) -> Target | Sight:
    """A wish that cannot be met gives the reason, for the author to read."""
    work, aiming = turn.work, turn.services.aiming
    try:
        target = aiming.script(wish.text, work.granted) if wish.is_code else aiming.at(wish.text)
    except ToolkilnError as error:
        return Sight(target=_label(wish), text=turn.services.secrets.scrub_sample(str(error)), ok=False)
    if _may_act(work, target):
        reason = "Each call of this tool needs approval, and even a GET may act, so only a description is looked at."
        return Sight(target=target.label, text=reason, ok=False)
    return target


def _may_act(work: Work, target: Target) -> bool:
    is_description = target.kind == "url" and any(word in target.where.lower() for word in _DESCRIBES)
    return work.approval and target.kind in ("url", "script") and not (is_description or target.besides)


async def _get_leave(turn: Turn, targets: list[Target]) -> None:
    """One question, for the looks and for the tool that follows them."""
    work, services = turn.work, turn.services
    needs = reduce(or_, (target.grants for target in targets))
    if needs.hosts and not work.looking.seen:
        stored = [one.name for one in await turn.run(services.credentials.list)]
        needs |= Grants(credentials=tuple(pointers.credentials(work.text, stored)))
    here = Grants(connections=tuple(name for name in needs.connections if name in turn.notes.connections))
    if not needs.beyond(here):
        work.granted |= here
        work.looking.is_agreed = work.may_show_model = work.may_show_model or bool(here)
    if (new := needs.beyond(work.granted | here)) or (needs and not work.may_show_model):
        raise await turn.run(_question, turn, targets, new or needs)
    work.granted |= here
    await ask_for_credential(turn, needs, "The look")


def _question(turn: Turn, targets: list[Target], new: Grants) -> Paused:
    linked = {one.name: one.in_words() for one in turn.services.connections.list()}
    labels = list(dict.fromkeys(turn.services.secrets.scrub_sample(target.label)[:300] for target in targets))
    is_the_authors = any(wish.is_the_authors for wish in turn.work.looking.wishes)
    opening = "The author asks to look at" if is_the_authors else "Before it writes the tool, the author would look at"
    listing = "".join(f"  - {wish}\n" for wish in new.in_words(linked))
    return Paused(
        "grant",
        f"{opening} {', '.join(labels)}. The look and the tool need your leave to:\n{listing}"
        f"A look only reads, and the author may look there again while it works."
        f"{turn.model_will_see('a sample of what is there, and the requests and replies of a test that fails')} Allow?",
        tool=turn.work.name,
        grants=new.model_dump(mode="json"),
        drops_approval=False,
        shows_model=True,
        look=labels,
    )


async def _look_at(turn: Turn, target: Target) -> None:
    work, started = turn.work, time.monotonic()
    await turn.stage("look", "started", work.name, target=target.label)
    if name := await turn.run(turn.services.looks.connection_for, target, work.granted):
        await turn.tell(f"{target.label} is in WAL mode, so tools read it through the read-only connection {name}.")
        work.granted |= Grants(connections=(name,))
        label = f"the connection {name}, which the tool must use in place of the file {target.label}"
        target = (await turn.run(turn.services.aiming.at, name)).model_copy(update={"label": label})
    sight = await turn.run(_sight_of, turn, target)
    # A capable author chooses how to send a key. For a small one, code tries the likeliest way.
    is_refused = not sight.ok and any(words in sight.text for words in _WANTS_A_KEY)
    if turn.model.is_small and is_refused and target.grants.hosts and len(keys := work.granted.credentials) == 1:
        headers, grants = pointers.key_header(work.text, keys[0]), target.grants | Grants(credentials=keys)
        sight = await turn.run(_sight_of, turn, target.model_copy(update={"headers": headers, "grants": grants}))
    work.looking.seconds += time.monotonic() - started
    await _show(turn, sight, source=target.where if target.kind == "script" else None)


def _sight_of(turn: Turn, target: Target) -> Sight:
    room = _SMALL_ROOM if turn.model.is_small else ROOM
    try:
        return turn.services.looks.take(target, turn.work.granted, turn.work.text, room)
    except ToolkilnError as error:
        return Sight(target=target.label, text=turn.services.secrets.scrub_sample(str(error)), ok=False)


async def _show(turn: Turn, sight: Sight, source: str | None = None) -> None:
    turn.work.looking.seen.append(sight.model_copy(update={"code": source}))
    state: StageState = "passed" if sight.ok else "failed"
    await turn.stage("look", state, turn.work.name, target=sight.target, seen=sight.text, source=source)


def _label(wish: Wish) -> str:
    return SCRATCH if wish.is_code else wish.text[:300]
