"""Which tools an agent has: pinned versions, interpreters of its own, and more than its model can read."""

import pytest

from tests.support.servers import calls
from tests.support.tools import ADD, collect, published, tool
from toolkiln import ToolkilnError
from toolkiln.domain.actors import Actor

pytestmark = pytest.mark.slow


def version(shop, body, header=""):
    return published(shop, tool(body, header=header), {})


def test_a_pinned_agent_stays_behind_and_the_publish_says_so(shop):
    version(shop, "return 1")
    shop.agents.attach(shop.agents.create("steady").name, "probe", version=1)
    shop.agents.attach(shop.agents.create("eager").name, "probe")
    assert [warning[:29] for warning in version(shop, "return 2").warnings] == ["The steady agent stays on v1."]
    renamed = shop.tools.rename("probe", "rate")
    assert (renamed.agents_in_words, shop.agents.tools("steady")[0].version) == ("eager, steady (pinned to v1)", 1)
    assert [shop.agents.call(agent, "rate").result for agent in ("steady", "eager")] == [1, 2]
    assert 1 in [one.version for one in shop.backend.store.tools.in_use()], "so its packages are not pruned"
    shop.agents.attach("steady", "rate")
    assert shop.agents.call("steady", "rate").result == 2


def test_a_pin_is_no_way_round_publishing_or_an_approval(shop):
    version(shop, "return 1")
    version(shop, "return 2", "approval = true")
    shop.tools.add(tool("return 3"))
    author = shop.desk_of(Actor(name="ben", role="author")).agents
    author.create("sly")
    for number, words in [(1, "only an admin"), (3, "never published"), (4, "has no version")]:
        with pytest.raises(ToolkilnError, match=words):
            author.attach("sly", "probe", version=number)
    assert author.attach("sly", "probe", version=2).pins == {"probe": 2}


def test_search_finds_the_tools_that_use_a_package(index, shop):
    from tests.support.packages import sample

    shop.tools.add(sample()), shop.tools.add(ADD)
    assert [[one.name for one in shop.tools.list(search=words)] for words in ("kiln-sample", "kiln-sample==1")] == [
        ["probe"],
        [],
    ]


def test_each_interpreter_has_its_own_functions_which_the_model_is_not_offered(shop):
    published(shop), version(shop, "return 7")
    agents = shop.agents
    agents.create("analyst")
    agents.attach("analyst", "run_python", name="sums", description="For totals.", functions=["add"])
    agents.attach("analyst", "run_python", name="probes", functions=["probe", "add"])
    sums, _probes = offers = agents.tools("analyst")
    assert ([one.name for one in offers], sums.description[:11]) == (["sums", "probes"], "For totals.")
    assert "The first number" in str(sums.input_schema)
    assert agents.call("analyst", "probes", {"code": "add(probe(), 1)"}).result == 8
    assert "NameError" in agents.call("analyst", "sums", {"code": "probe()"}).error
    with pytest.raises(ToolkilnError, match="has no tool named 'add'"):
        agents.call("analyst", "add", {"a": 1, "b": 2})
    with pytest.raises(ToolkilnError, match="A tool is named add"):
        agents.attach("analyst", "run_python", name="add")
    shop.tools.rename("add", "plus")
    assert agents.detach("analyst", "probes").in_words() == ["sums (with plus)"]
    assert [shop.tools.get(name).agents for name in ("plus", "probe")] == [("analyst",), ()]


async def test_an_agent_with_hundreds_of_tools_is_offered_the_likeliest_and_finds_the_rest(model_server, shop):
    authoring, proof, store = shop.services.authoring, shop.services.proof, shop.backend.store
    shop.agents.create("many")
    sample = authoring.prepare(ADD)
    for name, words in [
        ("parcels", "Track a parcel."),
        ("tides", "Give the high water."),
        *((f"other_{n}", "Do a chore.") for n in range(300)),
    ]:
        proof.publish(
            proof.save_tested(
                sample.model_copy(update={"name": name, "description": words}), [], passed=True, on_top_of=None
            )
        )
        store.agents.link("many", name, is_offered=True)
    model_server.will_say(calls(("search_tools", {"query": "high waters"})), calls(("tides", {"a": 1, "b": 2})), "3")
    events = await collect(shop.agents.chat("many", "I am tracking parcels. When can we sail?"))
    offered = [{one["function"]["name"] for one in request["tools"]} for request in model_server.requests]
    assert offered[:2] == [{"parcels", "search_tools"}, {"parcels", "tides", "search_tools"}]
    assert [event.run.result for event in events if event.type == "call"] == [{"tides": "Give the high water."}, 3]
