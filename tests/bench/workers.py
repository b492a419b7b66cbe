"""A call on a worker against a local one, and then load on two workers behind nginx, one of which is killed.

.venv/bin/python tests/bench/workers.py
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from calls import compare

from tests.support.servers import Site
from tests.support.tools import published, tool
from tests.support.workers import TOKEN, Tap, worker_process
from toolkiln import ToolkilnError, Workshop

CALLS, CLIENTS, SECRET = 5000, 32, "k3y-9f8e7d6c5b4a3210"
NGINX = """
daemon off; pid nginx.pid; error_log error.log; events {{}}
http {{
    access_log off;
    upstream workers {{ least_conn; server {first}; server {second}; }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://workers;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
        }}
    }}
}}
"""


def calling(home, url):
    settings = {"SANDBOX": "remote", "WORKER_URL": url, "WORKER_TOKEN": TOKEN, "MAX_CONCURRENT_RUNS": str(CLIENTS)}
    with patch.dict(os.environ, {f"TOOLKILN_{name}": value for name, value in settings.items()}):
        return Workshop(home)


@contextmanager
def nginx(folder, first, second):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (file := folder / "nginx.conf").write_text(NGINX.format(first=first.url[7:], second=second.url[7:], port=port))
    with subprocess.Popen(["nginx", "-p", folder, "-c", file]) as balancer:
        try:
            while balancer.poll() is None and not (folder / "nginx.pid").exists():
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            balancer.terminate()


def speed(folder):
    with (
        worker_process() as worker,
        calling(folder / "remote", worker.url) as remote,
        Workshop(folder / "local") as local,
    ):
        published(remote)
        published(local)
        contenders = {
            "local": lambda: local.tools.call("add", {"a": 1, "b": 2}).result,
            "remote": lambda: remote.tools.call("add", {"a": 1, "b": 2}).result,
        }
        print("| Median / p99, ms | local | remote | remote / local |\n|---|---|---|---|")
        compare("add, 50 ms apart", contenders, 3, rounds=100, block=1, gap=0.05, ratio=("remote", "local"))
        compare("add, back to back", contenders, 3, rounds=4, block=100, gap=0, ratio=("remote", "local"))


def load(folder):
    with (
        Site() as site,
        worker_process() as first,
        worker_process() as second,
        nginx(folder, first, second) as url,
        Tap(url) as tap,
        calling(folder / "load", tap.url) as shop,
    ):
        site.routes["/echo"] = lambda request: (200, f"{request.query['n']} {request.headers['Authorization']}")
        shop.credentials.set("KEY", SECRET)
        shop.connections.add("crm", site.url, credential="KEY")
        body = "return urllib.request.urlopen(f'{os.environ[\"CRM_URL\"]}/echo?n={n}').read().decode().split()[0]"
        published(
            shop,
            tool(body, parameters="n: int", above="import os, urllib.request", header='connections = ["crm"]'),
            {"n": -1},
        )

        def call(n):
            if n == CALLS // 2:
                first.kill()
            try:
                run = shop.tools.call("probe", {"n": n})
            except ToolkilnError as error:
                return f"refused: {error}"
            return "right" if run.result == str(n) else "WRONG" if run.ok else f"failed: {run.error.splitlines()[0]}"

        started = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as clients:
            outcomes = Counter(clients.map(call, range(CALLS)))
        seconds = time.monotonic() - started
        pages = (shop.audit.list(limit=500, offset=offset) for offset in range(0, 2 * CALLS, 500))
        rows = Counter(row.outcome for page in pages for row in page if row.action == "call")
        traffic, most = tap.sent_to_the_worker(), max(Counter(seen.query["n"] for seen in site.seen).values())
    print(f"\n{CALLS} calls in {seconds:.0f} s: {dict(outcomes)}\nAudit rows: {dict(rows)}")
    print(f"The most requests for one call: {most}")
    print(
        f"In {len(traffic) / 2**20:.1f} MB sent to the workers, the secret stands {traffic.count(SECRET.encode())} times."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
        load(Path(scratch))
