"""Nothing that the user gave is swapped, weakened or dropped without a word."""

import runpy
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from tests.defaults.test_losses import on_a_terminal
from tests.support.agents import REFUND, Talk, of
from tests.support.payments import posting, sent
from tests.support.servers import calls
from tests.support.tools import ADD, collect, files_holding, published, run, tool
from toolkiln import ToolkilnError
from toolkiln.cli import main
from toolkiln.store.tables.conversations import pending


def test_a_held_write_and_its_recording_outlive_a_new_key(shop, site):
    source = posting(site, above="import random").replace("dict(ref=ref)", "dict(ref=ref, lot=random.randrange(10**6))")
    held = run(shop, source, ref="a").held
    shop.credentials.rotate()
    assert shop.tools.test("pay", {"ref": "a"}, "pay_1", send=held.id).passed
    shop.credentials.rotate()
    assert [one.passed for one in shop.tools.test_examples("pay")] == [True]
    assert len(sent(site, "pay")) == 1


async def test_an_open_question_about_a_secret_outlives_a_new_key(model_server, shop, home):
    secret = "ghp_" + "madeUp1234" * 3 + "abcdef"
    question = (await collect(shop.chat.send(f"My token is {secret}")))[-2]
    shop.credentials.rotate()
    await collect(shop.chat.decide(question.id, approve=True))
    assert list(shop.backend.vault.values().values()) == [secret]
    assert files_holding(home, secret) == []


PRICE = tool("return {'net': 10, 'tax': 2}")
WEAKER = {"runs": {"expect_runs": True}, "fields": {"expect_fields": {"net": 10}}}


@pytest.mark.parametrize("weaker", WEAKER.values(), ids=WEAKER)
@pytest.mark.parametrize("keyword", ["expect", "expect_fields"])
def test_a_weaker_expectation_leaves_the_example_and_does_not_pass_it(shop, keyword, weaker):
    shop.tools.test(shop.tools.add(PRICE).name, {}, **{keyword: {"net": 10, "tax": 2}})
    saved = shop.tools.examples("probe")
    shop.tools.add(PRICE.replace("2}", "3}"))
    assert shop.tools.test("probe", {}, **weaker).passed
    assert shop.tools.examples("probe") == saved
    with pytest.raises(ToolkilnError, match="fails example"):
        shop.tools.publish("probe")


def test_a_stronger_or_another_expectation_is_a_correction(shop):
    looked_at = run(shop, PRICE)
    shop.tools.confirm("probe", looked_at, only_that_it_runs=True)
    assert shop.tools.confirm("probe", looked_at).replaced.kind == "runs"
    assert shop.tools.confirm("probe", looked_at, fields=["net"]).replaced is None
    assert shop.tools.test("probe", {}, expect_fields={"net": 11}).replaced.kind == "value"


def test_any_error_does_not_replace_a_named_one(shop):
    shop.tools.test(shop.tools.add(tool("raise ValueError('too low')")).name, {}, expect_error="too low")
    shop.tools.test("probe", {}, expect_error=True)
    assert [example.expect for example in shop.tools.examples("probe")] == ["too low"]


def test_a_rollback_shows_what_it_fails_before_it_goes_live(shop):
    published(shop, ADD.replace("a + b", "abs(a + b)"))
    published(shop)
    shop.tools.test("add", {"a": -1, "b": -1}, -2)

    def roll_back(*arguments):
        done = CliRunner().invoke(main, ["tools", "rollback", "add", *arguments])
        return done.exit_code, shop.tools.get("add").live_version, "-2" in done.output

    assert roll_back("1") == (1, 2, True)
    declined = on_a_terminal("\n", "tools", "rollback", "add", "1")
    assert ("-2" in declined.stderr, shop.tools.get("add").live_version) == (True, 2)
    assert roll_back("1", "--yes") == (0, 1, True)
    assert roll_back("2") == (0, 2, False)


DEFAULTS = """
import os
from datetime import date, timedelta
from decimal import Decimal
from pydantic import BaseModel, Field

TODAY = date.today()
LAST_WEEK = TODAY - timedelta(days=7)
RATE = Decimal("0.19")

class Span(BaseModel):
    until: date = date.today()
    days: int = 7

def report(span: Span, day: date = date.today(), since: date = LAST_WEEK, due: date = Field(default=TODAY),
           *, zone: str = os.environ["ZONE"], rate: Decimal = RATE, epoch: date = date(2020, 1, 1), top: int = Field(5)):
    return (day - since).days
"""


