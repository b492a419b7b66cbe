"""Running a draft's cases, and asking before a test sends a write."""

from typing import NoReturn

from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Network
from toolkiln.services.calls.recordings import replies


async def run_cases(turn: Turn, draft: Revision, cases: list[Case]) -> list[Run]:
    """Pauses if one stops at a write. The cases before it are not run again when the answer comes."""
    sending = turn.work.sending
    answer, sending.answer, sending.held = sending.answer, None, None
    finished, sending.finished = sending.finished if answer else {}, {}
    for done, case in enumerate(cases):
        if case.fingerprint in finished:
            continue
        await turn.run(turn.job.report_count, f"Testing the examples of {draft.name}", done, len(cases))
        run = await (_run(turn, draft, case, answer) if answer else _first_try(turn, draft, case))
        if run.held:
            sending.held, sending.finished = run, finished
            _ask(run)
        if answer:
            sending.answered.append(case.key)
        finished[case.fingerprint] = run
        answer = None
    return [finished[case.fingerprint] for case in cases]


async def take_answer(turn: Turn) -> bool:
    """False if the user wants the held write neither sent nor answered."""
    plan, sending = turn.plan, turn.work.sending
    run = sending.held
    assert run is not None
    assert run.held is not None
    if answer := turn.answer_to("send"):
        if not await turn.settle(answer):
            await turn.say("That request was not sent.")
            return False
        sending.answer = Network(send=run.held.id)
        return True
    if not plan.is_reply:
        _ask(run)
    plan.is_reply, reply = False, replies.typed_in(plan.message)
    try:
        replies.supplied(reply)
    except ToolkilnError as error:
        _ask(run, f"{error}\n")
    sending.answer = Network(reply=reply)
    return True


def _ask(run: Run, problem: str = "") -> NoReturn:
    assert run.held is not None
    ways = f" Or type the reply to test with, and nothing is sent: {replies.EXAMPLE}" * run.held.is_readable
    raise Paused(
        "send",
        f"{problem}To test {run.as_call}, this would be sent:\n{run.held.in_words()}\n"
        f"Send it? Yes sends it for real, and no leaves the tool untested.{ways}",
        tool=run.tool,
        request=run.held.model_dump(mode="json"),
    )


async def _first_try(turn: Turn, draft: Revision, case: Case) -> Run:
    # An earlier attempt has had its write answered, so a repair that makes the same one needs no second question.
    is_answered = case.key in turn.work.sending.answered
    run = await _run(turn, draft, case, Network(offline=is_answered or None))
    if run.failure != "unrecorded":
        return run
    which = f"example {case.id}" if isinstance(case, Example) else run.as_call
    difference = (run.error or "").rpartition("\n")[0]
    await turn.say(f"{difference} Recording {which} again.")
    return await _run(turn, draft, case, Network(offline=False))


async def _run(turn: Turn, draft: Revision, case: Case, network: Network) -> Run:
    if turn.work.only_test:
        return await turn.run(turn.services.proof.test, draft, case, network)
    return await turn.run(turn.services.proof.test_draft, draft, case, network, turn.work.granted)
