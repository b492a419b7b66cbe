"""The whole product as a state machine: each step, and where each of its outcomes leads.

Any step may pause with a question. That ends the run, and the answer starts a new one at the same step.
"""

from collections.abc import Awaitable, Callable

from toolkiln.chat.actions import act
from toolkiln.chat.steps.attaching import attach
from toolkiln.chat.steps.briefing import brief
from toolkiln.chat.steps.choosing import choose
from toolkiln.chat.steps.consent import consent
from toolkiln.chat.steps.drafting import draft
from toolkiln.chat.steps.inputs import examples
from toolkiln.chat.steps.looking import look
from toolkiln.chat.steps.opinion import second_opinion
from toolkiln.chat.steps.publishing import publish
from toolkiln.chat.steps.reading import read
from toolkiln.chat.steps.repairing import repair
from toolkiln.chat.steps.saving import save
from toolkiln.chat.steps.screening import screen
from toolkiln.chat.steps.testing import test
from toolkiln.chat.turn import Turn
from toolkiln.turns.graph import Graph

Step = Callable[[Turn], Awaitable[str]]

FLOW: dict[Step, dict[str, Step | None]] = {
    read: {"planned": choose, "a detail": look, "approval": screen, "test input": examples, "a write's reply": test},
    choose: {"code": brief, "publish": publish, "attach": attach, "other": act, "done": choose, "nothing left": None},
    brief: {"write": look, "only test": examples, "done": choose},
    look: {"seen": draft},
    draft: {"written": screen, "wants to look": look, "stands by it": test, "unusable": repair},
    screen: {"passed": consent, "refused": repair, "done": choose},
    consent: {"given": examples, "done": choose},
    examples: {"agreed": test, "done": choose},
    test: {"passed": second_opinion, "tried": examples, "failed": repair, "done": choose},
    repair: {"again": draft, "test again": test},
    second_opinion: {"settled": save, "disagrees": draft},
    save: {"done": choose},
    publish: {"done": choose},
    attach: {"done": choose},
    act: {"done": choose, "mend": consent},
}


async def run(turn: Turn) -> None:
    await _GRAPH.run(turn, turn.plan.step)


async def _take(step: Step, turn: Turn) -> Step | None:
    turn.plan.step = step.__name__
    return FLOW[step][await step(turn)]


_GRAPH = Graph({step: outcomes.values() for step, outcomes in FLOW.items()}, _take)
