"""A test sends no write until the user has seen it and agreed."""

import json
import socket
import threading

import pytest
from click.testing import CliRunner

from tests.support.tools import files_holding, tool
from toolkiln import Refused, ToolkilnError
from toolkiln.cli import main

REFUND = "return _ask('/refunds', {'order': _ask('/orders')['id'], 'amount': amount})"


@pytest.fixture
def writes(site):
    site.routes["/orders"] = lambda request: (200, {"id": 7})
    site.routes["/refunds"] = site.routes["/notes"] = lambda request: (201, {"id": "re_1"})
    return lambda: [(seen.method, seen.path) for seen in site.seen if seen.method != "GET"]


def test_a_write_after_a_read_is_shown_and_one_yes_sends_it_once(kiln, add, name, site, writes):
    add(REFUND, "amount: int")
    unseen = kiln.tools.test(name, {"amount": 5}, {"id": "re_1"}, send=True)
    assert (unseen.ok, unseen.failure, unseen.matched, writes()) == (False, "held", None, [])
    assert (unseen.held.line, unseen.held.body) == (f"POST {site.url}/refunds", '{"order": 7, "amount": 5}')
    assert (kiln.audit.list()[0].outcome, kiln.tools.examples(name)) == ("held", [])

    assert kiln.tools.test(name, {"amount": 6}, send=unseen.held.id).held, "a yes is for one input"
    sent = kiln.tools.test(name, {"amount": 5}, {"id": "re_1"}, send=unseen.held.id)
    assert (sent.matched, sent.not_sent, writes()) == (True, False, [("POST", "/refunds")])
    assert kiln.audit.list(action="test")[0].detail["writes"] == [f"POST {site.url} (sent)"]
    assert kiln.tools.test(name, {"amount": 5}, send=unseen.held.id).held

    add(REFUND + "  # edited", "amount: int")
    assert kiln.tools.test(name, {"amount": 6}, send=True).held, "a yes is for one version"
    assert kiln.tools.publish(name).warnings == ("1 example passed only on a recording, with no network.",)
    assert len(writes()) == 1
    assert kiln.tools.call(name, {"amount": 5}).result == {"id": "re_1"}
    assert len(writes()) == 2


@pytest.mark.parametrize(
    "call",
    [
        "_ask('/notes', method=''.join(reversed('ETELED')))",
        "_ask('/notes', {}, method='PATCH')",
        "_ask('/notes', {}, method='get')",
        "_ask('/notes', {'a': 1}, method='GET')",
        "_ask('/notes', X_HTTP_Method_Override='DELETE')",
        "_ask('/notes?%5Fmethod=delete')",
        "http.client.HTTPConnection(BASE[7:]).request('PUT', '/notes')",
        "http.client.HTTPConnection(BASE[7:]).send(b'\\0DEL x\\r\\n')",
    ],
)
def test_a_write_is_held_however_it_is_made_and_cannot_be_caught(kiln, add, name, site, call):
    add(f"try:\n    {call}\nexcept BaseException:\n    pass", above="import http.client")
    assert kiln.tools.test(name).held
    assert site.seen == []


def test_random_values_and_the_clock_do_not_change_what_was_agreed(kiln, add, name, site, writes):
    add("return _ask('/refunds', [secrets.token_hex(), time.time()], Idempotency_Key=str(uuid.uuid4()))")
    shown = kiln.tools.test(name).held
    assert kiln.tools.test(name, send=True).ok
    [seen] = site.seen
    assert json.loads(seen.body)[0] == json.loads(shown.body)[0]
    assert seen.headers["Idempotency-Key"] == shown.headers["Idempotency-Key"]
    assert kiln.tools.test(name, offline=True).ok
    assert json.loads(kiln.tools.test(name).held.body)[0] != json.loads(shown.body)[0]


def test_a_request_that_changed_since_it_was_shown_is_held_again(kiln, add, name, writes, tmp_path):
    (amount := tmp_path / "amount").write_text("5")
    add(f"return _ask('/refunds', {{'amount': int(open({str(amount)!r}).read())}})", header=f'read = ["{amount}"]')
    kiln.tools.test(name)
    amount.write_text("500")
    assert "body.amount is 500, and was 5" in kiln.tools.test(name, send=True).error
    assert writes() == []


def test_each_write_is_agreed_on_its_own_and_none_is_repeated(kiln, add, name, site, writes):
    token = "handed0out1by2the3server"
    site.routes["/login"] = lambda request: (200, {"access_token": token})
    add("return _ask('/refunds', {}, Authorization='Bearer ' + _ask('/login', {})['access_token'])")
    assert kiln.tools.test(name).held.url.endswith("/login")
    second = kiln.tools.test(name, send=True)
    assert second.held.headers["Authorization"] == "Bearer [redacted]"
    assert f"Sent already, and not sent again: POST {site.url}/login" in second.error
    assert files_holding(kiln.home_folder, token) == []
    assert kiln.tools.test(name, send=True).ok
    assert writes() == [("POST", "/login"), ("POST", "/refunds")]
    assert site.seen[-1].headers["Authorization"] == f"Bearer {token}"