def test_a_computed_default_is_not_shown_as_a_fixed_one(shop):
    shop.credentials.set("ZONE", "north", plain=True)
    schema = shop.tools.add(
        f'# /// script\n# [tool.toolkiln]\n# credentials = ["ZONE"]\n# ///\n{DEFAULTS}'
    ).input_schema
    parts = schema["properties"] | schema["$defs"]["Span"]["properties"]
    shown = {name: part["default"] for name, part in parts.items() if "default" in part}
    assert shown == {"rate": "0.19", "epoch": "2020-01-01", "top": 5, "days": 7}
    assert shop.tools.test("report", {"span": {}}).result == 7


@pytest.mark.parametrize(
    ("setting", "reading"),
    [
        ('os.environ["KILN_UNIT"] = "kg"', 'os.environ.get("KILN_UNIT", "lb")'),
        ('os.environ.setdefault("KILN_UNIT", "kg")', 'os.getenv("KILN_" + "UNIT")'),
        ('os.environ.update(KILN_UNIT="kg")', 'os.environ["KILN_UNIT"]'),
        ('def _set_up():\n    os.environ["KILN_UNIT"] = "kg"\n_set_up()', 'os.getenv("KILN_UNIT")'),
    ],
)
def test_a_function_brings_the_variables_that_its_file_sets_for_it(shop, tmp_path, monkeypatch, setting, reading):
    monkeypatch.setenv("KILN_UNIT", "kg")
    (file := tmp_path / "units.py").write_text(tool(f"return {reading}", above=f"import os\n{setting}"))
    function = runpy.run_path(str(file))["probe"]
    monkeypatch.delenv("KILN_UNIT")
    assert run(shop, function).result == "kg"


def test_a_function_leaves_the_variables_that_it_does_not_read(shop, tmp_path, monkeypatch):
    for name in ("KILN_UNIT", "KILN_OTHER"):
        monkeypatch.setenv(name, "")
    above = 'import os\nos.environ["KILN_UNIT"] = "kg"\nos.environ["KILN_OTHER"] = "private"'
    (file := tmp_path / "units.py").write_text(tool('return os.environ["KILN_UNIT"]', above=above))
    source = shop.tools.add(runpy.run_path(str(file))["probe"]).source
    assert ("kg" in source, "private" in source) == (True, False)


def test_a_path_that_names_two_files_is_refused(shop, tmp_path, monkeypatch):
    here, there = tmp_path / "here", tmp_path / "there"
    for folder in (here, there):
        folder.mkdir()
        (folder / "rates.txt").write_text(folder.name)
    (file := there / "probe.py").write_text(tool("return open('rates.txt').read()", header='read = ["rates.txt"]'))
    monkeypatch.chdir(here)
    with pytest.raises(ToolkilnError) as refusal:
        shop.tools.add(file)
    assert all(str(folder / "rates.txt") in str(refusal.value) for folder in (here, there))
    monkeypatch.chdir(there)
    assert run(shop, file).result == "there"


@pytest.mark.parametrize("is_typed", [True, False])
@pytest.mark.parametrize(("hours", "ran"), [(23, ["refund"]), (25, [])])
async def test_a_question_about_a_call_expires(model_server, shop, hours, ran, is_typed):
    published(shop, REFUND, {"amount": 1})
    talk = Talk(shop, model_server, tools=("refund",))
    [question] = of(await talk.say("Refund 5.", calls(("refund", {"amount": 5})), "Done."), "pending")
    shop.backend.store.database.change(update(pending).values(created_at=datetime.now(UTC) - timedelta(hours=hours)))
    assert len(shop.approvals.list()) == len(ran)
    events = await (talk.say("yes") if is_typed else collect(shop.chat.decide(question.id, approve=True)))
    assert talk.ran == ran
    assert ("expired" in (of(events, "call")[0].run.error or "")) != bool(ran)
    await talk.goes_on()


def test_a_credential_keeps_its_spaces_and_loses_only_its_line_end(shop):
    stored = CliRunner().invoke(main, ["credentials", "set", "WORD", "--secret"], input=" made up \r\n")
    assert "space" in stored.stderr
    body = "return [len(os.environ['WORD']), os.environ['WORD'].strip()]"
    assert run(shop, tool(body, above="import os", header='credentials = ["WORD"]')).result == [9, "[WORD]"]
    with pytest.raises(ToolkilnError, match="Nothing was stored"):
        shop.credentials.set("WORD", " ab ")
