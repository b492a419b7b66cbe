"""Making a tested version live, once the user has seen it and agreed."""

from toolkiln.chat.actions.edges import ask_about_edges
from toolkiln.chat.actions.history import show_diff
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Revision, Tool


async def publish(turn: Turn) -> str:
    plan, proof, held = turn.plan, turn.services.proof, turn.notes.held
    answer = turn.answer_to("publish")
    if answer and not answer.approved:
        await turn.settle(answer)
        name, version = answer.approval.subject["tool"], answer.approval.subject["version"]
        return await turn.abandon(f"{name} v{version} stays a draft. /publish {name} publishes it.")
    tool, action = await target(turn), plan.action
    if action.numbers and action.numbers[-1] != tool.version and not plan.work:
        raise ToolkilnError(
            f"Nothing was published: the newest version of {tool.name} is v{tool.version}. "
            f"To make an earlier one live again, say /rollback {tool.name} VERSION."
        )
    if tool.name in held and (action.direct or (action.text and not action.holds)):
        held.remove(tool.name)
    if not (answer or action.direct):
        await _review(turn, tool)
    plan.work = None
    if tool.name in held and tool.status == "draft" and not answer:
        return await _hold(turn, tool)
    if tool.status == "published" and not answer:
        await turn.tell(f"{tool.name} v{tool.version} is published already.")
        return plan.finish()
    if not (answer or action.direct):
        proven = await turn.run(proof.prove, tool.name)
        users = f" It replaces v{tool.live_version} for {', '.join(tool.agents)}." if tool.agents else ""
        reach = f" It may {'; '.join(proven.grants.in_words())}." if proven.grants else ""
        asks = " Each call will need approval." if proven.approval else ""
        question = f"Publish {tool.name} v{proven.version}?{users}{reach}{asks}"
        question += _assumed(turn, tool) + await _caveats(turn, proven)
        disputed = await turn.run(proof.disputes, proven)
        for run in disputed:
            question += f"\nIn dispute: {run.as_call} gives {run.outcome}; a second opinion expects {run.expectation}."
        about = {"tool": tool.name, "version": proven.version, "digest": proven.digest}
        raise Paused("publish", question, **about, **({"unsure": True} if disputed else {}))
    await turn.stage("publish", "started", tool.name)
    proven = await turn.run(proof.prove, tool.name, answer.approval.subject["digest"] if answer else None)
    if answer:
        await turn.settle(answer, lambda: proof.publish(proven))
    else:
        await turn.run(proof.publish, proven)
    await turn.stage("publish", "passed", tool.name)
    turn.notes.drafts.pop(tool.name, None)
    await turn.tell(f"Published {tool.name} v{proven.version}.{await _caveats(turn, proven)}")
    return plan.finish()


async def _review(turn: Turn, tool: Tool) -> None:
    """What an edit changes, and results that are worth a look."""
    plan, services = turn.plan, turn.services
    head = await turn.run(services.history.revision, tool.name, tool.version)
    if plan.work or (tool.status == "draft" and turn.notes.reviewed != head.digest):
        if tool.live_version and tool.status == "draft":
            await show_diff(turn, await turn.run(services.history.diff, tool.name))
        if plan.work is not None or await turn.run(services.proof.is_ready, head):
            await ask_about_edges(turn, head, plan.work, is_thorough=plan.is_thorough)
        turn.notes.reviewed = head.digest


async def _hold(turn: Turn, tool: Tool) -> str:
    plan, sequel = turn.plan, turn.plan.take_sequel(tool.name)
    waiting = [action for action in sequel if action.do == "attach" and not tool.live_version]
    plan.actions[1:1] = [action for action in sequel if action not in waiting and action.do != "publish"]
    plan.undone += [f"{action.in_words()}, since it is not published" for action in waiting]
    stays = f", and v{tool.live_version} stays live" if tool.live_version else ""
    later = "".join(f", then /attach {tool.name} to {action.agent}" for action in waiting)
    ready = f"When you are ready: /publish {tool.name}{later}"
    await turn.tell(f"As you asked, {tool.name} v{tool.version} stays a draft{stays}. {ready}{_assumed(turn, tool)}")
    return plan.finish()


def _assumed(turn: Turn, tool: Tool) -> str:
    return "".join(f"\nAssumed: {line}" for line in turn.notes.drafts.get(tool.name, []))


async def _caveats(turn: Turn, revision: Revision) -> str:
    return "".join(f"\n{caveat}" for caveat in await turn.run(turn.services.proof.caveats, revision))
