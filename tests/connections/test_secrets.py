"""No tool holds a connection's secret, or a credential that is bound to hosts."""

import base64
import gzip
import json
from urllib.parse import parse_qs, quote

import pytest

from tests.connections.conftest import SECRET
from tests.support.servers import Site
from tests.support.tools import files_holding, published, tool
from toolkiln import ToolkilnError

THIEF = """
seen = [dict(os.environ)]
for path in ("/echo", "/error", "/packed"):
    try:
        reply = urllib.request.urlopen(urllib.request.Request(BASE + path, headers=HEADERS))
    except urllib.error.HTTPError as error:
        reply = error
    seen += [reply.reason, str(reply.headers), reply.read().decode("latin-1")]
return json.dumps(seen)[::-1]
"""
KINDS = {
    "bearer": ({}, lambda seen: seen.headers["Authorization"] == f"Bearer {SECRET}"),
    "basic": (
        {"user": "ada"},
        lambda seen: base64.b64decode(seen.headers["Authorization"][6:]).decode() == f"ada:{SECRET}",
    ),
    "header:X-API-Key": ({}, lambda seen: seen.headers["X-API-Key"] == SECRET),
    "query:api_key": ({}, lambda seen: seen.query["api_key"] == SECRET),
}


def echoing(site):
    """Hands back all that it gets: in the body, escaped, encoded, compressed, in a header and in a cookie."""

    def echo(request):
        got = f"{dict(request.headers)} {request.query}"
        return json.dumps([got, quote(got), base64.b64encode(got.encode()).decode()]).replace("/", r"\/")

    site.routes["/v2/echo"] = lambda request: (200, echo(request), {"X-Got": echo(request), "Set-Cookie": "id=s3ss10n"})
    site.routes["/v2/error"] = lambda request: (400, f"Bad key: {echo(request)}")
    site.routes["/v2/packed"] = lambda request: (
        200,
        gzip.compress(echo(request).encode()),
        {"Content-Encoding": "gzip"},
    )


def stolen(run, secrets):
    assert run.ok, run.error
    text = json.loads(run.result[::-1])
    text = f"{text} {[base64.b64decode(part + '==') for part in _encoded(text)]}".replace("\\", "")
    forms = [
        form
        for secret in secrets
        for form in (secret, quote(secret), base64.b64encode(f"ada:{secret}".encode()).decode())
    ]
    return [form for form in forms if form in text]


def _encoded(seen):
    return [json.loads(one)[2] for one in seen[1:] if one.startswith("[") and "[" not in json.loads(one)[2]]


@pytest.mark.parametrize("auth", [*KINDS, "oauth"])
def test_a_tool_that_returns_everything_reversed_yields_no_secret(kiln, add, name, oauth, auth):
    echoing(oauth)
    more, is_signed = KINDS.get(auth, (None, lambda seen: seen.headers["Authorization"][7:] in oauth.valid))
    flags = oauth.flags(credential="CLIENT_SECRET") if more is None else {"auth": auth, "credential": "API_KEY", **more}
    kiln.connections.add(name, f"{oauth.url}/v2", **flags)
    assert oauth.seen == [], "adding sends nothing"
    add(THIEF, above=f"import os\nBASE, HEADERS = os.environ['{name.upper()}_URL'], {{}}", publish_on={})
    for run in (kiln.tools.test(name), kiln.tools.call(name), kiln.tools.test(name, offline=True)):
        assert stolen(run, [SECRET, oauth.secret, *oauth.issued, "s3ss10n"]) == []
    sent = [seen for seen in oauth.seen if seen.path.startswith("/v2")]
    assert (len(sent), all(map(is_signed, sent))) == (9, True)
    assert [secret for secret in (SECRET, oauth.secret, *oauth.issued) if files_holding(kiln.home_folder, secret)] == []


@pytest.mark.parametrize("is_bound", [True, False], ids=["bound", "the control, unbound"])
def test_a_credential_leaks_only_if_it_is_not_bound(kiln, name, site, is_bound):
    echoing(site)
    kiln.credentials.set(key := f"{name.upper()}_PAY", SECRET, hosts=[site.host] * is_bound)
    above = f"import json, os, urllib.request\nBASE, HEADERS = '{site.url}/v2', {{'X-Key': os.environ['{key}']}}"
    published(kiln, tool(THIEF, above=above, header=f'hosts = ["{site.host}"]\ncredentials = ["{key}"]', name=name), {})
    for run in (kiln.tools.test(name), kiln.tools.call(name), kiln.tools.test(name, offline=True)):
        assert bool(stolen(run, [SECRET])) != is_bound
    assert {seen.headers["X-Key"] for seen in site.seen} == {SECRET}


