import json

import pytest
from click.testing import CliRunner

from tests.support.tools import ADD, published
from toolkiln import Workshop
from toolkiln.cli import main


@pytest.fixture
def tools(shop, monkeypatch, tmp_path):
    """Runs `toolkiln tools ...` on the module's warm sandbox."""
    monkeypatch.setattr(Workshop, "close", lambda _: None)
    monkeypatch.setattr("toolkiln.workshop.Workshop", lambda **_: shop)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, input=None):
        outcome = CliRunner().invoke(main, ["tools", *arguments], input=input, catch_exceptions=False)
        assert outcome.exit_code == code, outcome.output
        return outcome

    return run


def test_a_file_of_examples_gives_a_table_and_a_mismatch_exits_1(shop, tools, tmp_path):
    shop.tools.add(ADD)
    (tmp_path / "cases.csv").write_text("a;b;expect\n1;2;3\n2;2;5\n")
    assert tools("test", "add", "--examples", "cases.csv", code=1).stdout.split("\n") == [
        "        INPUT     EXPECTED  ACTUAL",
        "ok      a=1, b=2  3         3",
        "FAILED  a=2, b=2  5         4",
        "1 of 2 passed.",
        "",
    ]
    assert "should give 5" in tools("test", "add", "--examples", "-", input="a,b,expect\n2,2,4").stderr
    tools("test", "add", "--examples", "cases.csv", "--expect", "0", code=2)
    tools("test", "add", "--input", '{"a": "x", "b": 1}', "--expect-error")
    listed = tools("examples", "add", "--json").stdout
    assert len(json.loads(tools("test", "add", "--examples", "-", "--json", input=listed).stdout)) == 3


def test_with_only_a_name_the_saved_examples_are_run(shop, tools):
    shop.tools.add(ADD)
    assert "a is required" in tools("test", "add", code=1).stdout
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    shop.tools.test("add", {"a": 2, "b": 2}, expect=4)
    assert "2 of 2 passed" in tools("test", "add").stdout
    assert [tools("publish", "add").stdout for _ in range(2)] == [
        "Published add v1.\n",
        "add v1 is published already.\n",
    ]
    shop.tools.add(ADD.replace("a + b", "a * b"))
    assert [run["matched"] for run in json.loads(tools("test", "add", "--json", code=1).stdout)] == [False, True]
    assert "a is required" in tools("test", "add", "--input", "{}", code=1).stdout
    assert "no version 9" in json.loads(tools("versions", "add", "--source", "9", "--json", code=1).stdout)["error"]


def test_a_rename_is_carried_over_shown_at_publishing_and_rolled_back(shop, tools, tmp_path):
    shop.tools.add(ADD)
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    tools("publish", "add")
    (tmp_path / "add.py").write_text(ADD.replace("a: ", "first: ").replace("a + b", "first + b"))
    assert "Next: toolkiln tools examples add --carry-over" in tools("add", "add.py").stdout
    tools("examples", "add", "--carry-over")
    assert "a is renamed to first (breaks callers)" in tools("publish", "add").stderr
    assert "first is required" in tools("call", "add", "--input", '{"a": 1, "b": 2}', code=1).stderr
    assert "add(a=1, b=2) failed" in tools("failures", "add").stdout
    assert tools("rollback", "add", "v1").stdout == "add v1 is live, in place of v2. The next edit starts from it.\n"
    assert tools("diff", "add").stdout == tools("diff", "add", "2", "1").stdout
    assert [line[:17] for line in tools("versions", "add").stdout.split("\n")[1:3]] == [
        "v2       was live",
        "v1       live    ",
    ]
    assert tools("versions", "add", "--source", "1").stdout == ADD
    tools("rollback", "add", "two", code=2)
    tools("export", "add", "out")
    assert '"a": 1' in (tmp_path / "out" / "add.examples.json").read_text()


@pytest.mark.parametrize("name", ["a", "first"])
def test_an_input_with_a_saved_example_is_compared_with_it(shop, tools, name):
    published(shop)
    published(
        shop, ADD.replace("a + b", "a * b").replace("a:", f"{name}:").replace("a *", f"{name} *"), {name: 1, "b": 1}
    )
    assert shop.tools.test("add", {name: 2, "b": 3}, 6).passed
    assert shop.tools.test("add", {name: 2, "b": 3}).matched
    saved = shop.tools.examples("add")
    shop.tools.rollback("add", 1)

    assert "returned 5, but 6 was expected" in tools("test", "add", "--input", '{"b": 3, "a": 2.0}', code=1).stdout
    assert shop.tools.test("add", {"a": 2, "b": 4}).matched is None
    assert shop.tools.examples("add") == saved


def test_a_rename_says_where_the_old_name_is_left(shop, tools):
    shop.agents.attach(shop.agents.create("sums", "Use add.").name, published(shop).name)
    renamed = tools("rename", "add", "plus")
    assert (renamed.stdout, "sums agent still say add" in renamed.stderr) == (
        "add is now plus (v1, published).\n",
        True,
    )
