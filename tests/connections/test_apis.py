"""Staging, recordings, read-only connections, waiting, and managing connections."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from click.testing import CliRunner

from tests.connections.conftest import SECRET
from tests.support.tools import published, tool
from toolkiln import ToolkilnError
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import Forbidden
from toolkiln.services.backend import Job

OAUTH = {"token_url": "https://id.example.com/token", "authorize_url": "https://id.example.com/in", "client_id": "kiln"}


def paged(site, base, names):
    site.routes[f"{base}/people"] = lambda request: (200, {"name": names[0], "next": f"{site.url}{base}/more"})
    site.routes[f"{base}/more"] = lambda request: (200, {"name": names[1]})


def test_tests_go_to_staging_calls_to_production_and_recordings_follow_neither(
    kiln, shop, add, name, site, other, tmp_path
):
    paged(site, "/v2", ["Ada", "Bo"])
    paged(other, "/staging", ["Test", "Dummy"])
    kiln.credentials.set("STAGING_KEY", "staging-0a1b2c3d4e")
    flags = {"credential": "API_KEY", "test_url": f"{other.url}/staging", "test_credential": "STAGING_KEY"}
    kiln.connections.add(name, f"{site.url}/v2", **flags)
    body = "first = _ask('/people')\nreturn [first['name'], _ask(first['next'])['name']]"
    add(body)
    assert kiln.tools.test(name, {}, ["Test", "Dummy"]).matched
    kiln.tools.publish(name)
    assert site.seen == []
    assert kiln.tools.call(name).result == ["Ada", "Bo"]
    keys = [{seen.headers["Authorization"][7:] for seen in one.seen} for one in (site, other)]
    assert keys == [{SECRET}, {"staging-0a1b2c3d4e"}]

    assert kiln.connections.add(name, f"{site.url}/v3").tools == (name,)
    add(body + "  # edited")
    kiln.tools.publish(name)
    kiln.tools.export(name, tmp_path / "out", recordings=True)
    shop.tools.add(tmp_path / "out")
    shop.tools.publish(name)
    assert (len(site.seen), len(other.seen)) == (2, 2)
    with pytest.raises(ToolkilnError, match=f"toolkiln connections add {name} URL"):
        shop.tools.call(name)


def test_a_tool_that_spells_the_real_url_fails_its_test(kiln, add, name, site, other):
    kiln.connections.add(name, site.url, test_url=other.url)
    add(f"return _ask('{site.url}/')")
    assert (f'os.environ["{name.upper()}_URL"]' in kiln.tools.test(name).error, site.seen) == (True, [])


def test_a_write_needs_a_writable_connection_and_in_a_test_a_yes(kiln, add, name, site, other):
    for one in (site, other):
        one.routes["/v2/search"] = one.routes["/v2/notes"] = lambda request: (200, {})
    flags = {"credential": "API_KEY", "test_url": f"{other.url}/v2", "test_credential": "API_KEY"}
    kiln.connections.add(name, f"{site.url}/v2", **flags)
    for mark in (f"{name}/search", f"{site.url}/v2/search"):
        add("return _ask(path, {})", "path: str", f'read_posts = ["{mark}"]', publish_on={"path": "/search"})
        assert kiln.tools.call(name, {"path": "/search"}).ok
    for run in (kiln.tools.call(name, {"path": "/notes"}), kiln.tools.test(name, {"path": "/notes"})):
        assert f'read-only, so a POST was not sent. If this POST only reads, add "{name}/notes"' in run.error
    assert {seen.path for seen in site.seen + other.seen} == {"/v2/search"}

    kiln.connections.add(name, f"{site.url}/v2", writable=True, **flags)
    assert kiln.tools.test(name, {"path": "/notes"}).held.line == f"POST {other.url}/v2/notes"
    kiln.connections.add(name, f"{site.url}/v2", writable=True, credential="API_KEY")
    assert kiln.tools.test(name, {"path": "/notes"}, send=True).held, "the yes was for staging"
    assert kiln.tools.test(name, {"path": "/notes"}, send=True).ok
    assert kiln.tools.call(name, {"path": "/notes"}).ok
    assert [seen.path for seen in site.seen].count("/v2/notes") == 2


def test_retry_after_is_waited_out_on_a_read_if_there_is_time(kiln, add, name, site):
    waits = []
    site.routes["/"] = lambda request: (429, {}, {"Retry-After": waits.pop()}) if waits else (200, {})
    kiln.connections.add(name, site.url, writable=True)
    add("return _ask('/', data)", "data: dict | None = None", publish_on={})
    waits += ["0", formatdate(time.time() - 5, usegmt=True)]
    assert (kiln.tools.call(name).ok, len(site.seen)) == (True, 4)
    waits += ["120"]
    assert "asked to wait 120 s" in kiln.tools.call(name).error
    waits += ["0"]
    assert ("429" in kiln.tools.call(name, {"data": {}}).error, len(site.seen)) == (True, 6)
    waits += ["3", "0", "0", "0", "0"]
    run = kiln.tools.call(name)
    assert ("429" in run.error, "wait 3 s" in run.error, len(site.seen)) == (True, False, 11)


def test_a_connection_that_is_not_listed_is_not_reached(kiln, name, site):
    kiln.connections.add(name, site.url, credential="API_KEY")
    kiln.tools.add(tool(f"urllib.request.urlopen('{site.url}')", above="import urllib.request", name=name))
    assert (kiln.tools.test(name).blocked, site.seen) == ((site.host,), [])


def test_only_an_admin_changes_one_and_an_authors_tool_needs_a_review(kiln, name, site):
    kiln.connections.add(name, site.url, credential="API_KEY")
    author = kiln.desk_of(Actor(name="bo", role="author"))
    assert author.connections.get(name).url == site.url
    for change in (lambda: author.connections.add(name, "https://a.example"), lambda: author.connections.remove(name)):
        with pytest.raises(Forbidden):
            change()
    author.tools.add(tool("pass", header=f'connections = ["{name}"]', name=name))
    with pytest.raises(Forbidden, match="review"):
        author.tools.test(name)
    assert f"use the connection {name} ({site.url}, read-only)" in kiln.approvals.list()[-1].text


@pytest.mark.parametrize(
    ("url", "flags", "words"),
    [
        ("crm.example.com", {}, "written like https://"),
        ("https://ada:pw@crm.example.com", {}, "holds a user name"),
        ("https://crm.example.com/?key=1", {}, "--auth query:NAME"),
        (f"https://crm.example.com/{SECRET}", {}, "holds a secret"),
        ("https://crm.example.com", {"credential": SECRET}, "holds a secret"),
        ("https://crm.example.com", {"auth": "digest"}, "must be bearer"),
        ("https://crm.example.com", {"auth": "bearer"}, "needs --credential"),
        ("https://crm.example.com", {"auth": "oauth", "credential": "A"}, "--token-url and --client-id"),
        ("https://crm.example.com", {"credential": "A", "scope": "read"}, "goes with --auth oauth"),
        ("https://crm.example.com", {"test_url": "sqlite:///a"}, "--test-url must be"),
        ("https://crm.example.com", {"writeable": True}, "Did you mean writable"),
        ("https://crm.example.com", {"credential": "A", "auth": "header:Host"}, "cannot carry a secret"),
        ("https://crm.example.com", {"credential": "A", "auth": "header:a[b]"}, "cannot carry a secret"),
        ("https://crm.example.com", {"scope": 5}, "`scope` is not valid"),
        ("https://crm.example.com", {"credential": "A", "test_url": "https://t.example.com"}, "--test-credential A"),
        ("https://crm.example.com", OAUTH | {"test_url": "https://t.example.com"}, "--test-token-url"),
        ("https://crm.example.com", OAUTH | {"credential": "A", "test_token_url": "https://t.example.com"}, "--test-c"),
        ("mysql://ada@db.example.com/a", {"credential": "A", "test_url": "mysql://ada@t.example.com/a"}, "--test-c"),
        ("postgresql://ada@db.example.com/shop", {"auth": "bearer"}, "is for an API"),
    ],
)
def test_a_bad_connection_is_refused_and_not_stored(kiln, name, url, flags, words):
    with pytest.raises(ToolkilnError, match=words) as refusal:
        kiln.connections.add(name, url, **flags)
    assert SECRET not in str(refusal.value)
    assert name not in [one.name for one in kiln.connections.list()]


def test_the_commands(shop, site):
    def run(*words, input=None):
        return CliRunner().invoke(main, list(words), input=input)

    added = run("connections", "add", "crm", site.url, "--credential", "CRM_KEY", "--auth", "Header: X-Key")
    assert "`toolkiln credentials set CRM_KEY`, then `toolkiln connections check crm`" in added.stdout
    assert run("connections", "check", "crm").exit_code == 1
    assert site.host in run("credentials", "set", "CRM_KEY", "--host", site.host, "b.example", input=SECRET).stdout
    assert json.loads(run("connections", "check", "crm", "--json").stdout)["ok"]
    published(shop, tool("pass", header='connections = ["crm"]'), {})
    assert json.loads(run("connections", "show", "crm", "--json").stdout)["auth"] == "header:X-Key"
    assert all("probe" in run("connections", *words).stdout for words in (["list"], ["add", "crm", f"{site.url}/v2"]))
    assert "cannot run until it is added again: probe" in run("connections", "remove", "crm").stdout
    assert [entry.action for entry in shop.audit.list()][:2] == ["remove_connection", "replace_connection"]


def test_staging_that_refuses_the_real_secret_is_no_reason_to_replace_it(kiln, name, site, other):
    other.routes["/"] = lambda request: (401, "")
    kiln.connections.add(name, site.url, credential="API_KEY", test_url=other.url, test_credential="API_KEY")
    with pytest.raises(ToolkilnError, match="--test-credential") as failure:
        kiln.connections.check(name)
    assert ("credentials set API_KEY" in str(failure.value), list(failure.value.refused)) == (False, [])


@pytest.mark.parametrize(
    ("path", "words"), [("me", "HTTP 403"), ("a b", "as in a URL"), ("a?b c", "as in a URL"), ("..%2fa", "ambiguous")]
)
def test_a_path_that_fails_its_check(kiln, name, site, path, words):
    site.routes["/"] = site.routes["/me"] = lambda request: (403, "")
    kiln.connections.add(name, site.url, credential="API_KEY")
    assert "does not show" in kiln.connections.check(name)[0], "many APIs forbid their root"
    with pytest.raises(ToolkilnError, match=words):
        kiln.connections.check(name, path=path)


def test_the_case_of_an_escape_does_not_matter(kiln, add, name, site):
    kiln.connections.add(name, f"{site.url}/caf%c3%a9")
    site.routes["/caf%C3%A9/me"] = lambda request: (200, {})
    add(f"return _ask('{site.url}/caf%C3%a9/me')", publish_on={})


def test_a_check_can_be_cancelled(kiln, name, site):
    cancel = threading.Event()
    site.routes["/"] = lambda request: (cancel.set(), site.closing.wait()) and (200, "")
    kiln.connections.add(name, site.url)
    with pytest.raises(ToolkilnError, match="cancelled"):
        kiln.desk_of(kiln.services.actor, Job(cancel=cancel)).connections.check(name)
