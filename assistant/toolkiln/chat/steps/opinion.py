"""A second opinion on a draft that passed. It can make the author think again and the user be asked, and no more."""

from toolkiln import languages
from toolkiln.chat.author import evidence
from toolkiln.chat.author import opinion as asking
from toolkiln.chat.plan import Opinion
from toolkiln.chat.turn import Turn
from toolkiln.domain.base import count
from toolkiln.domain.errors import ModelError
from toolkiln.domain.tools import Revision
from toolkiln_prompts import render


async def second_opinion(turn: Turn) -> str:
    work, draft = turn.work, await turn.current_draft()
    opinion = work.opinion = work.opinion or await _opinion_on(turn, draft)
    if await _may_miss_pages(turn, draft, opinion):
        return "disagrees"
    theirs = {given.bind(draft).key for given in work.given if given.has_outcome}
    rules = {case.key: rule for case, rule in zip(opinion.cases, opinion.rules, strict=True)}
    cases = [case for case in opinion.cases if case.key not in theirs]
    tried = await turn.run(turn.services.proof.try_unconfirmed, draft, cases)
    differing = [(case, run) for case, run in tried if not run.passed]
    opinion.disputed = [case for case, _ in differing]
    if differing and not opinion.doubted and work.attempt < turn.settings.max_attempts:
        opinion.doubted, opinion.is_open = draft.source, True
        opinion.gave = {case.key: run.outcome for case, run in differing}
        work.problems = [f"{run.in_words()} (Their reason: {rules[case.key]})" for case, run in differing]
        await turn.say(f"A second opinion differs on {count(len(differing), 'case')}, so the model looks again.")
        return "disagrees"
    changed = [
        f"{run.as_call} gives {run.outcome}, as a second opinion expects, and not {opinion.gave[case.key]}."
        for case, run in tried
        if run.passed and case.key in opinion.gave
    ]
    if changed:
        work.assumed += changed
        await turn.say("\n".join(["The model changed its draft:", *changed]))
    elif tried and not differing:
        await turn.say(f"A second opinion worked out {count(len(tried), 'more case')}, and the draft agrees.")
    return "settled"


async def _may_miss_pages(turn: Turn, draft: Revision, opinion: Opinion) -> bool:
    """An example that fits on one page passes a tool that reads no other, and a small model often writes one."""
    work, fetches_once = turn.work, languages.named(draft.language).fetches_once
    if not (turn.model.is_small and evidence.tells_of_pages(work) and await turn.run(fetches_once, draft)):
        return False
    if opinion.doubted or work.attempt >= turn.settings.max_attempts:
        work.assumed.append("One page holds all that is needed. The API seems to have more, and the tool reads one.")
        return False
    opinion.doubted, work.problems = draft.source, [f"It reads only the first page. {render('paging')[0].text}"]
    return True


def go_back(turn: Turn) -> bool:
    """To the draft that passed, if the author stands by it or its second thoughts have failed."""
    work, opinion = turn.work, turn.work.opinion
    if not (opinion and opinion.doubted and (opinion.is_open or work.source != opinion.doubted)):
        return False
    work.source, opinion.is_open, turn.draft, turn.unscreened = opinion.doubted, False, None, None
    return True


async def _opinion_on(turn: Turn, draft: Revision) -> Opinion:
    work, wanted = turn.work, turn.settings.second_opinion
    # A reader who has only the request cannot know what a file or a server holds.
    can_judge = draft.parameters and work.text and not (draft.grants or draft.uses_user or work.pasted or work.failure)
    if not can_judge or not (wanted or (wanted is None and not turn.model.is_small)):
        return Opinion()
    try:
        return await asking.ask(turn, draft)
    except ModelError as error:
        await turn.say(f"There is no second opinion on this draft. {error}")
        return Opinion()
