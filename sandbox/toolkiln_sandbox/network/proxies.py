"""HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, read in one way for tools, connections, servers and the model."""

import base64
import errno
import ipaddress
import socket
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from toolkiln_sandbox.hosts import HostGrant

UNUSABLE = (
    "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names a proxy that cannot be used. "
    "Write it as http://HOST:PORT or socks5://HOST:PORT"
)


def are_set() -> bool:
    return not {"http", "https", "all"}.isdisjoint(_variables())


def for_endpoint(scheme: str, name: str, port: int | None) -> str | None:
    """The proxy's URL, or None to go direct. To a proxy, this machine's own addresses would mean the proxy's."""
    variables = _variables()
    proxy = variables.get(scheme) or variables.get("all")
    if not proxy or _is_this_machine(name) or _is_exempt(name, port, variables):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def login_of(proxy: str) -> tuple[str, str] | None:
    parts = urlsplit(proxy)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def shown(proxy: str) -> str:
    """Without its login."""
    return proxy.partition("://")[2].rpartition("@")[2].rstrip("/")


def tunnel(proxy: str, name: str, port: int, seconds: float) -> socket.socket:
    """A connection to `name` through an http:// proxy."""
    import http.client

    login = login_of(proxy)
    headers = {"Proxy-Authorization": f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"} if login else {}
    try:
        parts = urlsplit(proxy)
        client = http.client.HTTPConnection(parts.hostname or "", parts.port or 80, timeout=seconds)
        client.set_tunnel(name, port, headers)
        client.connect()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise OSError(errno.EHOSTUNREACH, f"the proxy {shown(proxy)} gave no way there ({error})") from None
    connection: socket.socket = client.sock
    return connection


def _variables() -> dict[str, str]:
    from urllib.request import getproxies_environment

    return getproxies_environment()


def _is_this_machine(name: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(name)
        return address.is_loopback or address.is_unspecified
    return name == "localhost" or name.endswith(".localhost")


def _is_exempt(name: str, port: int | None, variables: dict[str, str]) -> bool:
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    # The standard library knows names and ports, but not `*.name` or ranges such as 10.0.0.0/8.
    entries = [entry.strip().replace("*.", ".") for entry in variables.get("no", "").split(",")]
    for entry in entries:
        with suppress(ValueError):
            if ipaddress.ip_address(name) in ipaddress.ip_network(entry, strict=False):
                return True
    return bool(proxy_bypass_environment(str(HostGrant(name, port)), {"no": ",".join(entries)}))
