"""One request to an API connection: signed, renewed once on a 401, waited for on a 429, and stripped of its secret."""

import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import inf

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.services.backend import Backend
from toolkiln.services.connections import faults, signing
from toolkiln.services.connections.stripping import stripped
from toolkiln.services.connections.urls import base_of
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.screen.header import variable_of
from toolkiln_sandbox.traffic import Client, Request, Response, Unreachable, header

_MOST_WAITS = 4
_SHORTEST_WAIT, _SPARE_SECONDS = 0.1, 1


class Api:
    """`connection` is one side of a connection. A credential that is bound to hosts has none, and is sent alike."""

    def __init__(self, backend: Backend, connection: ConnectionOptions | None, secret: str | None) -> None:
        self._backend, self._connection, self._secret = backend, connection, secret

    def send(self, request: Request, outlet: Outlet, bound: Mapping[str, str], *, is_read: bool) -> Response:
        """`bound` holds the credentials that may replace their placeholders in this request."""
        connection = self._connection
        whose = f"the {connection.name} connection" if connection else ", ".join(bound)
        carries_bound = signing.swapped(request, bound) != request
        if carries_bound or (connection and connection.auth):
            faults.require_privacy(self._backend.egress, request.origin, whose)
        response, waited = self._once(request, outlet, bound, is_read), 0.0
        for _ in range(_MOST_WAITS):
            if not is_read or (seconds := _asked_to_wait(response)) is None:
                break
            outlet.note(f"{request.origin} asked to wait {seconds:g} s (HTTP {response.status}).")
            waited += seconds
            is_too_long = seconds + _SPARE_SECONDS > outlet.seconds_left or waited >= (request.client.timeout or inf)
            if is_too_long or not _wait(seconds, request.client, outlet):
                break
            response = self._once(request, outlet, bound, is_read)
        if response.status in (400, 401, 403) and not (carries_bound or connection):
            outlet.note(f"The placeholder for {whose} was not in the request to {request.origin}, so no secret was.")
        return response

    def secret(self, stop: threading.Event, rejected: str | None = None) -> str:
        """What is sent: the credential, or the token that it has bought."""
        if self._connection and self._connection.auth == "oauth":
            return self._backend.oauth.access_token(self._connection, self._secret, stop, rejected)
        return self._secret or ""

    def _once(self, request: Request, outlet: Outlet, bound: Mapping[str, str], is_read: bool) -> Response:
        # Only a request that can be sent twice goes on a kept connection, which the server may just be closing.
        reuse = is_read and not request.body
        swapped = signing.swapped(request, bound)

        def mark(name: str) -> str:
            outlet.stripped[name] = None
            # The placeholder becomes the value again, so a link that holds it can be followed.
            return signing.placeholder(name) if name in bound else f"[{name}]"

        if not (connection := self._connection):
            return stripped(outlet.send(swapped, reuse=reuse), bound, request, swapped, mark)
        try:
            secret = self.secret(outlet.ended)
            response = outlet.send(sent := _signed(swapped, connection, secret), reuse=reuse)
            if response.status == 401 and connection.auth == "oauth":
                secret = self.secret(outlet.ended, rejected=secret)
                response = outlet.send(sent := _signed(swapped, connection, secret), reuse=reuse)
        except Unreachable as error:
            raise faults.unreachable(connection, request.origin, error) from None
        name = variable_of(connection.name, "TOKEN") if connection.auth == "oauth" else connection.credential or ""
        outline = signing.signed(request, connection, signing.placeholder(name))
        response = stripped(response, {**bound, name: secret} if secret else bound, outline, sent, mark)
        _explain(response, connection, outlet)
        return response


def _signed(request: Request, connection: ConnectionOptions, secret: str) -> Request:
    signed = signing.signed(request, connection, secret)
    if signed.headers != request.headers and not (signed.headers[-1][1].isascii() and secret.isprintable()):
        raise faults.refused(connection, "toolkiln", "a header holds only one line of ASCII, and the secret is more")
    return signed


def _explain(response: Response, connection: ConnectionOptions, outlet: Outlet) -> None:
    if response.status not in (401, 403):
        return
    challenge = header(response.headers, "www-authenticate")
    # The body may hold the user's data, and this error may be shown to a model or another author.
    if "insufficient_scope" in challenge or b'"insufficient_scope"' in response.body[:2000]:
        needed = re.search(r'\bscope="([^"]{1,200})"', challenge)
        raise faults.lacks_scope(connection, f"the request needs {needed[1]!r}" if needed else "the request needs more")
    if response.status == 401:
        raise faults.refused(connection, str(base_of(connection.url)), "HTTP 401")
    outlet.note(
        f"The {connection.name} connection got HTTP 403. If its credential or scope should cover that request, "
        f"correct what `toolkiln connections show {connection.name}` shows, or have the service allow it."
    )


def _wait(seconds: float, client: Client, outlet: Outlet) -> bool:
    """False if the run ends first. The client is reassured, since an async one's timeout is not known."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        client.reassure()
        if outlet.ended.wait(min(left, _SHORTEST_WAIT)):
            return False
    return True


def _asked_to_wait(response: Response) -> float | None:
    if response.status not in (429, 503) or not (asked := header(response.headers, "retry-after").strip()):
        return None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", asked, re.ASCII):
        return max(float(asked), _SHORTEST_WAIT)
    with suppress(ValueError, OverflowError):
        return max(round(parsedate_to_datetime(asked).timestamp() - time.time(), 1), _SHORTEST_WAIT)
    return None
