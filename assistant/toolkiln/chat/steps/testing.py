"""Running a draft on the user's examples, and saving what came of it."""

from toolkiln.chat.plan import Action, Attempt, Work
from toolkiln.chat.steps.examples import carried
from toolkiln.chat.steps.sending import run_cases
from toolkiln.chat.turn import Turn
from toolkiln.domain.base import count, show
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.tools import Revision
from toolkiln.languages.python import cheating
from toolkiln.services.access.disclosure import shape_of_run


async def test(turn: Turn) -> str:
    work, draft = turn.work, await turn.current_draft()
    cases = await _cases(turn, draft)
    await turn.stage("test", "started", draft.name)
    is_users_own = work.only_test or draft.digest == work.head_digest or (work.pasted and work.attempt == 1)
    cheats = [] if is_users_own else cheating.find(draft, cases, work.request)
    if cheats:
        work.problems = list(map(str, cheats))
        await turn.stage("test", "failed", draft.name, findings=cheats)
        return "failed"
    if (runs := await run_cases(turn, draft, cases)) is None:
        return "held"
    # Failures last, so that the stage's final event gives its verdict.
    for run in sorted(runs, key=lambda run: not run.passed):
        await turn.stage("test", "passed" if run.passed else "failed", draft.name, run=run)
    work.tested = [case.fingerprint for case in cases]
    work.problems = [_problem(case, run) for case, run in zip(cases, runs, strict=True) if not run.passed]
    if work.failure or draft.grants.read or draft.grants.hosts:
        work.problem_shapes = [_shape(run, draft, work) for run in runs if not run.passed]
    turn.notes.runs, turn.notes.questions = _open_to_a_verdict(runs, len(work.given)), {}
    if work.only_test:
        return await _report_retest(turn, draft, cases)
    if not work.problems:
        return "passed"
    work.contacted = list(dict.fromkeys(host for run in runs for host in run.hosts))
    score = (
        sum(run.passed for run in runs[: len(work.given)]),
        sum(run.passed for run in runs),
        sum(run.ok for run in runs),
    )
    if work.closest is None or score >= work.closest.score:
        work.closest = Attempt(source=draft.source, score=score, problems=work.problems)
    return "failed"


async def save(turn: Turn) -> str:
    draft = await turn.current_draft()
    # An example that was added elsewhere during the test has not been passed. Publishing runs it.
    cases = [case for case in await _cases(turn, draft) if case.fingerprint in turn.work.tested]
    revision = await _save(turn, draft, cases, passed=True)
    notes = "".join(f"\nNote: {warning}" for warning in revision.warnings)
    await turn.say(f"{revision.name} v{revision.version} {_verdict(cases)} It is saved.{notes}")
    later = [action for action in turn.plan.actions[1:] if (action.do, action.tool) != ("publish", revision.name)]
    turn.plan.actions = [Action(do="publish", tool=revision.name), *later]
    return "saved"


async def keep_untested(turn: Turn) -> str:
    """The user gave no input. The draft is theirs all the same."""
    plan, draft = turn.plan, await turn.current_draft()
    turn.notes.forget_results()
    if not turn.work.only_test and draft.digest != turn.work.head_digest:
        revision = await turn.run(turn.services.authoring.save, draft, on_top_of=turn.work.head_digest)
        turn.turn_to(revision.name)
        await turn.say(
            f"{revision.name} v{revision.version} is saved as an untested draft. "
            f"Test it with /test {revision.name} INPUT."
        )
    plan.work, plan.actions = None, []
    is_new_request, plan.is_reply = plan.is_reply, False
    return "request" if is_new_request else "stopped"


