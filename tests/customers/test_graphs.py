"""A user's own LangGraph app, with a checkpointer."""

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from tests.customers.conftest import posting, publish_unsent
from toolkiln import Workshop


def app(shop, saver, agent="desk"):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(shop.agents.langchain_tools(agent)))
    return graph.add_edge(START, "tools").compile(checkpointer=saver)


def wanting(*wanted):
    made = [
        {"id": f"call_{number}", "name": name, "args": arguments} for number, (name, arguments) in enumerate(wanted)
    ]
    return {"messages": [AIMessage("", tool_calls=made)]}


def results(state):
    return [message.content for message in state["messages"] if message.type == "tool"]


@pytest.fixture
def config(request):
    return {"configurable": {"thread_id": request.node.name, "user": "ann"}}


async def test_it_pauses_restarts_resumes_and_makes_each_call_once(desk, config):
    saver = InMemorySaver()
    with Workshop(desk.home) as shop:
        [asked] = app(shop, saver).invoke(wanting(("ticket", {"text": "a"}), ("cancel", {"text": "b"})), config)[
            "__interrupt__"
        ]
    assert (asked.value["question"], asked.value["user"], desk.posts) == (
        'Call cancel(text="b")?',
        "ann",
        [["ann", "a"]],
    )
    with Workshop(desk.home) as shop:
        assert results(await app(shop, saver).ainvoke(Command(resume=True), config)) == ['{"id": 1}', '{"id": 2}']
        assert results(app(shop, saver).invoke(wanting(("ticket", {"text": "a"})), config))[-1] == '{"id": 3}'
    assert desk.posts == [["ann", "a"], ["ann", "b"], ["ann", "a"]]


@pytest.mark.parametrize(
    ("name", "answer", "words"),
    [
        ("cancel", "no", "was declined"),
        ("cancel", {"approve": False}, "was declined"),
        ("refund", True, "needs an admin's approval"),
        ("refund", {"approve": True, "admin": "ada"}, '{"id": 1}'),
    ],
)
def test_only_a_plain_yes_from_the_right_person_runs_it(desk, config, name, answer, words):
    (graph := app(desk.shop, InMemorySaver())).invoke(wanting((name, {"text": "a"})), config)
    assert words in results(graph.invoke(Command(resume=answer), config))[0]
    assert len(desk.posts) == words.startswith("{")


def test_a_yes_goes_to_the_call_that_was_shown_and_to_no_other(desk, config):
    graph = app(desk.shop, InMemorySaver())
    [asked] = graph.invoke(wanting(*[("cancel", {"text": text}) for text in "abc"]), config)["__interrupt__"]
    outcomes = results(graph.invoke(Command(resume=True), config))
    assert (desk.posts, sum("Call it again by itself" in one for one in outcomes)) == (
        [["ann", asked.value["input"]["text"]]],
        2,
    )


def test_a_version_that_is_published_meanwhile_is_asked_about_again(desk, config):
    source = posting("cancel", desk.site, "approval = true").replace("def cancel", "def close")
    publish_unsent(desk.shop, source)
    desk.shop.agents.attach(desk.shop.agents.create("closer").name, "close")
    (graph := app(desk.shop, InMemorySaver(), "closer")).invoke(wanting(("close", {"text": "a"})), config)
    publish_unsent(desk.shop, f"{source}# Edited.\n")
    assert ("__interrupt__" in graph.invoke(Command(resume=True), config), desk.posts) == (True, [])
    assert results(graph.invoke(Command(resume=True), config)) == ['{"id": 1}']


def test_a_script_asks_for_each_of_its_calls(desk, config):
    graph, code = app(desk.shop, InMemorySaver()), "[ticket('a'), cancel('b'), cancel('c')]"
    states = [
        graph.invoke(given, config) for given in (wanting(("run_python", {"code": code})), *[Command(resume=True)] * 2)
    ]
    assert ["__interrupt__" in state for state in states] == [True, True, False]
    assert [text for _, text in desk.posts] == ["a", "b", "c"]


def test_with_no_checkpointer_it_is_refused(desk, config):
    assert "nobody can be asked" in results(app(desk.shop, None).invoke(wanting(("cancel", {"text": "a"})), config))[0]


def test_a_step_goes_on_for_its_own_user_whoever_resumes_it(desk, config):
    graph, thread = app(desk.shop, InMemorySaver()), {"thread_id": config["configurable"]["thread_id"]}
    graph.invoke(wanting(("ticket", {"text": "a"}), ("refund", {"text": "b"})), config)
    graph.invoke(Command(resume={"approve": True, "admin": "ada"}), {"configurable": thread})
    graph.invoke(wanting(("ticket", {"text": "c"}), ("cancel", {"text": "d"})), config)
    assert "another user" in results(graph.invoke(Command(resume=True), {"configurable": thread | {"user": "bob"}}))[-1]
    assert desk.posts == [["ann", "a"], ["ann", "b"], ["ann", "c"]]


def test_a_nodes_own_calls_are_each_made_once_under_an_id_of_their_own(desk, config):
    tools = {one.name: one for one in desk.shop.agents.langchain_tools("desk")}

    def node(state):
        for name in ("ticket", "ticket", "cancel", "cancel"):
            tools[name].invoke({"text": name})
        tools["run_python"].invoke({"code": "[ticket('s'), cancel('t'), ticket('s')]"})

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(checkpointer=InMemorySaver())
    states = [graph.invoke(given, config) for given in ({"messages": []}, *[Command(resume=True)] * 3)]
    assert ["__interrupt__" in state for state in states] == [True, True, True, False]
    assert [text for _, text in desk.posts] == ["ticket", "ticket", "cancel", "cancel", "s", "t", "s"]
    assert len({seen.headers["Idempotency-Key"] for seen in desk.site.seen}) == 7


def test_a_step_that_resumes_after_a_day_makes_no_call(desk, config, monkeypatch):
    (graph := app(desk.shop, InMemorySaver())).invoke(wanting(("cancel", {"text": "a"})), config)
    monkeypatch.setattr("toolkiln.agents.interrupts.DAY", 0)
    assert ("over a day" in results(graph.invoke(Command(resume=True), config))[0], desk.posts) == (True, [])
