"""`shop.credentials`: secrets go in, and only their names come out."""

import builtins
from collections.abc import Iterable

from toolkiln import languages
from toolkiln.domain.base import storable
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.tools import Credential, Revision
from toolkiln.masking.redaction import SHORTEST_SECRET
from toolkiln.services.backend import Service
from toolkiln.services.connections.urls import hosts_of
from toolkiln.store.credentials import Binder
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.screen.header import credential_name

LONGEST_SECRET = 32 * 1024


class Credentials(Service):
    def set(self, name: str, value: str, *, plain: bool = False, hosts: Iterable[str] = ()) -> Credential:
        """Store or replace a credential. Line ends around the value are dropped, and spaces are kept.

        A `plain` one is a setting, such as a port: it is shown in listings, never masked, and may be short.
        With `hosts`, it is bound to them. Without, a new value keeps the hosts of the old one.
        """
        self._actor.require("admin", "manage credentials")
        try:
            credential_name(name)
        except ValueError as error:
            raise ToolkilnError(f"That name cannot be used: {error}.") from None
        value = value.strip("\r\n") if isinstance(value, str) else ""
        shortest = 1 if plain else SHORTEST_SECRET
        if len(value.strip()) < shortest or len(value) > LONGEST_SECRET or value != storable(value):
            advice = " If it is a setting and no secret, set it with --plain (plain=True)."
            raise ToolkilnError(
                f"The value of {name} must be text of {shortest} to {LONGEST_SECRET:,} characters. "
                f"Nothing was stored.{advice * (0 < len(value.strip()) < shortest)}"
            )
        with self._store.transaction():
            self._remember_mask(name)
            self._store.credentials.put(name, self._backend.vault.seal(value), plain=plain)
            if hosts:
                self.bind(name, hosts)
            elif plain and name in self._store.credentials.bound():
                raise _cannot_be_both(name)
            else:
                self.bind_to_connections(name)
            self._audit("set_credential", detail={"name": name} | ({"plain": True} if plain else {}))
        return self._get(name)

    def bind(self, name: str, hosts: Iterable[str]) -> Credential:
        """From now on tools get a placeholder, and only these hosts get the value."""
        self._actor.require("admin", "manage credentials")
        return self._bind(name, [hosts] if isinstance(hosts, str) else hosts, "user")

    def unbind(self, name: str) -> Credential:
        """From now on the tools that list it get the value itself."""
        return self.bind(name, ())

    def bind_for(self, name: str, draft: Revision) -> str | None:
        """Keep a new credential from a draft that has been granted it, if that can do without. Says what came of it."""
        if self._store.credentials.bound_by(name) not in (None, "chat"):
            return None
        credential = self._get(name)
        is_shared = bool(credential.connections or credential.servers or set(credential.tools) - {draft.name})
        if credential.plain or not self._actor.has("admin") or (is_shared and not credential.hosts):
            return None
        value = self._backend.vault.values((name,))[name]
        computes = languages.named(draft.language).needs_the_value(draft, name)
        if not draft.grants.hosts or "://" in value or "\n" in value or computes:
            if is_shared:
                return None
            self._bind(name, (), "chat")
            return f"{draft.name} gets the value of {name} itself, since it must compute with it."
        hosts = (*credential.hosts * is_shared, *draft.grants.hosts)
        if (bound := self._bind(name, hosts, "chat")).hosts == credential.hosts:
            return None
        return f"{name} is bound to {', '.join(bound.hosts)}, and goes nowhere else. A tool holds only a placeholder."

    def bind_to_connections(self, name: str) -> None:
        """So that a tool which lists a connection's secret gets only a placeholder.

        One that the user has bound or unbound stays so, and one that is in other use is not taken from that.
        """
        self._actor.require("admin", "manage credentials")
        sides = [side for one in self._store.connections.all() for side in one.sides() if side.credential == name]
        hosts = hosts_of(*(side.token_url or side.url for side in sides))
        if not (hosts and name in self._store.credentials.secret_names()):
            return
        credential, by = self._get(name), self._store.credentials.bound_by(name)
        if by == "connection" or not (by == "user" or credential.tools or credential.servers):
            self._bind(name, hosts, "connection")

    def set_new(self, values: dict[str, str]) -> None:
        """Store secrets under names that were free when the user was asked."""
        if taken := values.keys() & {credential.name for credential in self.list()}:
            raise ToolkilnError(f"{', '.join(taken)} has been set in the meantime. Send your message again.")
        for name, value in values.items():
            self.set(name, value)

    def list(self) -> builtins.list[Credential]:
        self._actor.require("author", "list credentials")
        revisions, servers = self._store.tools.in_use(), self._store.servers.all()
        listed, bound = self._store.credentials.listed(), self._store.credentials.bound()
        connections = self._store.connections.all()
        settings = self._backend.vault.last_known().settings if any(plain for _, plain, _ in listed) else {}
        return [
            Credential(
                name=name,
                tools=tuple(sorted({tool.name for tool in revisions if name in tool.grants.credentials})),
                servers=tuple(server.name for server in servers if name in server.credentials + server.inline),
                connections=tuple(one.name for one in connections if name in one.credentials),
                hosts=bound.get(name, ()),
                updated_at=updated_at,
                plain=plain,
                value=settings.get(name) if plain else None,
            )
            for name, plain, updated_at in listed
        ]

    def delete(self, name: str) -> Credential:
        """Returns it as it was, with the tools and servers that now lack it."""
        self._actor.require("admin", "manage credentials")
        with self._store.transaction():
            credential = self._get(name)
            self._remember_mask(name)
            if credential.hosts and credential.tools:
                # Those tools were granted a placeholder, and must not get the value once it is set again.
                self._store.credentials.keep_binding(name)
            self._store.credentials.delete(name)
            self._audit("delete_credential", detail={"name": name})
        return credential

    def rotate(self, new_key: str | None = None) -> None:
        """Encrypt all that the vault seals under a new key. Give one when TOOLKILN_VAULT_KEY supplies the key."""
        self._actor.require("admin", "manage credentials")
        self._backend.vault.rotate(new_key and new_key.strip())
        self._audit("rotate_key")

    def _bind(self, name: str, hosts: Iterable[str], by: Binder) -> Credential:
        wanted = tuple(dict.fromkeys(map(_host, hosts)))
        with self._store.transaction():
            credential = self._get(name)
            if credential.plain and wanted:
                raise _cannot_be_both(name)
            self._store.credentials.bind(name, wanted, by)
            if credential.hosts != wanted:
                self._audit("bind_credential", detail={"name": name, "hosts": wanted})
        return credential.model_copy(update={"hosts": wanted})

    def _remember_mask(self, name: str) -> None:
        """Conversations still hold a secret's mask after it has been deleted or made plain."""
        if name in self._store.credentials.secret_names():
            self._store.credentials.add_masks([name])

    def _get(self, name: str) -> Credential:
        known = {credential.name: credential for credential in self.list()}
        if name not in known:
            raise NotFound.among("credential", name, known, "`toolkiln credentials list` shows them all.")
        return known[name]


def _cannot_be_both(name: str) -> ToolkilnError:
    return ToolkilnError(f"{name} cannot be both a plain setting and bound to hosts. Nothing was changed.")


def _host(text: str) -> str:
    try:
        grant = HostGrant.parse(text)
    except ValueError:
        form = "Write name, *.name or name:port, with no scheme or path."
        raise ToolkilnError(f"{text[:100]!r} is not a host. {form} Nothing was changed.") from None
    return str(grant)
