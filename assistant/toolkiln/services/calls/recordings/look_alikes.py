"""A worthless value with a token's shape, so that a tool which takes the token apart still replays."""

import base64
import re
import secrets
import string
from collections.abc import Container

from toolkiln.masking.redaction import Redactor

_SIGNED_JWT = re.compile(r"(eyJ[\w-]+\.([\w-]+))\.([\w-]{16,})", re.ASCII)
_HEX = re.compile(r"[0-9a-fA-F-]+")


def look_alike(token: str, in_the_open: Container[str], redactor: Redactor) -> str:
    """Its punctuation stays, and so do the words that are `in_the_open`. A JWT keeps its claims, unsigned."""
    if (jwt := _SIGNED_JWT.fullmatch(token)) and len(jwt[2]) % 4 != 1:
        claims = base64.urlsafe_b64decode(f"{jwt[2]}==").decode(errors="replace")
        if not redactor.names_in(claims):
            return f"{jwt[1]}.{secrets.token_urlsafe(len(jwt[3]) * 3 // 4)}"
    letters = "abcdef" if _HEX.fullmatch(token) else string.ascii_lowercase

    def like(character: str) -> str:
        drawn = secrets.choice(string.digits if character.isdigit() else letters)
        return drawn.upper() if character.isupper() else drawn

    return re.sub(r"[^\W_]+", lambda word: word[0] if word[0] in in_the_open else "".join(map(like, word[0])), token)
