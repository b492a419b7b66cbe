import pytest

from tests.support.servers import ModelServer
from toolkiln import Workshop
from toolkiln.domain.actors import Actor


class Team:
    """One workshop and a desk for each role. The tests of a module share it, so each names its own tools."""

    def __init__(self, shop, model):
        self.shop, self.model = shop, model
        self.admin, self.author, self.other_author, self.caller = (
            shop.desk_of(Actor(name=name, role=role))
            for name, role in (("ada", "admin"), ("ben", "author"), ("bea", "author"), ("cy", "caller"))
        )


@pytest.fixture(scope="module")
def team(tmp_path_factory, _own_environment):
    home = tmp_path_factory.mktemp("team")
    with ModelServer() as model:
        (home / "config.toml").write_text(f'model = "mock"\nopenai_base_url = "{model.url}/v1"')
        with Workshop(home) as shop:
            yield Team(shop, model)
