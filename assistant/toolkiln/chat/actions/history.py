"""Versions, diffs and going back."""

from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.diffs import Diff
from toolkiln.domain.text import when
from toolkiln.domain.tools import Tool


async def versions(turn: Turn) -> None:
    tool = await target(turn)
    lines = [
        f"- v{one.version}, {one.state}: written {when(one.created_at)} by {one.author}"
        for one in await turn.run(turn.services.history.versions, tool.name)
    ]
    await turn.tell("\n".join([f"Versions of {tool.name}:", *lines]))


async def diff(turn: Turn) -> None:
    tool = await target(turn)
    await show_diff(turn, await turn.run(turn.services.history.diff, tool.name, *turn.plan.action.numbers[:2]))


async def show_diff(turn: Turn, found: Diff) -> None:
    text = f"{found.in_words(with_code=False)}\n{found.conclusion}"
    await turn.say(text, source=f"{found.code}\n" if found.code else None)


async def rollback(turn: Turn) -> None:
    history = turn.services.history
    if answer := turn.answer_to("rollback"):
        asked = answer.approval.subject
        if not await turn.settle(answer):
            left = "".join(f" Not done: {one.in_words()}." for one in turn.plan.take_sequel(asked["tool"]))
            await turn.tell(f"Nothing was changed.{left}")
            return
        # Not in the approval's transaction, since it runs examples. The digest ties it to what was agreed.
        done = await turn.run(history.rollback, asked["tool"], asked["version"], asked["digest"])
    else:
        tool, numbers = await target(turn), turn.plan.action.numbers
        version = numbers[-1] if numbers else await turn.run(history.live_before, tool.name)
        if not turn.plan.action.direct:
            await _ask(turn, tool, version)
        done = await turn.run(history.rollback, tool.name, version)
    turn.notes.forget_results()
    await turn.say(done.in_words())


async def _ask(turn: Turn, tool: Tool, version: int) -> None:
    history = turn.services.history
    earlier = await turn.run(history.once_published, tool.name, version)
    failing = []
    if version != tool.live_version:
        found = await turn.run(history.diff, tool.name, tool.live_version, version)
        await show_diff(turn, found)
        failing = [f"\n- {one.in_words()}" for one in found.comparisons if one.fails]
    users = f" for {', '.join(tool.agents)}" if tool.agents else ""
    fails = f" It fails {count(len(failing), 'newer example')}:{''.join(failing[:10])}" if failing else ""
    question = f"Make {tool.name} v{version} live again{users}?{fails}"
    raise Paused("rollback", question, tool=tool.name, version=version, digest=earlier.digest)
