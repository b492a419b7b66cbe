import socket

import pytest

from tests.support.languages import Js, is_refused
from tests.support.servers import Site

CLIENTS = {
    "urllib": "import urllib.request\nreturn urllib.request.urlopen({url!r}).read().decode()",
    "fetch": Js("return (await fetch({url!r})).text()"),
}


@pytest.fixture(params=CLIENTS)
def fetch(request):
    return lambda url: CLIENTS[request.param].format(url=url)


def grant(*sites):
    hosts = tuple(site.host for site in sites)
    return {"hosts": hosts, "internal_hosts": hosts}


@pytest.fixture
def other():
    with Site() as site:
        yield site


def test_only_the_granted_host_and_port_are_reached(confined, fetch, site, other):
    assert confined(fetch(site.url)).blocked == (site.host,)
    allowed = confined(fetch(site.url), **grant(site))
    assert (allowed.value, allowed.contacted) == ("hello", (site.host,))
    assert f'Add "{other.host}" to `hosts`' in confined(fetch(other.url), **grant(site)).error
    assert confined(fetch(f"http://localhost:{site.port}"), **grant(site)).blocked == (f"localhost:{site.port}",)
    assert (len(site.seen), len(other.seen)) == (1, 0)


def test_a_redirect_needs_a_grant_too(confined, fetch, site, other):
    site.routes["/"] = lambda request: (302, "", {"Location": other.url})
    assert confined(fetch(site.url), **grant(site)).blocked == (other.host,)
    assert other.seen == []
    assert confined(fetch(site.url), **grant(site, other)).value == "hello"


@pytest.mark.parametrize(
    "attempt",
    [
        "_socket.socket().connect(('127.0.0.1', {port}))",
        "_socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
        "_socket.socket().bind(('127.0.0.1', 0))",
        "_socket.socket(socket.AF_UNIX).connect({unix!r})",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
        Js("await Deno.connect({ hostname: '127.0.0.1', port: {port} })"),
        Js("await Deno.connect({ transport: 'unix', path: {unix!r} })"),
        Js("Deno.listen({ hostname: '127.0.0.1', port: 0 })"),
        Js(
            "await new Promise((done, fail) => require('node:net').connect({port}, '127.0.0.1', done).on('error', fail))"
        ),
    ],
)
def test_going_around_the_mediator_is_refused(confined, unconfined, site, tmp_path_factory, attempt):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(unix := str(tmp_path_factory.mktemp("s") / "s"))
        listener.listen()
        body = attempt.format(port=site.port, unix=unix)
        assert is_refused(confined(body, **grant(site)))
        assert unconfined(body).error is None


@pytest.mark.parametrize(
    "aim",
    [
        "_socket.socket.connect(held, target)",
        "held.sendto(b'x', socket.MSG_FASTOPEN, target)",
        "held.sendmsg([b'x'], [], socket.MSG_FASTOPEN, target)",
    ],
)
def test_a_granted_connection_cannot_be_aimed_at_another_server(confined, unconfined, site, other, aim):
    body = f"""
        held, target = socket.create_connection(("127.0.0.1", {site.port})), ("127.0.0.1", {other.port})
        ctypes.CDLL(None).connect(held.fileno(), bytes(16), 16)  # AF_UNSPEC disconnects it
        {aim}
    """
    assert confined(body, **grant(site)).error.startswith("PermissionError")
    assert not (unconfined(body, **grant(site)).error or "").startswith("PermissionError")


def test_a_granted_host_that_is_down_is_an_ordinary_error(confined, fetch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        outcome = confined(fetch(f"http://{host}"), hosts=(host,), internal_hosts=(host,))
    assert "Connection refused" in outcome.error
    assert outcome.failure == "exception"
    assert outcome.blocked == outcome.contacted == ()
