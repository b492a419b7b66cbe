import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from toolkiln import ToolkilnError, Workshop, settings
from toolkiln.store.database import HEAD, MIGRATIONS
from toolkiln.store.tables import metadata


def test_the_migrations_build_the_declared_schema(shop):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == HEAD
    with shop.backend.store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.sqlite
def test_a_home_from_a_newer_version_is_left_alone(home):
    Workshop(home).close()
    with closing(sqlite3.connect(home / "toolkiln.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ToolkilnError, match="newer toolkiln"):
        Workshop(home)


@pytest.mark.sqlite
def test_a_damaged_database_is_named(home):
    home.mkdir()
    (home / "toolkiln.db").write_text("not a database " * 100)
    with pytest.raises(ToolkilnError, match=r"toolkiln\.db failed"):
        Workshop(home)


def test_the_environment_wins_over_the_config_file(home, monkeypatch):
    home.mkdir()
    (home / "config.toml").write_text(
        '\ufeffOPENAI_BASE_URL = "http://127.0.0.1:1"\r\nTOOLKILN_MODEL = "from-file"\r\norganisation = ""\r\n'
    )
    with Workshop(home) as shop:
        assert shop.model_name == "from-file"
    monkeypatch.setenv("TOOLKILN_MODEL", "from-environment")
    with Workshop(home) as shop:
        assert shop.model_name == "from-environment"


def test_a_path_in_the_config_file_may_start_with_a_tilde(home, tmp_path, monkeypatch):
    home.mkdir()
    (tmp_path / "ca.pem").touch()
    (home / "config.toml").write_text('ca_bundle = "~/ca.pem"\ncache = "~no-such-user/cache"\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("TOOLKILN_CACHE")
    assert settings.load(home).ca_bundle == tmp_path.resolve() / "ca.pem"
    (tmp_path / "ca.pem").unlink()
    with pytest.raises(ToolkilnError, match=r"`ca_bundle` .* does not point to a file"):
        settings.load(home)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("sandbx = 'process'", "no such setting"),
        ("sandbox = 'none'", "'kernel', 'wasm', 'remote' or 'process'"),
        ("a = ", "line 1"),
        pytest.param("database_url = 'sqlite:///a.db'", "is a relative path", marks=pytest.mark.sqlite),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="lists"),
        pytest.param("a = " + "{a = " * 5000, "nested too deeply", id="tables"),
    ],
)
def test_a_bad_config_file_is_explained(home, config, message):
    home.mkdir()
    (home / "config.toml").write_text(config + "\n")
    with pytest.raises(ToolkilnError, match=message):
        Workshop(home)


@pytest.mark.sqlite
def test_a_sqlite_that_is_too_old_is_named(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ToolkilnError, match=r"needs 3\.35 or later"):
        Workshop(home)
