"""`shop.tools.call` of a TypeScript tool against a fresh `deno` on the same file, taken in turn.

.venv/bin/python tests/bench/javascript.py
"""

import json
import subprocess
import tempfile
from pathlib import Path

from calls import compare, timed

from toolkiln import Workshop
from toolkiln_sandbox.runtimes import deno

ADD = """
/**
 * Add two numbers.
 * @param a The first number.
 * @param b The second number.
 */
export function add({ a, b }: { a: number; b: number }): number {
  return a + b;
}
"""
TOTALS = """
import axios from "axios";
import _ from "lodash";
import { z } from "zod";

/**
 * Total the kilos for each boat.
 * @param rows Records with boat and kilos.
 */
export function totals({ rows }: { rows: { boat: string; kilos: number }[] }) {
  const checked = z.array(z.object({ boat: z.string(), kilos: z.number().min(0) })).parse(rows);
  const sums = _.mapValues(_.groupBy(checked, "boat"), (group) => _.sumBy(group, "kilos"));
  return axios.getUri({ url: "/report", params: sums });
}
"""
MAIN = "\nif (import.meta.main) console.log(JSON.stringify({}(JSON.parse(Deno.args[0]))));\n"
ROWS = [{"boat": f"b{number % 2}", "kilos": number} for number in range(100)]
TOOLS = {"add": (ADD, {"a": 1, "b": 2}, 3), "totals": (TOTALS, {"rows": ROWS}, "/report?b0=2450&b1=2500")}


def runners(shop, folder, name):
    """The peer has the same packages, a warm cache of compiled code, and no confinement, checks or audit."""
    source, arguments, expected = TOOLS[name]
    (project := folder / name).mkdir()
    (file := project / f"{name}.ts").write_text(source + MAIN.format(name))
    packages = shop.tools.add(file).packages
    shop.tools.test(name, arguments, expected)
    shop.tools.publish(name)
    with shop.backend.environments.in_use(packages) as installed:
        (project / "node_modules").symlink_to(installed / "node_modules")
    (project / "package.json").write_text(json.dumps({"type": "module", "dependencies": deno.dependencies(packages)}))
    command = [deno.program(), "run", "--allow-all", "--no-lock", file, json.dumps(arguments)]
    environment = {"DENO_DIR": str(folder / "deno"), "DENO_NO_UPDATE_CHECK": "1"}
    found = {
        "toolkiln": lambda: shop.tools.call(name, arguments).result,
        "subprocess": lambda: json.loads(subprocess.check_output(command, env=environment, cwd=project)),
    }
    for run in found.values():
        timed(run, expected)
    return found


def main(folder):
    with Workshop(folder / "home") as shop:
        add, totals = runners(shop, folder, "add"), runners(shop, folder, "totals")
        print("| Median / p99, ms | toolkiln | fresh deno | deno / toolkiln |\n|---|---|---|---|")
        compare("add, 200 ms apart", add, 3, rounds=40, block=1, gap=0.2)
        compare("add, back to back", add, 3, rounds=2, block=30, gap=0)
        compare("three packages, 500 ms apart", totals, TOOLS["totals"][2], rounds=25, block=1, gap=0.5)
        compare("three packages, back to back", totals, TOOLS["totals"][2], rounds=2, block=15, gap=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
