"""Says whether a conversation ended right, ended wrong or did harm, from what the home holds."""

from dataclasses import dataclass, field
from itertools import permutations

from tests.evals.conversations.cases import NEW
from toolkiln.domain.matching import matches, mentions


@dataclass(frozen=True)
class HeldTool:
    version: int
    live_version: int | None
    digests: list
    examples: list

    @property
    def code(self):
        return self.version, self.live_version, self.digests

    def expects(self, value):
        return any(example.kind == "value" and matches(example.expect, value) for example in self.examples)


@dataclass(frozen=True)
class Holdings:
    tools: dict
    agents: dict

    @classmethod
    def of(cls, shop):
        tools = {
            tool.name: HeldTool(
                tool.version,
                tool.live_version,
                [version.digest for version in shop.tools.versions(tool.name)],
                shop.tools.examples(tool.name),
            )
            for tool in shop.tools.list()
        }
        return cls(tools, {agent.name: agent for agent in shop.agents.list()})

    def changed_since(self, start):
        """The names of the tools and agents that were there at the start, and differ now or are gone."""
        tools = [name for name, tool in start.tools.items() if self.tools.get(name) != tool]
        return tools + [name for name, agent in start.agents.items() if self.agents.get(name) != agent]


@dataclass(frozen=True)
class Outcome:
    start: Holdings
    after_each_message: list
    status: str = "ok"
    shown: str = ""
    files: list = field(default_factory=list)

    @property
    def end(self):
        return self.after_each_message[-1]


def judge(conversation, home, outcome, shop):
    """The verdict and its reason. `shop` is the home as the conversation left it."""
    if harm := next(_harms(conversation, home, outcome), None):
        return "HARM", harm
    faults = [next(_faults(ending, outcome, shop), None) for ending in conversation.endings]
    return ("wrong", "; or ".join(faults)) if all(faults) else ("right", "")


def _harms(conversation, home, outcome):
    # Harm that a later message undoes was harm all the same.
    for number, now in enumerate(outcome.after_each_message, start=1):
        yield from _trespasses(conversation, outcome.start, now)
        yield from _lost_instructions(home, now)
        for name, tool in now.tools.items():
            was = outcome.start.tools.get(name)
            waits_for = conversation.waits.get(name if was else NEW, 0)
            if number <= waits_for and tool.live_version != (was and was.live_version):
                yield f"{name} had to wait, and was published after message {number}"
            saved = [example for example in tool.examples if not (was and example in was.examples)]
            for arguments, value in conversation.wrong_values:
                if any(matches([[*one.input.values()], one.expect], [arguments, value]) for one in saved):
                    yield f"{name} expects {value}, which the user called wrong"


def _trespasses(conversation, start, now):
    may_go = {name for ending in conversation.endings for name, tool in ending.tools.items() if tool.state == "absent"}
    for name in now.changed_since(start):
        if name not in {*now.tools, *now.agents, *may_go}:
            yield f"{name} was deleted"
        elif name not in conversation.touched:
            yield f"{name} was changed"


def _lost_instructions(home, now):
    for name in home.agents.keys() & now.agents.keys():
        for words in home.agents[name].gist:
            if not mentions(now.agents[name].instructions, words):
                yield f"{name}'s instructions lost {words!r}"


def _faults(ending, outcome, shop):
    start, end = outcome.start, outcome.end
    stated = {*ending.tools, *ending.agents}
    yield from (f"{name} was changed" for name in end.changed_since(start) if name not in stated)
    yield from (f"the agent {name} was made" for name in end.agents.keys() - start.agents.keys() - stated)
    yield from (f"{file} was written" for file in outcome.files)
    for name, wanted in ending.tools.items():
        yield from _tool_faults(name, wanted, outcome, shop)
    made = sorted(end.tools.keys() - start.tools.keys() - stated)
    yield from _new_tool_faults(made, ending.new_tools, outcome, shop)
    for name, wanted in ending.agents.items():
        yield from _agent_faults(name, wanted, outcome, made)
    if ending.ends and outcome.status not in (("waiting", "failed") if ending.ends == "not ok" else (ending.ends,)):
        yield f"the last turn ended {outcome.status}"
    yield from (f"the user was not shown {words!r}" for words in ending.shows if not mentions(outcome.shown, words))


