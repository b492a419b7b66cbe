"""What the user says of results that they were shown. Code reads it, so no model's guess passes for their word."""

import re
from dataclasses import dataclass

from toolkiln.chat.notes import Notes
from toolkiln.chat.reading import commands
from toolkiln.chat.reading.examples import outcomes
from toolkiln.chat.reading.examples.given import Given
from toolkiln.chat.reading.examples.spelling import QUOTED
from toolkiln.domain.runs import Run

_LONGEST = 4000
_RIGHT = r"(?:right|correct|fine|good|ok|okay)"
_IS = r"(?:(?: is| are| looks?|'s|'re) |: ?| )(?:(?:both|all|also) )?"
_GAP = re.compile(r"(?i)(?:[\s,;.!]|\b(?:and|but|yes|yep|thanks|please|publish(?: it)?)\b)*+")
_THAT_IS_RIGHT = re.compile(
    r"(?i)(?:(?:that|this|it|the (?:result|answer))(?: is| looks|'?s) (?:exactly )?(?:right|correct)|correct"
    r"|looks (?:right|correct)|(?:keep|save) (?:that|this|it)(?: one| run| case)? as an? (?:example|test))\b"
)
_THAT = re.compile(
    r"(?i)(?P<no>(?:(?:no|nope|wrong|not quite|(?:that|this|it)(?: is|'?s) (?:wrong|not right))[\s,;.:!]+){0,2})"
    r"(?=(?:(?:it|that|this|the (?:result|answer)) )?(?:should|must|just has to) )"
)
_ALL = re.compile(
    rf"(?i)(?:(?:(?:they|these|those|that)(?: are| is|'re|'s) )?(?:all|both)(?: of them)?|(?:they|these|those)"
    rf"|the (?:rest|others?)){_IS}(?:right|correct)\b"
)
_NUMBERS = re.compile(r"(?i)(?:#|(?:number|question) )?(\d{1,2}(?:(?:, ?| and |, and )\d{1,2}){0,20})(?!\.?\d)")
_IS_RIGHT = re.compile(rf"(?i){_IS}(?:{_RIGHT}|yes)\b")
_IS_WRONG = re.compile(rf"(?i){_IS}(?:wrong|not right|incorrect|no)\b")
_SHOULD = re.compile(r"(?i)[\s,;.:]{0,4}(?:it )?(?:should|must|just has to|has to)")
# "It should fail for negative numbers" is a rule for the tool, and says nothing of the last run.
_A_RULE = re.compile(r"(?i) (?:for|on|in|unless|where|whenever|instead)\b")


@dataclass(frozen=True)
class Verdict:
    run: Run
    is_right: bool = False
    instead: Given | None = None
    """What a wrong result should be, if the user said."""


@dataclass(frozen=True)
class Unclear:
    """A verdict on one result, where several were shown."""

    advice: str


def read(message: str, notes: Notes) -> list[Verdict] | Unclear | None:
    """None unless the whole message is verdicts on what `notes` holds."""
    text = message.replace("\u2019", "'")
    command = commands.split(text)
    if len(text) > _LONGEST or not (notes.runs or notes.questions) or (command and command[0] != "keep"):
        return None
    if command:
        text = _spelled_out(command[1])
    elif re.fullmatch(r"(?i)all right[.!]*", text.strip()):
        return Unclear(
            '"All right" may mean two things. "All correct" keeps these results as examples; "yes" does not.'
        )
    if that := _THAT.match(text):
        return _correction(text, that.end(), notes, is_sure=bool(command or that["no"]))
    at = _skip(text, 0)
    if _THAT_IS_RIGHT.match(text, at):
        while right := _THAT_IS_RIGHT.match(text, at):
            at = _skip(text, right.end())
        runs = notes.runs or list(notes.questions.values())
        if at < len(text):
            return None
        return [Verdict(run, is_right=True) for run in runs] if notes.runs or len(runs) == 1 else _which(notes)
    return _by_number(text, at, notes)


def _spelled_out(argument: str) -> str:
    is_a_choice = argument == "all" or re.fullmatch(r"[\d, ]+", argument)
    return ", ".join(re.findall(r"\w+", argument)) + " right" if is_a_choice else argument or "that is right"


def _correction(text: str, at: int, notes: Notes, *, is_sure: bool) -> list[Verdict] | Unclear | None:
    runs = notes.runs or list(notes.questions.values())
    found = _instead(text, at, runs[-1])
    if found is None or _skip(text, found[1]) < len(text):
        return None
    given = found[0]
    # "No, it should be case insensitive" asks for a change, unless the result is text and so might be those words.
    if given.doubt and not (is_sure and (isinstance(runs[-1].result, str) or (given.expect and given.expect.doubt))):
        return None
    return [Verdict(runs[0], instead=given)] if len(runs) == 1 else _which(notes)


def _by_number(text: str, at: int, notes: Notes) -> list[Verdict] | None:
    found: dict[int, Verdict] = {}
    shown = notes.questions or dict(enumerate(notes.runs, 100))
    while at < len(text):
        if everything := _ALL.match(text, at):
            found = {number: Verdict(run, is_right=True) for number, run in shown.items()} | found
            at = _skip(text, everything.end())
            continue
        named = _NUMBERS.match(text, at)
        numbers = [int(number) for number in re.findall(r"\d+", named[1])] if named else []
        if not (named and set(numbers) <= notes.questions.keys()):
            return None
        for number in numbers:
            if not (verdict := _verdict(text, named.end(), notes.questions[number])):
                return None
            found[number], at = verdict[0], _skip(text, verdict[1])
    return list(found.values()) or None


def _verdict(text: str, at: int, run: Run) -> tuple[Verdict, int] | None:
    if right := _IS_RIGHT.match(text, at):
        return Verdict(run, is_right=True), right.end()
    wrong = _IS_WRONG.match(text, at)
    at = wrong.end() if wrong else at
    if _SHOULD.match(text, at) and (instead := _instead(text, at, run)):
        return Verdict(run, instead=instead[0]), instead[1]
    return (Verdict(run), at) if wrong else None


def _instead(text: str, at: int, run: Run) -> tuple[Given, int] | None:
    given = Given.of(run.input)
    end = outcomes.read(text, at, given)
    if not given.has_outcome or (given.kind == "error" and _A_RULE.search(QUOTED.sub("", text[at:end]))):
        return None
    if (expect := given.expect) and not given.doubt:
        has_unit = expect.is_dressed and " " in (expect.text or "")
        given.doubt = expect.doubt or (f'I read "{expect.text}" as {expect.value}.' if has_unit else None)
    return given, end


def _which(notes: Notes) -> Unclear:
    if notes.runs:
        return Unclear(f"Which result? Give its input too: /test {notes.runs[0].tool} INPUT gives VALUE.")
    first = min(notes.questions)
    return Unclear(f'Which result? Say "all correct", or give its number: "{first} is right", "{first} should be ...".')


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
