"""Code that skips the screen and every shim still cannot write during a test."""

import textwrap

import pytest

from toolkiln.domain.runs import Case

# Asks the host for a connection directly, as `guest.network` would.
BY_HAND = """
import _socket, socket
from toolkiln_sandbox.guest import host

def {name}():
    _, [descriptor] = host.ask({{"connect": ["127.0.0.1", {port}]}}, descriptors=1)
    raw = _socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)
    raw.setblocking(True)
{body}
"""
POST = r'b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n"'


@pytest.fixture
def attempt(kiln, add, name, site):
    add("pass")

    def attempt(body, action):
        code = BY_HAND.format(name=name, port=site.port, body=textwrap.indent(body, "    "))
        revision = kiln.services.authoring.head(name).model_copy(update={"code": code})
        return kiln.services.calls.run(revision, Case.of({}), action)

    return attempt


def test_a_write_on_a_bare_descriptor_is_held(attempt, site):
    body = f"raw.sendall({POST})\nraw.recv(1)"
    assert (attempt(body, "test").failure, attempt(body, "compare").failure) == ("held", "unrecorded")
    assert site.seen == []
    attempt(body, "call")
    assert [seen.method for seen in site.seen] == ["POST"], "the control: a real call gets through"


def test_a_write_behind_a_read_on_one_connection_is_held(attempt, site):
    read = r'b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"'
    assert attempt(f"raw.sendall({read} + {POST})\nwhile raw.recv(99): pass", "test").held
    assert [seen.method for seen in site.seen] == ["GET"]


def test_a_tests_descriptor_is_no_network_socket_and_none_can_be_made(attempt):
    kind = "return raw.getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN) == socket.AF_UNIX"
    assert (attempt(kind, "test").result, attempt(kind, "call").result) == (True, False)
    assert attempt("_socket.socket()", "test").error.startswith("PermissionError")
