"""Which requests count as writes."""

import json
import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.traffic import Request, header

_SAFE = ("GET", "HEAD", "OPTIONS")
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE_IN_QUERY = re.compile(r"(?i)[?&]_method=")
_MUTATION = re.compile(r"(?:^|[\s,}=])mutation\b[\s\w]{0,200}[({@#]")
_SEGMENT = r"(?!\.+(?:/|$))[\w.~:@-]+"


def is_write(request: Request, read_posts: Iterable[str]) -> bool:
    query = unquote_plus(request.target.partition("?")[2])
    if any(header(request.headers, name) for name in _OVERRIDES) or _OVERRIDE_IN_QUERY.search(f"?{query}"):
        return True
    # A body has no meaning in these methods, and some servers would read it as a second request.
    if request.method in _SAFE and not request.body:
        return False
    is_marked = request.method in ("POST", "GET") and any(_covers(mark, request) for mark in read_posts)
    return not is_marked or any(map(_MUTATION.search, [query, *_texts(request.body)]))


def _covers(mark: str, request: Request) -> bool:
    host, _, path = mark.partition("/")
    place = request.origin.partition("://")[2]
    reached = HostGrant.parse(place)
    return (
        HostGrant.parse(host).allows(reached.name, reached.port or 443)
        and header(request.headers, "host").lower() == place
        and bool(re.fullmatch("/" + re.escape(path).replace(r"\*", _SEGMENT), request.target.partition("?")[0]))
    )


def _texts(body: bytes) -> list[str]:
    """Where a GraphQL operation may stand: in a JSON `query`, alone or in a batch, in a form, or as the body."""
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        return [unquote_plus(body.decode(errors="replace"))]
    operations = content if isinstance(content, list) else [content]
    return [str(operation.get("query", "")) for operation in operations if isinstance(operation, dict)]
