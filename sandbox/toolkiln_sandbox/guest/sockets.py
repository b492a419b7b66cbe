"""Lets unmodified HTTP clients work in a process that cannot open a socket.

`connect` asks the host, which checks the name. It then passes a connected socket in, or has the connection end at
`relay`. This is a convenience and not the boundary: a tool that undoes it meets the seccomp filter.
"""

import errno
import os
import socket
import sys
from typing import TYPE_CHECKING, Any

from toolkiln_sandbox.guest import host

if TYPE_CHECKING:
    from toolkiln_sandbox.guest.relay import Relay

_real_init = socket.socket.__init__
_real_connect = socket.socket.connect
_real_setsockopt = socket.socket.setsockopt
_INTERNET = (-1, socket.AF_INET, socket.AF_INET6)
_HTTP_CLIENTS = {"http", "urllib3", "httpcore", "httpcore2", "anyio", "aiohttp", "aiohappyeyeballs"}
_relay: "Relay | None" = None


def install() -> None:
    # Patched in place, because `ssl.SSLSocket` may already have subclassed it.
    for name, method in (("__init__", _init), ("connect", _connect), ("setsockopt", _setsockopt)):
        setattr(socket.socket, name, method)
    vars(socket)["getaddrinfo"] = _getaddrinfo


def relay_through(started: "Relay") -> None:
    global _relay
    _relay = started
    for method in ("getpeername", "getsockname"):
        _give_an_address(method)


def finish() -> None:
    if _relay:
        _relay.finish()


def _connect(self: socket.socket, address: Any) -> None:
    if not isinstance(address, tuple):
        return _real_connect(self, address)
    wanted = {"name": as_text(address[0]), "port": address[1], "speaks": _protocol(self)}
    answer = host.ask({"connect": wanted})
    if answer.descriptors:
        [descriptor] = answer.descriptors
    elif _relay:
        descriptor = _relay.open(
            wanted | {"timeout": self.gettimeout() or None}, is_signed=answer.message["route"] == "signed"
        )
    else:
        raise OSError(errno.ENETUNREACH, "the sandbox gave no connection")
    os.dup2(descriptor, self.fileno(), inheritable=False)
    os.close(descriptor)
    return self.settimeout(self.gettimeout())


def _init(self: socket.socket, family: int = -1, type: int = -1, proto: int = -1, fileno: Any = None) -> None:
    if fileno is None and family in _INTERNET and type in (-1, socket.SOCK_STREAM):
        # Half of a unix pair holds the place until the host's connection replaces it.
        placeholder, other = socket.socketpair()
        other.close()
        family, type = socket.AF_INET if family == -1 else family, socket.SOCK_STREAM
        proto, fileno = socket.IPPROTO_TCP, placeholder.detach()
    _real_init(self, family, type, proto, fileno)


def _setsockopt(self: socket.socket, *arguments: Any) -> None:
    try:
        _real_setsockopt(self, *arguments)
    except OSError as error:
        # The placeholder takes no TCP options; the host sets TCP_NODELAY itself.
        if error.errno not in (errno.EOPNOTSUPP, errno.ENOPROTOOPT, errno.EINVAL):
            raise


def _getaddrinfo(host: Any, port: Any, *_args: Any, **_kwargs: Any) -> list[Any]:
    """Hand the name back unresolved, so that the host sees the name and not an address."""
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (as_text(host), int(port or 0)))]


def as_text(name: Any) -> str:
    return name.decode() if isinstance(name, bytes) else str(name)


def _protocol(connecting: socket.socket) -> str:
    """Going by who is connecting. A socket that has its TLS already is no HTTP client's."""
    callers, frame = set(), sys._getframe().f_back
    while frame:
        callers.add(str(frame.f_globals.get("__name__")).partition(".")[0])
        frame = frame.f_back
    if "smtplib" in callers or type(connecting).__module__ == "ssl":
        return "other"
    return "http" if callers & _HTTP_CLIENTS else "unknown"


def _give_an_address(method: str) -> None:
    """A unix pair has none, and clients expect a host and a port."""
    real = getattr(socket.socket, method)

    def address(self: socket.socket) -> Any:
        return real(self) or ("" if self.family == socket.AF_UNIX else ("127.0.0.1", 0))

    setattr(socket.socket, method, address)
