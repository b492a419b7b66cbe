"""Unmodified clients work through a connection."""

import hashlib

import pytest

from tests.connections.conftest import SECRET
from tests.support.servers import Site

LARGE = bytes(range(256)) * (50 * 4096)
UPLOAD = "bytes(range(256)) * 12_000"
CLIENTS = {
    "urllib": (
        "",
        "return urllib.request.urlopen(urllib.request.Request(url, data)).read()",
    ),
    "requests": (
        "import requests",
        "return requests.post(url, data=iter([data[:9], data[9:]])).content if data else requests.get(url).content",
    ),
    "httpx": (
        "import httpx",
        "return httpx.request('POST' if data else 'GET', url, content=data).content",
    ),
    "httpx async": (
        "import asyncio, httpx",
        "async def send():\n"
        "        async with httpx.AsyncClient() as client:\n"
        "            await asyncio.gather(*(client.get(url.rpartition('/')[0] + '/small') for _ in range(5)))\n"
        "            return (await client.request('POST' if data else 'GET', url, content=data)).content\n"
        "    return asyncio.run(send())",
    ),
}


def digest(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("is_secure", [False, True], ids=["http", "tls"])
@pytest.mark.parametrize("client", CLIENTS)
def test_an_upload_and_a_50_mb_reply(kiln, add, name, tls, client, is_secure):
    imports, send = CLIENTS[client]
    above = f"import hashlib\n{imports}\ndef _send(url, data=None):\n    {send}"
    body = f"return hashlib.sha256(_send(os.environ[VARIABLE] + path, {UPLOAD} if path == '/up' else None)).hexdigest()"
    with Site(tls if is_secure else None) as site:
        site.routes |= {
            "/small": lambda _: (200, "ok"),
            "/large": lambda _: (200, LARGE),
            "/up": lambda got: (200, got.body),
        }
        kiln.connections.add(name, site.url, credential="API_KEY", writable=True)
        add(body, "path: str", above=above, publish_on={"path": "/small"})
        assert kiln.tools.call(name, {"path": "/up"}).result == digest(eval(UPLOAD))
        large = kiln.tools.call(name, {"path": "/large"})
    assert (large.error, large.result, large.hosts) == (None, digest(LARGE), (site.host,))
    assert {seen.headers["Authorization"] for seen in site.seen} == {f"Bearer {SECRET}"}


def test_one_async_run_reaches_a_connection_and_a_host_of_the_same_name(kiln, add, name, tls):
    body = """
        async def both():
            async with httpx.AsyncClient() as client:
                return [reply.text for reply in await asyncio.gather(*map(client.get, [os.environ[VARIABLE], url] * 3))]
        return asyncio.run(both())
    """
    with Site(tls) as signed, Site(tls) as direct:
        kiln.connections.add(name, signed.url, credential="API_KEY")
        add(body, "url: str", f'hosts = ["{direct.host}"]', "import asyncio, httpx", publish_on={"url": direct.url})
        assert kiln.tools.call(name, {"url": direct.url}).result == ["hello"] * 6
    assert [len({seen.headers["Authorization"] for seen in site.seen} - {None}) for site in (signed, direct)] == [1, 0]


def test_a_client_that_insists_on_a_token_gets_a_placeholder(kiln, add, name, site):
    site.routes["/"] = lambda request: (200, {})
    kiln.connections.add(name, site.url, credential="API_KEY", auth="header:X-Key")
    add(f"return _ask('/', Authorization='Bearer ' + os.environ['{name.upper()}_TOKEN'], X_Key='mine')")
    assert kiln.tools.test(name).ok
    assert (site.seen[0].headers.get_all("X-Key"), site.seen[0].headers["Authorization"]) == ([SECRET], None)


def test_reads_share_a_connection_to_the_server_and_survive_its_closing(kiln, add, name):
    with Site(keep_alive=True) as site:
        site.routes["/"] = lambda request: (200, {})
        kiln.connections.add(name, site.url, credential="API_KEY")
        add("return _ask('/')", publish_on={})
        assert all(kiln.tools.call(name).ok for _ in range(3))
        assert len({seen.port for seen in site.seen}) == 1
        site.routes["/"] = lambda request: site.hang_up() if request.port == site.seen[0].port else (200, {})
        assert kiln.tools.call(name).ok


def test_an_endless_reply_is_stopped(kiln, add, name, site):
    site.routes["/"] = lambda request: (200, iter(lambda: bytes(1 << 20), None))
    kiln.connections.add(name, site.url)
    add("return _ask('/')")
    assert "limit of 128 MB" in kiln.tools.test(name).error
