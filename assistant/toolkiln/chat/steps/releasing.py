"""Publishing and attaching."""

from toolkiln.chat import commands
from toolkiln.chat.plan import Action
from toolkiln.chat.steps.library import built_in_meant, existing_agent, target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Revision
from toolkiln.services.agents import check_name


async def publish(turn: Turn) -> str:
    proof = turn.services.proof
    answer = turn.answer_to("publish")
    if answer and not answer.approved:
        await turn.settle(answer)
        name, version = answer.approval.subject["tool"], answer.approval.subject["version"]
        skipped = ", and I left the rest undone" if len(turn.plan.actions) > 1 else ""
        await turn.say(f"{name} v{version} stays a draft{skipped}. /publish {name} publishes it.")
        return "declined"
    tool = await target(turn)
    if tool.status == "published" and not answer:
        await turn.say(f"{tool.name} v{tool.version} is published already.")
        return "done"
    if not (answer or turn.plan.action.direct):
        proven = await turn.run(proof.prove, tool.name)
        users = f" It replaces v{tool.live_version} for {', '.join(tool.agents)}." if tool.agents else ""
        question = f"Publish {tool.name} v{proven.version}?{users}{_reach(proven)}"
        question += await _caveats(turn, proven)
        raise Paused("publish", question, tool=tool.name, version=proven.version, digest=proven.digest)
    await turn.stage("publish", "started", tool.name)
    proven = await turn.run(proof.prove, tool.name, answer.approval.subject["digest"] if answer else None)
    if answer:
        await turn.settle(answer, lambda: proof.publish(proven))
    else:
        await turn.run(proof.publish, proven)
    await turn.stage("publish", "passed", tool.name)
    await turn.say(f"Published {tool.name} v{proven.version}.{await _caveats(turn, proven)}")
    return "done"


async def attach(turn: Turn) -> str:
    action, agents = turn.plan.action, turn.services.agents
    answer = turn.answer_to("agent")
    if answer and not answer.approved:
        await turn.settle(answer)
        await turn.say("No agent was created, and nothing was attached.")
        return "declined"
    if not action.agent:
        raise ToolkilnError(f"Which agent? {commands.wrong_use('attach')}")
    agent, built_in = await existing_agent(turn, action.agent), await built_in_meant(turn)
    tool = None if built_in else await target(turn)
    what, is_unpublished = tool.name if tool else built_in or "", tool is not None and tool.live_version is None
    if is_unpublished and not action.direct and not answer:
        turn.plan.actions.insert(0, Action(do="publish", tool=what))
        return "unpublished"
    if agent is None and not is_unpublished and not answer:
        check_name(action.agent)
        question = f"There is no agent named {action.agent} yet. Create it, and attach {what}?"
        raise Paused("agent", question, tool=what, agent=action.agent)
    name = agent or action.agent
    await turn.stage("attach", "started", what, agent=name)
    if is_unpublished:
        raise ToolkilnError(f"{what} has not been published, so no agent can have it. /publish {what} first.")
    if answer:
        await turn.settle(answer, lambda: agent or agents.create(name))
    await turn.run(agents.attach, name, what)
    await turn.stage("attach", "passed", what, agent=name)
    attached = f"{what} v{tool.live_version}" if tool else f"the built-in {what}"
    await turn.say(f"Attached {attached} to the {name} agent.")
    return "done"


async def _caveats(turn: Turn, revision: Revision) -> str:
    return "".join(f"\n{caveat}" for caveat in await turn.run(turn.services.proof.caveats, revision))


def _reach(revision: Revision) -> str:
    return f" It may {'; '.join(revision.grants.in_words())}." if revision.grants else ""
