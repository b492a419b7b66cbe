"""`shop.tokens`, and who a request or this process acts as."""

import builtins
import getpass
import hashlib
import itertools
import re
import secrets
from datetime import UTC, datetime
from typing import get_args

from toolkiln.domain.actors import Actor, Role
from toolkiln.domain.errors import Conflict, NotFound, ToolkilnError
from toolkiln.domain.tokens import NewToken, Token
from toolkiln.services.backend import Backend, Service
from toolkiln.services.conversations.approvals import Questions


class Tokens(Service):
    def create(self, name: str, role: Role, *, for_users: bool = False) -> NewToken:
        """A name is free again once its token is revoked. The new token inherits nothing from the old one."""
        self._actor.require("admin", "manage tokens")
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise ToolkilnError(f"{name[:80]!r} cannot name a token. Use up to 64 letters, digits, _, ., @ and -.")
        if role not in get_args(Role):
            raise ToolkilnError(f"There is no role {role!r}. Use {', '.join(get_args(Role))}.")
        secret = f"kiln_{secrets.token_hex(24)}"
        with self._store.transaction():
            if name in self._active():
                raise Conflict(f"A token named {name} exists already. Revoke it, or choose another name.")
            actor, now = self._unused_actor(name), datetime.now(UTC)
            token = Token(
                name=name, actor=actor, role=role, for_users=for_users, created_by=self._actor.name, created_at=now
            )
            self._store.tokens.add(token, _digest(secret))
            self._audit(
                "create_token", detail={"name": actor, "role": role} | ({"for_users": True} if for_users else {})
            )
        return NewToken(**dict(token), token=secret)

    def list(self) -> builtins.list[Token]:
        """Oldest first, the revoked ones too."""
        self._actor.require("admin", "manage tokens")
        return self._store.tokens.all()

    def revoke(self, name: str) -> Token:
        """Refuse the token from its next request on, and close the questions that wait for it."""
        self._actor.require("admin", "manage tokens")
        with self._store.transaction():
            active = self._active()
            if name not in active:
                raise NotFound.among("active token", name, active, "`toolkiln tokens list` shows them all.")
            token = self._store.tokens.revoke(active[name])
            for approval in self._store.pending.open(actor=token.actor):
                self._use(Questions).expire(approval)
            self._audit("revoke_token", detail={"name": token.actor, "role": token.role})
        return token

    def is_mine_revoked(self) -> bool:
        """For a stream, which outlasts the check of its request."""
        token = self._store.tokens.get(self._actor.name)
        return bool(token and token.revoked_at)

    def _active(self) -> dict[str, Token]:
        return {token.name: token for token in self._store.tokens.all() if not token.revoked_at}

    def _unused_actor(self, name: str) -> str:
        """Conversations and approvals belong to an actor's name, so no two identities may share one."""
        candidates = itertools.chain([name], (f"{name}~{number}" for number in itertools.count(2)))
        return next(actor for actor in candidates if actor != _login() and not self._store.tokens.is_known(actor))


def holder_of(backend: Backend, secret: str) -> Actor | None:
    """Never cached, so that a revocation on any replica holds for the next request."""
    return backend.store.tokens.holder(_digest(secret))


def local_user(backend: Backend) -> Actor:
    """The person at this machine, kept apart from a token that had their name first."""
    name = _login()
    return Actor(name=f"{name}~local" if backend.store.tokens.get(name) else name, role="admin", is_local=True)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return "local"


def _digest(secret: str) -> str:
    # A token is 192 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
