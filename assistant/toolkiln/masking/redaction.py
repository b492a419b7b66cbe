"""Replaces known secrets, in the forms that programs commonly print them, with their names."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from toolkiln.masking.encodings import Reading, encoded, spellings

SHORTEST_SECRET = 4
# Shorter values, such as a region or a user name, turn up in ordinary text.
DISTINCTIVE = 8
# Text of this length is a secret's, wherever it turns up.
UNMISTAKABLE = 12
MASK = re.compile(r"\[([A-Za-z_]\w*)\]")

_PIECE = UNMISTAKABLE
_STRIDE = _PIECE // 2

_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
# What a secret shares with harmless text: a URL's scheme, user and host, a mail domain, PEM armour, a JWT's header.
_PUBLIC = re.compile(
    r"[\w+]{1,30}://[^\s/:@?]*(?::\d+(?![^/]*@))?:?|@[\w-]+\.[\w.:-]+|-----[A-Z ]{1,40}-----|^eyJ[\w-]+\.|\0"
)
# Not inside a longer word, number or date.
_WHOLE_WORD = r"(?<!\w)(?<!\d[.-]){}(?!\w|[.-]\d)"
# Words and paths seldom change between letters and digits, or to a capital. Random text keeps doing so.
_CHANGE = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_CHANGES_IN_RANDOM_TEXT = 3
_NUMBER = re.compile(r"-?[1-9][0-9]{0,99}|-?(?:0|[1-9][0-9]{0,15})\.[0-9]{0,15}[1-9]")
_LINE = re.compile(r"\S[^\r\n]*")
_CONTAINERS = (dict, list, tuple)

Span = tuple[int, int, str]


class Finder:
    """Finds some secrets in a text, in a time that does not grow with how many long ones there are."""

    def __init__(
        self,
        secrets: Mapping[str, str],
        *,
        lengths: range = range(SHORTEST_SECRET, sys.maxsize),
        pieces: bool = True,
        by_chance: bool = False,
        public: Collection[str] = (),
    ) -> None:
        """`lengths` chooses among the secrets and the passwords inside them. No piece overlaps `public` text.

        `by_chance`: the text's author was not given them, so a few of the same words are no sign of one.
        """
        self.parts = {part: name for name, secret in secrets.items() for part in _parts(secret) if len(part) in lengths}
        self._cut = {name: secret for name, secret in secrets.items() if pieces and len(secret) in lengths}
        self._by_chance, self._public = by_chance, [text for text in public if len(text) >= DISTINCTIVE]

    @cached_property
    def numbers(self) -> dict[float, str]:
        """Those that a tool could return as a number."""
        return {json.loads(part): name for part, name in self.parts.items() if _NUMBER.fullmatch(part)}

    def short_in(self, text: str) -> Iterator[Span]:
        # Substring search is far quicker than compiling a pattern, and nearly always finds nothing.
        for form in [form for form in self._short if form in text]:
            pattern = re.escape(form) if len(form) >= DISTINCTIVE else _WHOLE_WORD.format(re.escape(form))
            yield from ((*found.span(), self._short[form]) for found in re.finditer(pattern, text))

    def long_in(self, text: str) -> Iterator[Span]:
        """Whole ones, and what is left of one that was cut short or wrapped."""
        if len(text) < _PIECE or not (known := self._strides):
            return
        # Each of them covers one whole stride of the text, so only those need looking up.
        hits = [at for at in range(0, len(text), _STRIDE) if text[at : at + _STRIDE] in known]
        for at in hits:
            for form, offset, name in self._openings.get(text[at : at + _STRIDE], ()):
                if offset <= at and text.startswith(form, at - offset):
                    yield at - offset, at - offset + len(form), name
        for start, end, name, enough in self._runs_in(text, hits):
            if end - start >= enough or len(_CHANGE.findall(text, start, end)) >= _CHANGES_IN_RANDOM_TEXT:
                yield start, end, name

    def _runs_in(self, text: str, hits: list[int]) -> list[tuple[int, int, str, int]]:
        """Pieces that overlap, joined."""
        runs: list[tuple[int, int, str, int]] = []
        for at in hits:
            for start in range(max(at - _STRIDE + 1, 0), at + 1):
                if owner := self._pieces.get(text[start : start + _PIECE]):
                    first = runs.pop()[0] if runs and start < runs[-1][1] else start
                    runs.append((first, start + _PIECE, *owner))
        return runs

    @cached_property
    def _whole(self) -> dict[str, str]:
        return {form: name for part, name in self.parts.items() for form in spellings(part) | encoded(part)}

    @cached_property
    def _short(self) -> dict[str, str]:
        return {form: name for form, name in self._whole.items() if SHORTEST_SECRET <= len(form) < _PIECE}

    @cached_property
    def _openings(self) -> dict[str, list[tuple[str, int, str]]]:
        openings = defaultdict(list)
        for form, name in self._whole.items():
            for offset in range(_STRIDE if len(form) >= _PIECE else 0):
                openings[form[offset : offset + _STRIDE]].append((form, offset, name))
        return openings

    @cached_property
    def _private(self) -> dict[str, tuple[str, int]]:
        """Each form's secret, and how much of it must be there if that does not look random."""
        forms: dict[str, tuple[str, int]] = {}
        for name, secret in self._cut.items():
            enough = len(secret) // 2 + 1 if self._by_chance else _PIECE
            for text in self._public:
                secret = secret.replace(text, "\0")
            for part in (part for part in _PUBLIC.split(secret) if len(part) >= _PIECE):
                forms |= dict.fromkeys(encoded(part), (name, _PIECE)) | dict.fromkeys(spellings(part), (name, enough))
        return forms

    @cached_property
    def _strides(self) -> set[str]:
        return {*self._openings, *(stride for form in self._private for stride in _windows(form, _STRIDE))}

    @cached_property
    def _pieces(self) -> dict[str, tuple[str, int]]:
        return {piece: owner for form, owner in self._private.items() for piece in _windows(form, _PIECE)}


