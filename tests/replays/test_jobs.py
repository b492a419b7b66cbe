"""Jobs as users type them, against loopback mocks, with the real sandbox and vault."""

import base64
import itertools
from pathlib import Path

import pytest

from tests.support.tools import files_holding
from toolkiln import Workshop
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import play_in

pytestmark = pytest.mark.slow

SECRET = "sk_test_FAKE123"
BASIC = base64.b64encode(f"admin:{SECRET}".encode()).decode()


@pytest.fixture
def services(site, tmp_path, monkeypatch):
    def guarded(authorization, answer):
        return lambda request: answer(request) if request.headers["Authorization"] == authorization else (401, {})

    def customer(request):
        if request.query["email"] == "bo@example.com":
            return 200, {"name": "Bo", "plan": "trial"}
        ada = {"name": "Ada", "plan": "pro", "renewal_date": "2031-05-01", "notes": "private"}
        return (200, ada) if request.query["email"] == "ada@example.com" else (404, {})

    requests = itertools.count(1)

    def tickets(request):
        if next(requests) % 2 == 0:
            return 429, {}, {"Retry-After": "0"}
        start = int(request.query.get("cursor", 0))
        page = [{"id": number, "age_days": number} for number in range(start, start + 10)]
        return 200, {"tickets": page, "next_cursor": start + 10 if start < 20 else None}

    site.routes |= {
        "/customers": guarded(f"Bearer {SECRET}", customer),
        "/orders/1001": guarded(
            f"Bearer {SECRET}", lambda r: (200, {"id": 1001, "seen_by": r.headers["Authorization"]})
        ),
        "/stock/A1": guarded(f"Basic {BASIC}", lambda request: (200, {"count": 7})),
        "/tickets": tickets,
        "/refunds": lambda request: (201, {"id": "re_real"}),
    }
    (tmp_path / "sales.csv").write_text("region;amount\nnorth;1.234,56\nnorth;10,00\nnorth;\nsouth;5,50\n")
    monkeypatch.chdir(tmp_path)
    return site


@pytest.mark.parametrize("script", sorted((Path(__file__).parent / "jobs").glob("*.yaml")), ids=lambda path: path.stem)
def test_job(script, services, home):
    model = ScriptedModel()
    events = play_in(home, script, {"BASE": services.url, "HOST": services.host, "SECRET": SECRET}, model)

    assert events[-1].status == "ok"
    assert SECRET not in repr(events) + repr(model.requests)
    assert files_holding(home, SECRET) == files_holding(home, BASIC) == []
    assert files_holding(home, "Published"), "the search can find what is stored"
    assert [request for request in services.seen if request.method != "GET"] == []
    if script.stem == "refund":
        _check_the_published_refund_tool(home, services)


def _check_the_published_refund_tool(home, site):
    with Workshop(home) as shop:
        assert shop.tools.get("refund").approval
        assert "at most 200 EUR" in shop.tools.call("refund", {"order": "A1", "amount": 200.01}).error
        assert site.seen == []
        assert shop.tools.call("refund", {"order": "A1", "amount": 200}).result == "re_real"
