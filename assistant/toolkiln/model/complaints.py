"""What a server said of a request that it would not serve. Each has its own shape for that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

# Only these, since other fields may repeat the request. `metadata.raw` is where a router puts its provider's words.
_WORDS = ("error", "message", "detail", "msg", "metadata", "raw")
_CODES = ("error", "code", "type")
_DEEPEST = 6
_OVERFLOW_CODES = {"context_length_exceeded", "context_exceeded", "exceed_context_size_error"}
# Narrow, since an overflow costs an agent its history. A list of tools or a call's id can be "too long" too.
_OVERFLOW = re.compile(
    r"context_length_exceeded"
    r"|maximum (context|prompt|model) length"
    r"|\b(prompt|input) (is )?too long"
    r"|(exceed(s|ed)?|(greater|longer) than) (the |this |its |model'?s? |available |maximum )*"
    r"(context[ _](length|size|window|limit)|model token limit)"
    r"|context[ _](length|size|window) (has been |is |was )?exceed"
    r"|(input|prompt) token count.{0,20} exceeds"
    r"|loaded with (a )?context length of only"
    r"|reduce the length of the messages"
    r"|`inputs` tokens \+ `max_new_tokens` must be",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Complaint:
    words: str
    is_overflow: bool
    """The request did not fit the model's context."""

    @classmethod
    def read(cls, body: object) -> Self:
        codes = list(_texts(body, _CODES))
        words = ": ".join(dict.fromkeys(text.removesuffix(".") for text in _texts(body, _WORDS))) or ", ".join(codes)
        return cls(words, bool(_OVERFLOW_CODES.intersection(codes) or _OVERFLOW.search(words)))


def _texts(body: object, keys: tuple[str, ...], depth: int = _DEEPEST) -> Iterator[str]:
    if isinstance(body, str) and body.strip():
        yield body
    elif isinstance(body, list | dict) and depth:
        for part in body if isinstance(body, list) else map(body.get, keys):
            yield from _texts(part, keys, depth - 1)
