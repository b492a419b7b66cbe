"""The whole product as a state machine: each step, and where each of its outcomes leads.

Any step may pause with a question. That ends the run, and the answer starts a new one at the same step.
"""

from collections.abc import Awaitable, Callable

from toolkiln.chat.steps.consent import confine, consent
from toolkiln.chat.steps.diagnosing import diagnose
from toolkiln.chat.steps.drafting import begin, draft, repair
from toolkiln.chat.steps.examples import reconcile
from toolkiln.chat.steps.finding import look_around
from toolkiln.chat.steps.guarding import guard
from toolkiln.chat.steps.inputs import get_input
from toolkiln.chat.steps.judging import judge
from toolkiln.chat.steps.managing import manage
from toolkiln.chat.steps.releasing import attach, publish
from toolkiln.chat.steps.reviewing import review
from toolkiln.chat.steps.screening import screen
from toolkiln.chat.steps.sending import review_write
from toolkiln.chat.steps.testing import give_up, keep_untested, save, test
from toolkiln.chat.steps.understanding import choose, finish, understand
from toolkiln.chat.turn import Turn
from toolkiln.turns.graph import Graph

Step = Callable[[Turn], Awaitable[str]]

FLOW: dict[Step, dict[str, Step | None]] = {
    guard: {"request": understand, "reply": get_input, "reply to a write": review_write},
    understand: {"understood": choose},
    choose: {
        "new": look_around,
        "run code": confine,
        "verdicts": judge,
        "failures": diagnose,
        "publish": review,
        "attach": attach,
        "other": manage,
        "nothing left": None,
    },
    look_around: {"looked": confine},
    judge: {"wrong": test, "done": finish},
    diagnose: {"fix": consent, "done": finish},
    confine: {"ready": begin, "declined": None},
    begin: {"write": draft, "test": get_input},
    draft: {"written": screen, "unusable": repair},
    screen: {"passed": consent, "refused": repair},
    consent: {"given": get_input, "untested": keep_untested, "declined": None},
    get_input: {"given": reconcile, "untested": keep_untested},
    reconcile: {"agreed": test, "declined": keep_untested},
    test: {"passed": save, "failed": repair, "retested": finish, "held": review_write},
    review_write: {"answered": test, "untested": keep_untested},
    repair: {"again": draft, "exhausted": give_up},
    save: {"saved": review},
    review: {"shown": publish, "held": finish},
    publish: {"done": finish, "declined": None},
    attach: {"done": finish, "unpublished": review, "declined": None},
    manage: {"done": finish},
    keep_untested: {"request": understand, "stopped": None},
    give_up: {},
    finish: {"next": choose},
}


async def run(turn: Turn) -> None:
    await _GRAPH.run(turn, turn.plan.step)


async def _take(step: Step, turn: Turn) -> Step | None:
    turn.plan.step = step.__name__
    return FLOW[step][await step(turn)]


_GRAPH = Graph({step: outcomes.values() for step, outcomes in FLOW.items()}, _take)
