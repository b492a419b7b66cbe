"""OAuth tokens: kept encrypted, shared by every replica, and renewed by one caller at a time."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from pydantic import Field

from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError, Unavailable
from toolkiln.services.access.vault import Vault
from toolkiln.services.connections import faults
from toolkiln.store import Store
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.screen.header import variable_of

Method = Literal["client_secret_basic", "client_secret_post", "none"]

ASK_SECONDS = 15
# Longer than two requests and the saving can take, so that no second caller spends the same refresh token.
_LEASE_SECONDS, _SAVE_SECONDS = 120, 45
_FIRST_WAIT, _LONGEST_WAIT = 0.005, 0.1


class Token(Value):
    access: str = Field(min_length=1, repr=False)
    refresh: str | None = Field(default=None, repr=False)
    renew_at: float | None = None
    expires_at: float | None = None
    method: Method
    secret_digest: str = ""
    """A client's own token is dropped when its secret is set anew."""


def key_of(connection: ConnectionOptions) -> str:
    """Equal for as long as a token would still be the right one."""
    own = ("name", "token_url", "client_id", "credential", "scope", "audience", "authorize_url")
    return digest_of([getattr(connection, name) for name in own])


class OAuth:
    def __init__(self, store: Store, vault: Vault, egress: Egress) -> None:
        self._store, self._vault, self._egress = store, vault, egress
        self._opened = lru_cache(maxsize=64)(lambda sealed: Token.model_validate_json(vault.unseal(sealed)))
        # Renewals outlive the run that began them, and toolkiln waits for them before it exits.
        self._renewals = futures.ThreadPoolExecutor(32, "toolkiln-oauth")

    def access_token(
        self, connection: ConnectionOptions, secret: str | None, stop: threading.Event, rejected: str | None = None
    ) -> str:
        """One that has not expired, and is not the `rejected` one. Raises `Fault`."""
        try:
            return self._fresh(connection, secret, stop, rejected)
        except faults.Fault:
            # A renewal starts early, so the token may still have some time.
            token = self._read(self._store.connections.token(key_of(connection)).sealed)
            if token and token.access != rejected and _is_good(token, connection, secret, token.expires_at):
                return token.access
            raise

    def held(self, connection: ConnectionOptions) -> dict[str, str]:
        """Its access token, if it has one, under the name that masks it."""
        token = self._read(self._store.connections.token(key_of(connection)).sealed)
        return {variable_of(connection.name, "TOKEN"): token.access} if token else {}

    def log_in(self, connection: ConnectionOptions, fetch: Callable[[], Token]) -> None:
        while not (renewal := self._begin(connection, self._store.connections.token(key_of(connection)).sealed, fetch)):
            time.sleep(_LONGEST_WAIT)
        renewal.result()

    def close(self) -> None:
        self._renewals.shutdown()

    def _fresh(
        self, connection: ConnectionOptions, secret: str | None, stop: threading.Event, rejected: str | None
    ) -> str:
        key, pause = key_of(connection), _FIRST_WAIT
        first = stored = self._store.connections.token(key)
        has_waited = False
        while True:
            token = self._read(stored.sealed)
            if token and token.access != rejected and _is_good(token, connection, secret, token.renew_at):
                return token.access
            if token and has_waited and not stored.holder and not stored.failure and stored.sealed != first.sealed:
                return token.access
            if has_waited and stored.failure:
                raise faults.Fault(stored.failure)
            if connection.authorize_url and not (token and token.refresh):
                raise faults.needs_login(connection, "the last one has expired" if token else "nobody has logged in")
            if renewal := self._begin(connection, stored.sealed, lambda t=token: self._next(connection, secret, t)):  # type: ignore[misc]
                return renewal.result().access
            if stop.wait(pause):
                raise faults.Fault(f"The {connection.name} connection was still waiting for its token. Try again.")
            stored, has_waited, pause = self._store.connections.token(key), True, min(pause * 2, _LONGEST_WAIT)

    def _read(self, sealed: str) -> Token | None:
        with suppress(Unavailable):  # The vault's key was lost, so a new token is needed.
            return self._opened(sealed) if sealed else None
        return None

    def _next(self, connection: ConnectionOptions, secret: str | None, before: Token | None) -> Token:
        from toolkiln.services.connections.token_endpoint import TokenEndpoint

        endpoint = TokenEndpoint(self._egress, connection, secret)
        if connection.authorize_url and before:
            return endpoint.refreshed(before)
        return endpoint.for_the_client(before).model_copy(update={"secret_digest": digest_of(secret)})

    def _begin(
        self, connection: ConnectionOptions, seen: str, fetch: Callable[[], Token]
    ) -> futures.Future[Token] | None:
        """None if another caller is renewing it, or just has."""
        key, holder = key_of(connection), secrets.token_hex(8)
        if not self._store.connections.take_token(connection.name, key, seen, holder, _LEASE_SECONDS):
            return None
        return self._renewals.submit(self._renew, key, holder, fetch)

    def _renew(self, key: str, holder: str, fetch: Callable[[], Token]) -> Token:
        try:
            # Tried first, since a token that could not be sealed afterwards would be lost.
            self._vault.seal("")
            token = fetch()
        except Exception as error:
            with suppress(ToolkilnError):
                self._store.connections.give_up_token(key, holder, str(error))
            raise
        deadline = time.monotonic() + _SAVE_SECONDS
        while True:
            try:
                self._store.connections.keep_token(key, self._vault.seal(token.model_dump_json()))
                return token
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_LONGEST_WAIT)


def _is_good(token: Token, connection: ConnectionOptions, secret: str | None, until: float | None) -> bool:
    is_current = bool(connection.authorize_url) or token.secret_digest == digest_of(secret)
    return is_current and (until is None or time.time() < until)
