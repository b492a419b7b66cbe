"""Checks a database's URL, and gives it one spelling. No message repeats the URL, which may hold a password."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from toolkiln.domain.errors import ToolkilnError

SCHEMES = ("postgresql", "postgres", "mysql", "mariadb", "sqlite")

_ENGINES = {"postgres": "postgresql", "mariadb": "mysql"}
_PORTS = {"postgresql": 5432, "mysql": 3306}
_SOCKET_OPTIONS = {"postgresql": "host", "mysql": "unix_socket"}
_SSL_MODES = ("disable", "prefer", "require", "verify-ca", "verify-full")
_SQLITE = "sqlite:///"
_BAD = (
    "The database's URL cannot be used. "
    "Write it as postgresql://USER@HOST:PORT/NAME, mysql://USER@HOST:PORT/NAME or sqlite:///PATH."
)
_HAS_PASSWORD = "The database's URL holds a password. Leave it out, and name a stored credential with --credential."


@dataclass(frozen=True)
class Address:
    engine: str
    user: str
    host: str
    port: int
    database: str
    options: dict[str, str]

    @property
    def socket(self) -> str | None:
        return self.options.get(_SOCKET_OPTIONS[self.engine])

    @property
    def sslmode(self) -> str:
        return self.options.get("sslmode", "prefer")

    @property
    def verifies(self) -> bool:
        return self.sslmode.startswith("verify")


def checked_url(url: str) -> str:
    url = url.strip()
    if not url.isprintable() or "%00" in url:
        raise ToolkilnError(_BAD)
    if url.lower().startswith(_SQLITE):
        return _SQLITE + quote(str(_sqlite_file(url[len(_SQLITE) :])), errors="surrogateescape")
    address = address_of(url)
    options = _checked_options(address)
    host = f"[{address.host}]" if ":" in address.host else address.host
    port = "" if address.port == _PORTS[address.engine] else f":{address.port}"
    query = f"?{urlencode(sorted(options.items()), safe='/')}" if options else ""
    return f"{address.engine}://{quote(address.user, safe='')}@{host}{port}/{quote(address.database, safe='')}{query}"


def file_of(url: str) -> str | None:
    return unquote(url.removeprefix(_SQLITE), errors="surrogateescape") if url.startswith(_SQLITE) else None


def address_of(url: str) -> Address:
    # Before parsing, since a / or a # in a password would end the host early.
    if re.match(r"[^/]*//[^/@:\[]*:.*@", url):
        raise ToolkilnError(_HAS_PASSWORD)
    try:
        parts = urlsplit(url)
        port, pairs = parts.port, parse_qsl(parts.query, keep_blank_values=True, strict_parsing=True)
    except ValueError:
        raise ToolkilnError(_BAD) from None
    options = dict(pairs)
    if parts.password is not None or options.keys() & {"password", "passwd"}:
        raise ToolkilnError(_HAS_PASSWORD)
    engine, host, database = _ENGINES.get(parts.scheme, parts.scheme), parts.hostname or "", parts.path[1:]
    is_whole = engine in _PORTS and parts.username and database and port != 0
    is_clear = re.fullmatch(r"[\w.:-]*", host) and "/" not in database and len(options) == len(pairs)
    if not (is_whole and is_clear) or parts.fragment:
        raise ToolkilnError(_BAD)
    return Address(engine, unquote(parts.username or ""), host, port or _PORTS[engine], unquote(database), options)


def _checked_options(address: Address) -> dict[str, str]:
    options, socket_option = dict(address.options), _SOCKET_OPTIONS[address.engine]
    if unknown := sorted(options.keys() - {"sslmode", "sslrootcert", socket_option}):
        raise ToolkilnError(
            f"The URL's option {unknown[0][:40]!r} is not allowed. Use only sslmode, sslrootcert and {socket_option}."
        )
    if address.sslmode not in _SSL_MODES:
        raise ToolkilnError(f"The URL's sslmode is not known. Use one of {', '.join(_SSL_MODES)}.")
    if address.sslmode == "prefer":
        options.pop("sslmode", None)
    if address.socket is None and not address.host:
        raise ToolkilnError(_BAD)
    # To libpq, a comma starts another host.
    if address.socket is not None and (address.host or not re.fullmatch(r"/[^,]*", address.socket)):
        raise ToolkilnError(
            f"The option {socket_option} takes the absolute path of a socket, in place of a host. "
            f"Write {address.engine}://USER@/NAME?{socket_option}=/PATH."
        )
    if (authority := options.pop("sslrootcert", None)) is not None and not address.verifies:
        raise ToolkilnError("The option sslrootcert needs sslmode=verify-full or sslmode=verify-ca. Add one.")
    if authority not in (None, "system"):
        options["sslrootcert"] = str(_existing(str(authority)))
    return options


def _sqlite_file(path: str) -> Path:
    if "?" in path:
        raise ToolkilnError("A SQLite URL takes no options. Leave them out; a ? in a file's name is written %3F.")
    path = unquote(path, errors="surrogateescape")
    return _existing(path, f"/{path}")


def _existing(*readings: str) -> Path:
    for reading in readings:
        try:
            if (file := Path(reading).expanduser()).is_file():
                return file.resolve()
        except (OSError, RuntimeError):
            continue
    raise ToolkilnError(f"There is no file at {readings[0]!r}. Check the path and its permissions.")
