"""Several processes on one home, and a home from a newer version."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.tools import ADD
from toolkiln import Workshop

pytestmark = pytest.mark.faults


def test_first_starts_at_once_make_one_database_and_one_key(start, home):
    values = {f"TOKEN_{number}": f"value-number-{number}" for number in range(3)}
    setting = [start("credentials", "set", name) for name in values]
    # Each waits for the end of its input, so they all open the home together.
    for process, value in zip(setting, values.values(), strict=True):
        process.say(value)
        process.stdin.close()
        process.stdin = None
    for process in setting:
        process.ended()
    with Workshop(home) as shop:
        assert shop.backend.vault.values() == values


def test_edits_at_once_each_become_a_version_or_are_refused(start, home, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(f"{ADD}# by {name}\n")
    adding = {name: start("tools", "add", tmp_path / f"{name}.py") for name in "ab"}
    said = {name: process.ended(None) for name, process in adding.items()}
    saved = [name for name in adding if adding[name].returncode == 0]
    assert all("Error: " in said[name] for name in said.keys() - saved)
    with Workshop(home) as shop:
        assert shop.tools.get("add").version == len(saved)


def test_a_conversation_that_another_process_holds_is_refused_and_the_rest_works(start, model_server):
    model_server.will_stall()
    first = start("chat", "--conversation", "c", "--json", "-m", "/new add two numbers")
    first.until(type="delta")
    assert "busy with another message" in start("chat", "--conversation", "c", "-m", "/list").ended(1)
    start("agents", "create", "billing").ended()
    assert '"status":"cancelled"' in first.ctrl_c()


@pytest.mark.parametrize("command", [["tools", "list"], ["chat", "-m", "/list"], ["serve", "--port", "0"], ["doctor"]])
def test_a_home_from_a_newer_version_is_named_and_unchanged(start, home, command):
    Workshop(home).close()
    with closing(sqlite3.connect(home / "toolkiln.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = {file: file.read_bytes() for file in home.iterdir()}
    assert "Upgrade toolkiln" in start(*command).ended(1)
    assert {file: file.read_bytes() for file in home.iterdir()} == before
