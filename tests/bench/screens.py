"""How soon the app and the command line answer: against peers, and with ten times the data.

.venv/bin/python tests/bench/screens.py [--rounds N] [--posting PATH] [--only start|commands|screens]

Each ratio is of medians, taken in turn. The verdict goes by CPU time, which other work on the machine disturbs
less; wall time is shown beside it. Without --posting, posting is installed in a temporary environment.
"""

import argparse
import asyncio
import fcntl
import gc
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import psutil
from sqlalchemy import insert
from uv import find_uv_bin

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.tools import ADD
from tests.support.tui import using
from toolkiln import Workshop
from toolkiln.domain.events import Done, Message, Stage
from toolkiln.domain.grants import Grants
from toolkiln.store.tables.access import audit

TOOLKILN = str(Path(sys.executable).with_name("toolkiln"))
TOOLS, AUDIT_ROWS, TURNS = 1000, 100_000, 500
BUSIEST = "tool_0000"
COMMANDS = [
    "tools list",
    "tools list --json",
    "tools list --search 0007",
    f"tools show {BUSIEST}",
    "agents list",
    "credentials list",
    "approvals list",
    "audit",
    f"audit --tool {BUSIEST}",
    "audit --outcome never",
    "chat --conversation long -m /list",
]
# Each screen's keys follow on from the one before.
SCREENS = {
    "chat: earlier turns": ["pageup"] * 12,
    "chat: complete a name": [*"/show t", "tab"],
    "chat: past chats": ["ctrl+u", "ctrl+r", "escape"],
    "tools": ["f3"],
    "tools: search": ["/", "9", "enter"],
    "tools: categories": ["c", "escape"],
    "agents": ["f4"],
    "agents: choose tools": ["a", "escape"],
    "credentials": ["f5"],
    "audit": ["f6"],
    "audit: next page": ["pagedown"] * 5,
    "audit: filter with no match": ["f", "tab", "x", "enter"],
}


def fill(home, share):
    """A home with that share of the data. One tool has half of all the calls."""
    names, chance = [f"tool_{number:04}" for number in range(int(TOOLS * share))], random.Random(0)
    with Workshop(home) as shop:
        store, now = shop.backend.store, datetime.now(UTC)
        model = shop.services.authoring.prepare(ADD)
        run = shop.tools.test(shop.tools.add(ADD).name, {"a": 1, "b": 2}, 3)
        shop.credentials.set("CRM_TOKEN", "made-up-value")
        shop.agents.create("billing")
        with store.transaction():
            for number, name in enumerate(names):
                grants = Grants(credentials=("CRM_TOKEN",) * (number % 10 == 0))
                changes = {"name": name, "version": 1, "category": f"group {number % 7}", "grants": grants}
                store.tools.add(revision := model.model_copy(update=changes), "bench")
                store.tools.make_live(revision)
                if number % 10 == 0:
                    store.agents.attach("billing", name)
            store.conversations.add("long", shop.services.actor.name)
            for number in range(int(TURNS * share)):
                store.conversations.add_message("long", f"request {number}")
                for event in (
                    Stage(stage="screen", state="passed", tool="add", source=ADD),
                    Stage(stage="test", state="passed", tool="add", run=run),
                    Message(text="add v1 passed 1 test."),
                    Done(status="ok"),
                ):
                    store.conversations.add_event("long", event)
        call = {"organisation": "default", "actor": "bench", "role": "admin", "action": "call", "version": 1}
        rows = [
            call
            | {"at": now + timedelta(milliseconds=number), "hosts": [], "detail": {}, "duration_ms": 1.0}
            | {"tool": BUSIEST if number % 2 else chance.choice(names), "outcome": "ok" if number % 9 else "failed"}
            for number in range(int(AUDIT_ROWS * share))
        ]
        with store.database.engine.begin() as connection:
            connection.execute(insert(audit), rows)
    return home


