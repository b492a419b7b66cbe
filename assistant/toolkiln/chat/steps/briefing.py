"""Gathering what the author needs: the request, the tool as it stands, and the examples."""

import builtins
import re

from toolkiln import languages
from toolkiln.chat.actions.finding import point_out_similar
from toolkiln.chat.plan import Action, Work
from toolkiln.chat.reading.caution import COMPLAINS
from toolkiln.chat.reading.examples import literals, outcomes
from toolkiln.chat.reading.examples.given import Given
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.tools import LanguageName
from toolkiln.languages import snippets
from toolkiln.services.doctor import Doctor

_NAMED = re.compile(r"(?i)\btool (?:named|called) [`'\"]?([a-z]\w{0,63})\b")
_NO_NAMES = {"tool", *dir(builtins)}


async def brief(turn: Turn) -> str:
    action = turn.plan.action
    # No new conversation is asked for the process sandbox, but a stored one may be waiting on that question.
    answer = turn.answer_to("sandbox")
    if answer and not await turn.settle(answer, Doctor(turn.services.backend, answer.by).choose_process_sandbox):
        return await turn.abandon("Tools stay confined, and nothing was made. Send your request again.")
    pasted, words = snippets.pasted_code(action.text)
    work = Work(request=words, brief=action.request, approval=action.approval, may_be_outdated=action.changes_results)
    turn.draft = turn.unscreened = None
    if action.do == "test" and not pasted:
        tool = await target(turn)
        work.only_test, work.name, work.source = True, tool.name, tool.source
    elif action.do == "edit" and (action.tool or not pasted):
        tool = await target(turn)
        work.name, work.base, work.head_digest, work.pasted = tool.name, tool.source, tool.digest, pasted
        work.language = tool.language
    elif action.do == "edit":
        work.base = pasted
    else:
        work.pasted = pasted
        await point_out_similar(turn, words or action.request)
    work.language = await turn.run(_language, action, work)
    work.given = await turn.run(_examples, action, work)
    if not (work.name or work.base or pasted):
        work.name = action.tool or _name_in(work)
    turn.plan.work = work
    if complaint := _unanswered(turn):
        call = complaint.model_copy(update={"expect": None, "kind": "value"}).as_call(work.name or "the tool")
        raise Paused("detail", f"What should {call} give?", tool=work.name)
    return "only test" if work.only_test else "write"


def right_value(turn: Turn) -> Given | None:
    """The example that the message makes of a complaint, if it is just a value or "it should be" one."""
    if complaint := _unanswered(turn):
        for text in (f" {turn.plan.message}", f" gives {turn.plan.message}"):
            given = Given(positional=complaint.positional, named=complaint.named, doubt=complaint.doubt)
            end = outcomes.read(text, 0, given)
            is_a_word = given.expect is not None and given.expect.is_bare_text
            if given.has_outcome and not (given.doubt or is_a_word or text[end:].strip(" .!")):
                return given
    return None


def add_detail(turn: Turn, read: list[Given]) -> None:
    """The user has answered a question about the request."""
    plan, work = turn.plan, turn.work
    assert plan.question is not None
    new = [right] if (right := right_value(turn)) else read or literals.find(plan.message, tool=work.name)
    work.given = [*(one for one in work.given if not any(map(one.has_input_of, new))), *new]
    work.request += f"\n\n{plan.message}"
    work.brief += f"\n\nThe user was asked: {plan.question.text}\nThey answered: {plan.message}"
    plan.is_reply, plan.action.wrong = False, []


def _language(action: Action, work: Work) -> LanguageName | None:
    """A command, a script and a small model give no reading of it."""
    if asked := action.language or languages.asked_for(work.request):
        return asked
    code = work.pasted or work.base
    return work.language_of(code).name if code else None


def _name_in(work: Work) -> str | None:
    """A command has no reading to take the name from."""
    names = [*_NAMED.findall(work.request), *(given.function for given in work.given)]
    return next((name for name in names if name and len(name) > 1 and name not in _NO_NAMES), None)


def _examples(action: Action, work: Work) -> list[Given]:
    is_input = work.only_test and (action.direct or "=" in work.request)
    found = literals.find(work.request, only_input=is_input, tool=work.name) if action.given is None else action.given
    for given in (one for one in found if one.has_outcome and work.only_test and not action.direct):
        given.doubt = "You may mean that a result is wrong." if COMPLAINS.search(work.request) else given.doubt
    wanted = [given for given in found if not any(_is_the_fault(given, wrong) for wrong in action.wrong)]
    # Where a later message corrects an example, the later one holds.
    answered = [(one.named, one.positional) if one.has_outcome else None for one in wanted]
    return [one for at, one in enumerate(wanted, 1) if (one.named, one.positional) not in answered[at:]]


def _is_the_fault(given: Given, wrong: Given) -> bool:
    is_same_result = wrong.expect is None or (given.expect is not None and given.expect.value == wrong.expect.value)
    return given.has_input_of(wrong) and given.kind == wrong.kind and is_same_result


def _unanswered(turn: Turn) -> Given | None:
    answered = [given for given in turn.work.given if given.has_outcome]
    complaints = (wrong for wrong in turn.plan.action.wrong if wrong.values)
    return next((wrong for wrong in complaints if not any(map(wrong.has_input_of, answered))), None)
