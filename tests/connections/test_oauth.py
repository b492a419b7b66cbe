"""Tokens are fetched once, shared, renewed once, and never lost."""

import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from starlette.responses import Response

from tests.mcp.peer import peer
from tests.support.asgi import served
from tests.support.oauth import OAuthSite
from tests.support.tools import files_holding
from toolkiln import ToolkilnError, Workshop
from toolkiln.services.backend import Job

pytestmark = pytest.mark.slow


def browser(login):
    urllib.request.urlopen(login.url).close()


@pytest.fixture
def connect(kiln, name, oauth):
    def connect(*, as_user=False, **flags):
        login = {"authorize_url": f"{oauth.url}/authorize"} if as_user else {}
        return kiln.connections.add(name, f"{oauth.url}/v2", **oauth.flags(credential="CLIENT_SECRET") | login | flags)

    return connect


@pytest.mark.parametrize("as_user", [False, True], ids=["client", "login"])
@pytest.mark.parametrize("ends_by", ["expiry", "401"])
def test_32_calls_on_two_replicas_cause_one_renewal(kiln, add, name, oauth, connect, as_user, ends_by):
    oauth.lifetime = 0 if ends_by == "expiry" else 3600
    if connect(as_user=as_user).needs_login:
        kiln.connections.login(name, browser, port=0)
    add("return _ask('/me')", publish_on={})
    oauth.lifetime, before, together = 3600, len(oauth.grants), threading.Barrier(32)
    oauth.valid.clear()
    # Slow enough for the others to find the token in the same state.
    oauth.before_a_token = lambda: oauth.closing.wait(0.3)

    def call(shop):
        together.wait()
        return shop.tools.call(name)

    with Workshop(kiln.home_folder) as replica, ThreadPoolExecutor(32) as threads:
        runs = list(threads.map(call, [kiln, replica] * 16))
    assert [run.error or run.result for run in runs] == [{"name": "Ada"}] * 32
    assert oauth.grants[before:] == ["refresh_token" if as_user else "client_credentials"]


def test_a_refresh_token_that_works_once_outlives_a_cancelled_call_and_a_new_key(kiln, add, name, oauth, connect):
    connect(as_user=True)
    kiln.connections.login(name, browser, port=0)
    add("return _ask('/me')", publish_on={})
    cancel, has_ended = threading.Event(), threading.Event()
    oauth.valid.clear()
    oauth.before_a_token = lambda: (cancel.set(), has_ended.wait(30))
    with Workshop(kiln.home_folder) as brief:
        assert brief.desk_of(brief.services.actor, Job(cancel=cancel)).tools.call(name).failure == "cancelled"
        has_ended.set()
    kiln.credentials.rotate()
    oauth.valid.clear()
    assert kiln.tools.call(name).ok
    assert oauth.grants == ["authorization_code", "refresh_token", "refresh_token"]
    assert not any(files_holding(kiln.home_folder, token) for token in oauth.issued)

    oauth.revoke_logins()
    assert f"toolkiln connections login {name}" in kiln.tools.call(name).error


@pytest.mark.parametrize(
    "odd",
    [{"refresh_token": None}, {"refresh_token": ""}, {"expires_in": "soon"}, {"expires_in": [1]}, {"error": None}],
    ids=str,
)
def test_a_refresh_token_outlives_an_odd_reply(kiln, name, oauth, connect, odd):
    connect(as_user=True)
    kiln.connections.login(name, browser, port=0)
    usual = oauth.routes["/token"]

    def oddly(request):
        status, token = usual(request)
        if "refresh_token" in odd:
            oauth.keep_valid(oauth.issued[1])
        return status, token | odd

    oauth.routes["/token"] = oddly
    for _ in range(2):
        oauth.valid.clear()
        kiln.connections.check(name, path="me")
    assert [seen.path for seen in oauth.seen].count("/token") == 3


def test_a_renewal_is_not_repeated_after_a_2xx(kiln, name, oauth, connect):
    connect()
    oauth.routes["/token"] = lambda request: (200, {})
    with pytest.raises(ToolkilnError, match="gave no token"):
        kiln.connections.check(name)
    assert len(oauth.seen) == 1


def test_a_token_serves_until_it_expires_if_its_early_renewal_fails(kiln, name, oauth, connect, monkeypatch):
    connect()
    kiln.connections.check(name)
    oauth.routes["/token"] = lambda request: (503, "")
    clock = SimpleNamespace(time=lambda: time.time() + oauth.lifetime - 30, monotonic=time.monotonic)
    monkeypatch.setattr("toolkiln.services.connections.oauth.time", clock)
    assert "HTTP 200" in kiln.connections.check(name, path="me")[0]
    assert [seen.path for seen in oauth.seen[-2:]] == ["/token", "/v2/me"]
    clock.time = lambda: time.time() + oauth.lifetime
    with pytest.raises(ToolkilnError, match="HTTP 503"):
        kiln.connections.check(name, path="me")


