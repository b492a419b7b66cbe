"""What is taken out of a reply, and what is left alone."""

import base64
import gzip
import json
from urllib.parse import quote

import pytest

from tests.connections.conftest import SECRET
from tests.support.tools import published, tool

READ = "reply = urllib.request.urlopen(os.environ[VARIABLE] + path)\nreturn reply.read().hex()"
S3 = {"x-amz-request-id": "1", "Content-Encoding": "gzip"}


@pytest.fixture
def fetch(kiln, add, name, site):
    """Gives the run, and the bytes that a tool got of this reply."""

    def fetch(route, secret=SECRET, **flags):
        kiln.credentials.set(key := f"{name.upper()}_KEY", secret)
        kiln.connections.add(name, site.url, credential=key, **flags)
        add(READ, "path: str", publish_on={"path": "/"})
        site.routes["/data"] = route
        run = kiln.tools.call(name, {"path": "/data"})
        return run, bytes.fromhex(run.result or "")

    return fetch


@pytest.fixture
def bound(kiln, name, site):
    """Publishes a tool whose `KEY` is bound to the site."""

    def bound(body, secret=SECRET):
        kiln.credentials.set(key := f"{name.upper()}_KEY", secret, hosts=[site.host])
        above = f"import os, requests\nKEY, URL = os.environ['{key}'], '{site.url}'"
        header = f'hosts = ["{site.host}"]\ncredentials = ["{key}"]'
        published(kiln, tool(body, above=above, header=header, name=name), {})
        return key

    return bound


SHORT = pytest.mark.parametrize("secret", ["admin", "20240117"])
AUTHS = pytest.mark.parametrize("auth", ["bearer", "basic", "header:X-Key", "query:key"])


@SHORT
@AUTHS
def test_a_short_secret_is_left_in_data(fetch, secret, auth):
    cursor = base64.b64encode(f"after:{secret}".encode()).decode()
    data = {"role": secret, "next_key": secret, "key": f"{secret}9", "cursor": cursor, "page": f"c-{secret}-2"}
    run, got = fetch(lambda request: (200, data), secret, auth=auth)
    assert (json.loads(got), run.masked) == (data, ())


@SHORT
@AUTHS
def test_an_echo_of_a_short_secret_is_stripped_and_reported(fetch, name, secret, auth):
    login = base64.b64encode(f"{secret}:".encode()).decode()

    def echo(request):
        text = f"{dict(request.headers)} {request.query}"
        as_cgi = {f"HTTP_{key.upper().replace('-', '_')}": [value] for key, value in request.headers.items()}
        pairs = [{"name": key.lower(), "value": value} for key, value in request.headers.items()]
        packed = base64.b64encode(text.encode()).decode()
        return 200, [packed, text, quote(text), str(request.headers), as_cgi, pairs, {"token": secret}]

    run, got = fetch(echo, secret, auth=auth)
    packed, *plain = json.loads(got)
    assert ("[" in packed, secret in str(plain), login in str(plain)) == (True, False, False), plain
    assert run.masked == (f"{name.upper()}_KEY",)


def test_a_short_bound_secret_is_stripped_wherever_the_tool_put_it(kiln, name, site, bound):
    site.routes["/"] = lambda request: (200, {"got": request.query, "role": "admin"})
    site.routes["/bare"] = lambda request: (200, request.query["q"])
    site.routes["/error"] = lambda request: (400, f"No such thing as {request.query['q']}.")
    asked = "[('/', KEY), ('/', f'x{KEY}x'), ('/bare', KEY), ('/error', KEY)]"
    bound(f"return [requests.get(URL + path, {{'q': q}}).text[::-1] for path, q in {asked}]", "admin")
    assert [text.count("nimda") for text in kiln.tools.call(name).result] == [1, 0, 0, 0]


def test_links_that_carry_a_bound_credential_can_be_followed(kiln, name, site, bound):
    def guard(path, reply):
        site.routes[path] = lambda request: reply if request.query["key"] == SECRET else (401, "")

    query = f"?key={quote(SECRET, safe='')}"
    guard("/old", (302, "", {"Location": f"/first{query}"}))
    guard("/first", (200, {"next": f"{site.url}/second{query}"}))
    guard("/second", (200, "the end"))
    key = bound("return requests.get(requests.get(URL + '/old', {'key': KEY}).json()['next']).text")
    for run in (kiln.tools.call(name), kiln.tools.test(name)):
        assert (run.result, run.masked) == ("the end", (key,))
    assert kiln.tools.test(name, offline=True).result == "the end"


def test_a_bound_credential_buys_no_cookie(kiln, name, site, bound):
    site.routes["/"] = lambda request: (200, "", {"Set-Cookie": "id=1"})
    bound("return [len(requests.get(URL, query).cookies) for query in ({'key': KEY}, {})]")
    assert kiln.tools.call(name).result == [0, 1]


def test_a_failure_says_how_to_unbind(kiln, name, site, bound):
    key = bound("if requests.get(URL).ok:\n    return 1\nuser, password = KEY.split(':')")
    site.routes["/"] = lambda request: (404, "")
    assert f"toolkiln credentials unbind {key}" in kiln.tools.call(name).error


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_secret_is_found_in_wide_text(fetch, name, codec):
    _, got = fetch(lambda request: (200, f"Grüße, {SECRET}!".encode(codec)))
    assert got.decode(codec) == f"Grüße, [{name.upper()}_KEY]!"


def test_a_stored_file_keeps_its_bytes_unless_it_holds_the_secret(fetch, name):
    stored = gzip.compress(b"a report")
    assert fetch(lambda request: (200, stored, S3))[1] == stored
    _, got = fetch(lambda request: (200, gzip.compress(f"key {SECRET}".encode()), S3))
    assert gzip.decompress(got).decode() == f"key [{name.upper()}_KEY]"


def test_only_a_real_compression_that_cannot_be_read_is_refused(kiln, fetch, name):
    _, got = fetch(lambda request: (200, f"key {SECRET}", {"Content-Encoding": "UTF-8"}))
    assert got.decode() == f"key [{name.upper()}_KEY]"
    assert all(kiln.tools.test(name, {"path": "/data"}, offline=offline).ok for offline in (False, True))
    for headers in ({}, S3):
        run, _ = fetch(lambda request, headers=headers: (200, b"\x1b\x03", headers | {"Content-Encoding": "br"}))
        assert "compressed with br" in run.error
