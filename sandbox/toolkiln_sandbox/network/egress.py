"""Which connections the host will make for a tool. This runs outside the tool's process."""

import ipaddress
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.network import proxies
from toolkiln_sandbox.policy import Policy
from toolkiln_sandbox.traffic import Blocked

if TYPE_CHECKING:
    from toolkiln_sandbox.network.upstream import Upstream

CONNECT_SECONDS = 10

Resolver = Callable[[str], list[str]]
Reach = Literal["public", "internal", "link-local"]

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Clouds that serve instance metadata from outside the link-local ranges.
_METADATA = {ipaddress.ip_address("fd00:ec2::254"), ipaddress.ip_address("100.100.100.200")}


def system_resolver(name: str) -> list[str]:
    found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[4][0]) for address in found))


class Egress:
    def __init__(
        self, resolver: Resolver = system_resolver, *, allow_link_local: bool = False, private_ca: Path | None = None
    ) -> None:
        self.resolver, self.allow_link_local, self.private_ca = resolver, allow_link_local, private_ca
        self._lock = threading.Lock()
        self._upstream: Upstream | None = None

    @property
    def upstream(self) -> "Upstream":
        # Only a relayed request pays for loading the HTTP client.
        from toolkiln_sandbox.network.upstream import Upstream

        with self._lock:
            self._upstream = self._upstream or Upstream(self, self.private_ca)
            return self._upstream

    def close(self) -> None:
        if self._upstream:
            self._upstream.close()

    def is_internal(self, host: str) -> bool:
        """Whether a grant names an internal host today. One that does not resolve counts as public."""
        grant = HostGrant.parse(host)
        try:
            return not grant.wildcard and any(reach(found) != "public" for found in self.resolver(grant.name))
        except OSError:
            return False

    def may_be_public(self, name: str, port: int | None) -> bool:
        """For plain HTTP. A name that only the proxy can look up counts as public, since nothing shows otherwise."""
        try:
            return "public" in map(reach, self.resolver(name))
        except OSError:
            # With no proxy, connecting says what is wrong.
            return bool(proxies.for_endpoint("http", name, port))

    def addresses(self, name: str, port: int, *, may_be_internal: bool) -> list[str]:
        """The checked addresses of `name`. Connect to these, so that no second look-up can differ."""
        wanted, found = str(HostGrant.for_endpoint(name, port)), self.resolver(name)
        reaches = set(map(reach, found))
        if "link-local" in reaches and not self.allow_link_local:
            raise Blocked(
                wanted,
                f"{wanted} has a link-local address, where clouds serve their own credentials. "
                "Only the operator can allow that, with TOOLKILN_ALLOW_LINK_LOCAL=true.",
            )
        if reaches != {"public"} and not may_be_internal:
            raise Blocked(
                wanted,
                f"{wanted} has an internal address, but was approved as a public host or through a wildcard. "
                f'If that address is right, list "{wanted}" under `hosts` and add the tool again.',
            )
        return found

    def check_behind_proxy(self, name: str, port: int, *, may_be_internal: bool) -> None:
        """A name that only the proxy can look up is left to the proxy."""
        with suppress(OSError):
            self.addresses(name, port, may_be_internal=may_be_internal)


def may_be_internal(name: str, port: int, policy: Policy) -> bool:
    """Raises `Blocked` for a host that is not granted at all."""
    granted = grants_for(name, port, policy.hosts)
    return any(host in policy.internal_hosts for host, grant in granted.items() if not grant.wildcard)


def grants_for(name: str, port: int, hosts: tuple[str, ...]) -> dict[str, HostGrant]:
    if granted := {host: grant for host in hosts if (grant := HostGrant.parse(host)).allows(name, port)}:
        return granted
    wanted = str(HostGrant.for_endpoint(name, port))
    raise Blocked(wanted, f'{wanted} is not granted. Add "{wanted}" to `hosts` under [tool.toolkiln].')


def reach(text: str) -> Reach:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_link_local or address in _METADATA:
        return "link-local"
    return "public" if address.is_global and not address.is_multicast else "internal"
