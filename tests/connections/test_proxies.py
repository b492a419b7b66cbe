"""Company networks. The proxy is the only one that knows the name api.corp.test."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from tests.connections.conftest import SECRET
from tests.support.servers import Site
from tests.support.tools import published, tool
from toolkiln import ToolkilnError
from toolkiln_sandbox.network import proxies

NAME = "api.corp.test"


class Proxy(ThreadingTCPServer):
    """Speaks HTTP and SOCKS5, and sends everything to `site`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Forward)
        self.site, self.asked, self.place = None, [], f"127.0.0.1:{self.server_address[1]}"


class Forward(BaseRequestHandler):
    def handle(self):
        near = self.request
        with socket.create_connection(("127.0.0.1", self.server.site.port)) as far, suppress(OSError):
            first = near.recv(65536)
            if first[0] == 5:
                near.sendall(b"\5\0")
                first = near.recv(999)
                near.sendall(b"\5\0\0\1" + bytes(6))
            elif first.startswith(b"CONNECT"):
                near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(first)
            self.server.asked.append(first.decode("latin-1"))
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if ready is near else near).sendall(data)


@pytest.fixture
def proxy(kiln, monkeypatch):
    def resolve(name):
        if name != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [name]

    monkeypatch.setattr(kiln.backend.egress, "resolver", resolve)
    with Proxy() as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize(
    ("variable", "kind", "scheme", "first_words"),
    [
        ("HTTPS_PROXY", "http://ada:p%40ss@", "https", f"CONNECT {NAME}:443"),
        ("http_proxy", "", "http", f"GET http://{NAME}"),
        ("ALL_PROXY", "socks5://", "https", NAME),
    ],
)
def test_tools_and_connections_go_through_the_proxy(
    kiln, name, tls, proxy, monkeypatch, variable, kind, scheme, first_words
):
    body = f"return urllib.request.urlopen('{scheme}://{NAME}/').read().decode()"
    source = tool(body, above="import urllib.request", header=f'hosts = ["{NAME}"]', name=name)
    with Site(tls if scheme == "https" else None) as proxy.site:
        kiln.tools.add(source)
        assert "not known" in kiln.tools.test(name).error, "the control"
        monkeypatch.setenv(variable, kind + proxy.place)
        published(kiln, source, {})
        assert kiln.tools.call(name).result == "hello"
        is_secure = scheme == "https"
        kiln.connections.add(name, f"{scheme}://{NAME}", credential="API_KEY" if is_secure else None)
        kiln.connections.check(name)
        assert proxy.site.seen[-1].headers["Authorization"] == (f"Bearer {SECRET}" if is_secure else None)
        assert [first_words in asked for asked in proxy.asked] == [True] * 3
        assert all(("YWRhOnBAc3M=" in asked) == ("ada" in kind) for asked in proxy.asked)

        kiln.tools.add(tool(body, above="import urllib.request", header='hosts = ["other.corp.test"]', name=name))
        assert kiln.tools.test(name).blocked == (NAME,)
        monkeypatch.setenv("NO_PROXY", ".corp.test")
        with pytest.raises(ToolkilnError, match="not known"):
            kiln.connections.check(name)
        assert len(proxy.asked) == 3


def test_no_secret_goes_in_the_clear_to_a_name_that_only_the_proxy_knows(kiln, name, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.place)
    kiln.connections.add(name, f"http://{NAME}", credential="API_KEY", writable=True)
    with Site() as proxy.site:
        with pytest.raises(ToolkilnError, match="Use https://"):
            kiln.connections.check(name)
        with pytest.raises(ToolkilnError, match="Use https://"):
            kiln.servers.add(name, f"http://{NAME}/mcp", connection=name)
    assert proxy.asked == []


@pytest.mark.parametrize(
    ("name", "is_proxied"),
    [("a.example", True), ("127.0.0.1", False), ("localhost", False), ("10.2.3.4", False), ("11.2.3.4", True), ("x.lan", False), ("db", False)],
)  # fmt: skip
def test_what_is_exempt(monkeypatch, name, is_proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "10.0.0.0/8, *.lan,db:443")
    assert proxies.for_endpoint("https", name, 443) == ("http://proxy.example:3128" if is_proxied else None)


def test_a_proxy_that_cannot_be_used_is_named(kiln, name, proxy, monkeypatch):
    kiln.connections.add(name, f"https://{NAME}")
    monkeypatch.setenv("HTTPS_PROXY", f"socks4://{proxy.place}")
    with pytest.raises(ToolkilnError, match="names a proxy that cannot be used"):
        kiln.connections.check(name)
