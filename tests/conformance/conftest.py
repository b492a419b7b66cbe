"""What every provider must do, for Python and for `Js`. A `Box` goes past the screen, straight to the sandbox."""

import json
import re
import textwrap

import pytest

from tests.conformance.providers import CONFINING, EVERY, Trusting, forked, named
from tests.support.languages import Js, is_refused
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.policy import Policy, Program
from toolkiln_sandbox.providers.fork_server import Walls
from toolkiln_sandbox.providers.forked import Forked
from toolkiln_sandbox.runner import Sandbox

IMPORTS = "import _socket, ctypes, os, signal, socket, sys, tempfile, threading, time"
AS_THE_HOST_SEES_IT = "import js\nos.getpid, os.getcwd = lambda: js.Deno.pid, js.Deno.cwd"
ABSENT = re.compile(
    "no attribute '(link|posix_spawn)'|No module named 'resource'|No such file or directory: '/proc/|unknown symbol"
    "|Function not implemented|does not support processes|Exec format error|Invalid argument\\s.*F_SETOWN"
)
SIGNATURE = f"__signature__ = {json.dumps({'form': 'function', 'layout': [], 'schema': {}})!r};"


class Box:
    def __init__(self, sandbox, name=""):
        self.sandbox, self.is_wasm = sandbox, name == "wasm"

    def __call__(self, body, cancel=None, around=None, **policy):
        if isinstance(body, Js):
            program = Program(f"__define__(() => [async () => {{{body}\n}}]);{SIGNATURE}", "attempt", runtime="deno")
            return self.sandbox.call(program, {}, Policy(**policy), cancel, around)
        body = f"{AS_THE_HOST_SEES_IT}\n{textwrap.dedent(body)}" if self.is_wasm and "os.get" in body else body
        code = f"def attempt():\n    {IMPORTS}\n{textwrap.indent(textwrap.dedent(body), '    ')}"
        return self.sandbox.call(Program(code, "attempt"), {}, Policy(**policy), cancel, around)

    def stops(self, attempt, **policy):
        """Python in wasm is refused little, since it has no such call, module or /proc to try."""
        outcome, may_lack_it = self(attempt, **policy), self.is_wasm and not isinstance(attempt, Js)
        return is_refused(outcome) or bool(may_lack_it and ABSENT.search(outcome.error or ""))


@pytest.fixture(scope="session")
def environments(tmp_path_factory):
    return Environments(tmp_path_factory.mktemp("environments"))


@pytest.fixture(scope="module", params=named(CONFINING))
def confined(request, environments):
    with Sandbox(CONFINING[request.param](environments)) as sandbox:
        yield Box(sandbox, request.param)


@pytest.fixture(scope="module")
def unconfined(environments):
    """The control: the same code, with no Landlock, seccomp or permissions of Deno's, must get through."""
    with Sandbox(forked("process", Trusting)(environments)) as sandbox:
        yield Box(sandbox)


@pytest.fixture(scope="module", params=named(EVERY))
def either(request, environments):
    with Sandbox(EVERY[request.param](environments)) as sandbox:
        yield Box(sandbox, request.param)


@pytest.fixture
def make_box(environments):
    made = []

    def make(walls=None, idle_seconds=300, **options):
        made.append(Sandbox(Forked(walls or Walls(), environments, idle_seconds), **options))
        return Box(made[-1])

    yield make
    for sandbox in made:
        sandbox.close()
