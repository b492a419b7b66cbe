"""An old recording does not outvote a live failure, and a replayed pass says that it is one."""

import pytest
from click.testing import CliRunner

from tests.support.tools import tool
from toolkiln import ToolkilnError
from toolkiln.cli import main


@pytest.fixture
def add(shop, site):
    def add(path="/plan", result="reply['plan']"):
        body = f'reply = json.load(urlopen("{site.url}{path}"))\nreturn {result}'
        above = "import json\nfrom urllib.request import urlopen"
        shop.tools.add(tool(body, parameters="id: int", above=above, header=f'hosts = ["{site.host}"]'))

    site.routes["/plan"] = lambda request: (200, {"plan": "pro"})
    add()
    assert shop.tools.test("probe", {"id": 1}, expect="pro").passed
    return add


@pytest.mark.parametrize("expectation", [{"expect": "pro"}, {}])
@pytest.mark.parametrize("changed", [(200, {"tier": "pro"}), (200, {"plan": "free"}), (410, {})])
def test_a_live_failure_blocks_until_a_live_test_passes(add, shop, site, changed, expectation):
    site.routes["/plan"] = lambda request: changed
    assert not shop.tools.test("probe", {"id": 1}, **expectation).passed
    with pytest.raises(ToolkilnError, match="newest live test"):
        shop.tools.publish("probe")
    add(result="reply['plan'] + ''")
    with pytest.raises(ToolkilnError, match="fails example"):
        shop.tools.publish("probe")
    site.routes["/plan"] = lambda request: (200, {"plan": "pro"})
    assert shop.tools.test("probe", {"id": 1}).ok
    assert shop.tools.publish("probe").live_version == 2


def test_a_drafts_own_mistake_is_not_held_against_the_next(add, shop):
    for mistake in ({"path": "/wrong"}, {"result": "reply['wrong']"}):
        add(**mistake)
        assert not shop.tools.test("probe", {"id": 1}, expect="pro").passed
    add(result="reply['plan'] + ''")
    assert shop.tools.publish("probe").live_version == 4


def test_a_replayed_pass_says_that_it_is_one(add, shop):
    assert shop.tools.publish("probe").warnings == shop.tools.get("probe").warnings
    add(result="reply['plan'] + ''")
    assert "ran on a recording" in CliRunner().invoke(main, ["tools", "test", "probe"]).output
    assert "1 example passed only on a recording" in shop.tools.publish("probe").warnings[-1]
