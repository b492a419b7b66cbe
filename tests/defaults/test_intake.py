"""What the user wrote is what comes in: it is kept, or it is refused."""

import pytest

from tests.support.tools import ADD, run, tool, with_header
from toolkiln import Refused, ToolkilnError

HEADER = "# /// script\n# [tool.toolkiln]\n# approval = true\n# ///\n"
NEAR_MISSES = {
    "indented": ("  # /// script\n  # [tool.toolkiln]\n  # approval = true\n  # ///\n", 1),
    "one line indented": (HEADER.replace("# approval", "\t# approval"), 3),
    "two slashes": (HEADER.replace("/// script", "// script"), 1),
    "capitals": (HEADER.replace("script", "Script"), 1),
    "words after the marker": (HEADER.replace("script", "script header"), 1),
    "another type": (HEADER.replace("script", "toolkiln"), 1),
    "no markers": ("# [tool.toolkiln]\n# approval = true\n", 1),
    "the key alone": ("# approval = true\n", 1),
    "closed early": ("# /// script\n# [tool.toolkiln]\n# ///\n# timeout = 5\n# ///\n", 4),
    "an indented second block": (f"# /// script\n# ///\n\n  {HEADER}", 4),
    "another table": (HEADER.replace("toolkiln", "agent"), 2),
    "no table of ours": (HEADER.replace(".toolkiln", ""), 3),
    "in the docstring": ('"""\n/// script\n[tool.toolkiln]\napproval = true\n///\n"""\n', 2),
}


@pytest.mark.parametrize(("header", "line"), NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_a_near_miss_of_a_header_is_refused_at_its_line(shared_shop, header, line):
    with pytest.raises(Refused) as refusal:
        shared_shop.tools.add(header + ADD)
    assert refusal.value.findings[0].line == line


@pytest.mark.parametrize(
    "above",
    [
        "# A script that needs approval = true in production.\n# timeout = 5\n#////////\n",
        "# /// script\n# [tool.ruff]\n# line-length = 100\n# [tool.pytest]\n# timeout = 5\n# ///\n",
        "# /// script\n# [tool.toolkiln]\n# # approval = true\n# ///\n",
        f'TEMPLATE = """\n{HEADER}  # /// script\n"""\n',
    ],
)
def test_comments_and_strings_are_no_header(shared_shop, above):
    assert not shared_shop.tools.add(above + ADD).approval


PRICES = '''
import functools
from langchain_core.tools import StructuredTool, tool
from pydantic import BaseModel, Field

ROUNDING = 2

def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)
    return wrapper

def twice_doubled(function):
    return doubled(doubled(function))

def with_tax(net: float, percent: float = 19):
    """Add tax to a price."""
    return round(net * (100 + percent) / 100, ROUNDING)

@twice_doubled
def decorated(net: float):
    return net

@doubled
def rebound(net: float):
    return net
rebound = doubled(rebound)

@tool(parse_docstring=True)
def gross(net: float):
    """Add tax
    to a price.

    Args:
        net: The price.
    """
    return net + 19

class Small(BaseModel):
    net: float = Field(le=10)

class Till:
    def total(self, net: float):
        return net
'''


def given(tmp_path, expression, header=""):
    (file := tmp_path / "prices.py").write_text(f"{header}{PRICES}\nGIVEN = {expression}\n")
    return _imported(file)["GIVEN"]


def _imported(file):
    exec(compile(file.read_text(), str(file), "exec"), names := {"__name__": "prices"})
    return names


def test_a_function_brings_its_files_header(shop, tmp_path):
    header = with_header('dependencies = ["toolkiln", "typer"]\n[tool.toolkiln]\napproval = true\ntimeout = 5', "")
    added = shop.tools.add(given(tmp_path, "with_tax", header))
    assert (added.name, added.approval, added.timeout, added.packages) == ("with_tax", True, 5, ())
    with pytest.raises(Refused, match="indented"):
        shop.tools.add(given(tmp_path, "with_tax", f"  {HEADER}"))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("functools.partial(with_tax, percent=7)", "partial's arguments"),
        ("functools.update_wrapper(functools.partial(with_tax, percent=7), with_tax)", "partial's arguments"),
        ("Till().total", "is a method"),
        ("doubled(with_tax)", "wrapped after"),
        ("doubled(decorated)", "wrapped after"),
        ("rebound", "wrapped after"),
        ("StructuredTool.from_function(with_tax, args_schema=Small)", "args_schema"),
        ("StructuredTool.from_function(with_tax, description='Only for Austria.')", "description"),
        ("globals().update(ROUNDING=0) or with_tax", "ROUNDING has been changed"),
    ],
)
def test_what_source_text_cannot_carry_is_refused(shared_shop, tmp_path, expression, words):
    with pytest.raises(ToolkilnError, match=words):
        shared_shop.tools.add(given(tmp_path, expression))