def test_a_retry_after_a_lost_reply_needs_another_yes(kiln, add, name, site, writes):
    site.routes["/refunds"] = lambda request: (200, "cut", {"Content-Length": "99"})
    add("for _ in range(3):\n    try:\n        return _ask('/refunds', {})\n    except OSError:\n        pass")
    kiln.tools.test(name)
    assert kiln.tools.test(name, send=True).held
    assert len(writes()) == 1


def test_a_supplied_reply_is_a_test_that_is_marked_as_not_sent(kiln, add, name, site, writes):
    add(REFUND, "amount: int")
    with pytest.raises(ToolkilnError, match="not valid JSON"):
        kiln.tools.test(name, {"amount": 5}, reply="{id: 1}")
    assert kiln.tools.test(name, {"amount": 9}, expect_error="402", reply='402 {"error": "declined"}').passed
    run = kiln.tools.test(name, {"amount": 5}, {"id": "made up"}, reply={"id": "made up"})
    assert (run.matched, run.not_sent, [asked.how for asked in run.requests]) == (True, True, ["sent", "supplied"])
    assert kiln.audit.list(action="test")[0].detail["not_sent"]

    add(REFUND + "  # edited", "amount: int")
    warning = f"Tested with a supplied reply, and not sent: POST {site.url}/refunds."
    assert kiln.tools.publish(name).warnings == ("2 examples passed only on a recording, with no network.", warning)
    assert kiln.audit.list()[0].detail["not_sent"] is True
    assert writes() == []


def test_a_post_that_is_marked_as_a_read_is_sent_unless_it_is_a_mutation(kiln, add, name, site, writes):
    site.routes["/v1/graphql"] = lambda request: (200, {})
    add("return _ask(path, {'query': query})", "path: str, query: str", f'read_posts = ["{site.url}/*/graphql"]')
    for path, query in [("/refunds", "{ a }"), ("/../graphql", "{ a }"), ("/v1/graphql", "mutation Pay { a }")]:
        assert kiln.tools.test(name, {"path": path, "query": query}).held
    assert writes() == []
    assert kiln.tools.test(name, {"path": "/v1/graphql", "query": "{ a }"}).ok
    with pytest.raises(Refused, match="a host and a path"):
        add("pass", header='read_posts = ["/graphql"]')


def test_mail_is_a_write(kiln, name):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        body = f"return smtplib.SMTP({host!r}, local_hostname='here').sock is not None"
        kiln.tools.add(tool(body, above="import smtplib", header=f'hosts = ["{host}"]', name=name))
        assert f"A connection to {host}" in kiln.tools.test(name).error
        assert kiln.tools.test(name, reply="250").held
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

        def greet():
            with listener.accept()[0] as connection:
                connection.sendall(b"220 ready\r\n")

        listener.settimeout(30)
        (server := threading.Thread(target=greet)).start()
        assert kiln.tools.test(name, send=True).result is True
        server.join()
        assert "cannot be recorded" in kiln.tools.test(name, offline=True).error


def test_the_command_line(kiln, add, name, writes, monkeypatch):
    monkeypatch.setattr("toolkiln.cli.tools.open_shop", lambda **_: kiln)
    add(REFUND, "amount: int")

    def test(*options):
        return CliRunner().invoke(main, ["tools", "test", name, "--input", '{"amount": 5}', *options])

    shown = test()
    assert (shown.exit_code, '{"order": 7, "amount": 5}' in shown.stdout, "--send" in shown.stdout) == (3, True, True)
    assert test("--offline").exit_code == 1
    assert test("--send", "--offline").exit_code == 2
    assert "Not sent" in test("--reply", "{}").stdout
    assert "not sent" in CliRunner().invoke(main, ["tools", "publish", name]).stderr
    assert (json.loads(test("--json").stdout)["held"]["method"], writes()) == ("POST", [])
    assert (test("--send").exit_code, test("--offline").exit_code, len(writes())) == (0, 0, 1)


def test_writes_from_several_threads_are_each_sent_once(kiln, add, name, site, writes):
    body = "return list(ThreadPoolExecutor().map(lambda path: _ask(path, {}), ['/refunds', '/notes']))"
    add(body, above="from concurrent.futures import ThreadPoolExecutor")
    shown = [kiln.tools.test(name).held.url, kiln.tools.test(name, send=True).held.url]
    assert kiln.tools.test(name, send=True).ok
    assert [site.url + path for _, path in writes()] == shown


def test_a_client_certificate_needs_a_yes_since_the_host_cannot_read_along(
    kiln, name, secure_site, authority, tmp_path
):
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(identity := tmp_path / "client.pem")
    body = f"""
        (context := ssl.create_default_context()).load_cert_chain({str(identity)!r})
        return urllib.request.urlopen({secure_site.url!r}, context=context).status
    """
    header = f'hosts = ["{secure_site.host}"]\nread = ["{identity}"]'
    kiln.tools.add(tool(body, above="import ssl, urllib.request", header=header, name=name))
    assert (kiln.tools.test(name).held.line, secure_site.seen) == (f"CONNECT {secure_site.host}", [])
    assert kiln.tools.test(name, send=True).result == 200
