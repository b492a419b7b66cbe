"""Asks an OAuth server for a token. Authlib speaks the protocol, over the same way out as every other request."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.masking.redaction import Redactor
from toolkiln.services.connections import faults
from toolkiln.services.connections.oauth import ASK_SECONDS, Method, Token
from toolkiln.services.connections.urls import base_of
from toolkiln_sandbox import limits
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.traffic import Blocked, Request

# What a server that wants the client's secret in the form says when it finds it in a header.
_ABOUT_THE_CLIENT = (None, "invalid_client", "invalid_request", "unauthorized_client")
_LONGEST_MARGIN = 60


class TokenEndpoint:
    def __init__(self, egress: Egress, connection: ConnectionOptions, secret: str | None) -> None:
        self._egress, self._connection, self._secret = egress, connection, secret
        self._url = connection.token_url or ""
        self._extra = {"audience": connection.audience} if connection.audience else {}

    def for_the_client(self, before: Token | None) -> Token:
        grant = {"grant_type": "client_credentials", "scope": self._connection.scope} | self._extra
        return self._ask(
            lambda client: client.fetch_token(self._url, **_given(grant)), before.method if before else None
        )

    def for_the_code(self, code: str, verifier: str, redirect_uri: str) -> Token:
        grant = {"code": code, "code_verifier": verifier, "redirect_uri": redirect_uri}
        return self._ask(lambda client: client.fetch_token(self._url, grant_type="authorization_code", **grant), None)  # type: ignore[arg-type]

    def refreshed(self, before: Token) -> Token:
        def refresh(client: OAuth2Client) -> Any:
            return client.refresh_token(self._url, before.refresh)

        return self._ask(refresh, before.method, before.refresh or "")

    def login_page(self, verifier: str, redirect_uri: str) -> tuple[str, str]:
        """Its URL, and the state that must come back."""
        with self._client("none", _Transport(self._egress)) as client:
            client.code_challenge_method = "S256"
            options = _given({"redirect_uri": redirect_uri, "scope": self._connection.scope} | self._extra)
            return client.create_authorization_url(self._connection.authorize_url or "", None, verifier, **options)

    def _ask(self, request: Callable[[OAuth2Client], Any], known: Method | None, sent: str = "") -> Token:
        faults.require_privacy(self._egress, base_of(self._url).origin, f"the {self._connection.name} connection")
        # Servers differ in where they take the secret, and do not say.
        methods: list[Method] = ["client_secret_basic", "client_secret_post"] if self._secret else ["none"]
        refusals = []
        for method in sorted(methods, key=lambda method: method != known):
            transport, asked_at = _Transport(self._egress), time.time()
            try:
                with self._client(method, transport) as client:
                    return _token(request(client), method, asked_at)
            except (OSError, Blocked) as error:
                raise faults.unreachable(self._connection, self._url, error) from None
            except (AuthlibBaseError, httpx2.HTTPError, ValueError, TypeError, KeyError, RecursionError) as error:
                code = getattr(error, "error", None) if transport.says_error else None
                words = f"{code}, {getattr(error, 'description', None) or ''}".strip(", ") if code else None
                refusals.append((transport.status, code, words))
                # After a 2xx, the code or the refresh token may be used up.
                if not 300 <= transport.status < 500 or code not in _ABOUT_THE_CLIENT:
                    raise self._fault(*refusals[-1], sent) from None
        raise self._fault(*refusals[0], sent)

    def _client(self, method: Method, transport: "_Transport") -> OAuth2Client:
        return OAuth2Client(self._connection.client_id, self._secret, method, transport=transport, trust_env=False)

    def _fault(self, status: int, code: str | None, words: str | None, sent: str) -> faults.Fault:
        connection = self._connection
        hidden = {connection.credential or "secret": self._secret or "", "refresh_token": sent}
        reason = " ".join(Redactor(hidden).text(words or f"HTTP {status}").split())[:300]
        if code == "invalid_scope":
            return faults.lacks_scope(connection, reason)
        if code == "invalid_grant" and connection.authorize_url:
            return faults.needs_login(connection, f"the server no longer accepts the last one ({reason})")
        if status < 500 and status != 429 and (code or status in (400, 401, 403)):
            return faults.refused(connection, self._url, reason)
        return faults.unreachable(connection, self._url, f"it gave no token ({reason})")


class _Transport(httpx2.BaseTransport):
    def __init__(self, egress: Egress) -> None:
        self._egress, self._size, self._deadline = egress, 0, time.monotonic() + ASK_SECONDS
        self.status, self.says_error = 0, False

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        origin, target = base_of(str(request.url)).origin, request.url.raw_path.decode()
        asked = Request(request.method, origin, target, tuple(request.headers.multi_items()), request.read())
        reply = self._egress.upstream.send(asked, ASK_SECONDS, self._heed, may_be_internal=True, reuse=False)
        self.status, self.says_error = reply.status, b'"error"' in reply.body
        return _tidied(httpx2.Response(reply.status, headers=reply.headers, content=reply.body))

    def _heed(self, size: int) -> None:
        self._size += size
        if self._size > limits.MB or time.monotonic() > self._deadline:
            raise OSError("its reply does not end")


def _tidied(response: httpx2.Response) -> httpx2.Response:
    """Authlib would drop a token over an odd field beside it, or take an empty refresh token for the new one."""
    with suppress(ValueError):
        if response.is_success and isinstance(reply := response.json(), dict) and reply.get("access_token"):
            tokens = {name: str(reply[name]) for name in ("access_token", "refresh_token") if reply.get(name)}
            return httpx2.Response(
                response.status_code, json=tokens | {"expires_in": _seconds(reply.get("expires_in"))}
            )
    return response


def _seconds(lifetime: Any) -> float | None:
    """None if it makes no sense. The token then serves until it is refused."""
    with suppress(ValueError, TypeError, OverflowError):
        if 0 <= (seconds := float(lifetime)) < math.inf:
            return seconds
    return None


def _token(reply: Any, method: Method, asked_at: float) -> Token:
    token = Token(access=reply["access_token"], refresh=reply.get("refresh_token"), method=method)
    if (seconds := reply.get("expires_in")) is None:
        return token
    end = asked_at + seconds
    return token.model_copy(update={"expires_at": end, "renew_at": end - min(seconds / 10, _LONGEST_MARGIN)})


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}
