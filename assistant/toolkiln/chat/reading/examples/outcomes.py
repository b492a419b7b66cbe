"""What the user says an input should give. A reading that could be wrong carries its doubt."""

import re

from toolkiln.chat.reading.examples.given import Given, Written
from toolkiln.chat.reading.examples.spelling import QUOTED, value_at

ARROW = r"-{1,3}>|=>|→"
VERB = r"(?:gives?|returns?|yields?|becomes?|produces?|outputs?|results? in|comes? to|expect(?:s|ed|ing)?)\b"
RESULT = r"(?:result|answer|output|return value)\b"
NEXT_REQUEST = r"(?:(?:publish|attach|please|thanks)\b|(?:give|hand|add|call|name|save|test) it\b)"
JOINER = r"(?:and|but|or|while|whereas|then|also|so|if|when|because|since)\b"
# The most that one unquoted value, or the words around it, can take up.
REACH = 300

_MODAL = (
    r"(?:(?:should|must|will|shall|would|(?:(?:is|are|'s) )?(?:supposed|expected|meant) to|(?:has|needs|ought) to|to) )"
)
_SUBJECT = rf"(?:(?:the |its )?(?:expected |correct )?{RESULT}|(?:the (?:tool|function)|it|that|this|which|i|you|we)\b)"
_LEAD = (
    rf"(?:[`\s,;:(]{{0,9}}|[`)]?\.\s{{1,9}}(?={_SUBJECT}|expect|should|must))"
    rf"(?:(?:and|then|so) ){{0,2}}(?:{_SUBJECT} ?)?{_MODAL}?"
)
_LINK = rf"{VERB}|(?:get|equals?)\b|(?P<weak>be|is)\b|{ARROW}|==?|(?<=result|answer|output):"
_GIVES = re.compile(
    rf"{_LEAD}(?:{_LINK})(?: (?:me|back|exactly|equal|to|be|is|(?:the )?(?:{RESULT}|value)(?: of)?)\b){{0,5}}"
    r" ?[:=]?[`\s]{0,9}",
    re.IGNORECASE,
)
_RAISES = re.compile(
    rf"{_LEAD}(?:(?:raises?|throws?|fails?|errors?|(?:be|is) (?:rejected|refused))\b"
    rf"|(?:{_LINK}):? ?(?:an? )?\w{{0,30}}(?:error|exception)\b)"
    rf"(?P<rest>(?:(?<= )(?:{QUOTED.pattern})|(?! {JOINER}| {NEXT_REQUEST})[^\n,;.]){{0,{REACH}}})",
    re.IGNORECASE,
)
_ERROR_WORDS = re.compile(rf"(?<= )(?:{QUOTED.pattern})")
_ERROR_TYPE = re.compile(r"\b[A-Z]\w{1,40}Error\b")
_RUNS = re.compile(
    rf"[`\s,;:(]{{0,9}}(?:(?:and|it|that|which) ){{0,2}}(?:(?:(?:just|only|simply) )?{_MODAL}(?:(?:just|only|simply) )?"
    r"(?:run|work|succeed|not (?:fail|crash|raise|throw))|(?:should|must)n'?t (?:fail|crash|raise|throw))\b"
    r"(?: (?:an|without|with no) errors?)?",
    re.IGNORECASE,
)
_HAS = re.compile(rf"{_LEAD}(?:have|has|contains?|includes?):? (?:(?:the )?fields? )?(?=\{{|\w+ ?=)", re.IGNORECASE)
_FIELD = re.compile(r"(?:[ ,]|and ){0,6}([A-Za-z_]\w*) ?=(?![=>]) ?")
_ROUGHLY = re.compile(r"(?i)(?:about|around|roughly|approx(?:imately|\.)?|close to|nearly) |[~≈] ?")
_EMPTY = re.compile(r"(?i)(?:an? |the )?empty (?:(list|array)|(string|text)|dict(?:ionary)?|object)\b")
_DESCRIPTION = re.compile(r"(?:an?|the|its?|their|what|not|nothing|something|(?:more|less|greater) than|at)\s")
_STANDS_FOR_A_VALUE = re.compile(
    r"(?i)yes|no|nothing|empty|zero|one|two|three|four|five|six|seven|eight|nine|ten|\*.*|[\d.]+,[\d,.]+|[\d.]+[km]"
)
_SCALES = re.compile(r"(?i)\b(?:hundred|thousand|[mb]illion|percent|per cent)\b")
_SENTENCE_END = re.compile(r"[.!?]+(?=\s|$)|[\n;`]|$")
_BREAK = re.compile(rf"(?i),? \(?(?:{JOINER} ?)+|, | \(|\)$| (?={NEXT_REQUEST})")
_GOES_ON = re.compile(rf"(?i){NEXT_REQUEST}|(?:(?!, | {JOINER}).)*?(?:\b{VERB}|\bshould\b|{ARROW}|\w=)")
_UNIT = re.compile(rf"(?i)(?: (?!{JOINER}|{NEXT_REQUEST}|(?:as|for|with|in|on|to|exactly)\b)[^\W\d]+\b){{1,2}}")
_COMMA = re.compile(r", ?(?:and )?| and ")


