"""Replicas have homes of their own and one database."""

import socket

import pytest
from click.testing import CliRunner

from tests.support.databases import SERVER, new_database
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main


@pytest.fixture
def replica(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLKILN_DATABASE_URL", new_database() if SERVER else f"sqlite:///{tmp_path}/shared.db")
    made = []

    def start(key="", old=""):
        monkeypatch.setenv("TOOLKILN_VAULT_KEY", key)
        monkeypatch.setenv("TOOLKILN_OLD_VAULT_KEY", old)
        made.append(Workshop(tmp_path / str(len(made))))
        return made[-1]

    yield start
    for shop in made:
        shop.close()


def values(shop):
    return shop.backend.vault.values()


def test_a_replica_with_no_key_changes_nothing(replica):
    first, second = replica(), replica()
    first.credentials.set("TOKEN", "first-value")
    for attempt in (lambda: second.credentials.set("TOKEN", "other-value"), second.credentials.rotate):
        with pytest.raises(ToolkilnError, match="vault key"):
            attempt()
    assert values(first) == {"TOKEN": "first-value"}


def test_a_server_with_the_wrong_key_does_not_start(replica, monkeypatch):
    replica("right").credentials.set("TOKEN", "first-value")
    monkeypatch.setenv("TOOLKILN_VAULT_KEY", "wrong")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = ["serve", "--port", str(taken.getsockname()[1])]
        assert "vault key" in CliRunner().invoke(main, serve).stderr
        monkeypatch.setenv("TOOLKILN_VAULT_KEY", "right")
        assert "is in use" in CliRunner().invoke(main, serve).stderr


def test_replicas_move_to_a_new_key_with_no_pause(replica):
    waiting, moved = replica("old"), replica("new", old="old")
    waiting.credentials.set("A", "value-a")
    moved.credentials.set("B", "value-b")
    assert values(waiting) == values(moved) == {"A": "value-a", "B": "value-b"}
    replica("new", old="old").credentials.rotate()
    moved.credentials.set("C", "value-c")
    assert values(replica("new")) == {"A": "value-a", "B": "value-b", "C": "value-c"}
    with pytest.raises(ToolkilnError, match="vault key"):
        values(waiting)
