"""What is particular to the wasm sandbox. Pyodide can call all of Deno, so the guards go through that."""

import hashlib
import json
import os
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme

from tests.conformance.conftest import Box
from tests.conformance.providers import Trusting, wasm, wasm_environments
from tests.support import packages
from tests.support.languages import Js, is_refused
from tests.support.servers import Site
from tests.support.tools import run, tool
from tests.support.workers import TOKEN, worker_process
from toolkiln import ToolkilnError, Workshop
from toolkiln_sandbox.providers import watchdog
from toolkiln_sandbox.providers.remote import Remote
from toolkiln_sandbox.runner import Sandbox
from toolkiln_sandbox.runtimes import deno, pyodide
from toolkiln_sandbox.runtimes.commands import InstallFailed

pytestmark = pytest.mark.providers

EACH_IN_DENO = """
from pyodide.code import run_js
def outcome(script):
    try: return run_js(script) and "done" or "done"
    except Exception as error: return str(error)
return [outcome(script) for script in {scripts!r}]
"""
ASK_THE_HOST = """
from toolkiln_sandbox.guest import host
def ask(want, path, **more):
    try: return host.ask({"file": {"want": want, "path": path} | more})
    except OSError as error: return type(error).__name__
def read(path):
    opened = ask("opening", path)
    return opened if isinstance(opened, str) else ask("bytes", path, size=99, identity=opened.message["identity"]).attached.decode()
"""
# A filter that fails Landlock's first call and seccomp's own, as a kernel built without them does.
WITH_NO_LANDLOCK = """
import ctypes, os, struct
seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
steps = [(0x20, 0, 0, 0), (0x15, 1, 0, 444), (0x15, 0, 1, seccomp), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)]
rules, libc = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps)), ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(rules)), 0, 0) == 0
"""
CLIENTS = """
    fetch = {
        "urllib": lambda data: urllib.request.urlopen(url, data, timeout).read(),
        "requests": lambda data: requests.post(url, data, timeout=timeout).content,
        "httpx": lambda data: httpx.post(url, content=data, timeout=timeout).content,
        "async": lambda data: asyncio.run(_together(url, data, timeout)),
    }
    outcomes = {}
    for name, send in fetch.items():
        try:
            outcomes[name] = len(send(b"x" * size))
        except Exception as error:
            outcomes[name] = repr(error)
    return outcomes
"""
ABOVE_THE_CLIENTS = """
    import asyncio, urllib.request, httpx, requests

    async def _together(url, data, timeout):
        async with httpx.AsyncClient(timeout=timeout) as client:
            replies = await asyncio.gather(*(client.post(url, content=data) for _ in range(3)))
        return min(reply.content for reply in replies)
"""


@pytest.fixture(scope="module")
def box():
    with Sandbox(wasm()(None)) as sandbox:
        yield Box(sandbox, "wasm")


