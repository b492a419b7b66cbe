"""Finds the test input that a user spelled out: JSON, `a=1 b=2`, `f(1, 2)` or `100 should give 212`."""

import re

from toolkiln.chat.reading.examples import leftovers, outcomes
from toolkiln.chat.reading.examples.given import Given, Written, from_json
from toolkiln.chat.reading.examples.spelling import QUOTED, arguments_at, unquoted, value_at

__all__ = ["Given", "find"]

_CUE = re.compile(r"\b(?:test|try|input|examples?|e\.g|for instance|check|run it|call it with)\b", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"(?:^|[;:(\n`]|[.!?]\s|[^\d\"'\]]\s?,|\b(?:so|e\.g\.|example|with|on|input(?: is| of)?|that|try|test|for|given)\s)"
    r"[\s*`•-]{0,20}$",
    re.IGNORECASE,
)
_JOINS = re.compile(rf"(?i)(?:[\s,;.()`*•-]|{outcomes.JOINER})*+")
_START = re.compile(r"(?<![\w.=?&/\"'$€£-])(?:[A-Za-z_]\w*+(?:[(=]| = )|[{\[\"'“‘]|[$€£]?-?\d)")  # noqa: RUF001
_NAME = re.compile(r"\w+(?=\()")
_PAIR = re.compile(r"(?:[\s,]|\band\b){0,9}([A-Za-z_]\w*) ?=(?![=>]) ?")
_NAMES_THE_RESULT = re.compile(r"(?i)expect\w*|result|returns|output|answer")
_AFTER_TEXT = re.compile(
    rf"(?i),?(?: and)? \w+ ?=(?![=>])|[,:]? \(?(?:(?:and|it|which|the|is|to|supposed) ){{0,3}}"
    rf"(?:{outcomes.VERB}|(?:should|shouldn'?t|must|will|raises|throws|(?:(?:just|only) )?(?:has|needs) to)\b"
    rf"|{outcomes.RESULT}|==)| ?(?:{outcomes.ARROW})"
)
_BETWEEN = re.compile(r" {0,9}, {0,9}(?:and )?| and | {1,9}")
_NUMBERS = re.compile(r"-?[\d.]+(?:,-?[\d.]+)+")
_MARKUP = re.compile(
    rf"(?m)(?<!\w)(?:{QUOTED.pattern})|(?P<number>^[ \t]{{0,9}}\(?\d{{1,2}}[.)](?=[ \t]+\S)|(?<=[:;] )\d\)(?= ))"
    r"|(?<![\w*])\*\*(?P<bold>(?:[-\d\"'\[{`$]|(?i:true|false)|\w+[(=:])[^*\n]{0,200})\*\*(?![\w*])"
    r"|(?P<space>[\xa0\u202f])"
)


def find(text: str, *, only_input: bool = False, tool: str | None = None) -> list[Given]:
    """The examples in `text`. With `only_input`, it is known to be test input and needs no cue."""
    text = _MARKUP.sub(_plain, text)
    found: list[Given] = []
    position = last_end = 0
    while start := _START.search(text, position):
        at = start.start()
        before = text[max(last_end, at - 200) : at]
        follows = bool(found) and at - last_end <= 200 and bool(_JOINS.fullmatch(before))
        cued = only_input or bool(_CUE.search(re.split(r"(?<!e\.g)[.!?]\s", before)[-1]))
        cued = cued or (follows and "." not in before)
        examples, end = _examples_at(text, at, cued, follows or bool(_LEAD_IN.search(before[-40:])), tool)
        # What was read and is no example is not read again, which keeps the search linear.
        position = max(end, start.end())
        # In "1 gives 3 or 4" the 4 is no new input.
        trails = follows and found[-1].expect and "\n" not in before
        if examples and not (trails and _is_bare(examples[0])):
            _note_unread(text[last_end:at], found, examples[0])
            found += examples
            last_end = end
    if found:
        _note_unread(text[last_end:], found, found[-1])
    return found


def _plain(markup: re.Match[str]) -> str:
    return "-" if markup["number"] else " " if markup["space"] else markup["bold"] or markup[0]


