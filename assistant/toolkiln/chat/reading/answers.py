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
    "change": "change|rename",
    "carry": "carry(?: them)? over",
    "rollback": "roll(?: it)? back|go back",
    "fix": "fix|repair",
    "connection": "set(?: it)? up|connect|change",
    "secret": "keep|store",
}
_NO_SECRET = re.compile(
    r"(no[, ]+)?((it|that|this|they|these|those)('?s|'re| is| are) )?(no|not( a)?) secrets?"
    r"|(no[, ]+)?(it|that|this|they|these|those) (is|are)n'?t( a)? secrets?"
)
# These drop the message, where a no goes on without the secret.
_DROPS = ("cancel", "not now", "not yet")
_PLAIN = re.compile(r"(?i)(?:--)?plain:? +(\S.*)")
_SHORTEST_VALUE, _LONGEST_WORD = 8, 15


def answer(text: str, kind: PendingKind) -> bool | None:
    said = _said(text)
    if kind == "detail":
        # There a yes or a no is the detail itself.
        return False if said in ("cancel", "skip", "never mind") else None
    verbs = _VERBS.get(kind)
    if verbs and re.fullmatch(rf"((yes|ok|okay|sure|please)[, ]+)*({verbs})( it| that| them)?([, ]+please)?", said):
        return True
    if verbs and re.fullmatch(rf"(no[, ]+)?(don'?t|do not) ({verbs})( it| that)?( yet)?", said):
        return False
    if kind == "secret" and is_no_secret(text):
        return False
    return None if kind == "secret" and said in _DROPS else yes_or_no(text)


def is_no_secret(text: str) -> bool:
    """The one answer that lets a suspected secret through. Like a no, it declines to store it."""
    return bool(_NO_SECRET.fullmatch(_said(text)))


def plain_value(text: str) -> str | None:
    """The setting in "plain 5432", as an answer to the question for a credential."""
    return found[1] if (found := _PLAIN.fullmatch(text.strip())) else None


def is_credential_value(text: str) -> bool:
    """One unbroken piece that is no ordinary word, such as "help"."""
    is_word = text.rstrip("?!.").isalpha() and len(text) <= _LONGEST_WORD
    return len(text.split()) == 1 and len(text) >= _SHORTEST_VALUE and not is_word


def _said(text: str) -> str:
    return text.strip().lower().replace("\u2019", "'").strip('"').rstrip(".!")
