"""Code that skips the screen and every shim still cannot write during a test."""

import textwrap

import pytest

from toolkiln.domain.runs import Case

BY_HAND = """
import _socket, socket
from toolkiln_sandbox.guest import host

PLACE = {{"name": "127.0.0.1", "port": {port}}}
POST = PLACE | {{"method": "POST", "target": "/", "headers": [["Host", "a"]]}}

def {name}():
{body}
"""


@pytest.fixture
def attempt(kiln, add, name, site):
    add("pass")

    def attempt(body, action):
        code = BY_HAND.format(name=name, port=site.port, body=textwrap.indent(body, "    "))
        revision = kiln.services.authoring.head(name).model_copy(update={"code": code})
        return kiln.services.calls.run(revision, Case.of({}), action)

    return attempt


def test_a_write_that_is_put_straight_on_the_channel_is_held(attempt, site):
    body = "host.ask({'request': POST})"
    assert (attempt(body, "test").failure, attempt(body, "compare").failure) == ("held", "unrecorded")
    assert site.seen == []
    attempt(body, "call")
    assert [seen.method for seen in site.seen] == ["POST"], "the control: a real call gets through"


def test_a_write_behind_a_read_on_one_connection_is_held(attempt, site):
    both = r"GET / HTTP/1.1\r\nHost: a\r\n\r\nPOST / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n"
    body = f"raw = socket.create_connection(tuple(PLACE.values()))\nraw.sendall(b'{both}')\nwhile raw.recv(99): pass"
    assert attempt(body, "test").held
    assert [seen.method for seen in site.seen] == ["GET"]


def test_a_write_inside_a_header_of_a_read_is_not_sent(attempt, site):
    hidden = r"[['Host', 'a'], ['X', 'y\r\n\r\nPOST / HTTP/1.1']]"
    assert not attempt(f"host.ask({{'request': POST | {{'method': 'GET', 'headers': {hidden}}}}})", "test").ok
    assert site.seen == []


def test_a_test_is_handed_no_network_socket_and_can_make_none(attempt):
    handed = "return len(host.ask({'connect': PLACE}).descriptors)"
    assert (attempt(handed, "test").result, attempt(handed, "call").result) == (0, 1)
    assert attempt("_socket.socket()", "test").error.startswith("PermissionError")
