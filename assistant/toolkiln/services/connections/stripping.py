"""Takes a secret out of the reply to a request that carried it, before the tool sees that reply."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import unquote

from toolkiln.masking.echoes import EchoFinder, labels_of
from toolkiln.masking.encodings import encoded
from toolkiln.masking.redaction import UNMISTAKABLE, Finder, Redactor
from toolkiln.services.connections.signing import login_in, placeholder
from toolkiln_sandbox import limits
from toolkiln_sandbox.traffic import Request, Response, compressions, decompressed, end_to_end, header

_LONGEST_ERROR = 64 * limits.KB
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")

Mark = Callable[[str], str]
"""Gives what takes the place of the secret with this name."""


@dataclass(frozen=True, repr=False)
class _Secret:
    name: str
    value: str
    labels: frozenset[str]
    login: str
    """The base64 of basic auth, if the secret went in that. The server may encode it once more."""


def stripped(response: Response, secrets: Mapping[str, str], outline: Request, sent: Request, mark: Mark) -> Response:
    """`outline` is `sent` with a placeholder for each secret. Raises OSError for a reply that cannot be searched."""
    if not secrets:
        return response
    search = _search_for(tuple(_as_sent(secrets, outline, sent)))
    response = decompressed(response, limits.RELAYED_BYTES)
    # A file from S3 is still compressed as it was stored, and its client expects that.
    plain = decompressed(response, limits.RELAYED_BYTES, even_if_stored=True)
    if plain.body and (unread := compressions(plain.headers)):
        raise OSError(f"the reply is compressed with {unread[-1]}, unasked, so it cannot be searched for secrets")
    body = search.body(plain, mark)
    if plain.headers != response.headers:
        body = response.body if body == plain.body else _compressed(body, response)
    # A session cookie would be as good as the secret.
    headers = end_to_end(response.headers, "set-cookie" * (sent != outline))
    if search.may_be_in(f"{headers}".encode()):
        headers = tuple((search.in_data.text(name, mark), search.in_data.text(value, mark)) for name, value in headers)
    return replace(response, reason=search.in_errors.text(response.reason, mark), headers=headers, body=body)


def _as_sent(secrets: Mapping[str, str], outline: Request, sent: Request) -> Iterator[_Secret]:
    login = login_in(header(outline.headers, "authorization")) or ""
    for name, value in secrets.items():
        labels = labels_of(placeholder(name), _as_text(outline)) if len(value) < UNMISTAKABLE else frozenset()
        yield _Secret(name, value, labels, header(sent.headers, "authorization")[6:] * (placeholder(name) in login))


def _as_text(request: Request) -> str:
    headers = (f"{name}: {login_in(value) or value}" for name, value in request.headers)
    return unquote("\n".join([request.target, *headers, request.body.decode(errors="replace")]))


def _compressed(body: bytes, like: Response) -> bytes:
    return zlib.compress(body) if compressions(like.headers) == ["deflate"] else gzip.compress(body, mtime=0)


class _Search:
    def __init__(self, secrets: tuple[_Secret, ...]) -> None:
        values = {one.name: one.value for one in secrets}
        logins = {one.name: one.login for one in secrets if one.login}
        long = {name: value for name, value in values.items() if len(value) >= UNMISTAKABLE}
        echoes = [EchoFinder(one.name, one.value, one.labels) for one in secrets if one.name not in long]
        self.in_data = Redactor(Finder(long, pieces=False), Finder(logins, pieces=False), *echoes)
        # An error may quote only the start of a key. In data, a few of the same characters are likelier to be chance.
        self.in_errors = Redactor(values, logins, *echoes)
        forms = [form for secret in (*long.values(), *logins.values()) for form in (secret, *encoded(secret.strip()))]
        forms += [form for finder in echoes for form in finder.forms]
        # Escaping leaves letters and digits alone, and looking for those is far quicker than undoing it.
        self._signs = {tuple(sorted(re.findall(rb"[A-Za-z0-9]+", form.encode()), key=len)[::-1]) for form in forms}

    def may_be_in(self, data: bytes) -> bool:
        return any(all(run in data for run in runs) for runs in self._signs)

    def body(self, response: Response, mark: Mark) -> bytes:
        body = response.body
        is_error = response.status >= 400 and len(body) <= _LONGEST_ERROR
        redactor = self.in_errors if is_error else self.in_data
        if is_error or self.may_be_in(body):
            body = redactor.text(body.decode(errors="surrogateescape"), mark).encode(errors="surrogateescape")
        # Wide text is often sent without its charset, so each one is tried.
        if b"\0" in body and (is_error or self.may_be_in(body.replace(b"\0", b""))):
            for codec in _WIDE:
                with suppress(UnicodeError):
                    body = redactor.text(body.decode(codec, "surrogatepass"), mark).encode(codec, "surrogatepass")
        return body


_search_for = lru_cache(maxsize=64)(_Search)
