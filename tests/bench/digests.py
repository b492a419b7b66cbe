"""Seconds and peak memory of a digest, against a plain parse of the whole file. Each runs in a new process, in turn.

.venv/bin/python tests/bench/digests.py [--about WORDS] FILE...
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

ROUNDS = 3


def digest(path, about):
    from toolkiln_sandbox.sources import digests

    digests.of_path(path, about, 6000)


def plain(path, _about):
    """What a tool would do to read it all, with the usual library."""
    with path.open("rb") as file:
        if path.suffix == ".json":
            json.load(file)
        elif path.suffix == ".jsonl":
            deque(map(json.loads, file), 0)
        elif path.suffix in (".yaml", ".yml"):
            import yaml

            yaml.load(file, yaml.CSafeLoader)
        elif path.suffix == ".xlsx":
            import openpyxl

            for sheet in openpyxl.load_workbook(file, read_only=True):
                deque(sheet.values, 0)
        elif path.suffix == ".xml":
            from xml.etree import ElementTree

            ElementTree.parse(file)
        elif path.suffix == ".html":
            import bs4

            bs4.BeautifulSoup(file, "lxml")
        elif path.suffix in (".db", ".sqlite"):
            import sqlite3

            database = sqlite3.connect(path)
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                deque(database.execute(f'SELECT * FROM "{name}"'), 0)
        else:
            import csv

            deque(csv.reader(line.decode("latin-1") for line in file), 0)


def measure(way, path, about):
    """Imports count, since every look pays for them."""
    start = time.perf_counter()
    {"digest": digest, "plain": plain}[way](path, about)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([time.perf_counter() - start, peak]))


def compare(path, about):
    runs = {"digest": [], "plain": []}
    for _ in range(ROUNDS):
        for way, found in runs.items():
            command = [sys.executable, __file__, "--only", way, "--about", about, path]
            found.append(json.loads(subprocess.check_output(command)))
    (seconds, peak), (plain_seconds, plain_peak) = (
        map(statistics.median, zip(*found, strict=True)) for found in runs.values()
    )
    print(
        f"{path.name}, {path.stat().st_size / 2**20:.1f} MB: digest {seconds:.2f} s and {peak:.0f} MB; "
        f"plain parse {plain_seconds:.2f} s and {plain_peak:.0f} MB; ratios {seconds / plain_seconds:.2f} and {peak / plain_peak:.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--about", default="list the open orders of a customer")
    parser.add_argument("--only", choices=["digest", "plain"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    for path in options.files:
        if options.only:
            measure(options.only, path, options.about)
        else:
            compare(path, options.about)
