"""One token's quick call on an idle server, and while another token floods it with slow ones.

.venv/bin/python tests/bench/flood.py
"""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from os import environ
from pathlib import Path

import httpx2
from sample import ADD

from toolkiln import Workshop

SLOW = 'import time\n\ndef slow() -> int:\n    """Wait.\n\n    Returns:\n        One.\n    """\n    time.sleep(1)\n    return 1\n'
CLIENTS = 64


def client(url, token):
    return httpx2.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120, verify=False, trust_env=False
    )


def quick_calls(http):
    times = []
    for _ in range(100):
        time.sleep(0.05)
        started = time.perf_counter()
        assert http.post("/v1/tools/add/calls", json={"input": {"a": 1, "b": 2}}).json()["result"] == 3
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), statistics.quantiles(times, n=20)[18]


def flood(url, token):
    with client(url, token) as http, suppress(httpx2.TransportError):
        while http.post("/v1/tools/slow/calls", json={}).status_code == 200:
            pass


def main(home):
    with Workshop(home) as shop:
        for source, arguments in ((ADD, {"a": 1, "b": 2}), (SLOW, {})):
            shop.tools.test(name := shop.tools.add(source).name, arguments)
            shop.tools.publish(name)
        quiet, loud = (shop.tokens.create(name, "caller").token for name in ("quiet", "loud"))
    command = [sys.executable, "-m", "toolkiln", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, env=environ | {"TOOLKILN_HOME": str(home)}, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with client(url, quiet) as http:
                idle = quick_calls(http)
                for _ in range(CLIENTS):
                    threading.Thread(target=flood, args=(url, loud), daemon=True).start()
                time.sleep(2)
                flooded = quick_calls(http)
        finally:
            server.kill()
    print(f"Median / p95, ms: idle {idle[0]:.1f} / {idle[1]:.1f}, flooded {flooded[0]:.1f} / {flooded[1]:.1f}")
    print(f"flooded / idle: {flooded[0] / idle[0]:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch) / "home")
