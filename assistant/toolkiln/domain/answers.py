"""A typed answer to a waiting question."""

import re

NO_SECRET = "it is no secret"

_YES = re.compile(
    r"(y|yes|ja|oui|s[ií]|yep|yeah|ok|okay|sure|approved?|go ahead|do it)([, ]+(please|thanks|go ahead|do it))?"
)
_NO = re.compile(
    r"(n|no|nein|non|nope|declined?|cancel|skip|not now|not yet|don'?t)([, ]+(thanks|thank you|not yet|not now))?"
)


def yes_or_no(text: str) -> bool | None:
    """Consent is read by code and never by a model, so anything less than plain is neither."""
    said = text.strip().lower().rstrip(".!")
    return True if _YES.fullmatch(said) else False if _NO.fullmatch(said) else None