class Redactor:
    def __init__(self, *secrets: Mapping[str, str] | Finder) -> None:
        """Where two have the same value, the earlier gives the name. A finder can be shared, and is prepared once."""
        finders = (one if isinstance(one, Finder) else Finder(one) for one in secrets)
        self._finders = [finder for finder in finders if finder.parts]

    def text(self, text: str, mark: Callable[[str], str] = "[{}]".format) -> str:
        """`mark` turns a secret's name into what takes its place."""
        if not self._finders:
            return text
        kept, done = [], 0
        for start, end, name in _joined(self._spans(text)):
            kept += [text[done:start], mark(name)]
            done = end
        return "".join([*kept, text[done:]])

    def value(self, value: Any) -> Any:
        """The very same object, if it holds no secret."""
        return self._masked(value) if self.names_in(value) else value

    def names_in(self, value: Any) -> tuple[str, ...]:
        """The secrets that `value` holds."""
        if not self._finders:
            return ()
        leaves = leaves_of(value)
        # One search of it all costs far less than one for each of its many strings.
        spans = self._spans("\0".join([leaf for leaf in leaves if isinstance(leaf, str)]))
        numbers = (self._numbers.get(leaf) for leaf in leaves if isinstance(leaf, int | float)) if self._numbers else ()
        return tuple(dict.fromkeys([*(name for _, _, name in _joined(spans)), *filter(None, numbers)]))

    @cached_property
    def _numbers(self) -> dict[float, str]:
        return {number: name for finder in reversed(self._finders) for number, name in finder.numbers.items()}

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._masked, value))
        if isinstance(value, str):
            return self.text(value)
        name = isinstance(value, int | float) and self._numbers.get(value)
        return f"[{name}]" if name else value

    def _spans(self, text: str) -> Iterator[Span]:
        if len(text) < SHORTEST_SECRET:
            return
        for reading in Reading(text).unescaped():
            for finder in self._finders:
                for start, end, name in (*finder.short_in(reading.text), *finder.long_in(reading.text)):
                    yield *reading.origin(start, end), name
            if len(reading.text) > _PIECE and (joined := reading.unwrapped()).text != reading.text:
                for start, end, name in (span for finder in self._finders for span in finder.long_in(joined.text)):
                    yield from _by_line(text, *joined.origin(start, end), name)


def leaves_of(value: Any) -> list[Any]:
    """The keys and plain values in a value, which may not have been checked yet and so may hold itself."""
    leaves, waiting, seen = [], [value], set()
    for item in waiting:
        if not isinstance(item, _CONTAINERS):
            leaves.append(item)
        elif id(item) not in seen:
            seen.add(id(item))
            waiting.extend(item)
            if isinstance(item, dict):
                waiting.extend(item.values())
    return leaves


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Those that overlap become one, with the name of the first."""
    joined: list[Span] = []
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1]), joined[-1][2]
        else:
            joined.append((start, end, name))
    return joined


def _by_line(text: str, start: int, end: int, name: str) -> Iterator[Span]:
    return ((*line.span(), name) for line in _LINE.finditer(text, start, end))


def _windows(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _parts(secret: str) -> set[str]:
    passwords = _URL_PASSWORD.findall(secret)
    return {secret, secret.strip(), *passwords, *map(unquote, passwords)}
