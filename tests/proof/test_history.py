import pytest

from tests.support.tools import ADD, published, tool
from toolkiln import ToolkilnError
from toolkiln.domain.actors import Actor

MULTIPLY = ADD.replace("a + b", "a * b")
TWO_TWO = {"a": 2, "b": 2}


def diff_after(shop, old, new, **arguments):
    """The diff of an edit, after one real call."""
    published(shop, old, arguments)
    shop.tools.call("probe", arguments)
    shop.tools.add(new)
    return shop.tools.diff("probe")


def test_a_diff_shows_code_results_and_agents(shop):
    shop.tools.add(ADD)
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    shop.tools.test("add", TWO_TWO, expect=4)
    shop.tools.publish("add")
    shop.agents.create("billing")
    shop.agents.attach("billing", "add")
    for _ in range(2):
        shop.agents.call("billing", "add", {"a": 5, "b": 5})
    shop.tools.add(MULTIPLY)
    first = shop.tools.examples("add")[0].id
    lines = shop.tools.diff("add").in_words().split("\n")
    assert lines[-7:] == [
        "-    return a + b",
        "+    return a * b",
        "Another result:",
        f'- example {first} {{"a": 1, "b": 2}}: was 3, now 2; it should give 3',
        '- recent call {"a": 5, "b": 5}: was 10, now 25',
        "The same result: 1 example.",
        "Agents affected: billing",
    ]
    with pytest.raises(ToolkilnError, match="fails example"):
        shop.tools.publish("add")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("net: float", "amount: float", {"net is renamed to amount": True}),
        ("n: int", "n: float", {"n takes number; it took integer": False}),
        ("n: list[float]", "n: list[int]", {"n takes array of integer; it took array of number": True}),
        ("n: int", "n: int | None = None", {"n takes integer or null; it took integer": False, "n is now optional": False}),
        ("n: int = 1", "n: int = 2, m: int = 0", {"n defaults to 2, not 1": False, "m is new, and optional": False}),
        ("n: int", "text: str", {"n is removed": True, "text is new, and required": True}),
        ("n: Few", "n: Literal['a']", {'n takes one of ["a"]; it took one of ["a", "b"]': True}),
    ],
)  # fmt: skip
def test_schema_changes_say_which_break_callers(shop, old, new, expected):
    for parameters in (old, new):
        shop.tools.add(
            tool("return 1", parameters=parameters, above="from typing import Literal\nFew = Literal['a', 'b']")
        )
    assert {change.text: change.breaks_callers for change in shop.tools.diff("probe").schema_changes} == expected


def test_results_are_compared_across_a_rename(shop):
    diff = diff_after(
        shop, tool("return net", parameters="net: int"), tool("return amount", parameters="amount: int"), net=1
    )
    assert [one.verdict for one in diff.comparisons] == ["same"]
    assert diff.breaks_callers


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("{'at': time.time_ns(), 'n': 1}", "{'n': 1, 'at': time.time_ns()}", "varies"),
        ("{'at': time.time_ns(), 'n': 1}", "{'at': time.time_ns(), 'n': 2}", "changed"),
        ("random.random()", "random.uniform(0, 1)", "varies"),
        ("1", "random.random()", "changed"),
    ],
)
def test_what_varies_by_itself_is_not_blamed_on_the_edit(shop, old, new, verdict):
    diff = diff_after(shop, *(tool(f"return {value}", above="import random, time") for value in (old, new)))
    assert [one.verdict for one in diff.comparisons] == [verdict]


def test_comparing_and_rolling_back_repeat_no_request(shop, site):
    body = f"return urllib.request.urlopen('{site.url}/anything').status"
    source = tool(body, parameters="n: int = 0", above="import urllib.request", header=f'hosts = ["{site.host}"]')
    site.routes["/anything"] = lambda request: (200, {})
    published(shop, source, {})
    shop.tools.call("probe")
    shop.tools.call("probe", {"n": 1})
    published(shop, source + "# edited\n", {})
    sent = len(site.seen)
    assert sent == 4
    assert "The same result: 1 recent call" in shop.tools.diff("probe").in_words(), "its input has a recording"
    assert "Not compared:\n- 1 recent call: it needs the network" in shop.tools.diff("probe").in_words()
    shop.tools.add(source.replace("/anything", "/other"))
    assert "- 1 recent call: its requests have changed" in shop.tools.diff("probe").in_words()
    shop.tools.rollback("probe", 1)
    assert len(site.seen) == sent


