"""Spares each test the two slow parts of a new workshop. Both are still the real ones, made once."""

import shutil
import threading
from contextlib import contextmanager

import pytest

from toolkiln.services import backend
from toolkiln.store import Store
from toolkiln_sandbox.providers.fork_server import Walls
from toolkiln_sandbox.providers.forked import Forked


@contextmanager
def one_pool(cache):
    """A fork server holds nothing of any run, so workshops with the default settings can share it."""

    class Shared(Forked):
        def close(self):
            pass

    pools = {}

    def provider(walls, environments):
        if walls not in (Walls(), Walls("wasm")) or environments._root.parent != cache:
            return Forked(walls, environments)
        return pools.setdefault(walls, Shared(walls, environments, idle_seconds=30))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "Forked", provider)
        yield
    for pool in pools.values():
        Forked.close(pool)


@contextmanager
def homes_from_a_template(template):
    """A new home starts with a copy of a database that has been migrated."""
    Store(template).database.close()
    # Workshops that start together must not open a copy that is half made.
    copying = threading.Lock()

    def store(home, url):
        with copying:
            if not url and not (home / "toolkiln.db").exists():
                for file in template.iterdir():
                    shutil.copy(file, home)
        return Store(home, url)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "Store", store)
        yield