def _is_bare(given: Given) -> bool:
    return not (given.has_outcome or given.named or given.function)


def _note_unread(words: str, earlier: list[Given], following: Given) -> None:
    if not earlier:
        following.unread = leftovers.before(words)
    elif unread := leftovers.after(words, earlier[-1]):
        earlier[-1].unread = unread


def _examples_at(text: str, at: int, cued: bool, is_led_in: bool, tool: str | None) -> tuple[list[Given], int]:
    if (name := _NAME.match(text, at)) and (call := arguments_at(text, name.end())):
        given, end = Given(positional=call[0], named=call[1], function=name[0]), call[2]
        cued = cued or (given.function == tool and bool(given.values))
    elif pairs := _pairs(text, at):
        given, end = pairs
    elif text[at].isidentifier():
        return [], at
    elif values := _values(text, at):
        given, end = values
        if saved := _saved_cases(given):
            return saved, end
        if len(given.positional) == 1 and isinstance(arguments := given.positional[0].value, dict):
            given = Given(named={name: Written(value=value) for name, value in arguments.items()})
        elif not is_led_in:
            return [], end
        else:
            # Among other words, as in "70 kilos and 175 cm", a bare value is only part of an input.
            cued = cued and not re.match(r"[ \t]*[^\s.;!?`]", text[end : end + 20])
    else:
        word = value_at(text, at) if text[at] in "$€£" else None
        return [], word[1] if word else at
    end = outcomes.read(text, end, given)
    doubts = (written.doubt for written in (*given.values, given.expect) if written)
    given.doubt = given.doubt or next(filter(None, doubts), None)
    return [given] if given.has_outcome or cued else [], end


def _pairs(text: str, at: int) -> tuple[Given, int] | None:
    named: dict[str, Written] = {}
    while (pair := _PAIR.match(text, at)) and pair[1] not in named and (value := value_at(text, pair.end())):
        written, end = _words(text, pair.end(), *value) if value[0].is_bare_text else value
        if named and _NAMES_THE_RESULT.fullmatch(pair[1]) and not outcomes.is_at(text, end):
            if pair[1].lower() in ("output", "answer") and written.is_bare_text:
                written.doubt = f"{pair[1]} may be an argument or the result."
            else:
                break
        named[pair[1]], at = written, end
    return (Given(named=named), at) if named else None


def _words(text: str, at: int, first: Written, first_end: int) -> tuple[Written, int]:
    """Unquoted text after `name=`, up to the next name or the expected value."""
    window = text[first_end : first_end + outcomes.REACH]
    end = outcomes.words_end(text, first_end)
    if (stop := _AFTER_TEXT.search(window)) and not re.search(r"[.!?]\s|[\n;`]", window[: stop.start()]):
        end = first_end + stop.start()
    if end <= first_end or not text[first_end:end].strip(" ,:)"):
        return first, first_end
    words = text[at:end]
    is_sure = outcomes.is_one_phrase(words) and not re.search(r"(?i) (?:is|be|equals|get|for|as|to)\b", words)
    return Written(value=words, text=words, doubt=None if is_sure else f'"{words}" may not be all one value.'), end


def _values(text: str, at: int) -> tuple[Given, int] | None:
    positional: list[Written] = []
    end = at
    while (value := value_at(text, at)) and (not value[0].is_bare_text or re.match(r"-?\d", value[0].value)):
        written, end = value
        is_several = written.is_bare_text and _NUMBERS.fullmatch(written.value)
        positional += map(unquoted, written.value.split(",")) if is_several else [written]
        if isinstance(written.value, dict) or not (between := _BETWEEN.match(text, end)):
            break
        at = between.end()
    return (Given(positional=positional), end) if positional else None


def _saved_cases(given: Given) -> list[Given]:
    """The stored form, `{"input": {...}, "expect": ...}`, alone or in a list."""
    value = given.positional[0].value
    cases = value if isinstance(value, list) else [value]
    if not all(isinstance(case, dict) and isinstance(case.get("input"), dict) for case in cases):
        return []
    return [from_json(case) for case in cases]
