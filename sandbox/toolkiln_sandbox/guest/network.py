"""Lets unmodified HTTP clients work in a process that cannot open a socket.

`connect` asks the host, which checks the name, connects, and passes the descriptor back. This is a
convenience and not the boundary: a tool that undoes it meets the seccomp filter.
"""

import errno
import os
import socket
import sys
from typing import Any

from toolkiln_sandbox.guest import host

_real_init = socket.socket.__init__
_real_connect = socket.socket.connect
_real_setsockopt = socket.socket.setsockopt
_INTERNET = (-1, socket.AF_INET, socket.AF_INET6)


def install() -> None:
    # Patched in place, because `ssl.SSLSocket` may already have subclassed it.
    for name, method in (("__init__", _init), ("connect", _connect), ("setsockopt", _setsockopt)):
        setattr(socket.socket, name, method)
    vars(socket)["getaddrinfo"] = _getaddrinfo


def _connect(self: socket.socket, address: Any) -> None:
    if not isinstance(address, tuple):
        return _real_connect(self, address)
    question = {"connect": [as_text(address[0]), address[1]], "is_mail": _called_by("smtplib")}
    refusal, descriptors = host.ask(question, descriptors=1)
    if refusal:
        raise OSError(refusal["errno"], refusal["error"])
    os.dup2(descriptors[0], self.fileno(), inheritable=False)
    os.close(descriptors[0])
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


def _called_by(module: str) -> bool:
    frame = sys._getframe() if module in sys.modules else None
    while frame and frame.f_globals.get("__name__") != module:
        frame = frame.f_back
    return frame is not None