def environment(folder, home):
    """Nothing of the user's, and a bytecode cache, as any installed program has."""
    cache = os.environ.get("PYTHONPYCACHEPREFIX", folder / "bytecode")
    given = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8", "PYTHONPYCACHEPREFIX": cache}
    return given | {"HOME": folder, "TOOLKILN_HOME": home}


def to_the_end(command, env):
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, f"{command} failed"
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started


def to_the_first_frame(command, env, words):
    """Until `words` reach a real terminal."""
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    started, shown = time.perf_counter(), b""
    process = psutil.Popen(command, env=env, stdin=terminal, stdout=terminal, stderr=terminal, cwd=env["HOME"])
    os.close(terminal)
    try:
        while words not in shown:
            assert select.select([reader], [], [], 300)[0], f"{command} drew no frame"
            shown += os.read(reader, 65536)
        return sum(process.cpu_times()[:2]), time.perf_counter() - started
    finally:
        process.kill()
        process.wait()
        os.close(reader)


async def through_the_screens(home):
    def clock():
        return time.process_time(), time.perf_counter()

    def since(start):
        return tuple(now - then for now, then in zip(clock(), start, strict=True))

    with Workshop(home) as shop:
        gc.collect()
        started = clock()
        async with using(shop, size=(160, 50), conversation="long") as user:
            taken = {"chat": since(started)}
            for name, keys in SCREENS.items():
                gc.collect()
                started = clock()
                await user.press(*keys)
                taken[name] = since(started)
    return taken


def in_turn(rounds, ours, theirs):
    """The first round only warms the caches."""
    return list(zip(*[(ours(), theirs()) for _ in range(rounds + 1)][1:], strict=True))


def report(name, ours, theirs, most):
    (cpu, wall), (their_cpu, their_wall) = (map(statistics.median, zip(*one, strict=True)) for one in (ours, theirs))
    holds = cpu / their_cpu < most
    figures = f"{cpu * 1000:7.0f}{their_cpu * 1000:7.0f}{cpu / their_cpu:7.2f}{wall / their_wall:7.2f}{most:7.1f}"
    print(f"{name:44}{figures}  {'ok' if holds else 'TOO SLOW'}", flush=True)
    return holds


def install_posting(folder):
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", folder / "bin/python", "posting"], check=True)
    return folder / "bin/posting"


def start(folder, options, _homes):
    env, posting = environment(folder, folder / "empty"), options.posting or install_posting(folder / "posting")
    frames = in_turn(
        options.rounds,
        lambda: to_the_first_frame([TOOLKILN], env, b"Press Tab to try"),
        lambda: to_the_first_frame([posting], env, b"Collection"),
    )
    yield report("first frame / posting's", *frames, 1)
    helps = in_turn(
        options.rounds,
        lambda: to_the_end([TOOLKILN, "--help"], env),
        lambda: to_the_end([sys.executable, "-c", "import langgraph.graph"], env),
    )
    yield report("--help / importing langgraph.graph", *helps, 0.5)


def commands(folder, options, homes):
    for command in COMMANDS:
        runs = [partial(to_the_end, [TOOLKILN, *command.split()], environment(folder, home)) for home in homes]
        yield report(f"{command} / a tenth", *in_turn(options.rounds, *runs), 2)


def screens(_folder, options, homes):
    tours = in_turn(options.rounds, *(lambda home=home: asyncio.run(through_the_screens(home)) for home in homes))
    for name in tours[0][0]:
        yield report(f"{name} / a tenth", *([tour[name] for tour in side] for side in tours), 2)


def main():
    parts = {part.__name__: part for part in (start, screens, commands)}
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--posting", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        homes = [] if options.only == "start" else [fill(folder / "large", 1), fill(folder / "small", 0.1)]
        print(f"{'CPU ms':>51}{'other':>7}{'ratio':>7}{'wall':>7}{'limit':>7}")
        held = [one for name in parts if options.only in (None, name) for one in parts[name](folder, options, homes)]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
