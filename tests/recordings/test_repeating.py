"""Tools whose requests hold the time, a random value or a part of a token are sent and replayed all the same."""

import base64
import json

import pytest

from tests.support.tools import files_holding
from toolkiln import Workshop

POST = "return urllib.request.urlopen(urllib.request.Request(BASE + '/', data)).status"
WORKBOOK = (
    "(book := openpyxl.Workbook()).active['A1'] = time.time()\nbook.save(file := io.BytesIO())\ndata = file.getvalue()"
)


def edited_and_published(kiln, add, name, site, body, **options):
    asked = len(site.seen)
    add(f"{body}  # edited", **options)
    kiln.tools.publish(name)
    assert len(site.seen) == asked


@pytest.mark.parametrize("making", ["data = gzip.compress(b'a', mtime=int(time.time() * 1e6) % 2**32)", WORKBOOK])
def test_one_yes_sends_bytes_that_hide_the_time(kiln, add, name, site, making):
    above = "import gzip, io" + ", openpyxl" * ("openpyxl" in making)
    add(f"{making}\n{POST}", above=above)
    assert kiln.tools.test(name, {}, 200).held
    assert kiln.tools.test(name, {}, 200, send=True).matched
    assert len(site.seen) == 1
    edited_and_published(kiln, add, name, site, f"{making}\n{POST}", above=above)


def test_a_plain_timestamp_is_sent_fresh(kiln, add, name, site):
    add(f"data = str(round(time.time(), 6)).encode()\n{POST}")
    shown = kiln.tools.test(name).held.body
    assert kiln.tools.test(name, send=True).ok
    assert float(site.seen[0].body) > float(shown)


def test_a_nonce_and_a_signed_time_replay_also_from_an_export(kiln, shop, add, name, site, tmp_path):
    site.routes["/a"] = lambda request: (200, {"n": 1})
    body = "at = str(time.time_ns())\nreturn _ask(f'/a?nonce={secrets.token_hex(8)}&at={at}&h={md5(at.encode()).hexdigest()}')"
    add(body, above="from hashlib import md5")
    assert kiln.tools.test(name, {}, {"n": 1}).matched
    edited_and_published(kiln, add, name, site, body, above="from hashlib import md5")
    kiln.tools.export(name, tmp_path / "out", recordings=True)
    shop.tools.add(tmp_path / "out")
    shop.tools.publish(name)
    assert len(site.seen) == 1


def test_a_set_keeps_its_order_after_a_restart(kiln, add, name, site):
    site.routes["/a"] = lambda request: (200, {})
    add("return _ask('/a?of=' + ','.join(set('abcdefghij')))")
    assert kiln.tools.test(name).ok
    with Workshop(kiln.home_folder) as restarted:
        assert restarted.tools.test(name, offline=True).ok


SIGNATURE = "Zm9vYmFyYmF6cXV4MTIzNDU2Nzg5MGFiY2RlZmdoaWo"
JWT = f"eyJhbGciOiJIUzI1NiJ9.{base64.urlsafe_b64encode(json.dumps({'org': 'north'}).encode()).decode().rstrip('=')}.{SIGNATURE}"


@pytest.mark.parametrize(
    ("reply", "body", "expected", "hidden"),
    [
        (
            ({"access_token": JWT},),
            "token = _ask('/a')['access_token']\norg = jwt.decode(token, options={'verify_signature': False})['org']\n"
            "return [token, _ask('/' + org, Authorization='Bearer ' + token)]",
            ["[access_token]", {}],
            SIGNATURE,
        ),
        (({"token": "USDC-Polygon"},), "return _ask('/a')['token'].split('-')", ["USDC", "Polygon"], None),
        (
            ({"token": "Qx7Lm2Vb9-Zr4Tk8"},),
            "return list(map(len, _ask('/a')['token'].split('-')))",
            [9, 6],
            "Qx7Lm2Vb9",
        ),
        (
            ({}, {"Set-Cookie": "shop=north; Path=/"}),
            "return _ask('/' + urllib.request.urlopen(BASE + '/a').headers['Set-Cookie'].split(';')[0][5:])",
            {},
            None,
        ),
    ],
    ids=["a claim", "words", "random", "a cookie"],
)
def test_a_tool_that_takes_a_token_apart_replays(kiln, add, name, site, reply, body, expected, hidden):
    site.routes |= {"/a": lambda request: (200, *reply), "/north": lambda request: (200, {})}
    above = "import jwt" * ("jwt" in body)
    add(body, above=above)
    assert kiln.tools.test(name, {}, expected).matched
    edited_and_published(kiln, add, name, site, body, above=above)
    assert not (hidden and files_holding(kiln.home_folder, hidden))
