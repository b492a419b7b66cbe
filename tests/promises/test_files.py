"""Replay scripts and export folders that a release wrote, or that its manual showed."""

import pytest

from tests.promises.views import losses, plain
from toolkiln.replay import play


@pytest.mark.parametrize("script", ["recorded", "double"])
def test_a_script_plays_as_it_is(stored, script):
    events = play(stored.folder / "scripts" / f"{script}.yaml")
    assert ("publish", "passed") in [(event.stage, event.state) for event in events if event.type == "stage"]


def test_the_starting_state_from_the_manual_is_set_up(stored, tmp_path):
    """The manual shows it with no turns, so it gets some."""
    turns = """\
turns:
  - call: {tool: double, agent: maths, input: {number: 4}}
    expect: [{type: call, run: {version: 1, result: 8}}]
  - say: /test double
    expect: [{run: {version: 2, input: {number: 4}, matched: true}}, {run: {input: {number: x}, matched: true}}]
"""
    (script := tmp_path / "script.yaml").write_text((stored.folder / "scripts/start.yaml").read_text() + turns)
    play(script)


@pytest.mark.parametrize("name", ["vat", "customer", "pay"])
def test_an_export_is_added_and_published_with_no_network(stored, services, shop, name):
    then = stored.facts["shown"]["tools"][name]
    shop.tools.add(stored.folder / "exports" / name)
    tool = shop.tools.publish(name)
    assert (tool.live_version, tool.source, tool.digest) == (1, then["tool"]["source"], then["tool"]["digest"])
    examples = [{key: example[key] for key in ("input", "expect", "kind")} for example in then["examples"]]
    assert list(losses(examples, plain(shop.tools.examples(name)))) == []
    assert services.seen == []
