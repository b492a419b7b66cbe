"""Takes a secret out of the reply to a request that carried it, before the tool sees that reply."""

import re
from collections.abc import Mapping
from functools import lru_cache

from toolkiln.masking.encodings import encoded
from toolkiln.masking.redaction import Finder, Redactor
from toolkiln_sandbox import limits
from toolkiln_sandbox.traffic import Request, Response, decompressed, header

_LONGEST_ERROR = 64 * limits.KB


def stripped(response: Response, request: Request, secrets: Mapping[str, str]) -> Response:
    """Raises OSError for a reply that cannot be searched."""
    if not secrets:
        return response
    response = decompressed(response, limits.RELAYED_BYTES)
    # S3 hands a stored file back as it was stored.
    is_stored = header(response.headers, "x-amz-request-id")
    if response.body and not is_stored and (encoding := header(response.headers, "content-encoding")):
        raise OSError(f"the reply is compressed with {encoding[:20]}, unasked, so it cannot be searched for secrets")
    if (login := header(request.headers, "authorization"))[:6].lower() == "basic ":
        # It is the secret in another form, which the server may encode once more.
        secrets = {**secrets, "BASIC_AUTH": login[6:]}
    search, body = _search_for(tuple(secrets.items())), response.body
    # An error may quote only the start of a key. In data, a few of the same characters are likelier to be chance.
    if response.status >= 400 and len(body) <= _LONGEST_ERROR:
        body = _through(search.pieces, body)
    elif search.may_be_in(body):
        body = _through(search.whole, body)
    headers = response.headers
    if search.may_be_in(f"{headers}".encode()):
        headers = tuple((search.whole.text(name), search.whole.text(value)) for name, value in headers)
    return Response(response.status, search.pieces.text(response.reason), headers, body)


class _Search:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self.pieces, self.whole = Redactor(secrets), Redactor(Finder(secrets, pieces=False))
        forms = [form for secret in secrets.values() for form in (secret, *encoded(secret.strip()))]
        # Escaping leaves letters and digits alone, and looking for those is far quicker than undoing it.
        self._signs = {tuple(sorted(re.findall(rb"[A-Za-z0-9]+", form.encode()), key=len)[::-1]) for form in forms}

    def may_be_in(self, data: bytes) -> bool:
        return any(all(run in data for run in runs) for runs in self._signs)


@lru_cache(maxsize=64)
def _search_for(secrets: tuple[tuple[str, str], ...]) -> _Search:
    return _Search(dict(secrets))


def _through(redactor: Redactor, data: bytes) -> bytes:
    return redactor.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
