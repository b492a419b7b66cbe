"""The providers that the suite runs on. A new one is added to these tables."""

from unittest.mock import patch

import pytest

from tests.support.workers import OnAWorker
from toolkiln_sandbox.providers.fork_server import Walls
from toolkiln_sandbox.providers.forked import Forked
from toolkiln_sandbox.runtimes import deno


class Trusting(Forked):
    """Deno is allowed everything, so whatever stops a tool is the kernel."""

    def _start_server(self, supplies):
        with patch.object(deno, "PERMISSIONS", {"all": True}):
            return super()._start_server(supplies)


def forked(mode="kernel", provider=Forked, **walls):
    return lambda environments: provider(Walls(mode, **walls), environments)


CONFINING = {
    "kernel": forked(),
    "abi-1": forked(provider=Trusting, landlock_abi=1),
    "abi-4": forked(provider=Trusting, landlock_abi=4),
    "remote": OnAWorker,
}
EVERY = {"kernel": forked(), "process": forked("process"), "remote": OnAWorker}


def named(providers):
    """The local ones run in every test run, and the others in CI."""
    return [
        pytest.param(name, marks=() if name in ("kernel", "process") else pytest.mark.providers) for name in providers
    ]
