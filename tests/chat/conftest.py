import pytest

from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop


@pytest.fixture
def scripted(home):
    with ScriptedWorkshop(home, ScriptedModel(), max_attempts=3) as shop:
        yield shop
