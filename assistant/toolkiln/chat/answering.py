"""What a typed message means for the question that is waiting. Code reads it, never a model."""

import re

from toolkiln.domain.answers import yes_or_no
from toolkiln.domain.records import PendingKind

# Saying the question's own verb back is as plain as a yes.
_VERBS: dict[PendingKind, str] = {
    "publish": "publish",
    "grant": "allow|grant",
    "review": "allow|approve",
    "delete": "delete",
    "send": "send",
    "agent": "create",
    "replace": "replace",
    "download": "download",
    "key": "send",
    "input": "that'?s right|that is right|correct",
    "example": "change|drop|replace|that'?s right|that is right",
    "carry": "carry(?: them)? over",
    "rollback": "roll(?: it)? back|go back",
    "fix": "fix|repair",
    "secret": "keep|store",
}
_NO_SECRET = re.compile(r"no|n|nope|(no[, ]+)?(it'?s |it is |that'?s )?(not a|no) secret")
_SHORTEST_VALUE, _LONGEST_WORD = 8, 15


def answer(text: str, kind: PendingKind) -> bool | None:
    said = text.strip().lower().rstrip(".!")
    verbs = _VERBS.get(kind)
    if verbs and re.fullmatch(rf"((yes|ok|okay|sure|please)[, ]+)*({verbs})( it| that| them)?([, ]+please)?", said):
        return True
    if verbs and kind != "secret" and re.fullmatch(rf"(no[, ]+)?(don'?t|do not) ({verbs})( it| that)?( yet)?", said):
        return False
    if kind == "secret":
        # "No" sends the value to the model, which "cancel" or "not now" never meant.
        return False if _NO_SECRET.fullmatch(said) else yes_or_no(text) or None
    return yes_or_no(text)


def is_credential_value(text: str) -> bool:
    """One unbroken piece that is no ordinary word, such as "help"."""
    is_word = text.rstrip("?!.").isalpha() and len(text) <= _LONGEST_WORD
    return len(text.split()) == 1 and len(text) >= _SHORTEST_VALUE and not is_word
