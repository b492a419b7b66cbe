"""What a tool may touch."""

from collections.abc import Mapping
from pathlib import PurePath

from pydantic import Field

from toolkiln.domain.base import Value


class Grants(Value):
    hosts: tuple[str, ...] = ()
    internal_hosts: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()
    connections: tuple[str, ...] = ()
    read: dict[str, str] = Field(default_factory=dict)
    """Each path as the tool spells it, and the real path that it was fixed to."""
    links: dict[str, str] = Field(default_factory=dict)
    """Where each relative path that goes through a link was found. It grants nothing, so no digest covers it."""
    read_posts: tuple[str, ...] = ()
    """Places where a POST only reads, so that a test sends it unasked."""
    packages: tuple[str, ...] = ()
    """The packages that are not on the allowlist."""

    def __bool__(self) -> bool:
        return bool(self.hosts or self.credentials or self.connections or self.read or self.read_posts or self.packages)

    @property
    def systems(self) -> tuple[str, ...]:
        """The hosts and connections that the tool reaches. Tests record what passes there."""
        return self.hosts + self.connections

    def __or__(self, other: "Grants") -> "Grants":
        return Grants(
            hosts=tuple(dict.fromkeys(self.hosts + other.hosts)),
            internal_hosts=tuple(dict.fromkeys(self.internal_hosts + other.internal_hosts)),
            credentials=tuple(dict.fromkeys(self.credentials + other.credentials)),
            connections=tuple(dict.fromkeys(self.connections + other.connections)),
            read=self.read | other.read,
            links={written: at for written, at in self.links.items() if written not in other.read} | other.links,
            read_posts=tuple(dict.fromkeys(self.read_posts + other.read_posts)),
            packages=tuple(dict.fromkeys(self.packages + other.packages)),
        )

    def beyond(self, granted: "Grants") -> "Grants":
        """The part that `granted` does not cover. A host that has become internal is new again."""
        internal = tuple(host for host in self.internal_hosts if host not in granted.internal_hosts)
        return Grants(
            hosts=tuple(host for host in self.hosts if host not in granted.hosts or host in internal),
            internal_hosts=internal,
            credentials=tuple(name for name in self.credentials if name not in granted.credentials),
            connections=tuple(name for name in self.connections if name not in granted.connections),
            read={written: real for written, real in self.read.items() if not granted.covers_path(real)},
            read_posts=tuple(place for place in self.read_posts if place not in granted.read_posts),
            packages=tuple(name for name in self.packages if name not in granted.packages),
        )

    def covers_path(self, real: str) -> bool:
        return any(map(PurePath(real).is_relative_to, self.read.values()))

    def in_words(self, facts: Mapping[str, str] | None = None) -> list[str]:
        """`facts` says more about a connection or a package, by its name."""
        about = {name: f" ({words})" for name, words in (facts or {}).items()}
        internal = " (an internal host, on this machine or a private network)"
        return [
            *(f"connect to {host}{internal * (host in self.internal_hosts)}" for host in self.hosts),
            *(f"use the credential {name}" for name in self.credentials),
            *(f"use the connection {name}{about.get(name, '')}" for name in self.connections),
            *(f"read {real}" for real in self.read.values()),
            *(f"treat a POST to {place} as a read, which tests send without asking" for place in self.read_posts),
            *(f"use the package {name}{about.get(name, '')}" for name in self.packages),
        ]
