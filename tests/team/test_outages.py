"""Six callers use a tool that POSTs, while PostgreSQL restarts and while the server is killed."""

import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import httpx2
import pytest
from sqlalchemy import text

from tests.support.http import PATIENCE
from tests.support.payments import posting, publish_unsent, sent
from tests.support.replicas import Replica
from toolkiln import ToolkilnError, Workshop
from toolkiln.store import engines

pytestmark = pytest.mark.postgres

WITH_POSTGRES = Path(__file__).parents[2] / ".ci" / "with-postgres"
# A server of its own, since other tests are using the shared one. Each line of input restarts it.
RESTARTER = """
echo "$TOOLKILN_TEST_POSTGRES"
cd /
while read -r mode; do $TOOLKILN_TEST_POSTGRES_CTL restart --wait --mode="$mode" >/dev/null; echo restarted; done
"""
POSTS_BETWEEN = 30


class Callers:
    def __init__(self, shop, site, stack):
        self.replies, self.url, self.stopping = {}, None, threading.Event()
        self.tokens = {f"caller{n}": shop.tokens.create(f"caller{n}", "caller").token for n in range(6)}
        self._posts, self._threads = threading.Semaphore(0), stack.enter_context(ThreadPoolExecutor(6))
        site.routes["/pay"] = lambda request: self._posts.release() or (200, {"id": "paid"})
        stack.callback(self.stopping.set)

    def start(self, url):
        self.stopping.clear()
        self._running = [self._threads.submit(self._call, url, name, len(self.replies)) for name in self.tokens]

    def stop(self):
        self.stopping.set()
        for caller in self._running:
            caller.result()

    def wait_for_posts(self):
        while self._posts.acquire(blocking=False):
            pass
        assert all(self._posts.acquire(timeout=PATIENCE) for _ in range(POSTS_BETWEEN))

    def _call(self, url, name, first):
        headers = {"Authorization": f"Bearer {self.tokens[name]}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=PATIENCE, verify=False, trust_env=False) as client:
            for number in count(first):
                if self.stopping.is_set():
                    return
                try:
                    ref = f"{name} {number}"
                    self.replies[ref] = client.post("/v1/tools/pay/calls", json={"input": {"ref": ref}})
                except httpx2.TransportError:
                    self.replies[ref] = None
                    self.stopping.wait(0.05)


def test_every_post_has_a_row_and_no_reply_invites_its_retry(tmp_path, site, monkeypatch):
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        postgres = stack.enter_context(subprocess.Popen([WITH_POSTGRES, "sh", "-c", RESTARTER], **pipes))
        monkeypatch.setenv("TOOLKILN_DATABASE_URL", postgres.stdout.readline().strip())
        shop = stack.enter_context(Workshop(tmp_path / "operator"))
        publish_unsent(shop, posting(site, after="time.sleep(0.05)"), {"ref": "a"})
        callers, server = Callers(shop, site, stack), Replica(stack, tmp_path / "server")
        server.wait_until_ready()
        callers.start(server.url)
        for mode in ("fast", "immediate", "fast"):
            callers.wait_for_posts()
            print(mode, file=postgres.stdin)
            assert postgres.stdout.readline() == "restarted\n"
        callers.wait_for_posts()
        server.process.kill()
        callers.stop()
        rows = shop.audit.list(tool="pay", action="call")

    posted = [json.loads(body)["ref"] for body in sent(site, "pay")]
    replies = [callers.replies[ref] for ref in posted]
    refused = [reply for reply in callers.replies.values() if reply is not None and reply.status_code == 503]
    unknown = [row for row in rows if row.outcome == "unknown"]
    print(f"{len(posted)} POSTs, {len(rows)} rows, {len(unknown)} of them unknown, {len(refused)} calls refused")
    assert refused, "no call met an outage"
    assert None in replies, "no call was under way when the server died"
    for reply in filter(None, replies):
        assert (reply.status_code, reply.json()["result"]) == (200, "paid"), reply.text
    for name in callers.tokens:
        started = [row for row in rows if row.actor == name and row.outcome in ("ok", "unknown")]
        assert len(started) >= sum(ref.startswith(name) for ref in posted)


def test_a_frozen_postgresql_gives_an_error_in_time(home, monkeypatch):
    monkeypatch.setattr(engines, "_BEYOND_ITS_OWN_TIMEOUTS", 1 - engines.PATIENCE)
    with Workshop(home) as shop:
        [backend] = shop.backend.store.database.column(text("SELECT pg_backend_pid()"))
        os.kill(backend, signal.SIGSTOP)
        try:
            with pytest.raises(ToolkilnError, match="no answer in time"):
                shop.tools.list()
        finally:
            os.kill(backend, signal.SIGCONT)
        assert shop.tools.list() == []