@pytest.fixture
def shop(home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_SANDBOX", "wasm")
    with Workshop(home) as shop:
        yield shop


@pytest.fixture
def folder(tmp_path):
    (granted := tmp_path / "granted").mkdir()
    (granted / "data").write_text("data")
    (tmp_path / "other").write_text("other")
    (granted / "link").symlink_to(tmp_path / "other")
    (granted / "again").symlink_to(granted)
    return granted


def test_deno_gives_python_nothing(box, folder, site):
    scripts = [
        f"Deno.readFileSync('{folder}/data')",
        f"process.getBuiltinModule('node:fs').readdirSync('{folder}')",
        f"Deno.writeTextFileSync('{folder}/new', '')",
        "Deno.writeTextFileSync('in-its-own-folder', '')",
        "Deno.listen({ hostname: '127.0.0.1', port: 0 })",
        "new Deno.Command('/bin/true').outputSync()",
        "Deno.kill(Deno.ppid, 'SIGCONT')",
        "Deno.env.toObject()",
        "Deno.dlopen('libc.so.6', {})",
        "['net', 'import'].some((name) => Deno.permissions.querySync({ name }).state != 'granted') && Deno.hostname()",
    ]
    body, grants = EACH_IN_DENO.format(scripts=scripts), {"read": {str(folder): str(folder)}, "hosts": (site.host,)}
    assert ["NotCapable" in one for one in box(body, **grants).value] == [True] * len(scripts)
    with Sandbox(wasm(Trusting)(None)) as trusting:
        assert Box(trusting)(body, **grants).value == ["done"] * len(scripts)


def test_memory_that_is_taken_in_javascript_is_bounded_too(box):
    body = EACH_IN_DENO.format(scripts=["new Uint8Array(400 << 20).fill(1).length"])
    assert ("allocation failed" in box(body, memory_mb=32).value[0], box(body, memory_mb=512).value) == (True, ["done"])


def test_where_no_limit_can_be_set_the_resident_size_is_watched(box, monkeypatch):
    monkeypatch.setattr(watchdog, "sys", SimpleNamespace(platform="darwin"))
    held = "globalThis.held = new Uint8Array(400 << 20).fill(1)"
    for body in (
        f"import js\njs.eval({held!r})\ntime.sleep(20)",
        Js(f"{held}; await new Promise((done) => setTimeout(done, 2e4))"),
    ):
        assert "memory limit of 32 MB" in box(body, memory_mb=32).error


def test_the_host_reads_only_what_is_granted_however_it_is_asked(box, folder):
    os.mkfifo(folder / "pipe")
    paths = [f"{folder}/{name}" for name in ("data", "again/data", "link", "../other", "again/../other", "pipe")]
    outcome = box(f"{ASK_THE_HOST}return list(map(read, {paths!r}))", read={"any": str(folder)})
    assert outcome.value == ["data", "data", *["PermissionError"] * 4]


def test_a_worker_in_wasm_reads_from_its_caller_and_learns_of_no_other_file(box, folder):
    body = f"return [open('{folder}/data').read(), os.path.exists('{folder}/../other')]"
    grant = {"read": {str(folder): str(folder)}}
    assert box(body, **grant).value == ["data", True]
    with worker_process(TOOLKILN_SANDBOX="wasm") as worker, Sandbox(Remote(worker.url, TOKEN)) as sandbox:
        assert Box(sandbox)(body, **grant).value == ["data", False]


def test_granted_files_read_as_they_do_anywhere(box, folder):
    (folder / "large").write_bytes(content := os.urandom(5_000_000))
    body = """
        import hashlib, shutil, sqlite3
        with open("in/large", "rb") as file:
            whole, _, end = hashlib.file_digest(file, "sha256").hexdigest(), file.seek(-3, 2), file.read().hex()
        open(shutil.copy("in/data", "mine"), "a").write("!")
        return [whole, end, sorted(os.listdir("in")), [len(files) for *_, files in os.walk("in")], open("mine").read()]
    """
    expected = [
        hashlib.sha256(content).hexdigest(),
        content[-3:].hex(),
        ["again", "data", "large", "link"],
        [3],
        "data!",
    ]
    assert box(body, read={"in": str(folder)}).value == expected


def test_javascript_gets_no_way_out_through_a_relative_path_or_a_second_spelling(box, folder):
    relative, full = {"read": {"in": str(folder)}}, {"read": {str(folder): str(folder)}}
    assert box(Js("return Deno.readTextFile('in/again/data')"), **relative).value == "data"
    assert box(Js("return Deno.readTextFile('in/link')"), **relative).failure == "exception"
    box(Js("Deno.renameSync('in', 'moved'); Deno.writeTextFileSync('moved/new', 'x')"), **relative)
    assert not (folder / "new").exists()
    assert is_refused(box(Js(f"return Deno.readTextFile('{folder}/again/link')"), **full))


def test_a_folder_that_is_granted_with_a_trailing_slash_is_no_wider(box, folder):
    read = {f"{folder}/": str(folder)}
    assert box(Js(f"return Deno.readTextFile('{folder}/data')"), read=read).value == "data"
    assert is_refused(box(Js(f"return Deno.readTextFile('{folder}/link')"), read=read))


def test_dates_and_pools_give_what_they_give_under_the_kernel(box, make_box, monkeypatch):
    monkeypatch.setattr("toolkiln_sandbox.providers.fork_server._NEEDS_A_RECEIPT", True)
    body = """
        import asyncio, concurrent.futures, datetime
        with concurrent.futures.ThreadPoolExecutor(1, initializer=(begun := []).append, initargs=[1]) as pool:
            counts = list(pool.map(lambda _: len(begun), "ab"))
        nested = asyncio.run(asyncio.to_thread(lambda: asyncio.run(asyncio.sleep(0, "inner"))))
        return [counts, nested, datetime.datetime(2031, 7, 1, 4, 5).strftime("%l:%M%P|%k|%-l|%^a %-d|100%%|%Y")]
    """
    assert box(body).value == make_box()(body).value == [[1, 1], "inner", " 4:05am| 4|4|TUE 1|100%|2031"]
    assert "has no threads" in box("import queue\nqueue.Queue().get()").error


def test_what_pyodide_lacks_is_made_good(box):
    body = """
        import concurrent.futures, datetime, hashlib, uuid, zoneinfo
        with concurrent.futures.ThreadPoolExecutor() as pool:
            doubled = list(pool.map(lambda n: 2 * n, range(3)))
        def depth(n): return n and 1 + depth(n - 1)
        summer = datetime.datetime(2031, 7, 1).astimezone()
        key = hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 9).hex()
        return [doubled, depth(900), summer.isoformat(), summer.tzname(), str(zoneinfo.ZoneInfo("Asia/Tokyo")), key]
    """
    key = hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 9).hex()
    expected = [[0, 2, 4], 900, "2031-07-01T00:00:00+02:00", "CEST", "Asia/Tokyo", key]
    assert box(body, environment={"TZ": "Europe/Oslo"}).value == expected


