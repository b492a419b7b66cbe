"""A call through a connection over TLS, against the same tool with a direct socket, taken in turn.

.venv/bin/python tests/bench/connections.py
"""

import multiprocessing
import os
import ssl
import statistics
import sys
import tempfile
import time
from pathlib import Path

import trustme

from toolkiln import Workshop

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.servers import Site
from tests.support.tools import published, tool

ROUNDS, GAP = 150, 0.03
HEADERS = "{'Authorization': 'Bearer ' + os.environ['CRM_TOKEN']}"
OPEN = f"urllib.request.urlopen(urllib.request.Request(os.environ['CRM_URL'], headers={HEADERS})"
CLIENTS = {
    "requests": ("requests", f"return requests.get(os.environ['CRM_URL'], headers={HEADERS}).json()"),
    "httpx": ("httpx", f"return httpx.get(os.environ['CRM_URL'], headers={HEADERS}).json()"),
    "urllib": ("urllib.request", f"return json.load({OPEN}))"),
    # Reading the authorities is most of a direct call, so this row leaves only the handshake to be saved.
    "urllib, one authority": (
        "urllib.request",
        f"return json.load({OPEN}, context=ssl.create_default_context(cadata=CA)))",
    ),
}


def serve(authority, ready):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Site(context, keep_alive=True) as site:
        site.routes["/"] = lambda request: (200, {"is_signed": "0123456789" in request.headers["Authorization"]})
        ready.put(site.url)
        site.closing.wait()


def timed(shop, name):
    time.sleep(GAP)
    started = time.perf_counter()
    run = shop.tools.call(name)
    assert run.result == {"is_signed": True}, run
    return (time.perf_counter() - started) * 1000


def main(folder):
    authority, processes = trustme.CA(), multiprocessing.get_context("fork")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    os.environ["TOOLKILN_CA_BUNDLE"] = str(folder / "ca.pem")
    processes.Process(target=serve, args=(authority, ready := processes.Queue()), daemon=True).start()
    url = ready.get()
    headers = {
        "direct": f'hosts = ["{url.removeprefix("https://")}"]\ncredentials = ["CRM_URL", "CRM_TOKEN"]',
        "linked": 'connections = ["crm"]',
    }
    print("| Median / p99, ms | direct socket | connection | connection / direct |\n|---|---|---|---|")
    with Workshop(folder / "home") as shop:
        shop.credentials.set("CRM_URL", url, plain=True)
        shop.credentials.set("CRM_TOKEN", "key-0123456789")
        # A connection binds its credential, and a tool that lists a bound one gets no socket of its own.
        shop.credentials.set("CRM_KEY", "other-0123456789")
        shop.connections.add("crm", url, credential="CRM_KEY")
        assert [one.name for one in shop.credentials.list() if one.hosts] == ["CRM_KEY"]
        for number, (title, (module, body)) in enumerate(CLIENTS.items()):
            above = f"import json, os, ssl, {module}\nCA = {authority.cert_pem.bytes().decode()!r}"
            names = [
                published(shop, tool(body, above=above, header=h, name=f"{way}{number}"), {}).name
                for way, h in headers.items()
            ]
            times = list(zip(*([timed(shop, name) for name in names] for _ in range(ROUNDS)), strict=True))
            cells = [f"{statistics.median(one):.1f} / {statistics.quantiles(one, n=100)[98]:.1f}" for one in times]
            ratio = statistics.median(times[1]) / statistics.median(times[0])
            print(f"| {title} | {' | '.join(cells)} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
