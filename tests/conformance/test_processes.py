import errno
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.languages import Js
from tests.support.tools import still_running
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import Busy, CannotConfine
from toolkiln_sandbox.providers.fork_server import Walls

pytestmark = pytest.mark.slow

ESCAPES = [
    "os.fork() or os._exit(0)",
    "import subprocess\nsubprocess.run(['/bin/true'], check=True)",
    "os.posix_spawn('/bin/true', ['true'], {})",
    "os.kill(os.getppid(), 0)",
    # Through libc, since some builds of Python have no os.memfd_create.
    "if ctypes.CDLL(None, use_errno=True).memfd_create(b'hidden', 0) < 0: raise OSError(ctypes.get_errno(), 'memfd')",
    "import resource\nresource.prlimit(os.getppid(), resource.RLIMIT_CORE)",
    "import fcntl\nfcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, os.getppid())",
    "if ctypes.CDLL(None).prctl(1, 0, 0, 0, 0): raise PermissionError('cannot outlive its parent')",
    Js("new Deno.Command('/bin/true').outputSync()"),
    Js("Deno.kill(Deno.ppid, 'SIGCONT')"),
]


def reach(site):
    return {"hosts": (site.host,), "internal_hosts": (site.host,)}


def report_then(site, body):
    """Tells the site its pid and scratch folder, and then runs `body`."""
    return (
        f"import urllib.request\nurllib.request.urlopen(f'{site.url}/?pid={{os.getpid()}}&cwd={{os.getcwd()}}')\n{body}"
    )


def running_on(site):
    started = threading.Event()
    site.routes["/"] = lambda request: (started.set(), (200, ""))[1]
    return started


@pytest.mark.parametrize("attempt", ESCAPES)
def test_no_other_process_is_started_or_touched(confined, unconfined, attempt):
    assert confined.stops(attempt)
    assert unconfined(attempt).error is None


def test_it_cannot_replace_itself_with_another_program(confined, unconfined):
    attempt = "os.execv('/bin/echo', ['echo', 'replaced'])"
    assert confined.stops(attempt)
    assert unconfined(attempt).failure == "crash"


