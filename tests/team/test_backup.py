"""Runs the commands in docs/team.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import text

from tests.support.databases import new_database
from tests.support.tools import published, tool
from toolkiln import ToolkilnError, Workshop

MANUAL = (Path(__file__).parents[2] / "docs" / "team.md").read_text()


def follow(*headings):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for heading in headings:
        commands = re.search(rf"### {heading}\n.*?```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
        subprocess.run(["sh", "-c", commands], check=True, env=os.environ | {"PATH": path})


@pytest.mark.parametrize(
    ("database", "key"),
    [
        pytest.param("SQLite", "", marks=pytest.mark.sqlite),
        pytest.param("PostgreSQL", "a shared key", marks=pytest.mark.postgres),
    ],
)
def test_a_backup_of_a_running_workshop_restores_everything(tmp_path, monkeypatch, database, key):
    def move_to(name, key):
        monkeypatch.setenv("TOOLKILN_HOME", str(tmp_path / name))
        monkeypatch.setenv("TOOLKILN_DATABASE_URL", new_database() if database == "PostgreSQL" else "")
        monkeypatch.setenv("TOOLKILN_VAULT_KEY", key)

    monkeypatch.setenv("BACKUP", str(tmp_path / "a backup"))
    move_to("old home", key)
    with Workshop() as shop:
        (tmp_path / "old home" / "config.toml").write_text('organisation = "acme"')
        shop.credentials.set("TOKEN", "sixteen-letters!")
        published(
            shop, tool("return len(os.environ['TOKEN'])", above="import os", header='credentials = ["TOKEN"]'), {}
        )
        shop.tokens.create("ben", "author")
        before = (shop.tools.list(), shop.tokens.list(), shop.audit.list())
        follow("Back up the key and the config", f"Back up {database}")
        shop.tools.delete("probe")

    move_to("new home", "")
    follow("Restore the home", *["Restore PostgreSQL"] * (database == "PostgreSQL"))
    with Workshop() as shop:
        assert (shop.tools.list(), shop.tokens.list(), shop.audit.list()) == before
        assert shop.tools.call("probe").result == 16
        assert shop.audit.list()[0].organisation == "acme"
        if database == "SQLite":
            assert shop.backend.store.database.column(text("PRAGMA journal_mode")) == ["wal"]
        restored_key = tmp_path / "new home" / "vault.key"
        assert restored_key.stat().st_mode & 0o077 == 0
        restored_key.unlink()
        with pytest.raises(ToolkilnError, match="vault key"):
            shop.tools.call("probe")