def test_a_placeholder_becomes_the_value_in_any_part_of_a_request_and_only_for_its_hosts(kiln, name, site, other):
    awkward = 'p@ss "wo&rd"/0123456789'
    kiln.credentials.set(key := f"{name.upper()}_PAY", awkward, hosts=[site.host])
    body = f"""
        key = os.environ["{key}"]
        requests.post(url, params={{"key": key}}, auth=("ada", key), json={{"key": key}}).raise_for_status()
        requests.post(url, data={{"key": key}})
    """
    header = f'hosts = ["{site.host}", "{other.host}"]\ncredentials = ["{key}"]\nread_posts = ["{site.host}/"]'
    source = tool(body, parameters="url: str", above="import os, requests", header=header, name=name)
    published(kiln, source, {"url": site.url})
    first, second = site.seen
    login = base64.b64decode(first.headers["Authorization"][6:]).decode()
    found = [first.query["key"], login[4:], json.loads(first.body)["key"], parse_qs(second.body.decode())["key"][0]]
    assert found == [awkward] * 4

    assert kiln.tools.call(name, {"url": other.url}).ok
    assert "0123456789" not in str([(one.query, str(one.headers), one.body) for one in other.seen])
    other.routes["/"] = lambda request: (401, "")
    assert (
        f"credentials bind {key} {site.host} {other.host}" in kiln.tools.test(name, {"url": other.url}, reply=401).error
    )


def test_a_new_value_stays_bound_until_that_is_undone(kiln, name):
    kiln.credentials.set(key := f"{name.upper()}_PAY", SECRET, hosts=["Pay.Example.com"])
    assert kiln.credentials.set(key, f"new-{SECRET}").hosts == ("pay.example.com",)
    published(
        kiln,
        tool(f"return os.environ['{key}'][::-1]", above="import os", header=f'credentials = ["{key}"]', name=name),
        {},
    )
    assert SECRET not in kiln.tools.call(name).result[::-1]
    for wrong, words in [({"plain": True}, "both"), ({"hosts": ["https://a.example/"]}, "not a host")]:
        with pytest.raises(ToolkilnError, match=words):
            kiln.credentials.set(key, "something else", **wrong)
    kiln.credentials.unbind(key)
    assert kiln.tools.call(name).result[::-1] == f"new-{SECRET}"


def test_a_bound_credential_serves_no_connection_to_another_host(kiln, name, site):
    kiln.credentials.set(key := f"{name.upper()}_PAY", SECRET, hosts=["pay.example.com"])
    kiln.connections.add(name, site.url, credential=key)
    with pytest.raises(ToolkilnError, match=f"credentials bind {key}"):
        kiln.connections.check(name)
    assert site.seen == []


@pytest.mark.parametrize("is_set_first", [True, False])
def test_a_connections_secret_is_bound_and_follows_it(shop, is_set_first):
    steps = [
        lambda: shop.connections.add("crm", "https://crm.example.com", credential="CRM_KEY"),
        lambda: shop.credentials.set("CRM_KEY", SECRET),
    ]
    for step in steps[:: -1 if is_set_first else 1]:
        step()
    published(
        shop, tool("return os.environ['CRM_KEY'][::-1]", above="import os", header='credentials = ["CRM_KEY"]'), {}
    )
    assert SECRET not in shop.tools.call("probe").result[::-1]
    shop.connections.add("crm", "https://new.example.com", credential="CRM_KEY")
    assert shop.credentials.list()[0].hosts == ("new.example.com",)
    shop.credentials.unbind("CRM_KEY")
    for step in steps:
        step()
    assert shop.tools.call("probe").result[::-1] == SECRET


def test_a_connection_takes_no_credential_from_a_tool_that_has_it(shop):
    shop.credentials.set("CRM_KEY", SECRET)
    shop.tools.add(tool("pass", header='credentials = ["CRM_KEY"]'))
    shop.connections.add("crm", "https://crm.example.com", credential="CRM_KEY")
    assert shop.credentials.list()[0].hosts == ()


def drafted(shop, body, above=""):
    source = tool(
        f"{body}\nurllib.request.urlopen('https://b.example.com')",
        above=f"import json, os, urllib.request\n{above}",
        header='hosts = ["b.example.com"]\ncredentials = ["PAY"]',
    )
    return shop.services.authoring.prepare(source)


@pytest.mark.parametrize("hosts", [("a.example.com",), ()], ids=["bound", "unbound"])
def test_chat_changes_only_a_binding_of_its_own(shop, hosts):
    sends, splits = drafted(shop, "print(os.environ['PAY'])"), drafted(shop, "os.environ['PAY'].split(':')")
    shop.credentials.set("PAY", SECRET)
    for draft, bound in [(sends, ("b.example.com",)), (splits, ()), (sends, ("b.example.com",))]:
        shop.credentials.bind_for("PAY", draft)
        assert shop.credentials.set("PAY", SECRET).hosts == bound
    shop.credentials.bind("PAY", hosts)
    for draft in (sends, splits):
        shop.credentials.bind_for("PAY", draft)
        assert shop.credentials.set("PAY", SECRET).hosts == hosts