@pytest.mark.parametrize(
    ("expression", "name", "result"),
    [
        ("decorated", "decorated", 400),
        ("gross", "gross", 119),
        ("StructuredTool.from_function(with_tax)", "with_tax", 119),
        ("tool('add-vat')(with_tax)", "add-vat", 119),
        ("gross.model_copy(update={'name': 'Gross Price'})", "gross_price", 119),
    ],
)
def test_decorators_and_a_given_name_are_kept(shared_shop, tmp_path, expression, name, result):
    outcome = run(shared_shop, given(tmp_path, expression), net=100)
    assert (outcome.tool, outcome.result) == (name, result)


HELPER = "def tidy(text: str):\n    return text.strip()\n"


@pytest.mark.parametrize(
    "above",
    [
        "class Tools:\n    def shout(self, text: str):\n        return tidy(text).upper()\n",
        "class Tools:\n    async def shout(self, text: str):\n        return text\ntools = Tools()\n",
        "class Weather:\n    @staticmethod\n    def today():\n        return 'rain'\n",
    ],
)
def test_a_helper_beside_a_class_of_tools_is_not_taken_for_the_tool(shared_shop, above):
    with pytest.raises(Refused, match="entry = "):
        shared_shop.tools.add(above + HELPER)
    assert shared_shop.tools.add(with_header('entry = "tidy"', above + HELPER)).name == "tidy"


def test_a_class_that_serves_the_function_is_no_rival(shared_shop):
    above = "class Tools:\n    def one(self):\n        return 1\nTABLE = {}\nTABLE['x'] = Tools()\n"
    assert run(shared_shop, tool("return TABLE['x'].one()", above=above)).result == 1


def test_a_lone_main_takes_its_files_stem(shop, tmp_path):
    for stem in ("invoices", "Stock Report"):
        (file := tmp_path / f"{stem}.py").write_text(tool(f"return {stem!r}", name="main"))
        shop.tools.add(file)
    assert {each.name: shop.tools.test(each.name).result for each in shop.tools.list()} == {
        "invoices": "invoices",
        "stock_report": "Stock Report",
    }
    added = shop.tools.get("stock_report")
    assert shop.tools.add(file).version == shop.tools.add(added.source).version == 1
    shop.tools.export(added.name, tmp_path / "out")
    assert shop.tools.add(tmp_path / "out").digest == added.digest
    assert shop.tools.add(_imported(tmp_path / "invoices.py")["main"]).name == "invoices"


def test_a_tool_that_is_stored_as_main_keeps_its_name_and_digest(shop, tmp_path):
    stored = shop.tools.add(tool("return 1", name="main"))
    shop.tools.export("main", tmp_path / "out")
    again = shop.tools.add(tmp_path / "out")
    assert (again.name, again.version, again.digest) == ("main", 1, stored.digest)


@pytest.fixture(params=["latest.csv", "current/sales.csv", "{work}/latest.csv", "{work}/current/sales.csv"])
def linked(request, tmp_path, monkeypatch):
    """A path through a link, and a function that points the links at a month and leaves the working folder."""
    work = tmp_path / "work"
    for month in ("may", "june"):
        (work / "data" / month).mkdir(parents=True)
        (work / "data" / month / "sales.csv").write_text(month)

    def point_at(month):
        for link, target in (("latest.csv", f"data/{month}/sales.csv"), ("current", f"data/{month}")):
            (work / link).unlink(missing_ok=True)
            (work / link).symlink_to(target)
        monkeypatch.chdir(tmp_path)

    point_at("may")
    monkeypatch.chdir(work)
    return request.param.format(work=work), point_at


def test_a_link_is_followed_to_a_newer_file_that_a_grant_covers(shop, linked):
    path, point_at = linked
    assert run(shop, tool(f"return open({path!r}).read()", header=f'read = ["{path}", "data"]')).result == "may"
    shop.tools.publish("probe")
    point_at("june")
    assert shop.tools.call("probe").result == "june"


def test_a_link_to_a_newer_file_that_no_grant_covers_is_an_error(shop, linked):
    path, point_at = linked
    assert run(shop, tool(f"return open({path!r}).read()", header=f'read = ["{path}"]')).result == "may"
    point_at("june")
    with pytest.raises(ToolkilnError, match=r"now leads to .*june.*no grant covers"):
        shop.tools.test("probe")


def test_a_revision_that_was_stored_without_its_links_follows_them_too(shop, linked):
    path, point_at = linked
    authoring = shop.services.authoring
    draft = authoring.prepare(tool(f"return open({path!r}).read()", header=f'read = ["{path}", "data"]'))
    stored = authoring.save(type(draft).model_validate(draft.model_dump(exclude={"grants": {"links"}})))
    assert stored.digest == draft.digest
    point_at("june")
    assert shop.tools.test("probe").result == "june"
