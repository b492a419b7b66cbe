"""Lets a request be carried out once, however often it arrives and at whichever replica.

A request that was begun is never begun again. If its replica dies, a repeat is told that the outcome is unknown.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.services.backend import Service

DAY = 24 * 3600
_LEASE_SECONDS = 30


class OutcomeUnknown(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "This request was begun before, and its answer was lost. It was not carried out again. "
            "Its calls may have been made, so look at the audit log before you send it as a new request."
        )


class KeyReused(ToolkilnError):
    pass


@dataclass(frozen=True)
class Standing:
    state: Literal["yours", "running", "answered"]
    holder: str
    answer: str = ""


class Once(Service):
    """Keys are the actor's own, and their end user's."""

    def claim(self, key: object, digest: str, kept_for: float = DAY, *, afresh: bool = False) -> Standing:
        """`digest` names what is asked. With `afresh`, it is known to be no repeat."""
        if not afresh and (standing := self._standing(key, digest)):
            return standing
        with self._store.transaction():
            if not afresh and (standing := self._standing(key, digest)):
                return standing
            self._store.requests.put(self._own(key), digest, holder := secrets.token_hex(16), _LEASE_SECONDS, kept_for)
        return Standing("yours", holder)

    @contextmanager
    def holding(self, key: object, holder: str) -> Iterator[None]:
        """Shows the others that the request is still being worked on."""
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(_LEASE_SECONDS / 5):
                with suppress(ToolkilnError):
                    self._store.requests.renew(self._own(key), holder, _LEASE_SECONDS)

        threading.Thread(target=renew, name="toolkiln-once", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def settle(self, key: object, holder: str, answer: str | None) -> None:
        """None says that nothing was done, so a repeat may try again. The work is done by now, so this never raises."""
        with suppress(ToolkilnError):
            if answer is None:
                self._store.requests.drop(self._own(key), holder)
            else:
                # It may hold a customer's data, or a new token.
                self._store.requests.answer(self._own(key), holder, self._backend.vault.seal(answer))

    def recall(self, key: object) -> str | None:
        standing = self._standing(key, "")
        return standing.answer if standing else None

    def keep(self, key: object, value: str, kept_for: float = DAY) -> str:
        """The first value that was kept under the key."""
        with self._store.transaction():
            if (standing := self.claim(key, "", kept_for)).state != "yours":
                return standing.answer
            self._store.requests.answer(self._own(key), standing.holder, self._backend.vault.seal(value))
        return value

    def _standing(self, key: object, digest: str) -> Standing | None:
        if (claim := self._store.requests.get(self._own(key))) is None:
            return None
        if claim.digest != digest:
            raise KeyReused("That Idempotency-Key was used for another request. Nothing was done. Use a new key.")
        if claim.sealed is None and claim.is_held:
            return Standing("running", claim.holder)
        with suppress(ToolkilnError):
            if claim.sealed is not None:
                return Standing("answered", claim.holder, self._backend.vault.unseal(claim.sealed))
        raise OutcomeUnknown

    def _own(self, key: object) -> str:
        return digest_of([self._actor.name, self._actor.user, key])
