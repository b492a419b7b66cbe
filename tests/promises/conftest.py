import shutil
from contextlib import ExitStack

import pytest
from sqlalchemy import make_url

from tests.promises.homes import RELEASES, Stored
from tests.promises.surroundings import surroundings
from tests.support import databases
from toolkiln import Workshop

collect_ignore = [release.name for release in RELEASES]


@pytest.fixture(scope="session", params=RELEASES, ids=lambda folder: folder.name)
def stored(request):
    return Stored(request.param)


@pytest.fixture(scope="session")
def upgraded(stored, tmp_path_factory):
    """The home and its database's URL, once today's code has opened it. Each test gets a copy."""
    url = stored.restore(home := tmp_path_factory.mktemp("upgraded") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLKILN_DATABASE_URL", url)
        Workshop(home).close()
    return home, url


@pytest.fixture
def services():
    with surroundings() as services:
        yield services


@pytest.fixture
def old(upgraded, services, home, monkeypatch):
    """A workshop on the release's home."""
    original, url = upgraded
    shutil.copytree(original, home)
    monkeypatch.setenv("TOOLKILN_DATABASE_URL", url and databases.new_database(make_url(url).database))
    with Workshop(home) as shop:
        yield shop


@pytest.fixture
def damaged(stored, services, home, monkeypatch):
    """For controls: opens the release's home after some SQL has spoilt it."""
    with ExitStack() as stack:

        def opened(damage):
            monkeypatch.setenv("TOOLKILN_DATABASE_URL", stored.restore(home, damage))
            return stack.enter_context(Workshop(home))

        yield opened
