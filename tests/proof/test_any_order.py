"""Whatever the order of events, an agent runs only what was screened, tested and published."""

from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.tools import tool
from toolkiln import Refused, ToolkilnError
from toolkiln.services.library.proof import Proof

# Each edition's result names it, so a call shows which code ran. On the input 0 all agree.
EDITIONS = st.integers(1, 3)


def source(edition):
    return tool(f"return n * {edition}", parameters="n: int")


class Lifecycle(RuleBasedStateMachine):
    """The model is what this test did and saw. It never asks toolkiln what is tested or live."""

    def __init__(self, shop):
        super().__init__()
        self.shop, self.proof = shop, shop.services.proof
        self.asked = None
        self.forget()

    def forget(self):
        self.versions, self.examples, self.tested, self.published = {}, {}, set(), set()
        self.head = self.live = None
        self.attached = False

    def teardown(self):
        with suppress(ToolkilnError):
            self.shop.tools.delete("probe")

    def went_live(self, edition):
        assert edition == self.versions[self.head]
        assert all(n * edition == expected for n, expected in self.examples.items()), "an example fails"
        assert edition in self.tested or self.examples, "never tested"
        self.tested.add(edition)
        self.live = self.head
        self.published.add(self.head)

    def examples_ran(self):
        """Trying to publish reruns the examples, and that is a test."""
        if self.examples:
            self.tested.add(self.versions[self.head])

    @initialize()
    def start_in_use(self):
        self.edit(1)
        self.test(0, None)
        self.publish()
        self.attach()
        assert self.attached

    @rule(edition=EDITIONS)
    def edit(self, edition):
        self.head = self.shop.tools.add(source(edition)).version
        assert self.versions.setdefault(self.head, edition) == edition, "a version number was used twice"

    @rule()
    def edit_with_refused_code(self):
        with pytest.raises(Refused):
            self.shop.tools.add(tool("return eval('n * 9')", parameters="n: int"))

    @rule(n=st.integers(0, 2), as_edition=st.none() | EDITIONS)
    def test(self, n, as_edition):
        with suppress(ToolkilnError):
            expected = {"expect": n * as_edition} if as_edition else {}
            assert self.shop.tools.test("probe", {"n": n}, **expected).ok
            self.tested.add(self.versions[self.head])
            self.examples |= {n: n * as_edition} if as_edition else {}

    @rule()
    def drop_an_example(self):
        if self.examples:
            del self.examples[self.shop.tools.drop_example("probe", self.shop.tools.examples("probe")[0].id).input["n"]]

    @rule()
    def publish(self):
        with suppress(ToolkilnError):
            self.shop.tools.publish("probe")
            self.went_live(self.versions[self.head])
        self.examples_ran()

    @rule()
    def ask_for_approval(self):
        with suppress(ToolkilnError):
            self.asked = self.proof.prove("probe"), self.versions[self.head]
        self.examples_ran()

    @rule()
    def approve_however_late(self):
        if self.asked:
            with suppress(ToolkilnError):
                self.proof.publish(self.asked[0])
                self.went_live(self.asked[1])

    @rule(version=st.integers(1, 3))
    def roll_back(self, version):
        try:
            self.shop.tools.rollback("probe", version)
        except ToolkilnError:
            assert version not in self.published
        else:
            assert version in self.published
            self.head = self.live = version

    @rule()
    def delete(self):
        self.teardown()
        self.forget()

    @rule()
    def attach(self):
        with suppress(ToolkilnError):
            self.shop.agents.attach("worker", "probe")
            self.attached = True

    @invariant()
    def the_agent_runs_what_was_published(self):
        if self.attached:
            run = self.shop.agents.call("worker", "probe", {"n": 1})
            assert (run.version, run.result) == (self.live, self.versions[self.live])
        else:
            with pytest.raises(ToolkilnError):
                self.shop.agents.call("worker", "probe", {"n": 1})


def explore(shop, **options):
    shop.agents.create("worker")
    run_state_machine_as_test(
        lambda: Lifecycle(shop), settings=settings(max_examples=10, stateful_step_count=16, **options)
    )


def test_no_order_of_events_lets_an_agent_run_unproven_code(shop):
    explore(shop)


def test_the_exploration_finds_a_gate_that_is_left_open(shop, monkeypatch):
    monkeypatch.setattr(Proof, "prove", lambda self, name, digest=None: self._head(name))
    monkeypatch.setattr(Proof, "_is_proven", lambda self, head: True)
    with pytest.raises(AssertionError, match=r"an example fails|never tested"):
        explore(shop, phases=["generate"], report_multiple_bugs=False)
