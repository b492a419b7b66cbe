"""What lies under a connection's URL."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

from toolkiln_sandbox.hosts import HostGrant, normal_name
from toolkiln_sandbox.traffic import endpoint_of, origin_of

_ESCAPE = re.compile(r"(?i)%[0-9a-f]{2}")
_HARMLESS_ESCAPE = re.compile(r"(?i)%(?:2[de]|3\d|[46][1-9a-f]|[57][0-9a]|5f|7e)")
# Some servers also read a backslash, an escaped slash or `..;` as a step up.
_STEP_UP = re.compile(r"(?:^|[/\\])\.\.[.\s\0]*(?:$|[/\\;?#])")
_MOST_ESCAPING = 4
_USUAL_PORTS = {"http": 80, "https": 443, "postgresql": 5432, "mysql": 3306}

AMBIGUOUS = "is ambiguous: servers differ on where it leads. Write it without `..`"


@dataclass(frozen=True)
class Base:
    origin: str
    path: str
    """With no slash at its end."""

    @property
    def endpoint(self) -> tuple[str, int]:
        return endpoint_of(self.origin)

    @property
    def host(self) -> str:
        """As a grant."""
        return str(HostGrant.for_endpoint(*self.endpoint))

    def holds(self, origin: str, path: str) -> bool:
        return origin == self.origin and f"{path}/".startswith(f"{self.path}/")

    def __str__(self) -> str:
        return self.origin + self.path


@lru_cache(maxsize=256)
def base_of(url: str) -> Base:
    """Raises ValueError unless it is an http or https URL."""
    parts = urlsplit(url)
    path = normal_path(quote(parts.path, safe="/%:@!$&'()*+,;=") or "/")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or path is None:
        raise ValueError(url)
    return Base(origin_of(parts.scheme, normal_name(parts.hostname), parts.port), path.rstrip("/"))


def hosts_of(*urls: str | None) -> tuple[str, ...]:
    """As grants. A unix socket counts as this machine, and a SQLite file has none."""
    places = [parts for url in urls if url and (parts := urlsplit(url)).scheme in _USUAL_PORTS]
    hosts = (
        HostGrant.for_endpoint(one.hostname or "localhost", one.port or _USUAL_PORTS[one.scheme]) for one in places
    )
    return tuple(dict.fromkeys(map(str, hosts)))


def normal_path(path: str) -> str | None:
    """With its `.` and `..` resolved. None if servers could disagree about where it leads."""
    if not path.startswith("/") or "#" in path:
        return None
    kept: list[str] = []
    path = _HARMLESS_ESCAPE.sub(lambda escape: unquote(escape[0]), path)
    segments = _ESCAPE.sub(lambda escape: escape[0].upper(), path).split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    normal = reading = "/" + "/".join(kept + [""] * (segments[-1] in (".", "..")))
    for _ in range(_MOST_ESCAPING):
        reading = unquote(reading)
    return None if _STEP_UP.search(reading) else normal