def test_a_login_needs_its_own_state_and_can_be_pasted(kiln, add, name, oauth, connect):
    oauth.secret = None
    assert connect(as_user=True, credential=None, scope="read").needs_login
    add("return _ask('/me')")
    assert f"toolkiln connections login {name}" in kiln.tools.test(name).error

    class Stay(urllib.request.HTTPRedirectHandler):
        def http_error_302(self, request, reply, *_):
            return reply

    def paste(login):
        assert not login.give(f"{login.redirect_uri}?code=planted&state=guessed")
        with urllib.request.build_opener(Stay).open(login.url) as reply:
            assert login.give(reply.headers["Location"])

    assert not kiln.connections.login(name, paste, port=0).needs_login
    assert not connect(as_user=True, credential=None, scope="read", writable=True).needs_login
    assert kiln.tools.test(name).ok
    assert connect(as_user=True, credential=None, scope="admin").needs_login
    with pytest.raises(ToolkilnError, match="--scope"):
        kiln.connections.login(name, browser, port=0)


def test_a_server_that_takes_the_secret_in_the_form_is_asked_so_from_then_on(kiln, name, oauth, connect):
    oauth.takes, oauth.lifetime = "form", 0
    connect()
    kiln.connections.check(name)
    kiln.connections.check(name)
    assert [seen.path for seen in oauth.seen].count("/token") == 3


def test_each_fault_names_the_connection_and_the_remedy(kiln, add, name, oauth, connect):
    # A tool that would hide the fault, if it were let.
    add("try:\n    return _ask('/me')\nexcept Exception:\n    return None")

    def fault():
        run = kiln.tools.test(name)
        assert (run.failure, f"The {name} connection" in run.error) == ("connection", True)
        with pytest.raises(ToolkilnError) as checked:
            kiln.connections.check(name, path="me")
        assert str(checked.value) == run.error
        return run.error

    kiln.credentials.set("WRONG", "wrong-0a1b2c3d4e5f")
    connect(credential="WRONG")
    assert "invalid_client, Not [WRONG]. Set the right secret with `toolkiln credentials set WRONG`" in fault()
    kiln.connections.add(name, f"{oauth.url}/v2", credential="WRONG")
    assert "HTTP 401. Set the right secret with `toolkiln credentials set WRONG`" in fault()
    connect(scope="admin")
    assert "asks for the scope 'admin', and was refused: invalid_scope. Add the connection again" in fault()
    connect(scope="read")
    challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'}
    oauth.guard("/v2/me", lambda request: (403, {}, challenge))
    assert "needs 'write'" in fault()
    oauth.routes["/token"] = lambda request: (200, "<html>Sign in</html>")
    connect()
    assert "it gave no token" in fault()
    with OAuthSite() as dead:
        pass
    connect(token_url=f"{dead.url}/token")
    assert f"could not reach {dead.url}/token: Connection refused. Check that it is up" in fault()
    kiln.connections.add(name, dead.url)
    assert f"toolkiln connections show {name}" in fault()


def test_a_token_that_is_always_refused_is_renewed_only_once(kiln, add, name, oauth, connect):
    connect()
    oauth.routes["/v2/me"] = lambda request: (401, {})
    add("return _ask('/me')")
    assert (kiln.tools.test(name).failure, len(oauth.grants)) == ("connection", 2)


def test_an_mcp_server_is_signed_in_to_through_a_connection(kiln, name, oauth):
    inner = peer().streamable_http_app()

    async def guarded(scope, receive, send):
        token = dict(scope.get("headers", ())).get(b"authorization", b"").decode().removeprefix("Bearer ")
        is_let_in = scope["type"] != "http" or token in oauth.valid
        await (inner if is_let_in else Response(status_code=401))(scope, receive, send)

    with served(guarded) as url:
        for place, is_writable, words in [(f"{url}/other", True, "is not under"), (url, False, "--writable")]:
            kiln.connections.add(name, place, **oauth.flags(credential="CLIENT_SECRET", writable=is_writable))
            with pytest.raises(ToolkilnError, match=words):
                kiln.servers.add(name, f"{url}/mcp", connection=name)
        kiln.connections.add(name, url, **oauth.flags(credential="CLIENT_SECRET", writable=True))
        kiln.servers.add(name, f"{url}/mcp", connection=name)
        kiln.agents.attach(kiln.agents.create(name).name, f"{name}/whoami")
        oauth.valid.clear()
        seen = kiln.agents.call(name, f"{name}__whoami").result["seen"]
        assert (seen["authorization"], len(oauth.grants)) == (f"Bearer [{name.upper()}_TOKEN]", 2)
        assert kiln.connections.get(name).servers == (name,)
        kiln.servers.remove(name)
