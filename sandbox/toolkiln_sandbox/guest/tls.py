"""On a relayed connection it is the host that meets the server, so the client's TLS is left out here.

The client's choice of authorities goes to the host. They are read only once they are needed, which saves a signed
request the slowest part of a short call.
"""

import os
import socket
import ssl
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from toolkiln_sandbox.guest import relay, sockets

_real_wrap_socket, _real_wrap_bio = ssl.SSLContext.wrap_socket, ssl.SSLContext.wrap_bio
_real_load_cert_chain = ssl.SSLContext.load_cert_chain
_with_identity: weakref.WeakSet[ssl.SSLContext] = weakref.WeakSet()
_unread: weakref.WeakKeyDictionary[ssl.SSLContext, list[Callable[[ssl.SSLContext], None]]] = weakref.WeakKeyDictionary()


def install() -> None:
    methods = {"wrap_socket": _wrap_socket, "wrap_bio": _wrap_bio, "load_cert_chain": _load_cert_chain}
    for name, method in methods.items():
        setattr(ssl.SSLContext, name, method)
    for name in ("load_verify_locations", "set_default_verify_paths"):
        setattr(ssl.SSLContext, name, _put_off(getattr(ssl.SSLContext, name)))
    for name in ("get_ca_certs", "cert_store_stats"):
        setattr(ssl.SSLContext, name, _after_reading(getattr(ssl.SSLContext, name)))


def _put_off(load: Callable[..., None]) -> Callable[..., None]:
    def later(self: ssl.SSLContext, *args: Any, **kwargs: Any) -> None:
        _unread.setdefault(self, []).append(lambda context: load(context, *args, **kwargs))

    return later


def _after_reading(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: method(_read(self), *args, **kwargs)


def _read(context: ssl.SSLContext) -> ssl.SSLContext:
    # Dropped only afterwards, so that another thread never goes on with half of them.
    for load in _unread.get(context, ()):
        load(context)
    _unread.pop(context, None)
    return context


def _load_cert_chain(self: ssl.SSLContext, *args: Any, **kwargs: Any) -> None:
    _real_load_cert_chain(self, *args, **kwargs)
    _with_identity.add(self)


def _secure(line: relay.Line, context: ssl.SSLContext, name: str | None) -> None:
    if context in _with_identity:
        # The host cannot present the tool's client certificate.
        line.refuse()
    authorities: str | None = ""
    if not line.is_signed:
        trusted = map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True))
        authorities = None if context.verify_mode == ssl.CERT_NONE else "".join(trusted)
    line.tls = {"server_name": name, "authorities": authorities}


def _wrap_socket(self: ssl.SSLContext, sock: socket.socket, *args: Any, **kwargs: Any) -> socket.socket:
    if not (line := relay.lines.get(os.fstat(sock.fileno()).st_ino)):
        return _real_wrap_socket(_read(self), sock, *args, **kwargs)
    name = _server_name(args, kwargs, position=3)
    _secure(line, self, name)
    timeout = sock.gettimeout()
    plain = _PlainSocket(sock.family, sock.type, sock.proto, sock.detach())
    plain.settimeout(timeout)
    plain.context, plain.server_hostname = self, name
    return plain


def _wrap_bio(self: ssl.SSLContext, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *args: Any, **kwargs: Any) -> Any:
    plain = partial(_PlainObject, self, _server_name(args, kwargs, position=1), incoming, outgoing)
    return _Undecided(_real_wrap_bio(self, incoming, outgoing, *args, **kwargs), incoming, plain)


def _server_name(args: tuple[Any, ...], kwargs: dict[str, Any], position: int) -> str | None:
    name = args[position] if len(args) > position else kwargs.get("server_hostname")
    return sockets.as_text(name) if name else None


class _Plain:
    """What clients ask of a TLS connection."""

    context: ssl.SSLContext
    server_hostname: str | None
    server_side = False

    def do_handshake(self) -> None:
        pass

    def getpeercert(self, binary_form: bool = False) -> Any:
        # Some clients compare the name themselves. The host has checked the real certificate.
        names = (("DNS", self.server_hostname), ("IP Address", self.server_hostname))
        return b"" if binary_form else {"subjectAltName": names}

    def version(self) -> str:
        return "TLSv1.3"

    def selected_alpn_protocol(self, *_: object) -> None:
        return None

    cipher = compression = get_channel_binding = shared_ciphers = selected_alpn_protocol


class _PlainSocket(_Plain, socket.socket):
    pass


class _PlainObject(_Plain):
    def __init__(
        self, context: ssl.SSLContext, name: str | None, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO
    ) -> None:
        self.context, self.server_hostname, self._incoming, self.write = context, name, incoming, outgoing.write

    def read(self, size: int = 1024, buffer: Any = None) -> bytes | int:
        if not (self._incoming.pending or self._incoming.eof):
            raise ssl.SSLWantReadError
        data = self._incoming.read(size)
        if buffer is None:
            return data
        buffer[: len(data)] = data
        return len(data)

    def pending(self) -> int:
        return self._incoming.pending

    def unwrap(self) -> None:
        pass


class _Undecided:
    """An async client's TLS does not know its socket. So it begins a real handshake, and sees who answers."""

    def __init__(self, real: ssl.SSLObject, incoming: ssl.MemoryBIO, plain: Callable[[], _PlainObject]) -> None:
        self._inner: ssl.SSLObject | _PlainObject = real
        self._incoming, self._plain, self._is_decided = incoming, plain, False

    def do_handshake(self) -> None:
        if not self._is_decided and self._incoming.pending:
            self._is_decided, first = True, self._incoming.read()
            if first.startswith(relay.GREETING) and (line := relay.lines.get(int(first.split()[-1]))):
                self._inner = plain = self._plain()
                _secure(line, plain.context, plain.server_hostname)
            else:
                _read(self._inner.context)
                self._incoming.write(first)
        self._inner.do_handshake()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)
