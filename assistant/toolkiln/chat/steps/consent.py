"""What the user must agree to before a draft first runs."""

from toolkiln.chat.steps.saving import keep_untested
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.grants import Grants
from toolkiln.domain.text import bulleted
from toolkiln.domain.tools import Revision


async def consent(turn: Turn) -> str:
    work, draft = turn.work, await turn.current_draft()
    for kind in ("replace", "grant"):
        if answer := turn.answer_to(kind):
            if not await turn.settle(answer):
                return await turn.abandon(f"Stopped. This draft of {draft.name} was not run or saved.")
            subject = answer.approval.subject
            work.head_digest = subject.get("digest", work.head_digest)
            work.granted |= answer.approval.grants
            work.may_show_model |= subject.get("shows_model", False)
            work.drops_approval |= subject.get("drops_approval", False)
    await _ask_about_the_name(turn, draft)
    await _ask_for_a_review(turn, draft)
    await _ask_about_grants(turn, draft)
    return await _ask_for_credentials(turn, draft)


async def _ask_about_the_name(turn: Turn, draft: Revision) -> None:
    work = turn.work
    if work.head_digest is not None:
        return
    head = await turn.run(turn.services.authoring.head, draft.name)
    if head is None or head.digest == draft.digest:
        work.head_digest = head.digest if head else ""
        return
    examples = await turn.run(turn.services.proof.examples, draft.name)
    kept = f" It must still pass its {count(len(examples), 'saved example')}." if examples else ""
    raise Paused(
        "replace",
        f"A tool named {draft.name} exists already (v{head.version}). Make this its next version?{kept} "
        "To keep both, say no and ask again with another name.",
        tool=draft.name,
        digest=head.digest,
    )


async def _ask_for_a_review(turn: Turn, draft: Revision) -> None:
    clearance = turn.services.clearance
    if await turn.run(clearance.needs_review, draft, turn.conversation, turn.work.head_digest):
        text, subject = await turn.run(clearance.question, draft, in_chat=True)
        raise Paused("review", text, **subject)


async def _ask_about_grants(turn: Turn, draft: Revision) -> None:
    work, authoring = turn.work, turn.services.authoring
    if agreed_here := tuple(name for name in draft.grants.connections if name in turn.notes.connections):
        work.granted |= Grants(connections=agreed_here)
        work.may_show_model |= agreed_here == draft.grants.systems and not (draft.grants.read or work.failure)
    new = await turn.run(authoring.still_to_grant, draft, work.granted)
    head = await turn.run(authoring.head, draft.name)
    drops_approval = None if work.drops_approval else draft.approval_lost_since(head)
    if new or drops_approval:
        linked = {one.name: one.in_words() for one in await turn.run(turn.services.connections.list)}
        wishes = new.in_words(linked) + ([drops_approval] if drops_approval else [])
        shows_model = bool(new.read or new.systems)
        shown = turn.model_will_see("the result or error of a test that fails, and its replies") * shows_model
        raise Paused(
            "grant",
            f"Before it runs, {draft.name} needs your leave to:\n{bulleted(wishes)}{f'{shown} Allow?'.strip()}",
            tool=draft.name,
            grants=new.model_dump(mode="json"),
            drops_approval=bool(drops_approval),
            shows_model=shows_model,
        )


async def _ask_for_credentials(turn: Turn, draft: Revision) -> str:
    if (answer := turn.answer_to("credential")) and not await turn.settle(answer):
        return await keep_untested(turn)
    await ask_for_credential(turn, draft.grants, draft.name)
    for name in (name for name in draft.grants.credentials if name in turn.notes.credentials):
        if news := await turn.run(turn.services.credentials.bind_for, name, draft):
            await turn.tell(news)
    return "given"


async def ask_for_credential(turn: Turn, grants: Grants, needed_by: str) -> None:
    if missing := await turn.run(turn.services.calls.missing_credentials, grants):
        turn.notes.adopt(credential=missing[0])
        raise Paused(
            "credential",
            f"{needed_by} needs the credential {missing[0]}, which is not set. "
            f"Set it with `toolkiln credentials set {missing[0]}`, then say yes to go on. "
            'If it is a setting and no secret, say "plain VALUE".',
            tool=turn.work.name,
            credential=missing[0],
        )