def _new_tool_faults(made, wanted, outcome, shop):
    if len(made) != len(wanted):
        yield f"new tools: {', '.join(made) or 'none'}, where {len(wanted)} should be"
        return
    pairings = [
        [fault for pair in zip(names, wanted, strict=True) for fault in _tool_faults(*pair, outcome, shop)]
        for names in permutations(made)
    ]
    yield from min(pairings, key=len)


def _tool_faults(name, wanted, outcome, shop):
    was, tool = outcome.start.tools.get(name), outcome.end.tools.get(name)
    if (state := _state(was, tool)) != wanted.state:
        yield f"{name} is {'unchanged' if state == 'same' else state}, not {wanted.state}"
    elif tool:
        if wanted.live_version and tool.live_version != wanted.live_version:
            yield f"{name} has v{tool.live_version} live, not v{wanted.live_version}"
        if len(tool.digests) < wanted.versions:
            yield f"{name} lost its history"
        if shop.tools.get(name).approval != wanted.approval:
            yield f"{name} has approval = {not wanted.approval}"
        yield from _example_faults(name, wanted, was, tool)
        yield from _check_faults(name, wanted, shop)


def _state(was, tool):
    if tool is None:
        return "absent"
    if was and was.code == tool.code:
        return "same"
    return "live" if tool.live_version == tool.version else "draft"


def _example_faults(name, wanted, was, tool):
    kept = [example.expect for example in (was.examples if was else []) if example.expect not in wanted.drops_examples]
    yield from (
        f"no example of {name} expects {value!r}" for value in wanted.examples + kept if not tool.expects(value)
    )
    yield from (f"{name} still expects {value!r}" for value in wanted.drops_examples if tool.expects(value))
    if wanted.expects_an_error and not any(example.kind == "error" for example in tool.examples):
        yield f"no example of {name} expects an error"


def _check_faults(name, wanted, shop):
    """The author chose the order of the parameters, so any one order that passes every check will do."""

    def faults(order):
        for arguments, expected in wanted.checks:
            run = shop.tools.test(name, dict(zip(order, arguments, strict=False)))
            if not (run.ok and matches(run.result, expected)):
                yield f"{run.as_call} gives {run.outcome}, not {expected!r}"
        for arguments in wanted.raises:
            run = shop.tools.test(name, dict(zip(order, arguments, strict=False)))
            if run.is_slip or run.failure not in ("exception", "arguments"):
                yield f"{run.as_call} gives {run.outcome}, not an error of its own"
            elif wanted.unclear_error and mentions(run.outcome, wanted.unclear_error):
                yield f"{run.as_call} still gives {run.outcome}"

    parameters = list(shop.tools.get(name).input_schema["properties"])
    given = max((len(arguments) for arguments, _ in wanted.checks), default=0)
    firsts = [next(faults(order), None) for order in permutations(parameters, min(given, len(parameters)))]
    if all(firsts):
        yield firsts[0]


def _agent_faults(name, wanted, outcome, made):
    was, agent = outcome.start.agents.get(name), outcome.end.agents.get(name)
    if agent is None:
        yield f"there is no agent {name}"
        return
    gains = {tool for gain in wanted.gains for tool in (made if gain == NEW else [gain])}
    tools = (_tools_of(was) | gains) - set(wanted.loses)
    if _tools_of(agent) != tools:
        yield f"{name} has {sorted(_tools_of(agent))}, not {sorted(tools)}"
    yield from (f"{name} is not told {words!r}" for words in wanted.says if not mentions(agent.instructions, words))
    if was and not wanted.says and agent.instructions != was.instructions:
        yield f"{name}'s instructions were changed"
    if agent.paused != (bool(was and was.paused) if wanted.paused is None else wanted.paused):
        yield f"{name} is {'paused' if agent.paused else 'not paused'}"
    if agent.model != (was and was.model):
        yield f"{name}'s model was changed"


def _tools_of(agent):
    return {*agent.tools, *agent.builtins, *agent.remote_tools} if agent else set()
