import gzip
from itertools import repeat

import pytest

from tests.support.servers import Site
from toolkiln_sandbox.sources import Unreadable, digests, web

HTML = {"Content-Type": "text/html"}
PAGE = """<!doctype html><title>Parcels</title><script>var hidden = 1</script><nav><a href="/auth">Keys</a></nav>
<h1>Tracking</h1><p>Send the parcel_id. See <a href="../codes">the codes</a>.
<table><tr><th>Field<th>Meaning<tr><td>st<td>The state</table><pre>GET /v2/track?id=7
X-Key: yours</pre>"""


def look(site, reply, path="/docs/page", headers=None, about=""):
    site.routes[path.partition("?")[0]] = lambda request: reply
    return digests.of_url(site.url + path, headers or {}, about, 6000)


def test_a_json_reply_gives_its_shape_and_its_paging_headers(site):
    headers = {"Link": '</p?page=2>; rel="next"', "X-Total-Count": "9", "Set-Cookie": "next=private"}
    digest = look(site, (200, [{"st": "open"}, {"st": "paid"}], headers), "/p?key=hush", {"X-Key": "hush"})
    assert all(part in digest for part in ('Link: </p?page=2>; rel="next"', "X-Total-Count: 9", '"open", "paid"'))
    assert not any(word in digest for word in ("private", "hush"))
    assert [(seen.method, seen.headers["X-Key"]) for seen in site.seen] == [("GET", "hush")]


def test_a_page_keeps_its_tables_code_and_link_targets(site):
    digest = look(site, (200, PAGE, HTML))
    assert "| st | The state |" in digest
    assert "```\nGET /v2/track?id=7\nX-Key: yours\n```" in digest
    assert f"parcel_id. See [the codes]({site.url}/codes)" in digest
    assert f"[Keys]({site.url}/auth)" in digest
    assert "hidden" not in digest


def test_a_page_that_draws_a_description_names_it(site):
    page = "<html><div id=ui></div><script>SwaggerUIBundle({url: '/v3/openapi.json'})</script>"
    assert f"{site.url}/v3/openapi.json" in look(site, (200, page, HTML))


def test_a_table_at_an_address_is_read_as_a_file_is_even_if_packed(site):
    reply = 200, gzip.compress(b"a;b\nx;1,5\n"), {"Content-Type": "text/csv", "Content-Encoding": "gzip"}
    assert "decimal comma" in look(site, reply)


def test_a_redirect_is_followed_on_the_same_host_only(site):
    site.routes["/new"] = lambda request: (200, {"key": request.headers["X-Key"]})
    assert '"k"' in look(site, (302, "", {"Location": "/new"}), headers={"X-Key": "k"})
    with Site() as other, pytest.raises(Unreadable, match=f"another host, {other.url}/x, which was not followed"):
        look(site, (302, "", {"Location": f"{other.url}/x?token=t"}))
    assert other.seen == []


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((404, {}), "HTTP 404. Nothing is there"),
        ((401, {}), "needs a credential"),
        ((403, {}), "needs a credential"),
        ((400, {"error": "give a date"}), "HTTP 400.*give a date"),
        ((302, "", {"Location": "/docs/page"}), "redirects"),
        ((200, "<html><form><input name=u><input type=PASSWORD></form>", HTML), "login page"),
        ((200, b"%PDF-1.7\n" + bytes(range(256))), "binary file"),
        ((200, repeat(b"x" * 100_000)), "limit of 24 MB"),
        ((200, "x", {"Content-Length": 10**10}), "limit of 24 MB"),
        ((200, gzip.compress(bytes(30_000_000)), {"Content-Encoding": "gzip"}), "limit of 24 MB"),
        ((200, repeat(b"data: x\n\n"), {"Content-Type": "text/event-stream"}), "endless"),
        ((200, "[1", {"Content-Length": 100}), "cut off"),
        ((204, ""), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_target_gets_a_clear_message(site, reply, said):
    with pytest.raises(Unreadable, match=f"Could not read {site.url}/docs/page: .*{said}"):
        look(site, reply)


def test_a_reply_that_trickles_is_given_up(site, monkeypatch):
    monkeypatch.setattr(web, "monotonic", iter(range(1000)).__next__)
    with pytest.raises(Unreadable, match="had not ended after the limit of 20 s"):
        look(site, (200, repeat(b"x")))


def test_a_long_page_with_a_login_box_is_still_read(site):
    assert "Tracking" in look(site, (200, PAGE + "<p>More words. " * 100 + "<input type=password>", HTML))


def test_only_web_addresses_are_opened_and_no_header_is_quoted(site, tmp_path):
    (file := tmp_path / "a.txt").write_text("text")
    with pytest.raises(Unreadable, match="not a plain web address"):
        digests.of_url(file.as_uri(), {}, "", 1600)
    with pytest.raises(Unreadable, match="header is not valid") as caught:
        digests.of_url(site.url, {"X-Key": "hush\n"}, "", 1600)
    assert "hush" not in str(caught.value)
