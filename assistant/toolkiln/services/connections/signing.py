"""Puts a secret into a request on its way out: where its connection says, or where its placeholder stands."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote_plus

from toolkiln.domain.base import digest_of
from toolkiln.domain.connections import ConnectionOptions
from toolkiln_sandbox.traffic import Request, Tls, end_to_end, header

# With one of these, some servers take a request for another host or path than the one that was checked.
_REROUTING = ("host", "forwarded", "x-forwarded-host", "x-host", "x-original-url", "x-rewrite-url")


def placeholder(name: str) -> str:
    """What a tool finds in place of a secret. It needs no escaping anywhere."""
    return digest_of(name)[:32]


def can_carry_a_secret(name: str) -> bool:
    """Whether this is a header's name, and one that gets to the server as it is set."""
    kept = end_to_end(((name, ""),), *_REROUTING, "content-length", "accept-encoding")
    return bool(kept and re.fullmatch(r"[\w.$-]+", name, re.ASCII))


def pinned(request: Request) -> Request:
    """The tool has no say in which server gets a signed request, nor in how that server is checked."""
    headers = (("Host", request.origin.partition("://")[2]), *end_to_end(request.headers, *_REROUTING))
    return replace(request, headers=headers, tls=Tls() if request.scheme == "https" else None)


def unsigned(request: Request, connection: ConnectionOptions, its_placeholder: str) -> Request:
    """Without whatever the tool's client put where the secret belongs."""
    kind, _, place = (connection.auth or "").partition(":")
    if not kind:
        return request
    headers = end_to_end(request.headers, place.lower() if kind == "header" else "authorization" * (kind != "query"))
    path, _, query = request.target.partition("?")
    if kind == "query":
        query = "&".join(pair for pair in query.split("&") if unquote_plus(pair.partition("=")[0]) != place)
    kept = tuple(pair for pair in headers if its_placeholder not in pair[1])
    return replace(request, headers=kept, target=f"{path}?{query}" if query else path)


def signed(request: Request, connection: ConnectionOptions, secret: str) -> Request:
    kind, _, place = (connection.auth or "").partition(":")
    if kind == "query":
        pair = f"{quote(place)}={quote(secret, safe='')}"
        return replace(request, target=f"{request.target}{'&' if '?' in request.target else '?'}{pair}")
    if kind == "basic":
        login = f"{connection.user}:{secret}" if connection.user else secret if ":" in secret else f"{secret}:"
        value = f"Basic {base64.b64encode(login.encode()).decode()}"
    else:
        value = secret.strip() if kind == "header" else f"Bearer {secret.strip().removeprefix('Bearer ')}"
    return replace(request, headers=(*request.headers, (place or "Authorization", value))) if kind else request


def swapped(request: Request, secrets: Mapping[str, str]) -> Request:
    """With each named secret where its placeholder stands, written as that part of a request needs it."""
    if not secrets:
        return request

    def put(text: str, written: Callable[[str], str] = str) -> str:
        for name, secret in secrets.items():
            text = text.replace(placeholder(name), written(secret))
        return text

    def in_header(value: str) -> str:
        if login := login_in(value):
            return f"Basic {base64.b64encode(put(login).encode()).decode()}"
        return put(value, str.strip)

    path, mark, query = request.target.partition("?")
    body = request.body
    if any(placeholder(name).encode() in body for name in secrets):
        written = _as_in_body(header(request.headers, "content-type").lower(), body)
        body = put(body.decode(errors="surrogateescape"), written).encode(errors="surrogateescape")
    return replace(
        request,
        target=put(path, lambda secret: quote(secret, safe="/:@")) + mark + put(query, _escaped),
        headers=tuple((name, in_header(value)) for name, value in request.headers),
        body=body,
    )


def login_in(header_value: str) -> str | None:
    """The `user:password` of basic auth."""
    if header_value[:6].lower() == "basic ":
        with suppress(ValueError):
            return base64.b64decode(header_value[6:]).decode()
    return None


def _as_in_body(media_type: str, body: bytes) -> Callable[[str], str]:
    # urllib calls any body a form, unless it is told otherwise.
    if "json" in media_type or body.lstrip()[:1] in (b"{", b"["):
        return lambda secret: json.dumps(secret)[1:-1]
    if "xml" in media_type:
        from xml.sax.saxutils import escape

        return lambda secret: escape(secret, {'"': "&quot;"})
    return _escaped if "urlencoded" in media_type else str


def _escaped(secret: str) -> str:
    return quote(secret, safe="")