def test_a_draft_is_not_run_with_a_grant_that_nobody_gave(shop):
    shop.credentials.set("DIFF_TOKEN", "value-of-the-token")
    published(shop, tool("return 1"), {})
    shop.tools.call("probe")
    services = shop.services
    draft = services.authoring.prepare(tool("return 2", header='credentials = ["DIFF_TOKEN"]'))
    diff = services.history.between(services.history.revision("probe", 1), draft)
    assert diff.wider_grants == ("use the credential DIFF_TOKEN",)
    assert [one.reason for one in diff.comparisons] == [
        "probe does not have the grant to use the credential DIFF_TOKEN"
    ]
    services.authoring.save(draft)
    assert [one.verdict for one in shop.tools.diff("probe").comparisons] == ["changed"]


def test_a_rollback_lists_the_examples_that_it_fails_and_is_the_next_edits_base(shop):
    published(shop)
    shop.tools.add(MULTIPLY)
    shop.tools.test("add", {"a": 2, "b": 5}, expect=10)
    shop.tools.test("add", TWO_TWO, expect=4)
    shop.tools.publish("add")
    shop.tools.add(ADD.replace("a + b", "a - b"))
    with pytest.raises(ToolkilnError, match=r"v3 was never published.*These were: v2, v1"):
        shop.tools.rollback("add", 3)
    with pytest.raises(ToolkilnError, match="no version 9"):
        shop.tools.rollback("add", 9)

    back = shop.tools.rollback("add", 1)
    assert (back.version, back.live_version, back.status, back.source) == (1, 1, "published", ADD)
    assert (back.replaced_version, back.set_aside, len(back.failing)) == (2, 3, 1)
    assert back.failing[0].endswith("should give 10, and gives 7")
    assert shop.tools.call("add", {"a": 2, "b": 5}).result == 7
    assert [one.state for one in shop.tools.versions("add")] == ["never published", "was live", "live"]
    assert shop.tools.diff("add").old_version == 2

    assert shop.tools.add(ADD.replace("a + b", "b + a")).version == 4
    with pytest.raises(ToolkilnError, match="fails example"):
        shop.tools.publish("add")


def test_a_rollback_tries_the_old_versions_own_file_and_is_refused_without_it(shop, tmp_path):
    for name in ("old", "new"):
        (file := tmp_path / name).write_text("1")
        shop.tools.add(tool(f"return open('{file}').read()", header=f'read = ["{file}"]'))
        shop.tools.test("probe", {}, "1")
        shop.tools.publish("probe")
    (tmp_path / "old").unlink()
    with pytest.raises(ToolkilnError, match=r"v1 cannot run.*no longer exists"):
        shop.tools.rollback("probe", 1)
    (tmp_path / "old").write_text("9")
    [for_an_author] = shop.desk_of(Actor(name="writer", role="author")).tools.diff("probe", 1, 1).comparisons
    assert "does not have the grant" in for_an_author.reason
    back = shop.tools.rollback("probe", 1)
    assert (back.replaced_version, back.unchecked, back.failing[0][-9:]) == (2, (), 'gives "9"')


def test_whatever_makes_a_version_live_says_if_approval_is_lost(shop):
    lost = "it may run without asking a person before each call."
    published(shop, tool("return 1"), {})
    published(shop, tool("return 2", header="approval = true"), {})
    assert f"Unlike v2, {lost}" in shop.tools.rollback("probe", 1).in_words()
    assert lost not in shop.tools.rollback("probe", 2).in_words()
    shop.tools.add(tool("return 3"))
    shop.tools.test("probe")
    assert f"Unlike v2, {lost}" in shop.tools.publish("probe").warnings


def test_only_an_admin_rolls_back_to_wider_grants(shop, site):
    published(shop, tool("return 1", header=f'hosts = ["{site.host}"]'), {})
    published(shop, tool("return 2"), {})
    published(shop, tool("return 3"), {})
    author = shop.desk_of(Actor(name="writer", role="author"))
    assert author.tools.rollback("probe", 2).live_version == 2
    with pytest.raises(ToolkilnError, match="only an admin"):
        author.tools.rollback("probe", 1)
    assert shop.tools.rollback("probe", 1).grants.hosts == (site.host,)
