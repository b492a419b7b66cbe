"""How much of a model's context a text takes."""

import re

_DENSE = re.compile(r"[!-@\[-`{-~]")


def tokens(text: str) -> int:
    """An estimate on the high side, with no tokenizer. Digits and signs often take a token each."""
    return (len(text.encode()) + 2 * _DENSE.subn("", text)[1]) // 3 + 1


def request_tokens(part: object) -> int:
    """Of the words in a request's JSON, without the syntax that carries them."""
    if isinstance(part, dict):
        return len(part) + sum(map(request_tokens, part.values()))
    return sum(map(request_tokens, part)) if isinstance(part, list) else tokens(str(part))
