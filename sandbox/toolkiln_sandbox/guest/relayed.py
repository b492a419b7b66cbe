"""Lets unmodified HTTP clients speak TLS to the host's relay, in a run that has no network.

Like `network`, this is a convenience. A tool that undoes it still holds nothing but a line to the host.
"""

import socket
import ssl
import weakref
from typing import Any

from toolkiln_sandbox.guest import host, network, repeating

_real_load_cert_chain = ssl.SSLContext.load_cert_chain
_with_identity: weakref.WeakSet[ssl.SSLContext] = weakref.WeakSet()


def install(seed: str) -> None:
    repeating.randomness(seed)
    setattr(ssl.SSLContext, "load_cert_chain", _load_cert_chain)  # noqa: B010 - a method, which mypy guards
    for method, name_position in (("wrap_socket", 4), ("wrap_bio", 3)):
        _redirect(method, name_position)
    for method in ("getpeername", "getsockname"):
        _give_an_address(method)


def _give_an_address(method: str) -> None:
    """A unix pair has none, and clients expect a host and a port."""
    real = getattr(socket.socket, method)

    def address(self: socket.socket) -> Any:
        return real(self) or ("" if self.family == socket.AF_UNIX else ("127.0.0.1", 0))

    setattr(socket.socket, method, address)


def _redirect(method: str, name_position: int) -> None:
    real = getattr(ssl.SSLContext, method)

    def wrap(self: ssl.SSLContext, *args: Any, **kwargs: Any) -> Any:
        name = args[name_position] if len(args) > name_position else kwargs.get("server_hostname")
        return real(_context_for(self, name or ""), *args, **kwargs)

    setattr(ssl.SSLContext, method, wrap)


def _context_for(own: ssl.SSLContext, name: str | bytes) -> ssl.SSLContext:
    """Tell the host whom the tool trusts, since it is the host that will meet the server."""
    authorities = "".join(map(ssl.DER_cert_to_PEM_cert, own.get_ca_certs(binary_form=True)))
    checks = own.verify_mode != ssl.CERT_NONE
    certificate, _ = host.ask(
        {"secure": [network.as_text(name), authorities if checks else None, own in _with_identity]}
    )
    if certificate is None:
        return own
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(cadata=certificate)
    return context


def _load_cert_chain(self: ssl.SSLContext, *args: Any, **kwargs: Any) -> None:
    _real_load_cert_chain(self, *args, **kwargs)
    _with_identity.add(self)
