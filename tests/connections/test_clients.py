"""Unmodified clients work through a connection."""

import hashlib
import threading
import time

import pytest

from tests.connections.conftest import SECRET
from tests.support.servers import Site

pytestmark = pytest.mark.slow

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


# Long enough that a busy machine does not look like a silent server.
TIMEOUT = 2
IMPATIENT = {
    "urllib": "return urllib.request.urlopen(url, timeout=seconds).read().decode()",
    "requests": "return requests.get(url, timeout=seconds).text",
    "httpx": "return httpx.get(url, timeout=seconds).text",
    "httpx async": "return asyncio.run(httpx.AsyncClient(timeout=seconds).get(url)).text",
}


@pytest.fixture
def impatient(kiln, add, name, site):
    """Publishes a tool whose client gives up on a silent server."""

    def impatient(client):
        kiln.connections.add(name, site.url, credential="API_KEY")
        imports = {"urllib": "", "httpx async": "import asyncio, httpx"}.get(client, f"import {client}")
        body = f"url = os.environ[VARIABLE] + '/'\n{IMPATIENT[client]}"
        add(body, f"seconds: float = {TIMEOUT}", above=imports, publish_on={"seconds": 20})

    return impatient


@pytest.mark.parametrize("client", IMPATIENT)
def test_a_read_timeout_limits_silence_and_not_the_download(kiln, name, site, impatient, client):
    def slowly():
        for _ in range(20):
            site.closing.wait(TIMEOUT / 16)
            yield "."

    impatient(client)
    site.routes["/"] = lambda request: (200, slowly())
    run = kiln.tools.call(name)
    assert (run.error, run.result) == (None, "." * 20)


def test_a_request_that_timed_out_is_not_waited_for_again(kiln, name, site, impatient):
    impatient("urllib")
    site.routes["/"] = lambda request: site.closing.wait() and (200, "")
    began = time.monotonic()
    run = kiln.tools.call(name, {"seconds": 0.5})
    assert "timed out" in run.error
    assert time.monotonic() - began - run.duration_ms / 1000 < 1.5


@pytest.mark.parametrize(("client", "result"), [("requests", "busy"), ("httpx", "busy"), ("httpx async", "hello")])
def test_a_wait_that_outlasts_the_clients_timeout_is_no_timeout(kiln, name, site, impatient, client, result):
    impatient(client)
    replies = [(200, "hello"), (429, "busy", {"Retry-After": str(TIMEOUT + 1)})]
    site.routes["/"] = lambda request: replies.pop()
    assert kiln.tools.call(name).result == result


def test_150_requests_at_once(kiln, add, name, site):
    body = """
        async def together():
            async with httpx.AsyncClient(limits=httpx.Limits(max_connections=None), timeout=20) as client:
                return await asyncio.gather(*(client.get(os.environ[VARIABLE]) for _ in range(count)))
        return sum(reply.is_success for reply in asyncio.run(together()))
    """
    kiln.connections.add(name, site.url)
    add(body, "count: int", above="import asyncio, httpx", publish_on={"count": 1})
    everyone = threading.Barrier(150)
    site.routes["/"] = lambda request: (200, str(everyone.wait(15)))
    run = kiln.tools.call(name, {"count": 150})
    assert (run.error, run.result) == (None, 150)
