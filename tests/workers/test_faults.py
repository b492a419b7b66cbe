"""A worker that freezes or runs out of disk, and a caller that vanishes. `test_remote.py` kills one."""

import errno
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.conformance.conftest import Box
from tests.support.tools import still_running
from tests.support.workers import TOKEN, OnAWorker, worker_process
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.policy import Policy, Program, Surroundings
from toolkiln_sandbox.providers import remote
from toolkiln_sandbox.providers.remote import Remote, parcels
from toolkiln_sandbox.runner import Sandbox

ECHO = Program("def f(text: str): return len(text)", "f")


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with Sandbox(OnAWorker(Environments(tmp_path_factory.mktemp("environments")))) as sandbox:
        yield sandbox


@pytest.mark.faults
def test_a_worker_that_freezes_holds_no_run_for_ever(monkeypatch):
    class FreezesOnceReady(Remote):
        def _place(self, *arguments):
            process = super()._place(*arguments)
            worker.send_signal(signal.SIGSTOP)
            return process

    with worker_process() as worker, ThreadPoolExecutor(1) as thread:
        assert Sandbox(Remote(worker.url, TOKEN)).call(ECHO, {"text": "a"}, Policy()).value == 1
        monkeypatch.setattr(remote, "_PATIENCE_SECONDS", 1)
        sandbox = Sandbox(FreezesOnceReady(worker.url, TOKEN))
        try:
            assert sandbox.call(Program("while True: pass", ""), {}, Policy(timeout=0.2)).failure == "limit"
            worker.send_signal(signal.SIGCONT)
            # More than the sockets' buffers hold.
            large = thread.submit(sandbox.call, ECHO, {"text": "é" * 8_000_000}, Policy(timeout=0.2))
            with pytest.raises(SandboxError, match="no worker answers"):
                large.result(30)
        finally:
            worker.send_signal(signal.SIGCONT)


def test_a_run_ends_on_the_worker_when_its_caller_vanishes(sandbox, monkeypatch):
    links, connect = [], sandbox._provider._connect
    monkeypatch.setattr(sandbox._provider, "_connect", lambda: links.append(connect()) or links[-1])

    def vanish(_name, arguments):
        running = psutil.Process(arguments["pid"])
        links[0].socket.shutdown(socket.SHUT_RDWR)
        assert not still_running([running])
        return {"result": None}

    around = Surroundings(functions={"vanish": ["pid"]}, on_call=vanish)
    script = Program(
        "import os, threading, time\nthreading.Thread(target=vanish, args=[os.getpid()]).start()\ntime.sleep(60)", ""
    )
    assert sandbox.call(script, {}, Policy(timeout=60), None, around).failure == "crash"


def test_a_worker_whose_disk_is_full_says_so_and_goes_on(sandbox, tmp_path, monkeypatch):
    def unpack(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(parcels, "unpack", unpack)
    with pytest.raises(SandboxError, match=r"The worker ran nothing: .*No space left"):
        sandbox.call(ECHO, {"text": "a"}, Policy(read={str(tmp_path): str(tmp_path)}))
    assert sandbox.call(ECHO, {"text": "a"}, Policy()).value == 1


def test_an_oversize_input_or_result_is_refused_as_it_is_here(sandbox):
    assert "size limit" in sandbox.call(ECHO, {"text": "x" * 9_000_000}, Policy()).error
    assert "size limit" in Box(sandbox)("return 'x' * 9_000_000").error


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a signal cannot be sent to a thread by its id")
def test_a_worker_stops_whichever_of_its_threads_gets_the_signal():
    with worker_process() as worker:
        assert Sandbox(Remote(worker.url, TOKEN)).call(ECHO, {"text": "a"}, Policy()).value == 1
        serving = min(thread.id for thread in psutil.Process(worker.pid).threads() if thread.id != worker.pid)
        os.kill(serving, signal.SIGTERM)
        assert worker.wait(30) == 0
