"""The ways in which programs commonly write text out, and the way back.

Escapes nest in any order, so they are taken off the text that is searched. Base64 and hex leave no sign of where
they start, so they are put on the text that is searched for.
"""

import base64
import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import quote, quote_plus

_MOST_LAYERS = 5
_SHORTEST_BASE64 = 8
_HEX = "[0-9a-fA-F]"
_UTF8 = rf"[c-fC-F]{_HEX}(?:{{0}}[89abAB]{_HEX}){{{{1,3}}}}"
_ESCAPE = re.compile(
    rf"\\(?:u[dD][89abAB]{_HEX}{{2}}\\u{_HEX}{{4}}|u{_HEX}{{4}}|U000{_HEX}{{5}}|[\\'\"/nrt])"
    + "".join(rf"|{sign}(?:{_UTF8.format(sign)}|{_HEX}{{2}})" for sign in (r"\\x", "%"))
    + r"|&#?\w{2,8};"
)
# A line break, or what parts the bytes of a hex dump.
_BREAK = re.compile(rf"[\r\n :](?:(?<=[\r\n])\s*|(?<={_HEX}{{2}}.) ?(?={_HEX}{{2}}))")


@dataclass(frozen=True)
class Reading:
    """A text with some layers taken off. It can say where any part of it stood at first."""

    text: str
    made_from: "tuple[Reading, re.Pattern[str], Callable[[str], str]] | None" = None

    def unescaped(self) -> Iterator["Reading"]:
        """This one, and one more for each layer of backslashes, percent signs or HTML entities."""
        reading = self
        yield reading
        for _ in range(_MOST_LAYERS):
            text = reading.text
            if not ("\\" in text or "%" in text or "&" in text):
                return
            if (plainer := _ESCAPE.sub(lambda found: _unescaped(found[0]), text)) == text:
                return
            yield (reading := Reading(plainer, (reading, _ESCAPE, _unescaped)))

    def unwrapped(self) -> "Reading":
        return Reading(_BREAK.sub("", self.text), (self, _BREAK, lambda _: ""))

    def origin(self, start: int, end: int) -> tuple[int, int]:
        if self.made_from is None:
            return start, end
        return self.made_from[0].origin(self._source_of(start)[0], self._source_of(end - 1)[1])

    def _source_of(self, position: int) -> tuple[int, int]:
        _, end, *source = self._changes[bisect_right(self._changes, position, key=lambda change: change[0]) - 1]
        shifted = source[1] + position - end
        return (source[0], source[1]) if position < end else (shifted, shifted + 1)

    @cached_property
    def _changes(self) -> list[tuple[int, int, int, int]]:
        """Each replacement's start and end, here and in the text before. Only a find needs them."""
        assert self.made_from is not None
        before, pattern, replace = self.made_from
        changes = [(0, 0, 0, 0)]
        for found in pattern.finditer(before.text):
            start = changes[-1][1] + found.start() - changes[-1][3]
            changes.append((start, start + len(replace(found[0])), *found.span()))
        return changes


def spellings(text: str) -> set[str]:
    """`text` as it may stand in a reading. What looks like an escape in it comes off with the real ones."""
    data = text.encode(errors="replace")
    escaped = {quote(data, safe=""), quote_plus(data), repr(text)[1:-1], json.dumps(text)[1:-1]}
    readings = {reading.text for reading in Reading(text).unescaped()}
    return escaped | readings | {one.replace(" ", "+") for one in readings}


def encoded(text: str) -> set[str]:
    """In hex and base64, by itself and as a part of JSON or of a form."""
    forms: set[str] = set()
    for data in {one.encode(errors="replace") for one in (text, json.dumps(text)[1:-1])}:
        forms |= {data.hex(), data.hex().upper(), *_in_base64(data)}
    return forms | set(_in_base64(quote_plus(text, errors="replace").encode()))


def _in_base64(data: bytes) -> Iterator[str]:
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        # Inside longer data, such as Basic auth, the encoding depends on where the text starts.
        for offset in range(3):
            own = encode(bytes(offset) + data).decode()[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
            if len(own) >= _SHORTEST_BASE64:
                yield own


@lru_cache(maxsize=1024)
def _unescaped(escape: str) -> str:
    if escape.startswith("&"):
        return html.unescape(escape)
    if escape.startswith(("%", r"\x")):
        data = bytes.fromhex(escape.replace("%", "").replace(r"\x", ""))
        return data.decode("latin-1" if len(data) == 1 else "utf-8", errors="replace")
    if escape.startswith(r"\U"):
        return chr(int(escape[2:], 16))
    return "'" if escape == r"\'" else str(json.loads(f'"{escape}"'))
