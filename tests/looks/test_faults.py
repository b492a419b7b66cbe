"""A look that is killed, stalls, is too large or cannot be put on record. `tests/sources` has the readers' limits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.defaults.test_on_record import refuse_writes
from toolkiln import ToolkilnError
from toolkiln.services import looks
from toolkiln.services.backend import Job
from toolkiln_sandbox.providers.fork_server import ForkServer


@pytest.fixture
def stalled(site):
    """Is set once a request has arrived, which gets no answer."""
    arrived = threading.Event()
    site.routes["/"] = lambda request: (arrived.set(), site.closing.wait(), site.hang_up())
    return arrived


def last_look(shop):
    row = shop.audit.list(action="look")[0]
    return row.outcome, row.detail["failure"]


def test_a_look_that_stalls_ends_with_advice_that_fits_a_look(shared_shop, site, stalled, monkeypatch):
    monkeypatch.setattr(looks, "_SECONDS", 0.3)
    with pytest.raises(ToolkilnError, match=r"a look may take 0\.3 s .* Give a part of it\.$"):
        shared_shop.look(site.url)
    assert last_look(shared_shop) == ("failed", "limit")


def test_a_look_that_stalls_can_be_cancelled(shared_shop, site, stalled):
    desk = shared_shop.desk_of(shared_shop.services.actor, Job(cancel=stalled))
    with pytest.raises(ToolkilnError, match="cancelled"):
        desk.services.looks.at(site.url)
    assert last_look(shared_shop) == ("failed", "cancelled")


def test_a_look_whose_process_is_killed_says_so_and_the_next_works(shared_shop, site, stalled, monkeypatch):
    children, take = [], ForkServer.take
    monkeypatch.setattr(ForkServer, "take", lambda *arguments: children.append(take(*arguments)) or children[-1])
    with ThreadPoolExecutor(1) as thread:
        look = thread.submit(shared_shop.look, site.url)
        assert stalled.wait(60)
        psutil.Process(children[0]._pid).kill()
        with pytest.raises(ToolkilnError, match=r"Could not read .* stopped by a signal"):
            look.result()
    site.routes["/"] = lambda request: (200, {"back": True})
    assert '["back"]' in shared_shop.look(site.url)


@pytest.mark.sqlite
def test_a_look_that_cannot_be_put_on_record_sends_nothing(shared_shop, site):
    allow_writes = refuse_writes(shared_shop.backend.settings.home, "audit")
    with pytest.raises(ToolkilnError, match="database"):
        shared_shop.look(site.url)
    allow_writes()
    assert site.seen == []
    assert "hello" in shared_shop.look(site.url)


def test_an_oversize_target_is_refused_and_an_oversize_request_is_cut(shared_shop, site):
    with pytest.raises(ToolkilnError, match="past the limit of 8,000 characters"):
        shared_shop.look(f"{site.url}/{'a' * 10_000_000}")
    assert site.seen == []
    assert "hello" in shared_shop.look(site.url, about="word " * 2_000_000)
