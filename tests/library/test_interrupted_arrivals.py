"""An import and a push against a kill, a locked database and input past the limits."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from toolkiln import Workshop
from toolkiln.cli import main
from toolkiln.store import engines

pytestmark = pytest.mark.slow

# It dies inside the transaction that stores the second tool.
KILLED = """
import os, signal, sys
from toolkiln.cli import main
from toolkiln.services.access.clearance import Clearance

on_save = Clearance.on_save
Clearance.on_save = lambda self, tool: os.kill(os.getpid(), signal.SIGKILL) if tool.name == "two" else on_save(self, tool)
main(sys.argv[1:])
"""
IMPORT, PUSH = ["tools", "import"], ["push"]


@pytest.fixture
def folder(tmp_path):
    for name in ("one", "two"):
        (tmp_path / "kit/tools" / name).mkdir(parents=True)
        (tmp_path / f"kit/tools/{name}/{name}.py").write_text(f"def {name}():\n    return 1\n")
    return tmp_path / "kit"


def run(command, folder):
    done = CliRunner().invoke(main, [*command, str(folder)], catch_exceptions=False)
    return done.exit_code, done.output


def versions(shop):
    return {tool.name: tool.version for tool in shop.tools.list()}


@pytest.mark.parametrize(("command", "kept"), [(IMPORT, {"one": 1}), (PUSH, {})])
def test_a_kill_leaves_nothing_half_made_and_a_repeat_finishes(shop, folder, command, kept):
    died = subprocess.run([sys.executable, "-c", KILLED, *command, folder], timeout=120)
    assert (died.returncode, versions(shop)) == (-signal.SIGKILL, kept)
    assert (run(command, folder)[0], versions(shop)) == (0, {"one": 1, "two": 1})


@pytest.mark.parametrize("command", [IMPORT, PUSH])
def test_a_locked_database_stops_it_and_is_not_blamed_on_a_tool(home, folder, monkeypatch, command):
    monkeypatch.setattr(engines, "PATIENCE", 0)
    with Workshop(home) as shop, closing(sqlite3.connect(home / "toolkiln.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        code, said = run(command, folder)
        other.execute("ROLLBACK")
        assert (code, "database" in said, "Left out" in said, versions(shop)) == (1, True, False, {}), said
    assert run(command, folder)[0] == 0


@pytest.mark.parametrize(
    ("command", "file", "kept"), [(IMPORT, "two.py", {"one": 1}), (PUSH, "two.py", {}), (PUSH, "two.examples.json", {})]
)
def test_a_file_past_the_limit_is_refused(shop, folder, command, file, kept):
    (path := folder / "tools/two" / file).touch()
    os.truncate(path, 2**30)
    code, said = run(command, folder)
    assert (code, "size limit" in said, versions(shop)) == (1, True, kept), said
