"""Getting the user's own test input. Made-up input never passes for theirs."""

import re
from typing import NoReturn

from toolkiln.chat.reading import commands, verdicts
from toolkiln.chat.reading.examples import checking, extraction, literals
from toolkiln.chat.reading.examples.given import Given, Written
from toolkiln.chat.steps.files import read_typed_paths
from toolkiln.chat.steps.reconciling import reconcile
from toolkiln.chat.steps.saving import keep_untested
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Revision


async def examples(turn: Turn) -> str:
    return "agreed" if await _get_input(turn) and await reconcile(turn) else await keep_untested(turn)


def is_plain_input(message: str, tool: str) -> bool:
    """Whether a reply to the question for input is that and little else, so that no model need read it."""
    if command := commands.split(message):
        return command[0] == "test" and commands.parse(*command, [tool]).tool in (None, tool)
    found = literals.find(message, only_input=True, tool=tool)
    opens_with_it = re.match(r"\W*(?:\d|[\"'\[{]|\w+ ?=|\w+\()", message)
    return bool(found and opens_with_it) and not any(one.doubt or one.unread for one in found)


async def _get_input(turn: Turn) -> bool:
    plan, work, tool = turn.plan, turn.work, await turn.current_draft()
    if answer := turn.answer_to("input"):
        if not await turn.settle(answer):
            return False
        work.given = list(map(Given.model_validate, answer.approval.subject.get("suggested", []))) or _sure(work.given)
    elif plan.is_reply:
        command = commands.split(plan.message)
        await _take_reply(turn, commands.parse(*command, [tool.name]).text if command else plan.message, tool)
    elif not work.looked_for_examples:
        await _take_request(turn, tool)
    elif work.tried:
        _ask_about_the_trial(turn, tool, work.tried)
    work.looked_for_examples = True
    await _ask_in_place_of_masks(turn, tool)
    try:
        await turn.run(read_typed_paths, turn, tool)
    except ToolkilnError as error:
        work.given = []
        _ask(turn, tool, f"{error} I kept none of those inputs.")
    saved = await turn.run(turn.services.proof.examples, tool.name)
    if not (saved or any(one.kind != "error" for one in work.given) or (work.only_test and work.given)):
        if work.looking.has_seen and not tool.parameters:
            work.trial = Given()
        if work.trial and not work.given and work.trial.fits(tool):
            work.given = [work.trial]
        elif tool.parameters:
            _ask(turn, tool, "An error alone does not show that the tool works." if work.given else "")
        work.given = work.given or [Given()]
    return True


def _ask_about_the_trial(turn: Turn, tool: Revision, run: Run) -> NoReturn:
    """The author's own input has run. Its result is an example only if a person says so."""
    turn.work.tried = None
    raise Paused(
        "input",
        f"You gave no example, so I tried it on what the model found:\n  {run.as_call} gives {run.outcome}\n"
        f"Is that right? Yes keeps it as an example. Or give your own: {_template(tool)}. "
        'If the result will change from day to day, end with "just has to run".',
        tool=tool.name,
        suggested=[_confirmed(run).model_dump(mode="json")],
    )


def _confirmed(run: Run) -> Given:
    return Given.of(run.input).model_copy(update={"expect": Written(value=run.result)})


def verdict_on_the_trial(turn: Turn) -> list[Given]:
    """The example that "that's right" or "it should be 5" makes of a result that has just been shown."""
    is_shown = turn.work.looking.seen and not turn.work.given
    found = verdicts.read(turn.plan.message, turn.notes) if is_shown else None
    judged = [one for one in found if one.run.tool == turn.work.name] if isinstance(found, list) else []
    return [one.instead or _confirmed(one.run) for one in judged if one.instead or one.is_right]


async def _ask_in_place_of_masks(turn: Turn, tool: Revision) -> None:
    usable, problem = [], ""
    for one in turn.work.given:
        try:
            await turn.run(turn.services.secrets.refuse_masks_in_test, one.bind(tool))
            usable.append(one)
        except ToolkilnError as error:
            problem = str(error)
    if problem:
        turn.work.given = usable
        _ask(turn, tool, problem)


