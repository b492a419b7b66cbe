"""`shop.tools.call` in the wasm sandbox against starting Pyodide cold for the same function, taken in turn.

.venv/bin/python tests/bench/wasm.py
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from calls import TOOLS, compare, timed

from toolkiln import Workshop
from toolkiln_sandbox.runtimes import deno

COLD = """
import { loadPyodide } from "{folder}/pyodide.mjs";
console.log((await loadPyodide()).runPython(Deno.args[0] + "\\nadd(1, 2)"));
"""


def main(folder):
    os.environ["TOOLKILN_SANDBOX"] = "wasm"
    source, arguments, expected = TOOLS["add"]
    with Workshop(folder / "home") as shop:
        shop.tools.add(source)
        shop.tools.test("add", arguments, expected)
        shop.tools.publish("add")
        pyodide = shop.backend.environments.runtimes["python"].folder
        (cold := folder / "cold.js").write_text(COLD.replace("{folder}", str(pyodide)))
        command = [deno.program(), "run", "--allow-all", "--no-config", cold, source]
        environment = {"DENO_DIR": str(folder / "deno"), "DENO_NO_UPDATE_CHECK": "1"}
        contenders = {
            "toolkiln": lambda: shop.tools.call("add", arguments).result,
            "subprocess": lambda: int(subprocess.check_output(command, env=environment)),
        }
        timed(contenders["subprocess"], expected)
        print("| Median / p99, ms | toolkiln | cold Pyodide | cold / toolkiln |\n|---|---|---|---|")
        compare("add, 1.5 s apart", contenders, expected, rounds=12, block=1, gap=1.5)
        # Instances become ready two at a time, so a median would say little.
        in_a_row = statistics.mean([timed(contenders["toolkiln"], expected) for _ in range(22)][2:])
        cold_start = statistics.mean(timed(contenders["subprocess"], expected) for _ in range(3))
        print(f"| add, back to back, mean | {in_a_row:.0f} | {cold_start:.0f} | {cold_start / in_a_row:.1f}x |")
        time.sleep(3)
        waiting = [child.memory_full_info() for child in psutil.Process().children(recursive=True)]
        resident, fair = (sum(getattr(one, kind) for one in waiting) >> 20 for kind in ("rss", "pss"))
        print(f"Idle: {len(waiting)} processes, {resident} MB resident, {fair} MB with shared pages counted once")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