async def give_up(turn: Turn) -> str:
    work = turn.work
    tried = count(work.attempt, "attempt")
    turn.plan.actions = []
    if work.closest is None:
        await turn.say("\n".join(["The last draft's problems:", *(f"- {problem}" for problem in work.problems)]))
        raise ToolkilnError(
            f"No draft was usable in {tried}, so nothing was saved. Reword the request, or simplify it."
        )
    closest = await turn.run(turn.services.authoring.prepare, work.closest.source)
    # The last runs may have been another draft's.
    turn.notes.forget_results()
    cases = await _cases(turn, closest)
    # An example that no call can match would block every later version.
    unfit = [case for case in cases if not isinstance(case, Example) and not closest.accepts(list(case.input))]
    revision = await _save(turn, closest, [case for case in cases if case not in unfit], passed=False)
    name = revision.name
    saved = await turn.run(turn.services.proof.examples, name)
    await turn.say(
        "\n".join(
            [
                f"This draft came closest. It is saved as {name} v{revision.version}, and is not published.",
                *(f"- {problem}" for problem in work.closest.problems),
                *(f"Not kept, since {name} takes other arguments: {show(case.input)}" for case in unfit),
                f"If an example is what is wrong, correct it with /test {name} INPUT gives VALUE.",
                *(f"/drop {name} {example.id} drops {example.in_words()}" for example in saved),
                f"Otherwise say what to change: /edit {name} ...",
            ]
        ),
        source=revision.source,
    )
    raise ToolkilnError(f"No draft passed your examples in {tried}.")


async def _cases(turn: Turn, draft: Revision) -> list[Case]:
    """The user's new examples, then the saved ones that they do not correct."""
    work = turn.work
    renames = await carried(turn, draft)
    given = [one.bind(draft).renamed(renames) for one in work.given]
    if given and work.only_test:
        return given
    corrected = {case.key for case in given if case.has_expect}
    saved = [example.renamed(renames) for example in await turn.run(turn.services.proof.examples, draft.name)]
    return [*given, *(example for example in saved if example.key not in corrected)]


def _open_to_a_verdict(runs: list[Run], given: int) -> list[Run]:
    """What "that's right" would mean now: results that nothing checked, or else a failure, or else the user's last."""
    unchecked = [run for run in runs if run.matched is None]
    return unchecked or [run for run in runs if not run.passed] or runs[:given][-1:]


def _problem(case: Case, run: Run) -> str:
    return f"Saved example {case.id}: {run.in_words()}" if isinstance(case, Example) else run.in_words()


def _shape(run: Run, draft: Revision, work: Work) -> str:
    """What the user typed stays, since the model has seen that. So does toolkiln's advice about a result."""
    typed = {} if Case.of(run.input).key == work.failure else {"input": run.input}
    advice = {"error": run.error} if run.failure == "result" else {}
    return shape_of_run(run, draft.source).model_copy(update=typed | advice).in_words()


async def _report_retest(turn: Turn, tool: Revision, cases: list[Case]) -> str:
    if turn.work.problems:
        turn.plan.actions = []
        raise ToolkilnError(f"{tool.name} v{tool.version} failed. To have it fixed, say /edit {tool.name} ...")
    await turn.say(f"{tool.name} v{tool.version} {_verdict(cases)}")
    turn.plan.work = None
    is_last = len(turn.plan.actions) == 1
    if is_last and await turn.run(turn.services.proof.is_ready, tool):
        turn.plan.actions.append(Action(do="publish", tool=tool.name))
    return "retested"


def _verdict(cases: list[Case]) -> str:
    checked = sum(case.has_expect for case in cases)
    passed = f"passed {count(checked, 'test')}"
    if checked == len(cases):
        return f"{passed}."
    ran = f"ran on {count(len(cases) - checked, 'input')} with no expected result, so check what it returned."
    return f"{passed}, and {ran}" if checked else ran


async def _save(turn: Turn, draft: Revision, cases: list[Case], *, passed: bool) -> Revision:
    services, work = turn.services, turn.work
    save, carry = services.proof.save_tested, await carried(turn, draft)
    revision = await turn.run(save, draft, cases, passed=passed, on_top_of=work.head_digest, carry=carry)
    turn.turn_to(revision.name)
    return revision