async def _take_request(turn: Turn, tool: Revision) -> None:
    work = turn.work
    is_input = work.only_test and turn.plan.action.direct and work.request
    if work.given:
        await _confirm_if_unsure(turn, work.request, tool, work.given, kept=[])
    elif is_input or (extraction.may_hold_examples(work.request) and not turn.plan.action.wrong):
        work.given = await _in_plain_words(turn, work.request, tool, kept=[])
    if is_input and not work.given:
        _ask(turn, tool, "I could not read that as input.")


async def _take_reply(turn: Turn, text: str, tool: Revision) -> None:
    """A reply adds to the examples that were beyond doubt, and corrects any with the same input."""
    kept = _sure(turn.work.given)
    given = verdict_on_the_trial(turn) or turn.plan.action.given
    given = given or await turn.run(literals.find, text, only_input=True, tool=tool.name)
    await _confirm_if_unsure(turn, text, tool, given, kept)
    given = given or await _in_plain_words(turn, text, tool, kept)
    turn.plan.is_reply = False
    if not given:
        _ask(turn, tool, "I could not read that as input.")
    if not all(one.fits(tool) for one in given):
        _ask(turn, tool, f"That does not fit: {tool.name} takes {', '.join(tool.parameters) or 'no arguments'}.")
    turn.work.given = _merged(kept, given, tool)


def _sure(given: list[Given]) -> list[Given]:
    """An input with no result and unread words after it is most likely half an example."""
    return [one for one in given if not one.doubt and (one.has_outcome or not one.unread)]


def _merged(kept: list[Given], new: list[Given], tool: Revision) -> list[Given]:
    corrected = {one.bind(tool).key for one in new}
    return [*(one for one in kept if one.bind(tool).key not in corrected), *new]


async def _confirm_if_unsure(turn: Turn, text: str, tool: Revision, given: list[Given], kept: list[Given]) -> None:
    doubts = (one.doubt or (one.unread and f'I could not read "{one.unread}".') for one in given)
    if not (doubt := next(filter(None, doubts), None)):
        return
    is_unread = tool.parameters and turn.plan.action.given is None
    certain, guessed = await extraction.extract(turn, text, tool) if is_unread else ([], [])
    reading = _merged(_sure(given), certain or guessed, tool)
    # The model's reading is offered only if it leaves out nothing that was read without it.
    if not (certain or guessed) or sum(one.has_outcome for one in reading) < sum(one.has_outcome for one in given):
        reading = given
    turn.work.given = _merged(kept, _sure(given), tool)
    _suggest(turn, tool, _merged(kept, reading, tool), doubt)


async def _in_plain_words(turn: Turn, text: str, tool: Revision, kept: list[Given]) -> list[Given]:
    certain, guessed = await extraction.extract(turn, text, tool) if tool.parameters else ([], [])
    if guessed:
        _suggest(turn, tool, _merged(kept, guessed, tool), checking.NOT_THEIRS)
    return certain


def _suggest(turn: Turn, tool: Revision, reading: list[Given], doubt: str) -> NoReturn:
    turn.work.looked_for_examples, turn.plan.is_reply = True, False
    listing = "\n".join(f"  {one.as_call(tool.name)}" for one in reading)
    raise Paused(
        "input",
        f"{doubt} This is only my reading:\n{listing}\n"
        f"Say yes if that is what you meant, or give your own: {_template(tool)}",
        tool=tool.name,
        suggested=[one.model_dump(mode="json") for one in reading],
    )


def _ask(turn: Turn, tool: Revision, problem: str = "") -> NoReturn:
    turn.work.looked_for_examples = True
    question = f"What input should I test {tool.name} with? Add the result if you know it: {_template(tool)}"
    raise Paused("input", f"{problem} {question}".strip(), tool=tool.name)


def _template(tool: Revision) -> str:
    return " ".join([*(f"{name}=..." for name in tool.input_schema["required"] or tool.parameters), "gives ..."])
