"""The certificate authorities that toolkiln and its tools trust: the machine's, and the operator's private one."""

import contextlib
import os
import re
import ssl
from functools import lru_cache
from pathlib import Path

_CLIENTS_OWN = ("REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE")
# Only certificates are copied, since such a file may hold a key too.
_CERTIFICATE = re.compile(rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]+-----END (?:TRUSTED )?CERTIFICATE-----")
# OpenSSL trusts only the files that a folder holds under their hashes.
_HASHED = "????????.[0-9]*"


def built_in() -> list[str]:
    """Where this Python looks when no variable says otherwise. A conda Python keeps its own."""
    defaults = ssl.get_default_verify_paths()
    return [defaults.openssl_cafile, defaults.openssl_capath]


def trusted(private: Path | None) -> ssl.SSLContext:
    """For the host's own connections. Raises OSError if a file cannot be read."""
    from httpcore2 import default_ssl_context

    made = default_ssl_context()
    if private:
        made.load_verify_locations(private)
    return made


def context(private: Path | None, own: str | None = "") -> ssl.SSLContext:
    """For a relayed request. `own` is whom the tool's client trusts, as in `Tls.authorities`."""
    return _context(private, own, *map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR", *_CLIENTS_OWN)))


@lru_cache(maxsize=8)
def _context(private: Path | None, own: str | None, _file: str, _folder: str, *clients_own: str) -> ssl.SSLContext:
    if own == "":
        made = trusted(private)
        # A tool whose credential becomes bound must still reach the servers that its client did.
        made.load_default_certs()
        for certificates in filter(None, (_in(Path(path)) for path in clients_own if path)):
            made.load_verify_locations(cadata=certificates.decode())
        return made
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if own is None:
        made.check_hostname, made.verify_mode = False, ssl.CERT_NONE
    else:
        made.load_verify_locations(cadata=own)
    return made


def bundles(private: Path | None) -> dict[str, bytes]:
    """Each variable that a tool's clients need, and the content of the file that it should name."""
    named = {variable: _in(Path(path)) for variable in _CLIENTS_OWN if (path := os.environ.get(variable))}
    if not (private or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        return named
    defaults = ssl.get_default_verify_paths()
    folders = os.environ.get("SSL_CERT_DIR", defaults.openssl_capath).split(os.pathsep)
    hosts = b"".join(_in(Path(place)) for place in (defaults.cafile, *folders) if place)
    if not private:
        return named | {"SSL_CERT_FILE": hosts}
    extra = private.read_bytes()
    return {variable: named.get(variable, hosts) + extra for variable in ("SSL_CERT_FILE", *_CLIENTS_OWN)}


def _in(place: Path) -> bytes:
    found = []
    for file in sorted(place.glob(_HASHED)) if place.is_dir() else [place]:
        # OpenSSL passes over what it cannot read too.
        with contextlib.suppress(OSError):
            found += _CERTIFICATE.findall(file.read_bytes())
    return b"".join(certificate + b"\n" for certificate in found)