def test_the_usual_clients_check_certificates_carry_large_bodies_and_time_out(home, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("TOOLKILN_SANDBOX", "wasm")

    def outcomes(shop, path, size=1, timeout=20):
        run = shop.tools.test("probe", {"url": site.url + path, "size": size, "timeout": timeout})
        assert run.result, run.error
        return list(run.result.values())

    with Site(tls=context) as site:
        site.routes["/echo"] = lambda request: (200, request.body)
        site.routes["/stall"] = lambda request: (site.closing.wait(60), (200, ""))[1]
        how = {
            "parameters": "url: str, size: int, timeout: float",
            "header": f'hosts = ["{site.host}"]\nread_posts = ["{site.url}/echo", "{site.url}/stall"]',
        }
        with Workshop(home) as shop:
            shop.tools.add(tool(CLIENTS, above=ABOVE_THE_CLIENTS, **how))
            assert ([type(one) for one in outcomes(shop, "/echo")], site.seen) == ([str] * 4, [])
        monkeypatch.setenv("TOOLKILN_CA_BUNDLE", str(tmp_path / "ca.pem"))
        with Workshop(home) as shop:
            assert outcomes(shop, "/echo", size=3_000_000) == [3_000_000] * 4
            assert ["Timeout" in one for one in outcomes(shop, "/stall", timeout=0.3)] == [True] * 4


def test_a_look_reads_a_page_and_a_workbook(shop, site, tmp_path):
    import openpyxl

    site.routes["/"] = lambda request: (200, "<h1>Rates</h1><p>GET /v2/rates</p>", {"Content-Type": "text/html"})
    (book := openpyxl.Workbook()).active.append(["boat", "kilos"])
    book.active.append(["Saga", 12])
    book.save(tmp_path / "catch.xlsx")
    assert "/v2/rates" in shop.look(site.url)
    assert "Saga" in shop.look(str(tmp_path / "catch.xlsx"))


def test_a_package_with_no_wheel_is_named_with_the_ways_out(shop):
    with pytest.raises(ToolkilnError, match=r"lxml cannot run in the wasm sandbox.*not be reached.*=remote"):
        shop.tools.add(tool("return 1", above="import lxml"))


@pytest.mark.parametrize("is_intact", [True, False])
def test_pyodides_distribution_supplies_what_the_index_lacks(home, site, monkeypatch, tmp_path, is_intact):
    """On a copy of its layout, with a wheel made here."""
    file, content = "kiln_sample-3.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl", packages.wheel("3.0")
    entry = {"version": "3.0", "install_dir": "site", "sha256": hashlib.sha256(content * is_intact).hexdigest()}
    listed = {
        "kiln_sample": entry | {"file_name": file, "depends": ["libsample"]},
        "libsample": entry | {"file_name": "libsample-3.0.zip", "install_dir": "dynlib", "depends": []},
    }
    site.routes["/full/pyodide-lock.json"] = lambda request: (200, json.dumps({"packages": listed}))
    site.routes[f"/full/{file}"] = site.routes["/full/libsample-3.0.zip"] = lambda request: (200, content)
    wasm_environments().install("python", (), print)
    fetched = Path(os.environ["TOOLKILN_CACHE"], "pyodide")
    packages.serve_index(site, tmp_path, monkeypatch)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/pyodide").symlink_to(fetched)
    monkeypatch.setenv("TOOLKILN_SANDBOX", "wasm")
    monkeypatch.setenv("TOOLKILN_PYODIDE_URL", f"{site.url}/full")
    with Workshop(home) as shop:
        if is_intact:
            assert run(shop, packages.sample()).result == "3.0"
            assert list(tmp_path.glob("cache/wasm-environments/*/.libs/kiln_sample.py"))
        else:
            with pytest.raises(ToolkilnError, match="is not the file that Pyodide lists"):
                shop.tools.add(packages.sample())


def test_a_pyodide_with_another_hash_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(pyodide, "_SHA256", "0" * 64)
    runtime, said = pyodide.Pyodide(tmp_path, None, None, None), []
    with pytest.raises(InstallFailed, match="not the one that toolkiln has pinned"):
        runtime.prepare(said.append, None)
    assert ("Fetching Pyodide" in said[0], [path for path in tmp_path.iterdir() if path.is_dir()]) == (True, [])


def test_the_main_job_runs_with_no_landlock_seccomp_or_proc(home):
    main = WITH_NO_LANDLOCK + "from toolkiln.__main__ import main; main()"
    script = Path(__file__).parents[1] / "replays/straight_path.yaml"
    # Deno for Linux will not start without that one link, which says where Deno is.
    empty = 'mount -t tmpfs none /proc && mkdir /proc/self && ln -s "$0" /proc/self/exe && exec "$@"'
    bare = ["unshare", "--map-root-user", "--mount", "sh", "-c", empty, deno.program()]

    def toolkiln(*arguments):
        return json.loads(
            subprocess.run([*bare, sys.executable, "-c", main, *arguments, "--json"], stdout=subprocess.PIPE).stdout
        )

    assert [played["error"] for played in toolkiln("replay", script)] == [None]
    checks = toolkiln("doctor")
    assert "wasm: Pyodide in Deno" in [check["text"] for check in checks]
    assert [check["status"] for check in checks if check["area"] == "probe"] == ["ok"] * 10