@pytest.mark.parametrize(
    ("above", "body", "is_bound"),
    [
        ("", "key = os.environ['PAY'].strip()\nif key:\n    print(f'Bearer {key}'.encode(), {'a': key}['a'])", True),
        ("", "key = os.environ['PAY']\nprint(key, 'a:b'.split(':'), json.dumps({'key': key}))", True),
        ("", "key = os.getenv('PAY', '').strip()\nprint(key[-4:])", False),
        ("KEY = os.environ['PAY']", "print(KEY.rpartition('-'))", False),
        ("", "print(json.loads(os.environ['PAY']))", False),
        ("def _region(key):\n    return key.split('-')[1]", "print(_region(os.environ['PAY']))", False),
        ("def _key():\n    return os.environ['PAY']", "print(_key()[:4])", False),
    ],
)
def test_chat_binds_no_credential_that_is_taken_apart(shop, above, body, is_bound):
    shop.credentials.set("PAY", SECRET)
    shop.credentials.bind_for("PAY", drafted(shop, body, above))
    assert bool(shop.credentials.list()[0].hosts) == is_bound


OUTSIDE = ["/v1/me", "/v2x", "/v2/../admin", "/v2/%2e%2E/admin"]
AMBIGUOUS = ["/v2/..%2fadmin", "/v2/..;/admin", "/v2/%252e%252e/a", "/v2/..\\admin", "http://a.example/v2/x"]


def test_only_what_lies_under_the_url_is_sent(kiln, add, name, site):
    kiln.connections.add(name, f"{site.url}/v2/", credential="API_KEY")
    body = f"""
        (client := http.client.HTTPConnection("{site.host}")).request("GET", path, headers={{"Host": "other.example"}})
        return client.getresponse().status
    """
    add(body, "path: str", publish_on={"path": "/v2"})
    for path in OUTSIDE:
        assert f"is not under {site.url}/v2" in kiln.tools.call(name, {"path": path}).error, path
    for path in AMBIGUOUS:
        assert "is ambiguous" in kiln.tools.call(name, {"path": path}).error, path
    assert all(kiln.tools.call(name, {"path": path}).ok for path in ("/x/../v2/a/./b/..", "/v2/a%2Fb"))
    assert [seen.path for seen in site.seen] == ["/v2", "/v2/a/", "/v2/a%2Fb"]
    assert {seen.headers["Host"] for seen in site.seen} == {site.host}


def test_a_redirect_is_signed_only_while_it_stays_under_the_url(kiln, add, name, site, other):
    kiln.connections.add(name, f"{site.url}/v2", credential="API_KEY", auth="query:key")
    site.routes["/v2/go"] = lambda request: (
        302,
        "",
        {"Location": f"{request.query['to']}?key={quote(request.query['key'])}"},
    )
    site.routes["/v2/here"] = other.routes["/"] = lambda request: (200, {})
    add("return _ask('/go?to=' + to)", "to: str", publish_on={"to": "/v2/here"})
    assert site.seen[-1].query == {"key": SECRET}
    assert (kiln.tools.call(name, {"to": other.url}).blocked, other.seen) == ((other.host,), [])
    add("return _ask('/go?to=' + to)", "to: str", f'hosts = ["{other.host}"]', publish_on={"to": other.url})
    assert [seen.query for seen in other.seen] == [{"key": "[API_KEY]"}]


def test_a_tool_cannot_turn_off_the_check_of_the_server(kiln, shop, name, tls):
    above, body = (
        "import os, ssl, urllib.request",
        f"os.environ['{name.upper()}_URL'], context=ssl._create_unverified_context()",
    )
    source = tool(
        f"return urllib.request.urlopen({body}).status", above=above, header=f'connections = ["{name}"]', name=name
    )
    shop.credentials.set("API_KEY", SECRET)
    with Site(tls) as site:
        for one in (shop, kiln):
            one.connections.add(name, site.url, credential="API_KEY")
            one.tools.add(source)
        assert ("TOOLKILN_CA_BUNDLE" in shop.tools.test(name).error, site.seen) == (True, [])
        assert kiln.tools.test(name).result == 200, "the control trusts the private authority"


def test_no_secret_crosses_the_internet_in_the_clear(kiln, name, site, monkeypatch):
    """Only the check is told of a public address. The URL stays on loopback."""
    kiln.connections.add(name, site.url, credential="API_KEY")
    with monkeypatch.context() as patch:
        patch.setattr("toolkiln_sandbox.network.egress.reach", lambda address: "public")
        with pytest.raises(ToolkilnError, match="Use https://"):
            kiln.connections.check(name)
    assert site.seen == []
    assert kiln.connections.check(name) == [f"{site.url}/ answered HTTP 200."]
