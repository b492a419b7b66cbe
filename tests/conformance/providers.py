"""The providers that the suite runs on. A new one is added to these tables."""

import os
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.support.workers import OnAWorker
from toolkiln_sandbox.environments import Environments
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


def wasm(provider=Forked):
    """With Landlock and seccomp switched off, as on a Mac."""
    return lambda _: provider(Walls("wasm", landlock_abi=0), wasm_environments())


def wasm_environments():
    return Environments.of("wasm", Path(os.environ["TOOLKILN_CACHE"]), None, os.environ["TOOLKILN_PYODIDE_URL"], None)


CONFINING = {
    "kernel": forked(),
    "abi-1": forked(provider=Trusting, landlock_abi=1),
    "abi-4": forked(provider=Trusting, landlock_abi=4),
    "wasm": wasm(),
    "remote": OnAWorker,
}
EVERY = {"kernel": forked(), "process": forked("process"), "wasm": wasm(), "remote": OnAWorker}


def named(providers):
    """The local ones run in every test run, and the others in CI."""
    return [
        pytest.param(name, marks=() if name in ("kernel", "process") else pytest.mark.providers) for name in providers
    ]