def is_at(text: str, at: int) -> bool:
    return any(pattern.match(text, at) for pattern in (_RAISES, _RUNS, _HAS, _GIVES))


def read(text: str, at: int, given: Given) -> int:
    """Fill in the outcome that follows an input, if one does, and return where it ends."""
    if raises := _RAISES.match(text, at):
        words = _ERROR_WORDS.search(raises[0]) or _ERROR_TYPE.search(raises[0])
        value = words and value_at(words[0], 0)
        given.kind, given.expect = "error", Written(value=value[0].value) if value else None
        return raises.end()
    if runs := _RUNS.match(text, at):
        given.kind = "runs"
        return runs.end()
    if (has := _HAS.match(text, at)) and (end := _fields(text, has.end(), given)):
        return end
    if not (gives := _GIVES.match(text, at)):
        return at
    start = gives.end()
    if empty := _EMPTY.match(text, start):
        given.expect = Written(value=[] if empty[1] else "" if empty[2] else {})
        return empty.end()
    roughly = _ROUGHLY.match(text, start)
    start = roughly.end() if roughly else start
    value = value_at(text, start)
    if value is None or (value[0].is_bare_text and _DESCRIPTION.match(text, start)):
        given.doubt = f'"{text[at : words_end(text, start)].strip(" .,")}" gives me no value to compare with.'
        return at
    written, end = (
        _text(text, start, given, bool(gives["weak"])) if value[0].is_bare_text else _more(text, start, *value)
    )
    given.expect = written
    if roughly:
        given.doubt = f"Results are compared exactly, so the tool would have to return {text[start:end]}."
    return end


def words_end(text: str, at: int) -> int:
    """Unquoted text runs to the end of its sentence, or to the next example or request."""
    window = text[at : at + REACH]
    sentence = window[: next(_SENTENCE_END.finditer(window)).start()]
    for gap in _BREAK.finditer(sentence):
        if gap[0] == ")" and "(" in sentence:
            continue
        if gap.end() == len(sentence) or _GOES_ON.match(sentence, gap.end()):
            return at + gap.start()
    return at + len(sentence.rstrip())


def is_one_phrase(words: str) -> bool:
    return not _BREAK.search(words) and len(words) < REACH - 1


def _fields(text: str, at: int, given: Given) -> int | None:
    """`plan=pro seats=3`, or an object."""
    fields: dict[str, object] = {}
    if text[at] == "{" and (whole := value_at(text, at)) and isinstance(whole[0].value, dict):
        fields, at = whole[0].value, whole[1]
    while (name := _FIELD.match(text, at)) and name[1] not in fields and (value := value_at(text, name.end())):
        # A pair with an outcome of its own is the next example's input.
        if fields and is_at(text, value[1]):
            break
        fields[name[1]], at = value[0].value, value[1]
        given.doubt = given.doubt or value[0].doubt
        if value[0].is_bare_text and not _FIELD.match(text, at) and words_end(text, at) > at:
            given.doubt = f'{name[1]} may be more than "{value[0].value}". Put text in quotes.'
    if not fields:
        return None
    given.kind, given.expect = "fields", Written(value=fields)
    return at


def _text(text: str, at: int, given: Given, is_weak: bool) -> tuple[Written, int]:
    end = max(words_end(text, at), at + 1)
    is_exclaimed = text[end : end + 1] in ("!", "?")
    words = text[at : end + is_exclaimed]
    # Several words are taken as they stand only if they are made of the input, as "A B" is of "a b".
    letters = {letter for written in given.values for letter in str(written.value).casefold()}
    is_prose = " " in words and not set(words.casefold()) <= letters | {" "}
    is_unsure = is_prose or is_exclaimed or not is_one_phrase(words) or _STANDS_FOR_A_VALUE.fullmatch(words)
    if is_unsure or (is_weak and words.isalpha()):
        given.doubt = f'I am not sure that you mean the very text "{words}".'
    return Written(value=words, text=words), end + is_exclaimed


def _more(text: str, at: int, first: Written, end: int) -> tuple[Written, int]:
    """A value with whatever belongs to it: the rest of a list with no brackets, or a unit."""
    items, last = [first], end
    while (comma := _COMMA.match(text, last)) and (item := value_at(text, comma.end())) and not item[0].is_bare_text:
        items.append(item[0])
        last = item[1]
    if len(items) > 1 and not is_at(text, last) and not _UNIT.match(text, last):
        doubt: str | None = f"{text[at:last][:REACH]} may or may not be one list."
        return Written(value=[item.value for item in items], text=text[at:last], is_dressed=True, doubt=doubt), last
    if type(first.value) in (int, float) and (unit := _UNIT.match(text, end)) and unit.end() == words_end(text, at):
        spelled = text[at : unit.end()]
        doubt = f"{spelled} can be read in more than one way." if _SCALES.search(spelled) else first.doubt
        return Written(value=first.value, text=spelled, is_dressed=True, doubt=doubt), unit.end()
    return first, end
