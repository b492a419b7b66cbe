"""`toolkiln check` on a folder of tools, against pytest on the same tools' exports. Both are whole commands, in turn.

.venv/bin/python tests/bench/folders.py [--tools 200]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from toolkiln import Workshop

ROUNDS, EXAMPLES = 3, 3
SOURCE = '''def times_{factor}(number: int) -> int:
    """Multiply a number by {factor}.

    Args:
        number: The number.

    Returns:
        The product.
    """
    return number * {factor}
'''


def fill(root, tools):
    with Workshop(root / "home") as shop:
        for factor in range(tools):
            name = shop.tools.add(SOURCE.format(factor=factor)).name
            for number in range(EXAMPLES):
                shop.tools.test(name, {"number": number}, number * factor)
            shop.tools.export(name, root / "exports" / name)
        for path, text in shop.services.pull().run().files.items():
            (file := root / "kit" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)


def seconds(root, passes, *command):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-B", "-m", *command], cwd=root, capture_output=True, text=True, check=True)
    assert f"{passes} passed" in done.stdout, done.stdout
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--tools", type=int, default=200)
    tools = parser.parse_args().tools
    with tempfile.TemporaryDirectory() as folder:
        fill(root := Path(folder), tools)
        rounds = [
            (
                seconds(root, tools * EXAMPLES, "toolkiln", "check", "kit"),
                seconds(root, tools * (EXAMPLES + 1), "pytest", "-q", "--disable-plugin-autoload", "exports"),
            )
            for _ in range(ROUNDS)
        ]
    check, pytest = map(statistics.median, zip(*rounds, strict=True))
    print(f"{tools} tools: check {check:.1f} s, pytest {pytest:.1f} s, check / pytest {check / pytest:.2f}")


if __name__ == "__main__":
    main()