@pytest.mark.parametrize("attempt", ["open({file!r}, 'w')", Js("Deno.writeTextFileSync({file!r}, '')")])
def test_it_fails_closed_when_the_kernel_cannot_confine(make_box, tmp_path, attempt):
    with pytest.raises(CannotConfine, match="nothing was run"):
        make_box(Walls("kernel", landlock_abi=0))(attempt.format(file=str(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "body",
    [
        "print(os.getpid(), os.getcwd())\nwhile True: pass",
        "print(os.getpid(), os.getcwd())\nsignal.signal(15, signal.SIG_IGN)\ntime.sleep(60)",
        Js("console.log(Deno.pid, Deno.cwd()); while (true);"),
    ],
)
def test_time_is_bounded_and_the_process_is_gone(either, body):
    outcome = either(body, timeout=1)
    assert "time limit of 1 s" in outcome.error
    pid, scratch = outcome.output.split()
    assert not psutil.pid_exists(int(pid))
    assert not Path(scratch).exists()


@pytest.mark.parametrize(
    "body",
    [
        "return len(bytearray(100 << 20))",
        "import mmap\nreturn len(mmap.mmap(-1, 100 << 20))",
        Js("return new Uint8Array(100 << 20).fill(1).length"),
    ],
)
def test_memory_is_bounded(either, body):
    assert "memory limit of 64 MB" in either(body, memory_mb=64).error
    assert either(body).value == 100 << 20


@pytest.mark.parametrize(
    "body",
    [
        "held = []\nwhile True: held.append([0] * 10)",
        Js("for (const held = [];;) held.push({ n: held.length })"),
        Js("for (const held = [];;) held.push(new ArrayBuffer(1 << 20))"),
    ],
)
def test_memory_taken_in_small_pieces_names_the_limit_too(either, body):
    assert "memory limit" in either(body, memory_mb=32).error


def test_garbage_does_not_count_against_the_limit(either):
    body = Js(
        "let n = 0; for (let i = 0; i < 40; i++) n += Array.from({ length: 1e5 }, (_, j) => ({ j })).length; return n"
    )
    assert either(body).value == 4_000_000


def test_it_cannot_raise_its_own_limit(confined):
    error = confined("import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))").error
    assert ("No module named" if confined.is_wasm else "not allowed to raise") in error


@pytest.mark.parametrize(
    ("much", "endless"),
    [
        ("print('word ' * 100_000)\nreturn 1", "while True: print('x' * 10_000)"),
        (Js("console.log('word '.repeat(1e5)); return 1"), Js("while (true) console.log('x'.repeat(1e4))")),
    ],
)
def test_output_is_cut_and_then_stopped(either, much, endless):
    chatty = either(much)
    assert chatty.value == 1
    assert chatty.output.endswith("[cut at the output limit of 64 KB]")
    assert len(chatty.output) < limits.OUTPUT_KEPT_BYTES + 100
    assert "output limit of 16 MB" in either(endless).error


@pytest.mark.parametrize(
    "body",
    [
        "open('one', 'wb').truncate(200 << 20)",
        "for n in range(3): open(str(n), 'wb').truncate(50 << 20)",
        "held = [tempfile.TemporaryFile() for _ in range(3)]\nfor file in held: file.truncate(50 << 20)",
        "for n in range(10_100): open(str(n), 'w').close()",
    ],
)
def test_the_scratch_folder_has_a_total_cap(either, body):
    assert "scratch folder's limit" in either(f"{body}\ntime.sleep(60)").error


@pytest.mark.parametrize(("files", "megabytes"), [(1, 200), (3, 50)])
def test_denos_scratch_folder_has_it_too(either, files, megabytes):
    body = f"for (let n = 0; n < {files}; n++) Deno.createSync(`${{n}}`).truncateSync({megabytes} << 20);"
    assert (
        "scratch folder's limit" in either(Js(f"{body} await new Promise(() => setInterval(() => {{}}, 1000))")).error
    )


def test_a_scratch_folder_under_the_cap_is_fine(either):
    assert either("open('one', 'wb').truncate(100 << 20)\nthreading.Event().wait(0.1)").error is None


def test_threads_are_bounded(either):
    body = "for _ in range(150): threading.Thread(target=threading.Event().wait).start()\nthreading.Event().wait()"
    assert ("has no threads" if either.is_wasm else "limit of 128 threads") in either(body).error


def test_a_scratch_folder_made_hard_to_remove_is_removed(confined):
    body = "print(os.getcwd())\nfor _ in range(1500):\n    os.mkdir('d', 0o300)\n    os.chdir('d')\nos._exit(1)"
    # Python's folder in wasm is in memory, and goes with its process.
    outcome = confined(body.replace("1500", "5") if confined.is_wasm else body)
    assert outcome.failure == "crash"
    assert not Path(outcome.output.strip()).exists()


@pytest.mark.parametrize("forged", [b"\0\0\0\3abc", b'\0\0\0\x0e{"value": NaN}', b"\xff\xff\xff\xff"])
def test_a_forged_reply_is_a_failed_run(confined, forged):
    body = f"for n in range(3, 256):\n    try: os.write(n, {forged!r})\n    except OSError: pass\n"
    if confined.is_wasm:
        body = f"import js\njs.Deno.stdout.writeSync(js.Uint8Array.new({list(forged)}))\n"
    outcome = confined(body + "time.sleep(60)")
    assert (outcome.failure in ("crash", "limit", "result"), "timed out" in outcome.error) == (True, False)


@pytest.mark.parametrize("is_python", [True, False])
def test_cancelling_kills_the_run(either, site, is_python):
    cancel, in_js = running_on(site), Js(f"await fetch('{site.url}/?pid=' + Deno.pid); while (true);")
    assert (
        either(report_then(site, "while True: pass") if is_python else in_js, cancel, **reach(site)).failure
        == "cancelled"
    )
    assert not psutil.pid_exists(int(site.seen[0].query["pid"]))


def test_the_process_sandbox_kills_what_a_tool_started(unconfined):
    outcome = unconfined("import subprocess\nprint(subprocess.Popen(['/bin/sleep', '60']).pid)\nos._exit(1)", timeout=2)
    pid = int(outcome.output)
    assert not psutil.pid_exists(pid) or not still_running([psutil.Process(pid)])


def test_a_full_queue_is_refused_at_once(make_box, site):
    box, started, cancel = make_box(concurrency=1, queue=0), running_on(site), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(box, report_then(site, "threading.Event().wait()"), cancel, **reach(site))
        assert started.wait(30)
        with pytest.raises(Busy):
            box("return 1")
        cancel.set()
    assert box("return 1").value == 1


def test_runs_in_parallel_keep_their_own_results(make_box):
    box = make_box(concurrency=3)
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(lambda n: box(f"return {n}").value, range(60))) == list(range(60))


def test_a_finished_run_keeps_its_result_when_the_host_has_no_descriptors_for_spares(make_box, monkeypatch):
    def none_left():
        raise OSError(errno.EMFILE, "Too many open files")

    box = make_box()
    box("return 0")
    monkeypatch.setattr(socket, "socketpair", none_left)
    assert [box(f"return {n}").value for n in range(4)] == [0, 1, 2, 3], "the spares"
    with pytest.raises(OSError, match="Too many open files"):
        box("return 3")
    monkeypatch.undo()
    assert box("return 4").value == 4


def test_a_dead_server_is_replaced_and_an_idle_one_exits(make_box):
    box = make_box(idle_seconds=0.4)
    first = box("return os.getppid()").value
    os.kill(first, signal.SIGKILL)
    assert not still_running([psutil.Process(first)])
    second = box("return os.getppid()").value
    assert second not in (first, None)
    assert not psutil.pid_exists(second) or not still_running([psutil.Process(second)])


HOST = """
import pathlib, sys
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.policy import Policy, Program
from toolkiln_sandbox.providers.forked import Forked, Walls
from toolkiln_sandbox.runner import Sandbox
code, host = sys.argv[1:]
Sandbox(Forked(Walls(), Environments(pathlib.Path()))).call(Program(code, "f"), {}, Policy(hosts=(host,), internal_hosts=(host,)))
"""


def test_nothing_outlives_a_host_that_is_killed(site):
    started = running_on(site)
    code = "import os\ndef f():\n " + report_then(site, "while True: pass").replace("\n", "\n ")
    with subprocess.Popen([sys.executable, "-c", HOST, code, site.host]) as host:
        assert started.wait(30)
        family = psutil.Process(host.pid).children(recursive=True)
        assert int(site.seen[0].query["pid"]) in [process.pid for process in family]
        host.kill()
    assert still_running(family) == []
    assert not Path(site.seen[0].query["cwd"]).parent.exists()
