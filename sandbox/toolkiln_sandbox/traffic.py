"""What a run asks of the world outside, and the mediator that answers it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.outcome import RunFailed

if TYPE_CHECKING:
    from toolkiln_sandbox.network.outlet import Outlet

Headers = tuple[tuple[str, str], ...]
Route = Literal["direct", "relayed", "signed"]
"""A connection of the tool's own; requests as messages; or those, with the host alone deciding whom to trust."""

USUAL_PORTS = {"http": 80, "https": 443}
_ONE_HOP = {
    *("connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "expect"),
    *("proxy-authorization", "proxy-authenticate"),
}
_COMPRESSIONS = {"gzip", "deflate", "br", "zstd", "compress", "dcb", "dcz", "bzip2", "xz", "lzma", "lz4", "snappy"}


@dataclass(frozen=True)
class Tls:
    server_name: str | None = None
    authorities: str | None = ""
    """Whom the tool's client trusts, as PEM. Empty: those that the host does. None: it checks nothing."""


@dataclass
class Client:
    """The tool's end of a relayed request, which gets nothing of the reply until that is whole."""

    timeout: float | None = None
    """How long it waits for a silent server, if that is known."""
    reassure: Callable[[], None] = lambda: None
    """Starts its timeout afresh."""
    sent_at: float | None = None
    """When the last of its request left for the server, by the monotonic clock."""


@dataclass(frozen=True)
class Request:
    method: str
    origin: str
    """Where the connection leads, whatever the Host header says: `https://name` or `http://name:port`."""
    target: str
    headers: Headers
    body: bytes
    tls: Tls | None = None
    client: Client = field(default_factory=Client, compare=False, repr=False)

    @property
    def scheme(self) -> str:
        return self.origin.partition("://")[0]

    @cached_property
    def endpoint(self) -> tuple[str, int]:
        return endpoint_of(self.origin)


@dataclass(frozen=True)
class Response:
    status: int
    reason: str
    headers: Headers
    body: bytes


@dataclass(frozen=True)
class Query:
    connection: str
    sql: str
    parameters: dict[str, Any]
    """As `guest.cells` packs them."""
    writes: bool


def origin_of(scheme: str, name: str, port: int | None) -> str:
    return f"{scheme}://{HostGrant(name, None if port == USUAL_PORTS[scheme] else port)}"


def endpoint_of(origin: str) -> tuple[str, int]:
    scheme, _, host = origin.partition("://")
    place = HostGrant.parse(host)
    return place.name, place.port or USUAL_PORTS[scheme]


def header(headers: Headers, name: str) -> str:
    return ", ".join(value for key, value in headers if key.lower() == name)


def end_to_end(headers: Headers, *also_without: str) -> Headers:
    unwanted = _ONE_HOP.union(also_without)
    return tuple((key, value) for key, value in headers if key.lower() not in unwanted)


def compressions(headers: Headers) -> list[str]:
    """Servers also put other things under Content-Encoding, such as a charset, and clients pass over those."""
    named = (name.strip().removeprefix("x-") for name in header(headers, "content-encoding").lower().split(","))
    return [name for name in named if name in _COMPRESSIONS]


def decompressed(response: Response, most_bytes: int, *, even_if_stored: bool = False) -> Response:
    """Some servers compress unasked, and that would hide the secrets in a reply."""
    plain = tuple(pair for pair in response.headers if pair[0].lower() != "content-encoding")
    # S3 stores a file with its encoding, and its clients expect the stored bytes.
    stays = header(response.headers, "x-amz-request-id") and not even_if_stored
    if stays or compressions(response.headers) not in (["gzip"], ["deflate"]):
        return response
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        body = inflater.decompress(response.body, most_bytes)
    except zlib.error:
        return response
    return replace(response, headers=plain, body=body) if inflater.eof and not inflater.unused_data else response


class Blocked(Exception):
    """The tool has no grant for this. The message says which grant or setting would allow it."""

    def __init__(self, what: str, message: str) -> None:
        super().__init__(message)
        self.what = what


class Unreachable(OSError):
    """Nothing was sent."""


class Withheld(RunFailed):
    """Ends the run at once, so that the tool cannot catch it and carry on."""


class Mediator:
    """As it stands, it lets through what the policy grants. It is called from several threads at once.

    Each method may raise `Blocked`, `Withheld`, or OSError to break the tool's connection.
    """

    relays = False
    """Whether `route` can give anything but "direct"."""

    def route(self, name: str, port: int) -> Route:
        return "direct"

    def request(self, request: Request, outlet: "Outlet") -> Response:
        return outlet.send(request)

    def query(self, query: Query, outlet: "Outlet") -> dict[str, Any]:
        """Gives a `result`, or an `error` for the tool to catch."""
        name = query.connection[:100]
        raise Blocked(name, f'{name} is not granted. Add "{name}" to `connections` under [tool.toolkiln].')

    def unreadable(self, endpoint: str) -> Withheld:
        """A relayed connection has turned out to carry something that the host cannot read."""
        return Withheld(
            "connection",
            f"The connection to {endpoint} is not HTTP, or it uses a client certificate, so it cannot be relayed.",
        )
