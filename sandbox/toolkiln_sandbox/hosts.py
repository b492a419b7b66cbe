"""Host grants: `name`, `*.name` or `name:port`."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass

_WEB_PORTS = (80, 443)
_GRANT = re.compile(r"(?P<wildcard>\*\.)?(?P<name>\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?")


@dataclass(frozen=True)
class HostGrant:
    name: str
    port: int | None = None
    wildcard: bool = False

    @classmethod
    def parse(cls, text: str) -> "HostGrant":
        """Raises ValueError for anything else, such as a URL."""
        match = _GRANT.fullmatch(text.strip())
        if match is None or not 0 < int(match["port"] or 1) < 65536:
            raise ValueError(text)
        grant = cls(normal_name(match["name"]), int(match["port"] or 0) or None, bool(match["wildcard"]))
        if not grant.name or (grant.wildcard and ("." not in grant.name or is_address(grant.name))):
            raise ValueError(text)
        return grant

    @classmethod
    def for_endpoint(cls, name: str, port: int) -> "HostGrant":
        return cls(name, None if port in _WEB_PORTS else port)

    def allows(self, name: str, port: int) -> bool:
        named = name.endswith(f".{self.name}") if self.wildcard else name == self.name
        return named and port in ((self.port,) if self.port else _WEB_PORTS)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{'*.' if self.wildcard else ''}{name}{f':{self.port}' if self.port else ''}"


def normal_name(name: str) -> str:
    """One spelling for each host. Raises ValueError for text that is no host name."""
    name = name.strip("[]").lower().removesuffix(".")
    if is_address(name):
        return str(ipaddress.ip_address(name))
    encoded = name.encode("idna").decode()
    # A NUL would end the name early in the resolver, after the suffix had been checked.
    if not re.fullmatch(r"[a-z0-9_.-]{1,253}", encoded):
        raise ValueError(name)
    return encoded


def is_address(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name) is not None
    return False
