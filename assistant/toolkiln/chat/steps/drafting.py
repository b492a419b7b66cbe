"""Getting a draft from the author, who may have a question instead."""

from toolkiln.chat.author import asking, mending
from toolkiln.chat.author.replies import Reply
from toolkiln.chat.turn import Paused, Turn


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
    if reply.contradicts and work.outdated:
        work.may_be_outdated = True
        await turn.stage("draft", "failed", work.name)
        return "unusable"
    turn.draft, work.source, work.problem_shapes, work.outdated = None, None, None, {}
    if reply.code is None:
        turn.unscreened, work.problems = None, ["The reply held no complete Python function."]
        await turn.stage("draft", "failed", work.name)
        return "unusable"
    code = reply.code.replace("\r\n", "\n")
    turn.unscreened = code if is_users_own else await turn.run(mending.mended, code, work)
    work.assumed = reply.assumed or work.assumed
    await turn.stage("draft", "passed", work.name)
    return "written"
