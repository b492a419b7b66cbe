"""A server with small limits, and how a server starts and stops."""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import psutil
import pytest
from click.testing import CliRunner
from sqlalchemy import text

from tests.support.http import PATIENCE, Served, body, conversation, held_reply, problem, stream
from tests.support.tools import ADD, published, still_running, tool
from toolkiln import Workshop
from toolkiln.cli import main
from toolkiln.http.errors import Rejection
from toolkiln.http.limits import Rate

LIMITS = """
max_body_mb = 0.01
max_requests_per_minute = 25
max_concurrent_runs = 1
max_queued_runs = 1
max_concurrent_turns = 1
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory, _own_environment, _endpoint):
    home = tmp_path_factory.mktemp("small")
    (home / "config.toml").write_text(f'model = "mock"\nopenai_base_url = "{_endpoint.url}/v1"{LIMITS}')
    with Workshop(home) as shop, Served(shop) as served:
        shop.agents.create("idle")
        yield served


def test_a_large_body_is_refused_with_or_without_a_length(small):
    client, large = small.holder("sender", "author"), b" " * 11_000 + b"{}"
    for url in ("/v1/tools/none/calls", "/v1/chat/completions", "/mcp/idle"):
        for content in (large, iter([large[:6000], large[6000:]])):
            assert "0.01 MB" in problem(client.post(url, content=content), 413, "too_large")
    problem(client.post("/v1/tools/none/calls", content=iter([large[1000:]])), 404, "not_found")
    problem(small.caller.post("/v1/tools", content=large), 403, "forbidden")


def test_a_declared_length_is_refused_before_the_body_comes(small):
    head = f"POST /v1/tools HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {small.author.token}\r\n"
    with socket.create_connection(("127.0.0.1", small.nobody.base_url.port), PATIENCE) as connection:
        connection.sendall(f"{head}Content-Length: 999999999\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_each_token_has_a_rate_of_its_own(small):
    eager = small.holder("eager", "caller")
    responses = (eager.get("/v1/agents") for _ in range(100))
    served, refused = next((count, response) for count, response in enumerate(responses) if response.is_error)
    assert served >= 25
    problem(refused, 429, "rate_limited")
    assert 1 <= int(refused.headers["retry-after"]) <= 3
    problem(eager.get("/v1/tokens"), 403, "forbidden")
    body(small.caller.get("/v1/agents"))


def test_a_rate_refills_up_to_one_minute():
    now = 0
    rate = Rate(2, clock=lambda: now)
    for now, allowed in [(0, 2), (29, 0), (31, 1), (1000, 2)]:  # noqa: B007
        for _ in range(allowed):
            rate.spend("ada")
        with pytest.raises(Rejection):
            rate.spend("ada")


def test_a_full_queue_answers_at_once_and_holds_up_nothing_else(small, site):
    source = tool(
        f"return urlopen('{site.url}/').status",
        above="from urllib.request import urlopen",
        header=f'hosts = ["{site.host}"]',
    )
    published(small.shop, source, {})
    release = threading.Event()
    site.routes["/"] = lambda request: (release.wait(PATIENCE), (200, ""))[1]
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(small.caller.post, "/v1/tools/probe/calls", json={}) for _ in range(3)]
        [refused], waiting = wait(calls, return_when=FIRST_COMPLETED)
        body(small.caller.get("/v1/tools/probe"))
        release.set()
    assert "TOOLKILN_MAX_QUEUED_RUNS" in problem(refused.result(), 503, "busy")
    assert refused.result().headers["retry-after"] == "1"
    assert [body(call.result())["result"] for call in waiting] == [200, 200]
    assert body(small.caller.post("/v1/tools/probe/calls", json={}))["ok"]


def test_turns_are_limited_and_a_shutdown_closes_them(small, model):
    shop = small.shop
    asked, release = held_reply(model, "Too late.")
    with Served(shop, roles=()) as second:
        client = second.holder("last", "author")
        url = conversation(client)
        message = {"text": "Hello", "conversation": url.rpartition("/")[2]}
        with (
            stream(client, "POST", "/v1/agents/idle/chat", json=message) as own,
            stream(client, "GET", f"{url}/events") as followed,
        ):
            assert asked.wait(PATIENCE)
            assert "TURNS" in problem(client.post("/v1/agents/idle/chat", json={"text": "Hello"}), 503, "busy")
            second.stop()
            assert [event["status"] for event in (*own, *followed)] == ["cancelled", "cancelled"]
    release.set()
    assert not shop.chat.get(message["conversation"]).busy


def test_a_failing_database_is_a_503_that_tells_a_stranger_nothing(small):
    database = small.shop.backend.store.database
    database.change(text("ALTER TABLE tokens RENAME TO hidden"))
    try:
        for url in ("/healthz", "/v1/tools"):
            assert "tokens" not in problem(small.caller.get(url), 503, "unavailable")
    finally:
        database.change(text("ALTER TABLE hidden RENAME TO tokens"))
    assert body(small.nobody.get("/healthz")) == {"status": "ok"}


@pytest.mark.sqlite
@pytest.mark.slow
def test_the_command_listens_on_loopback_and_a_signal_closes_everything(small):
    command = [sys.executable, "-m", "toolkiln", "serve", "--port", "0", "--json"]
    environment = os.environ | {"TOOLKILN_HOME": str(small.shop.backend.settings.home)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            body(small.author.post(f"{url}/v1/tools", json={"source": ADD}), 201)
            sandbox = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.terminate()
        assert (server.communicate(timeout=PATIENCE)[1], server.returncode) == (b"", 0)
    assert url.startswith("http://127.0.0.1:")
    assert sandbox
    assert not still_running(sandbox)


def test_a_port_in_use_is_a_clear_error(small, home):
    result = CliRunner().invoke(main, ["serve", "--port", str(small.nobody.base_url.port)])
    assert (result.exit_code, "on 127.0.0.1 is in use" in result.stderr) == (1, True)


def test_the_process_sandbox_is_refused_unless_the_operator_insists(small, home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_SANDBOX", "process")
    serve = ["serve", "--port", str(small.nobody.base_url.port)]
    assert "--allow-process-sandbox" in CliRunner().invoke(main, serve).stderr
    # It gets as far as the port.
    insisting = CliRunner().invoke(main, [*serve, "--allow-process-sandbox"]).stderr
    assert "grants are not enforced" in insisting
    assert "is in use. Stop" in insisting
