"""`shop.tools.call` against other ways to run the same file, taken in turn.

.venv/bin/python tests/bench/calls.py
"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import venv
from pathlib import Path

import psutil
from sample import ADD, MAIN

from toolkiln import Workshop

TOTALS = '''
import pandas as pd

def totals(rows: list[dict]) -> dict:
    """Total the kilos for each boat.

    Args:
        rows: Records with boat and kilos.
    """
    return pd.DataFrame(rows).groupby("boat")["kilos"].sum().to_dict()
'''
ROWS = [{"boat": f"b{number % 2}", "kilos": number} for number in range(100)]
TOOLS = {"add": (ADD, {"a": 1, "b": 2}, 3), "totals": (TOTALS, {"rows": ROWS}, {"b0": 2450, "b1": 2500})}
# A warm process that forks for each line of input, with no confinement, validation or audit: the floor.
BARE_FORK = """
import json, os, runpy, sys
function = runpy.run_path(sys.argv[1])[sys.argv[2]]
for line in sys.stdin:
    if not os.fork():
        print(json.dumps(function(**json.loads(line))), flush=True)
        os._exit(0)
    os.wait()
"""


def runners(shop, folder, name):
    _, arguments, _ = TOOLS[name]
    file, text = str(folder / f"{name}.py"), json.dumps(arguments)
    # An empty virtual environment, so that the peer pays for no package or .pth file of toolkiln's.
    python = str(folder / "peer/bin/python")
    with shop.backend.environments.in_use(shop.tools.get(name).packages) as packages:
        environment = {"PYTHONPATH": str(packages), "OPENBLAS_NUM_THREADS": "1"}

    def process(*wrapper):
        return lambda: json.loads(subprocess.check_output([*wrapper, python, file, text], env=environment))

    forker = subprocess.Popen(
        [python, "-c", BARE_FORK, file, name], stdin=-1, stdout=-1, env=environment, text=True, bufsize=1
    )

    def bare_fork():
        forker.stdin.write(text + "\n")
        return json.loads(forker.stdout.readline())

    found = {
        "toolkiln": lambda: shop.tools.call(name, arguments).result,
        "subprocess": process(),
        "bare fork": bare_fork,
    }
    if bwrap := shutil.which("bwrap"):
        found["bubblewrap"] = process(bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all")
    return found


def timed(run, expected):
    started = time.perf_counter()
    result = run()
    elapsed = time.perf_counter() - started
    assert result == expected, result
    return elapsed * 1000


def compare(title, contenders, expected, *, rounds, block, gap, ratio=("subprocess", "toolkiln")):
    """Back to back needs blocks: a peer's turn after every call would be a pause that toolkiln could use."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            for _ in range(block):
                if gap:
                    time.sleep(gap)
                times[name].append(timed(run, expected))
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    cells = [f"{medians[name]:.1f} / {statistics.quantiles(times[name], n=100)[98]:.1f}" for name in times]
    # Children are forked in batches, so with no pause the median alone would flatter toolkiln.
    means = " against ".join(f"{statistics.mean(taken):.1f}" for taken in times.values())
    title += "" if gap else f" (means: {means})"
    print(f"| {title} | {' | '.join(cells)} | {medians[ratio[0]] / medians[ratio[1]]:.1f}x |", flush=True)


def main(folder):
    venv.create(folder / "peer", symlinks=True)
    with Workshop(folder / "home") as shop:
        for name, (source, arguments, expected) in TOOLS.items():
            (folder / f"{name}.py").write_text(source + MAIN.format(name))
            shop.tools.add(folder / f"{name}.py")
            shop.tools.test(name, arguments, expect=expected)
            shop.tools.publish(name)
    with Workshop(folder / "home") as shop:
        add, totals = runners(shop, folder, "add"), runners(shop, folder, "totals")
        cold = timed(add["toolkiln"], 3), timed(totals["toolkiln"], TOOLS["totals"][2])
        print(f"| Median / p99, ms | {' | '.join(add)} | subprocess / toolkiln |\n{'|---' * (len(add) + 2)}|")
        compare("add, 50 ms apart", add, 3, rounds=100, block=1, gap=0.05)
        compare("add, back to back", add, 3, rounds=4, block=100, gap=0)
        compare("pandas, 50 ms apart", totals, TOOLS["totals"][2], rounds=30, block=1, gap=0.05)
        print("\nCold first call: {:.0f} ms for add, {:.0f} ms for pandas".format(*cold))

        host, sizes = psutil.Process(), []
        for _ in range(0 if os.environ.get("QUICK") else 10):
            for _ in range(1000):
                timed(add["toolkiln"], 3)
            sizes.append(f"{host.memory_info().rss / 2**20:.1f}")
        print(f"Host memory after each 1,000 calls, MB: {', '.join(sizes)}; open descriptors: {host.num_fds()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
