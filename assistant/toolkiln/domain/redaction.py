"""Replaces known secrets, in the forms that programs commonly print them, with their names."""

import base64
import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus, unquote

SHORTEST_SECRET = 4
# Shorter values, such as a region or a user name, turn up in ordinary text.
DISTINCTIVE = 8
_PIECE = 12
_STRIDE = _PIECE // 2

_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
# What a secret shares with harmless text: a URL's scheme, user and host, a mail domain, PEM armour, a JWT's header.
_PUBLIC = re.compile(
    r"[\w+]{1,30}://[^\s/:@?]*(?::\d+(?![^/]*@))?:?|@[\w-]+\.[\w.:-]+|-----[A-Z ]{1,40}-----|^eyJ[\w-]+\."
)
# Not inside a longer word, number or date. An escape, as in \nabcd or %3Dabcd, ends the word before it.
_WHOLE_WORD = r"(?:(?<!\w)|(?<=\\[nrt])|(?<=%\w\w))(?<!\d[.-]){}(?!\w|[.-]\d)"

Span = tuple[int, int, str]


class Redactor:
    def __init__(self, secrets: Mapping[str, str], only_whole: Collection[str] = ()) -> None:
        """Pieces of the secrets named in `only_whole` are left: a token often starts with a harmless id."""
        self._secrets = {name: secret for name, secret in secrets.items() if name not in only_whole}
        self._names = {
            form: name
            for name, secret in secrets.items()
            for text in _parts(secret)
            for form in (*_forms(text), text.encode(errors="replace").hex())
        }

    def text(self, text: str) -> str:
        if not self._names:
            return text
        kept, done = [], 0
        for start, end, name in sorted([*self._whole_in(text), *self._pieces_in(text)], key=_longest_first):
            if start >= done:
                kept += [text[done:start], f"[{name}]"]
            done = max(done, end)
        return "".join([*kept, text[done:]])

    def value(self, value: Any) -> Any:
        if not self._names or value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.value, value))
        if isinstance(value, str):
            return self.text(value)
        return f"[{self._names[str(value)]}]" if str(value) in self._names else value

    def names_in(self, value: Any) -> tuple[str, ...]:
        """The secrets that `value` holds."""
        if not self._names or (masked := self.value(value)) == value:
            return ()
        text = json.dumps(masked)
        return tuple(name for name in dict.fromkeys(self._names.values()) if f"[{name}]" in text)

    def _whole_in(self, text: str) -> Iterator[Span]:
        # Substring search is far quicker than compiling a pattern, and nearly always finds nothing.
        for form in [form for form in self._names if form in text]:
            pattern = re.escape(form) if len(form) >= DISTINCTIVE else _WHOLE_WORD.format(re.escape(form))
            yield from ((*found.span(), self._names[form]) for found in re.finditer(pattern, text))

    def _pieces_in(self, text: str) -> Iterator[Span]:
        """What is left of a secret that was cut short or wrapped."""
        if len(text) < _PIECE:
            return
        # Every piece covers one whole stride of the text, so only those need looking up.
        halves = self._halves
        for at in [at for at in range(0, len(text), _STRIDE) if text[at : at + _STRIDE] in halves]:
            for start in range(max(at - _STRIDE + 1, 0), at + 1):
                if name := self._pieces.get(text[start : start + _PIECE]):
                    yield start, start + _PIECE, name

    @cached_property
    def _private(self) -> dict[str, str]:
        return {
            form: name
            for name, secret in self._secrets.items()
            for part in _PUBLIC.split(secret)
            if len(part) >= _PIECE
            for form in _forms(part)
        }

    @cached_property
    def _halves(self) -> set[str]:
        return {half for form in self._private for half in _windows(form, _STRIDE)}

    @cached_property
    def _pieces(self) -> dict[str, str]:
        return {piece: name for form, name in self._private.items() for piece in _windows(form, _PIECE)}


def _longest_first(span: Span) -> tuple[int, int]:
    return span[0], -span[1]


def _windows(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _parts(secret: str) -> set[str]:
    passwords = _URL_PASSWORD.findall(secret)
    parts = {secret, secret.strip(), *passwords, *map(unquote, passwords)}
    return {part for part in parts if len(part) >= SHORTEST_SECRET}


def _forms(text: str) -> set[str]:
    data = text.encode(errors="replace")
    quoted = {quote(data), quote(data, safe=""), quote_plus(data), quote(data, safe="!#$%&'()*+,/:;=?@[]~")}
    escaped = {repr(text)[1:-1], repr(data)[2:-1], repr(f'"{text}')[2:-1], json.dumps(text)[1:-1]}
    escaped |= {json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1].replace("/", r"\/")}
    return {text, *quoted, *escaped, *_base64_forms(data)}


def _base64_forms(secret: bytes) -> Iterator[str]:
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(secret).decode()
        # Inside longer data, such as Basic auth, the encoding depends on where the secret starts.
        for offset in range(3):
            encoded = encode(bytes(offset) + secret).decode()
            own = encoded[(offset * 8 + 5) // 6 : (offset + len(secret)) * 8 // 6]
            if len(own) >= DISTINCTIVE:
                yield own
