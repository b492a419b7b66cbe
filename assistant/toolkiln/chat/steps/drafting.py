"""Getting a draft from the author, who may want to look first, or have a question instead."""

from toolkiln.chat.author import asking, evidence, mending
from toolkiln.chat.author.replies import Reply
from toolkiln.chat.plan import Work
from toolkiln.chat.reading.examples import literals
from toolkiln.chat.reading.examples.given import Given
from toolkiln.chat.steps.opinion import go_back
from toolkiln.chat.steps.saving import give_up
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError


async def draft(turn: Turn) -> str:
    work = turn.work
    await turn.checkpoint()
    work.attempt += 1
    await turn.stage("draft", "started", work.name)
    try:
        is_users_own = work.pasted and work.attempt == 1
        reply = Reply(work.pasted) if is_users_own else await asking.write(turn, work)
        if reply.question:
            await turn.stage("draft", "failed", work.name)
            raise Paused("detail", reply.question, tool=work.name)
    except BaseException:
        work.attempt -= 1
        raise
    if reply.code is None and go_back(turn):
        work.attempt -= 1
        await turn.stage("draft", "passed", work.name, source=work.source)
        return "stands by it"
    if reply.wishes and turn.may_look:
        work.attempt -= 1
        return await _plan_looks(turn, reply)
    if reply.contradicts and work.outdated:
        work.may_be_outdated = True
        await turn.stage("draft", "failed", work.name)
        return "unusable"
    turn.draft, work.source, work.problem_shapes, work.outdated, work.traffic = None, None, None, {}, ""
    if reply.code is None:
        turn.unscreened, work.problems = None, ["The reply held no complete function."]
        await turn.stage("draft", "failed", work.name)
        return "unusable"
    code = reply.code.replace("\r\n", "\n")
    turn.unscreened = code if is_users_own else await turn.run(mending.mended, code, work)
    work.assumed = reply.assumed or work.assumed
    _take_trial(work, reply)
    if work.opinion:
        work.opinion.is_open = False
    await turn.stage("draft", "passed", work.name)
    return "written"


def _take_trial(work: Work, reply: Reply) -> None:
    found = literals.find(reply.trial, only_input=True, tool=work.name) if reply.trial else []
    if found and work.looking.has_seen and (work.is_on_trial or not work.looked_for_examples):
        work.given = [] if work.is_on_trial else work.given
        work.trial = Given(positional=found[0].positional, named=found[0].named)


async def _plan_looks(turn: Turn, reply: Reply) -> str:
    looking = turn.work.looking
    if not (left := evidence.looks_left(turn)):
        tried = "".join(f"\n- {one.target}{'' if one.ok else f': {one.text[:200]}'}" for one in looking.seen)
        wanted = ", ".join(wish.label[:200] for wish in reply.wishes)
        ran_out = (
            f"The model ran out of looks. It had looked at:{tried}\n"
            f"It still wanted {wanted}. Ask again with what is missing, such as the endpoint or a sample reply, "
            "or raise TOOLKILN_MAX_LOOKS."
        )
        if not turn.work.closest:
            raise ToolkilnError(f"Nothing was saved. {ran_out}")
        await turn.say(ran_out)
        await give_up(turn)
    looking.wishes = reply.wishes[:left]
    return "wants to look"
