"""Streamable HTTP. The SDK follows a redirect only within the origin, so the credential goes nowhere else."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.calls.remote.endpoint import MESSAGE_BYTES, TOO_LARGE, Endpoint, Trouble
from toolkiln.services.connections import signing
from toolkiln.services.connections.faults import Fault
from toolkiln.services.connections.urls import base_of
from toolkiln_sandbox.network import authorities, proxies
from toolkiln_sandbox.network.egress import reach
from toolkiln_sandbox.traffic import Request


class Rejected(httpx2.RequestError):
    """The SDK fails one request for this kind of error, and the whole connection for any other."""


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Any]:
    url = str(endpoint.server.url)
    await anyio.to_thread.run_sync(_check_address, endpoint, httpx2.URL(url), abandon_on_cancel=True)
    async with (
        httpx2.AsyncClient(
            # Uncompressed, so that the size limit counts what is really held.
            headers={"Accept-Encoding": "identity", **_credentials(endpoint)},
            timeout=endpoint.server.timeout * 2,
            transport=_Checked(endpoint, httpx2.URL(url)),
            trust_env=False,
        ) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=MESSAGE_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class _Checked(httpx2.AsyncHTTPTransport):
    def __init__(self, endpoint: Endpoint, url: httpx2.URL) -> None:
        try:
            proxy = proxies.for_endpoint(url.scheme, url.host, url.port)
            super().__init__(verify=authorities.trusted(endpoint.egress.private_ca), proxy=proxy)
        except (ValueError, httpx2.InvalidURL):
            raise Trouble(f"cannot be reached: {proxies.UNUSABLE}") from None
        self._endpoint = endpoint

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        connection = self._endpoint.connection
        if connection and base_of(connection.url).holds(base_of(str(request.url)).origin, request.url.path):
            response = await self._send_signed(request, connection)
        else:
            response = await super().handle_async_request(request)
        try:
            _check_response(response)
        except Rejected:
            await response.aclose()
            raise
        return response

    async def _send_signed(self, request: httpx2.Request, connection: ConnectionOptions) -> httpx2.Response:
        secret = await self._secret(None)
        response = await super().handle_async_request(_signed(request, connection, secret))
        if response.status_code != 401 or connection.auth != "oauth":
            return response
        await response.aclose()
        return await super().handle_async_request(_signed(request, connection, await self._secret(secret)))

    async def _secret(self, rejected: str | None) -> str:
        assert self._endpoint.secret_for is not None
        try:
            return await anyio.to_thread.run_sync(self._endpoint.secret_for, rejected, abandon_on_cancel=True)
        except (Fault, ToolkilnError) as fault:
            raise Rejected(f"cannot be signed in to. {fault}") from None


def _signed(request: httpx2.Request, connection: ConnectionOptions, secret: str) -> httpx2.Request:
    plain = Request(request.method, "", request.url.raw_path.decode(), tuple(request.headers.multi_items()), b"")
    signed = signing.signed(plain, connection, secret)
    url = request.url.copy_with(raw_path=signed.target.encode())
    return httpx2.Request(
        request.method, url, headers=signed.headers, stream=request.stream, extensions=request.extensions
    )


def _check_address(endpoint: Endpoint, url: httpx2.URL) -> None:
    try:
        reaches = set(map(reach, endpoint.egress.resolver(url.host)))
    except OSError:
        # A proxy may still know the name, and if there is none, connecting says so.
        reaches = set()
    if "link-local" in reaches and not endpoint.egress.allow_link_local:
        raise Trouble(
            "has a link-local address, where clouds serve their own credentials. "
            "Only the operator can allow that, with TOOLKILN_ALLOW_LINK_LOCAL=true"
        )
    has_secret = endpoint.secrets or endpoint.server.inline or endpoint.connection
    if has_secret and url.scheme == "http" and endpoint.egress.may_be_public(url.host, url.port):
        raise Trouble("may be on the internet, where http:// would expose its credential. Use https://")


def _credentials(endpoint: Endpoint) -> dict[str, str]:
    headers = {}
    for name, value in endpoint.secrets.items():
        if not (value.isascii() and value.isprintable()):
            raise Trouble(f"cannot be sent {name}, since a header holds only one line of ASCII. Set it again")
        if header := endpoint.server.headers.get(name):
            headers[header] = value
        else:
            headers["Authorization"] = f"Bearer {value.removeprefix('Bearer ')}"
    return headers


def _check_response(response: httpx2.Response) -> None:
    status = response.status_code
    if status in (401, 403):
        raise Rejected(f"refused access (HTTP {status}). Check that it has the right credential")
    if status in (429, 502, 503, 504):
        raise Rejected(f"is not available (HTTP {status}). Try again later")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise Rejected("compressed its answer, although it was asked not to")
    if not response.headers.get("content-type", "").startswith("text/event-stream") or status != 200:
        response.stream = _Limited(cast("httpx2.AsyncByteStream", response.stream))


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MESSAGE_BYTES:
                raise Rejected(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
