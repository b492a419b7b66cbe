"""HTTP to real servers. Each request is written afresh, so a server gets that request and nothing behind it."""

import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpcore2

from toolkiln_sandbox.network import authorities, proxies
from toolkiln_sandbox.network.egress import CONNECT_SECONDS, Egress
from toolkiln_sandbox.traffic import Request, Response, Unreachable, end_to_end

_IDLE_SECONDS, _MOST_IDLE = 30, 64
_UPLOAD_PIECE = 64 * 1024
_DID_NOT_CONNECT = (httpcore2.ConnectError, httpcore2.ConnectTimeout, httpcore2.ProxyError)
_BROKE = (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException, httpcore2.UnsupportedProtocol)

Heed = Callable[[int], None]
"""Is called with 0 just before a request leaves, and then with the size of each piece of the reply. It may raise."""


@dataclass(frozen=True)
class _Way:
    """Requests share a connection only if all of this is the same."""

    proxy: str | None
    authorities: str | None
    may_be_internal: bool


class Upstream:
    def __init__(self, egress: Egress, private_ca: Path | None) -> None:
        self._egress, self._private_ca = egress, private_ca
        self._lock = threading.Lock()
        self._pools: dict[_Way, httpcore2.ConnectionPool] = {}

    def send(self, request: Request, seconds: float, heed: Heed, *, may_be_internal: bool, reuse: bool) -> Response:
        """Raises `Blocked`, `Unreachable` if nothing was sent, or any other OSError if something may have been.

        Only a request that may safely be sent twice should `reuse` a connection, which the server may be closing.
        """
        name, port = request.endpoint
        proxy = proxies.for_endpoint(request.scheme, name, port)
        if proxy:
            self._egress.check_behind_proxy(name, port, may_be_internal=may_be_internal)
        way = _Way(proxy, request.tls.authorities if request.tls else "", may_be_internal)
        if reuse:
            with self._lock:
                pool = self._pools[way] = self._pools.get(way) or self._pool(way)
            try:
                return _exchange(pool, request, proxy, seconds, heed)
            except _WasStale:
                pass
        with self._pool(way) as pool:
            return _exchange(pool, request, proxy, seconds, heed)

    def close(self) -> None:
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].close()

    def _pool(self, way: _Way) -> httpcore2.ConnectionPool:
        return httpcore2.ConnectionPool(
            authorities.context(self._private_ca, way.authorities),
            proxy=self._proxy(way.proxy) if way.proxy else None,
            max_connections=None,
            max_keepalive_connections=_MOST_IDLE,
            keepalive_expiry=_IDLE_SECONDS,
            network_backend=None if way.proxy else _CheckedBackend(self._egress, way.may_be_internal),
        )

    def _proxy(self, url: str) -> httpcore2.Proxy:
        try:
            scheme = urlsplit(url).scheme
            if scheme not in ("http", "https", "socks5", "socks5h"):
                raise ValueError(scheme)
            context = authorities.context(self._private_ca) if scheme == "https" else None
            return httpcore2.Proxy(f"{scheme}://{proxies.shown(url)}", proxies.login_of(url), ssl_context=context)
        except (ValueError, TypeError):
            raise Unreachable(proxies.UNUSABLE) from None


class _WasStale(OSError):
    """A kept connection broke before any reply came."""


class _CheckedBackend(httpcore2.SyncBackend):
    def __init__(self, egress: Egress, may_be_internal: bool) -> None:
        self._egress, self._may_be_internal = egress, may_be_internal

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.NetworkStream:
        try:
            *others, last = self._egress.addresses(host, port, may_be_internal=self._may_be_internal)
        except OSError as error:
            raise httpcore2.ConnectError(error) from None
        for address in others:
            try:
                return super().connect_tcp(address, port, timeout)
            except _DID_NOT_CONNECT:
                continue
        return super().connect_tcp(last, port, timeout)


def _exchange(
    pool: httpcore2.ConnectionPool, request: Request, proxy: str | None, seconds: float, heed: Heed
) -> Response:
    steps: set[str] = set()

    def trace(step: str, _details: object) -> None:
        steps.add(step.partition(".")[2])
        if step.endswith("send_request_headers.started"):
            heed(0)
        elif step.endswith("receive_response_headers.started"):
            request.client.sent_at = time.monotonic()

    timeout = {"connect": min(seconds, CONNECT_SECONDS), "read": seconds, "write": seconds}
    server_name = request.tls and request.tls.server_name
    extensions = {"timeout": timeout, "trace": trace, "sni_hostname": None if proxy else server_name}
    try:
        with closing(pool.handle_request(_written(request, extensions))) as reply:
            steps.add("answered")
            request.client.reassure()
            pieces = []
            for piece in reply.iter_stream():
                heed(len(piece))
                request.client.reassure()
                pieces.append(piece)
    except _DID_NOT_CONNECT as error:
        raise Unreachable(_why_not(error, proxy)) from None
    except _BROKE as error:
        is_slow = isinstance(error, httpcore2.TimeoutException)
        if not (is_slow or steps & {"answered", "connect_tcp.started"}):
            raise _WasStale from None
        # The library's own words may quote a header.
        raise OSError(f"the server gave no complete reply ({type(error).__name__})") from None
    headers = tuple((key.decode("latin-1"), value.decode("latin-1")) for key, value in reply.headers)
    reason = reply.extensions.get("reason_phrase", b"").decode("latin-1")
    return Response(reply.status, reason, end_to_end(headers), b"".join(pieces))


def _written(request: Request, extensions: dict[str, Any]) -> httpcore2.Request:
    # Uncompressed, so that the secrets in the reply can be found.
    headers = [*end_to_end(request.headers, "accept-encoding", "content-length"), ("Accept-Encoding", "identity")]
    if request.body or request.method not in ("GET", "HEAD", "OPTIONS"):
        headers.append(("Content-Length", str(len(request.body))))
    name, port = request.endpoint
    return httpcore2.Request(
        request.method,
        httpcore2.URL(scheme=request.scheme, host=name, port=port, target=request.target),
        headers=[(key.encode("latin-1", "replace"), value.encode("latin-1", "replace")) for key, value in headers],
        content=_in_pieces(request),
        extensions=extensions,
    )


def _in_pieces(request: Request) -> Iterator[bytes]:
    """The client has written it all, and is already counting the time to the reply."""
    for start in range(0, len(request.body), _UPLOAD_PIECE):
        yield request.body[start : start + _UPLOAD_PIECE]
        request.client.reassure()


def _why_not(error: Exception, proxy: str | None) -> str:
    cause = error.args[0] if error.args else None
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({cause.reason}: {cause.verify_message.rstrip('.')}). "
            "If a private authority issued it, name that in TOOLKILN_CA_BUNDLE"
        )
    reason = getattr(cause, "strerror", None) or str(error) or "no answer"
    return f"{reason}, through the proxy {proxies.shown(proxy)}" if proxy else reason
