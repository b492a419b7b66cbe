from datetime import UTC, datetime, timedelta

import pytest

from tests.support.tools import files_holding, published, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.domain.actors import Actor
from toolkiln.store import activity

ECHO = tool("return {'a': 1, 'b': 2}[text[0]]", parameters="text: str")


def test_failed_calls_are_kept_without_their_secrets(shop):
    shop.credentials.set("OTHER_TOKEN", "value-for-another-tool")
    published(shop, ECHO, {"text": "a"})
    shop.tools.test("probe", {"text": "tested"})
    for text in ("b", "zebra", "value-for-another-tool", "x sk_test_FAKE123456", "x password=hunter22", "y" * 9000):
        shop.tools.call("probe", {"text": text})
    failures = shop.tools.failures("probe")
    assert [(call.input, call.is_repeatable) for call in failures] == [
        ({}, False),
        ({"text": "x password=[SECRET_1]"}, False),
        ({"text": "x [SECRET_1]"}, False),
        ({"text": "[OTHER_TOKEN]"}, False),
        ({"text": "zebra"}, True),
    ]
    assert """probe(text="zebra") failed: KeyError: 'z'""" in failures[-1].in_words()
    with pytest.raises(ToolkilnError, match="only an author"):
        shop.desk_of(Actor(name="app", role="caller")).tools.failures("probe")


def test_a_call_that_could_not_start_is_a_failure_too(shop):
    shop.credentials.set("GONE_TOKEN", "soon-to-be-deleted")
    published(shop, tool("return 1", header='credentials = ["GONE_TOKEN"]'), {})
    shop.backend.store.credentials.delete("GONE_TOKEN")
    with pytest.raises(ToolkilnError):
        shop.tools.call("probe")
    assert "needs the credential GONE_TOKEN" in shop.tools.failures("probe")[0].error


def test_old_calls_make_room_and_successes_never_push_out_a_failure(shop, monkeypatch):
    monkeypatch.setattr(activity, "KEPT_PER_OUTCOME", 2)
    monkeypatch.setattr(activity, "_TRIM_EVERY", 2)
    published(shop, ECHO, {"text": "a"})
    for text in "zaaaaaaaa":
        shop.tools.call("probe", {"text": text})
    monkeypatch.undo()
    assert len(shop.tools.failures("probe")) == 1
    assert len(shop.services.activity.recent("probe", ok=True, limit=100)) in (2, 3)


def test_turning_retention_off_erases_what_was_kept(home, monkeypatch):
    with Workshop(home) as shop:
        published(shop, ECHO, {"text": "a"})
        shop.tools.call("probe", {"text": "a telltale"})
    assert files_holding(home, "telltale")
    monkeypatch.setenv("TOOLKILN_KEEP_CALLS_DAYS", "0")
    with Workshop(home) as shop:
        assert shop.tools.call("probe", {"text": "b telltale"}).ok
        assert not files_holding(home, "telltale")
        with pytest.raises(ToolkilnError, match="keep_calls_days"):
            shop.tools.failures("probe")


def test_usage_counts_this_tools_calls_by_day(shop):
    published(shop)
    shop.tools.call("add", {"a": 1, "b": 1})
    shop.tools.delete("add")
    published(shop)
    shop.tools.add(ECHO)
    shop.tools.call("add", {"a": 1, "b": 1})
    shop.tools.call("add", {"a": 1})
    shop.tools.test("add", {"a": 1, "b": 1}, expect=3)
    usage = shop.tools.usage(["add", "probe", "unknown"], days=3)
    assert (usage["add"].calls, usage["add"].failures, usage["add"].per_day) == (2, 1, (0, 0, 2))
    assert usage["add"].last_test.passed is False
    assert (usage["probe"].calls, usage["probe"].last_test, len(usage)) == (0, None, 2)

    now = datetime.now(UTC)
    later = shop.backend.store.activity.usage(["add"], [now - timedelta(1), now, now + timedelta(1)])
    assert later["add"].per_day == (2, 0, 0)
