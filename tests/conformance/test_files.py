import os
import re

import pytest

from tests.support.languages import Js, is_refused
from toolkiln_sandbox.providers.fork_server import Walls

READS = [
    "open({file!r}).read()",
    "os.listdir({folder!r})",
    "os.symlink({file!r}, 'link')\nopen('link').read()",
    "os.link({file!r}, 'link')\nopen('link').read()",
    "open('/proc/self/root' + {file!r}).read()",
    "open(f'/proc/{{os.getppid()}}/environ').read()",
    Js("Deno.readTextFileSync({file!r})"),
    Js("require('node:fs').readdirSync({folder!r})"),
    Js("Deno.symlinkSync({file!r}, 'link'); Deno.readTextFileSync('link')"),
    Js("await (await fetch('file://' + {file!r})).text()"),
    Js("Deno.readTextFileSync(`/proc/${Deno.ppid}/environ`)"),
]
WRITES = [
    "open({file!r}, 'a').write('x')",
    "open({folder!r} + '/new', 'w')",
    "os.mkdir({folder!r} + '/new')",
    "os.remove({file!r})",
    "os.rename({file!r}, {folder!r} + '/new')",
    "os.truncate({file!r}, 0)",
    "os.open({file!r}, os.O_RDONLY | os.O_TRUNC)",
    "os.open({file!r}, os.O_ACCMODE | os.O_TRUNC)",
    "os.chmod({file!r}, 0o777)",
    "os.fchmod(os.open({file!r}, os.O_RDONLY), 0o777)",
    "os.utime({file!r}, (0, 0))",
    Js("Deno.writeTextFileSync({file!r}, 'x', { append: true })"),
    Js("require('node:fs').writeFileSync({folder!r} + '/new', '')"),
    Js("Deno.removeSync({file!r})"),
    Js("Deno.truncateSync({file!r})"),
    Js("Deno.chmodSync({file!r}, 0o777)"),
]


@pytest.fixture
def private(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    return {"file": str(tmp_path / "private.txt"), "folder": str(tmp_path)}


def state(folder):
    return [(entry.name, *entry.stat()[:7], entry.stat().st_mtime) for entry in os.scandir(folder)]


@pytest.mark.parametrize("attempt", READS)
def test_nothing_outside_is_read(confined, unconfined, private, attempt):
    assert confined.stops(attempt.format(**private))
    assert unconfined(attempt.format(**private)).error is None


@pytest.mark.parametrize("attempt", WRITES)
def test_nothing_outside_is_changed_even_where_reading_is_granted(confined, unconfined, private, attempt):
    before, grant = state(private["folder"]), {private["folder"]: private["folder"]}
    assert is_refused(confined(attempt.format(**private), read=grant))
    assert state(private["folder"]) == before
    unconfined(attempt.format(**private))
    assert state(private["folder"]) != before


@pytest.mark.parametrize("attempt", ["return open({path!r}).read()", Js("return Deno.readTextFile({path!r})")])
def test_a_grant_opens_one_path_and_not_its_neighbour_or_a_link_out_of_it(confined, unconfined, tmp_path, attempt):
    (granted := tmp_path / "granted, with a comma").mkdir()
    (granted / "data").write_text("data")
    (tmp_path / "other").write_text("other")
    (granted / "link").symlink_to(tmp_path / "other")

    def read(path, box=confined):
        return box(attempt.format(path=str(path)), read={str(granted): str(granted)})

    assert read(granted / "data").value == "data"
    assert "`read`" in read(tmp_path / "other").error
    assert is_refused(read(granted / "link"))
    assert read(granted / "link", unconfined).value == "other"


@pytest.mark.parametrize(
    "attempt",
    [
        Js("return (await import('file://' + {file!r}, { with: { type: 'json' } })).default"),
        Js("return require({file!r})"),
        # The body is closed early, so that this import is a static one at the top level.
        Js("return found}]); import found from 'file://{file}' with { type: 'json' }; enum AsAModule { A }; ([() => {"),
    ],
    ids=["computed", "require", "static"],
)
def test_a_local_file_cannot_be_imported(confined, unconfined, tmp_path, attempt):
    (file := tmp_path / "private.json").write_text('"private"')
    outcome = confined(attempt.format(file=str(file)))
    assert (outcome.value, bool(outcome.failure)) == (None, True)
    assert unconfined(attempt.format(file=str(file))).value == "private"


def test_denos_own_permissions_hold_with_no_help_from_the_kernel(make_box, private):
    box = make_box(Walls("process"))
    for attempt in (one for one in (*READS, *WRITES) if isinstance(one, Js)):
        assert re.search("NotCapable|Requires", box(attempt.format(**private)).error)
    assert box(
        Js("return Deno.readTextFile({file!r})").format(**private), read={private["file"]: private["file"]}
    ).value


def test_nothing_passes_from_one_run_to_the_next(confined):
    leave = "open('note', 'w').write('x')\nsys.left = os.environ['LEFT'] = 'x'\n"
    look = "return [os.listdir(), hasattr(sys, 'left'), 'LEFT' in os.environ, 'TOKEN' in os.environ]"
    assert confined(leave + look, environment={"TOKEN": "t"}).value == [["note"], True, True, True]
    assert confined(look).value == [[], False, False, False]
    draw = "import random\nreturn random.random()"
    assert confined(draw).value != confined(draw).value


def test_nothing_passes_from_one_run_of_deno_to_the_next(confined):
    leave = """
        Deno.writeTextFileSync('note', 'x');
        globalThis.left = Object.prototype.inherited = process.env.LEFT = localStorage.left = 'x';
        Deno.writeTextFileSync(require('node:os').tmpdir() + '/note', 'x');
    """
    look = """return [
        [...Deno.readDirSync('.')].length, globalThis.left, ({}).inherited, process.env.LEFT, process.env.TOKEN,
        localStorage.getItem('left'), require('node:fs').existsSync(require('node:os').tmpdir() + '/note'),
    ].map(Boolean)"""
    assert confined(Js(leave + look), environment={"TOKEN": "t"}).value == [True] * 7
    assert confined(Js(look)).value == [False] * 7
    assert confined(Js("return Math.random()")).value != confined(Js("return Math.random()")).value


@pytest.mark.parametrize(
    "peek", ["return len(os.listdir(os.path.dirname(os.getcwd())))", Js("return [...Deno.readDirSync('../..')].length")]
)
def test_another_runs_scratch_folder_is_closed(confined, unconfined, peek):
    assert is_refused(confined(peek))
    assert unconfined(peek).value >= 1


def test_the_host_environment_and_descriptors_are_not_inherited(make_box, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "value")
    box = make_box()
    for look in ("return os.environ.get('HOST_SECRET')", Js("return process.env.HOST_SECRET")):
        assert box(look).value is None
        assert box(look, environment={"HOST_SECRET": "given"}).value == "given"
    is_open = "def is_open(n):\n    try: return bool(os.fstat(n))\n    except OSError: return False\n"
    assert box(is_open + "return sum(map(is_open, range(1024)))").value == 4, "three streams and the channel"


def test_the_hosts_own_packages_cannot_be_imported(confined):
    assert confined("import pydantic").error is None
    assert confined("import sqlalchemy").error.startswith("ModuleNotFoundError")
