"""Versions, diffs and going back."""

from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.diffs import Diff
from toolkiln.domain.errors import ToolkilnError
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
    await turn.say(
        f"{found.in_words(with_code=False)}\n{_verdict(found)}", source=f"{found.code}\n" if found.code else None
    )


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
        tool = await target(turn)
        version = await _version_meant(turn, tool)
        if not turn.plan.action.direct:
            await _ask(turn, tool, version)
        done = await turn.run(history.rollback, tool.name, version)
    turn.notes.forget_results()
    await turn.say(done.in_words())


async def _version_meant(turn: Turn, tool: Tool) -> int:
    if numbers := turn.plan.action.numbers:
        return numbers[-1]
    known = await turn.run(turn.services.history.versions, tool.name)
    if earlier := [(one.published_at, one.version) for one in known if one.published_at and not one.is_live]:
        return max(earlier)[1]
    raise ToolkilnError(f"No other version of {tool.name} was ever published, so there is none to go back to.")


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


def _verdict(found: Diff) -> str:
    if found.breaks_callers:
        return "This breaks a caller that uses the old parameters. Agents are shown the new ones from their next turn."
    if found.changed:
        return f"Existing calls still fit, and {count(len(found.changed), 'known input')} would get another result."
    is_compared = found.comparisons and all(one.verdict != "skipped" for one in found.comparisons)
    return "Existing calls still fit" + (", and no known input gets another result." if is_compared else ".")
