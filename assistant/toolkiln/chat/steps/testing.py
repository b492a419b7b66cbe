"""Running a draft on the user's examples."""

from toolkiln.chat.author import cheating, evidence
from toolkiln.chat.plan import Action, Attempt, Work
from toolkiln.chat.reading.examples.given import Given, Written
from toolkiln.chat.steps.reconciling import cases_for
from toolkiln.chat.steps.saving import keep_untested, verdict
from toolkiln.chat.steps.sending import run_cases, take_answer
from toolkiln.chat.turn import Turn
from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Example, Run, without_lines
from toolkiln.domain.tools import Revision
from toolkiln.services.access.disclosure import shape_of_run


async def test(turn: Turn) -> str:
    work, draft = turn.work, await turn.current_draft()
    if not work.sending.held:
        # Never with a yes to a write in the plan, which /retry would send again.
        await turn.checkpoint()
    elif not await take_answer(turn):
        return await keep_untested(turn)
    cases = await cases_for(turn, draft)
    await turn.stage("test", "started", draft.name)
    is_users_own = work.only_test or draft.digest == work.head_digest or (work.pasted and work.attempt == 1)
    cheats = [] if is_users_own else cheating.find(draft, cases)
    if cheats:
        work.problems = list(map(str, cheats))
        await turn.stage("test", "failed", draft.name, findings=cheats)
        return "failed"
    runs = await run_cases(turn, draft, cases)
    if work.failure and _now_refuses_the_input(work, runs):
        runs[0] = runs[0].model_copy(update={"matched": True, "expect_kind": "error"})
        work.given[0].kind = "error" if work.given[0].has_outcome else "value"
        cases[0] = work.given[0].bind(draft)
    # Failures last, so that the stage's final event gives its verdict.
    for run in sorted(runs, key=lambda run: not run.passed):
        await turn.stage("test", "passed" if run.passed else "failed", draft.name, run=run)
    work.tested = [case.fingerprint for case in cases]
    failed = [(case, run) for case, run in zip(cases, runs, strict=True) if not run.passed]
    work.problems = [_problem(case, run) for case, run in failed]
    if work.failure or draft.grants.read or draft.grants.systems:
        work.problem_shapes = [_problem(case, _shape(run, draft, work)) for case, run in failed]
    turn.notes.runs, turn.notes.questions = _open_to_a_verdict(runs, len(work.given)), {}
    if broken := next((run for run in runs if run.failure == "connection"), None):
        # No other draft would fare better.
        await keep_untested(turn)
        raise ToolkilnError(broken.error)
    if work.only_test:
        return await _report_retest(turn, draft, cases)
    # After a second failure, the input may be what is wrong, so the user is asked for one.
    if work.is_on_trial and (runs[0].passed or (draft.parameters and work.closest)):
        work.trial, work.given, work.tried = None, [], runs[0] if runs[0].passed else None
        return "tried"
    if not work.problems:
        return "passed"
    work.outdated = _outdated(cases, runs) if work.base and not is_users_own else {}
    await _note_traffic(turn, draft, cases, runs)
    score = (
        sum(run.passed for run in runs[: len(work.given)]),
        sum(run.passed for run in runs),
        sum(run.ok for run in runs),
    )
    if work.closest is None or score >= work.closest.score:
        work.closest = Attempt(source=draft.source, score=score, problems=work.problems)
    return "failed"


async def _note_traffic(turn: Turn, draft: Revision, cases: list[Case], runs: list[Run]) -> None:
    """Leave to look there again covers another attempt's reads."""
    work, has_written = turn.work, any(one.is_write for run in runs for one in run.requests)
    is_covered = work.looking.is_agreed and not has_written
    work.contacted = [] if is_covered else list(dict.fromkeys(host for run in runs for host in run.hosts))
    case, run = next(pair for pair in zip(cases, runs, strict=True) if not pair[1].passed)
    if run.requests and work.may_show_model:
        exchanges = await turn.run(turn.services.recordings.newest, draft, case)
        traffic = evidence.of_traffic(exchanges, is_brief=turn.model.is_small)
        work.traffic = await turn.run(turn.services.secrets.scrub_sample, traffic)


def _now_refuses_the_input(work: Work, runs: list[Run]) -> bool:
    """The right repair of a failed call may be a clear error: a new one, raised on purpose, in a tool that works."""
    failed, *others = runs
    error = digest_of(without_lines(failed.error or ""))
    work.failed_with = work.failed_with or error
    is_deliberate = failed.failure == "exception" and not failed.is_slip and error != work.failed_with
    return is_deliberate and any(run.ok for run in others) and work.failure == failed.as_case().key


def _outdated(cases: list[Case], runs: list[Run]) -> dict[str, Given]:
    """Empty unless saved examples are all that stands in the draft's way, and it has an answer for each."""
    outdated = {}
    for case, run in zip(cases, runs, strict=True):
        if run.passed:
            continue
        if not isinstance(case, Example) or not (run.ok or (run.failure == "exception" and not run.is_slip)):
            return {}
        given = outdated[f"{run.as_call} would change from {case.expectation} to {run.outcome}"] = Given.of(case.input)
        if not run.ok:
            given.kind = "error"
        elif case.kind == "fields" and isinstance(run.result, dict) and set(case.expect) <= set(run.result):
            given.kind, given.expect = "fields", Written(value={key: run.result[key] for key in case.expect})
        else:
            given.expect = Written(value=run.result)
    return outdated


def _open_to_a_verdict(runs: list[Run], given: int) -> list[Run]:
    """What "that's right" would mean now: results that nothing checked, or else a failure, or else the user's last."""
    unchecked = [run for run in runs if run.matched is None]
    return unchecked or [run for run in runs if not run.passed] or runs[:given][-1:]


def _problem(case: Case, run: Run) -> str:
    return f"Saved example {case.id}: {run.in_words()}" if isinstance(case, Example) else run.in_words()


def _shape(run: Run, draft: Revision, work: Work) -> Run:
    """What the user typed stays, since the model has seen that. So does toolkiln's advice about a result."""
    typed = {} if run.as_case().key == work.failure else {"input": run.input}
    advice = {"error": run.error} if run.failure == "result" else {}
    return shape_of_run(run, draft.source).model_copy(update=typed | advice)


async def _report_retest(turn: Turn, tool: Revision, cases: list[Case]) -> str:
    if turn.work.problems:
        raise ToolkilnError(f"{tool.name} v{tool.version} failed. To have it fixed, say /edit {tool.name} ...")
    await turn.tell(f"{tool.name} v{tool.version} {verdict(cases)}")
    # To try someone's draft is no wish to publish it, which `--yes` would agree to.
    is_in_hand = turn.plan.action.direct or tool.name in turn.notes.drafts
    if is_in_hand and len(turn.plan.actions) == 1 and await turn.run(turn.services.proof.is_ready, tool):
        turn.plan.actions.append(Action(do="publish", tool=tool.name))
    return turn.plan.finish()
