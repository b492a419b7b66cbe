"""The product on the `remote` sandbox. `tests/conformance` has what every provider must do."""

import signal
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx2
import pytest
import trustme

from tests.conformance.conftest import Box
from tests.support.languages import ts_tool
from tests.support.tools import ADD, published, tool
from tests.support.workers import TOKEN, OnAWorker, Tap, worker_process
from toolkiln import ToolkilnError, Workshop
from toolkiln_sandbox import limits
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.outcome import Busy, SandboxError
from toolkiln_sandbox.providers.remote import Remote, messages
from toolkiln_sandbox.runner import Sandbox

pytestmark = pytest.mark.slow

SECRET = "k3y-9f8e7d6c5b4a3210"


@pytest.fixture(scope="module")
def worker(_own_environment):
    with worker_process() as worker:
        yield worker


@pytest.fixture
def calling(home, monkeypatch):
    @contextmanager
    def calling(url, token=TOKEN):
        for name, value in {"SANDBOX": "remote", "WORKER_URL": url, "WORKER_TOKEN": token}.items():
            monkeypatch.setenv(f"TOOLKILN_{name}", value)
        with Workshop(home) as shop:
            yield shop

    return calling


def waiting_at(site):
    """A tool whose call reaches the site, which holds it until it is released."""
    arrived, release = threading.Event(), threading.Event()
    site.routes["/hold"] = lambda request: (arrived.set(), release.wait(30), (200, "done"))[2]
    body = f"return urllib.request.urlopen('{site.url}' + path, data).read().decode()".replace(
        "data", "b'x' if path != '/' else None"
    )
    return (
        tool(body, parameters="path: str", above="import urllib.request", header=f'hosts = ["{site.host}"]'),
        arrived,
        release,
    )


def test_tools_of_both_languages_run_there_and_doctor_checks_it(worker, calling):
    with calling(worker.url) as shop:
        published(shop)
        published(shop, ts_tool("return require('dayjs')('2031-03-01').year()"), {})
        run = shop.tools.call("add", {"a": 2, "b": 3})
        assert (run.result, run.sandbox, shop.tools.call("probe").result) == (5, "remote", 2031)
        checks = [one for one in shop.doctor() if one.area in ("sandbox", "probe", "javascript")]
        assert ({one.status for one in checks}, worker.url in checks[0].text) == ({"ok"}, True)


def test_granted_files_travel_and_are_found_as_they_are_written(worker, calling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "reports").mkdir()
    (folder / "march.txt").write_text("7")
    (folder / "latest.txt").symlink_to("march.txt")
    (folder / ".env").write_text("HIDDEN")
    (folder / ".loop").symlink_to(".loop")
    (tmp_path / "rates.txt").write_text("19")
    body = f"return [open('rates.txt').read(), open('{tmp_path}/rates.txt').read(), sorted(glob.glob('{folder}/*')), open('{folder}/latest.txt').read()]"
    with Tap(worker.url) as tap, calling(tap.url) as shop:
        published(shop, tool(body, above="import glob", header=f'read = ["rates.txt", "{folder}"]'), {})
        (folder / "march.txt").write_text("from the caller")
        listed = [str(folder / name) for name in ("latest.txt", "march.txt")]
        assert shop.tools.call("probe").result == ["19", "19", listed, "from the caller"]
        assert b"from the caller" in tap.sent_to_the_worker()
        sent = tap.sent_to_the_worker().count(b"HIDDEN")
        assert "march.txt" in shop.look(folder)
        assert tap.sent_to_the_worker().count(b"HIDDEN") == sent > 0, "a look sends no hidden file"
        monkeypatch.setattr(limits, "PARCEL_BYTES", 10)
        with pytest.raises(ToolkilnError, match="past the limit"):
            shop.tools.call("probe")


@pytest.mark.parametrize("is_a_connection", [True, False], ids=["a connection", "the control, an unbound credential"])
def test_a_connections_secret_never_reaches_a_worker(worker, calling, site, is_a_connection):
    site.routes["/"] = lambda request: (200, request.headers.get("Authorization", ""))
    header = 'connections = ["crm"]' if is_a_connection else f'hosts = ["{site.host}"]\ncredentials = ["KEY"]'
    with Tap(worker.url) as tap, calling(tap.url) as shop:
        shop.credentials.set("KEY", SECRET)
        if is_a_connection:
            shop.connections.add("crm", site.url, credential="KEY")
        body = f"return urllib.request.urlopen('{site.url}/').read().decode()"
        published(shop, tool(body, above="import urllib.request", header=header), {})
        assert shop.tools.call("probe").ok
    assert (SECRET.encode() not in tap.sent_to_the_worker()) == is_a_connection
    assert (site.seen[-1].headers["Authorization"] == f"Bearer {SECRET}") == is_a_connection


