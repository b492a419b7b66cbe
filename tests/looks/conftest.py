import pytest

from tests.support.chat import Talk
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop


@pytest.fixture
def shop(home):
    with ScriptedWorkshop(home, ScriptedModel(), max_attempts=3, look=True) as shop:
        yield shop


@pytest.fixture
def talk(shop):
    return Talk(shop)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    return folder