def test_a_worker_that_dies_gives_one_failed_audited_run_and_no_second_write(calling, site):
    source, arrived, release = waiting_at(site)
    with worker_process() as worker, calling(worker.url) as shop, ThreadPoolExecutor(1) as thread:
        published(shop, source, {"path": "/"})
        call = thread.submit(shop.tools.call, "probe", {"path": "/hold"})
        assert arrived.wait(30)
        worker.kill()
        run = call.result()
        release.set()
        assert (run.failure, "worker stopped" in run.error, site.host in run.error) == ("crash", True, True)
        assert [row.outcome for row in shop.audit.list() if row.action == "call"] == ["failed"]
        assert [seen.method for seen in site.seen] == ["GET", "POST"]
        with pytest.raises(ToolkilnError, match="no worker answers"):
            shop.tools.call("probe", {"path": "/"})


def test_a_worker_that_is_told_to_stop_finishes_its_runs(calling, site):
    source, arrived, release = waiting_at(site)
    with worker_process() as worker, calling(worker.url) as shop, ThreadPoolExecutor(1) as thread:
        assert httpx2.get(f"{worker.url}/health").status_code == 200
        published(shop, source, {"path": "/"})
        call = thread.submit(shop.tools.call, "probe", {"path": "/hold"})
        assert arrived.wait(30)
        worker.send_signal(signal.SIGTERM)
        assert "Stopping" in worker.stderr.readline()
        release.set()
        assert (call.result().result, worker.wait(30)) == ("done", 0)


def test_a_busy_worker_says_so_and_a_run_waits_for_it(tmp_path, site):
    _, arrived, release = waiting_at(site)
    hold, grant = (
        f"import urllib.request; urllib.request.urlopen('{site.url}/hold')",
        {"hosts": (site.host,), "internal_hosts": (site.host,)},
    )
    with Sandbox(provider := OnAWorker(Environments(tmp_path), runs=1)) as sandbox, ThreadPoolExecutor(2) as threads:
        first = threads.submit(Box(sandbox), hold, **grant)
        assert arrived.wait(30)
        with pytest.raises(Busy, match="busy or down"):
            Box(Sandbox(Remote(provider.url, TOKEN, patience=0)))("return 1")
        second = threads.submit(Box(sandbox), "return 2")
        release.set()
        assert (first.result().failure, second.result().value) == (None, 2)


def test_a_scripts_calls_are_taken_by_a_worker_that_it_has_filled(calling):
    with worker_process("--runs", "1") as worker, calling(worker.url) as shop:
        published(shop)
        shop.agents.create("sums")
        for name in ("add", "run_python"):
            shop.agents.attach("sums", name)
        assert "5" in str(shop.agents.call("sums", "run_python", {"code": "add(a=2, b=3)"}).result)


def test_a_wrong_token_or_version_is_named(worker, calling, monkeypatch):
    with calling(worker.url, "another-0123456789") as shop, pytest.raises(ToolkilnError, match=r"401.*WORKER_TOKEN"):
        shop.tools.add(ADD)
    monkeypatch.setattr(messages, "own_version", lambda: "0")
    with calling(worker.url) as shop, pytest.raises(ToolkilnError, match="Run the same on both"):
        shop.tools.add(ADD)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://workers.example.com", "plain HTTP"),
        ("workers:8100", "an address such as"),
        ("", "needs TOOLKILN_WORKER_URL"),
    ],
)
def test_a_bad_address_is_refused_before_anything_is_sent(calling, url, words):
    with pytest.raises(ToolkilnError, match=words), calling(url):
        pass


def test_a_workers_certificate_is_checked(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(OnAWorker(Environments(tmp_path), tls=context, private_ca=tmp_path / "ca.pem")) as trusting:
        assert Box(Sandbox(trusting))("return 'x' * 3_000_000").value == "x" * 3_000_000
        with pytest.raises(SandboxError, match="certificate"):
            Box(Sandbox(Remote(trusting.url, TOKEN)))("return 1")


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"TOOLKILN_WORKER_TOKEN": ""}, "needs TOOLKILN_WORKER_TOKEN"),
        ({"TOOLKILN_SANDBOX": "process"}, "confines every run"),
    ],
)
def test_a_worker_does_not_start_open_or_unconfined(home, variables, words):
    with worker_process(**variables) as worker:
        assert (worker.wait(30), words in str(worker.said), home.exists()) == (1, True, False)
