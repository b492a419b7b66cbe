"""A small tmpfs, which only the test's own processes can see, and which fills up for real."""

import errno
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import ADD, fenced, published, tool

pytestmark = pytest.mark.faults


class Disk:
    def __init__(self, path, holder, start):
        self.path = path
        self.from_outside = Path(f"/proc/{holder}/root{path}")
        self._within = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]
        self._start = start

    def start(self, *arguments, **options):
        return self._start(*arguments, within=self._within, **options)

    def fill(self):
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            (self.from_outside / "filler").write_bytes(bytes(8_000_000))

    def free(self):
        (self.from_outside / "filler").unlink()

    def contents(self, folder):
        return {file.name: file.read_bytes() for file in (self.from_outside / folder).iterdir()}


@pytest.fixture
def disk(tmp_path, start):
    (path := tmp_path / "disk").mkdir()
    hold = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", hold, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n", "these tests need user namespaces"
        yield Disk(path, holder.pid, start)


@pytest.fixture
def home_on_disk(disk, monkeypatch):
    monkeypatch.setenv("TOOLKILN_HOME", str(disk.path / "home"))


@pytest.fixture
def database_elsewhere(home_on_disk, monkeypatch, tmp_path):
    """So that the home's other files are the first to meet the full disk."""
    monkeypatch.setenv("TOOLKILN_DATABASE_URL", f"sqlite:///{tmp_path / 'elsewhere.db'}")


def test_the_first_start(disk, home_on_disk):
    disk.fill()
    assert "free disk space" in disk.start("agents", "create", "billing").ended(1)
    disk.free()
    disk.start("agents", "create", "billing").ended()


def test_the_database_in_the_middle_of_a_turn(disk, home_on_disk, model_server):
    def fill_and_draft(_request):
        disk.fill()
        return fenced(ADD)

    model_server.otherwise = fill_and_draft
    request = ["chat", "--conversation", "c", "--yes", "-m", "/new add two numbers; add(1, 2) gives 3"]
    disk.start("agents", "create", "billing").ended()
    assert "free disk space" in disk.start(*request).ended(1)
    disk.free()
    model_server.will_say(fenced(ADD))
    assert "Attached add v1" in disk.start(*request, "-m", "/publish add", "-m", "/attach add billing").ended()


def test_the_vault_key(disk, database_elsewhere):
    disk.start("credentials", "set", "TOKEN").ended(input="a-long-enough-value")
    before = disk.contents("home")
    disk.fill()
    assert "vault.key: No space left" in disk.start("credentials", "rotate").ended(1)
    assert disk.contents("home") == before
    disk.free()
    disk.start("credentials", "rotate").ended()


def test_the_config_file(disk, database_elsewhere):
    (disk.from_outside / "home").mkdir()
    # A whole page, so that one more line needs another.
    (disk.from_outside / "home/config.toml").write_text(mine := "#" * 4095 + "\n")
    disk.fill()
    assert "No space left" in disk.start("doctor", "--use-process-sandbox").ended(1)
    assert disk.contents("home") == {"config.toml": mine.encode(), "migration.lock": b""}


def test_an_export_over_an_earlier_one(disk, shop):
    published(shop)
    export = ["tools", "export", "add", disk.path / "out", "--overwrite"]
    disk.start(*export).ended()
    before = disk.contents("out")
    shop.tools.add(ADD + "# a longer version\n" * 500)
    disk.fill()
    assert "No space left" in disk.start(*export).ended(1)
    assert disk.contents("out") == before


def test_the_scratch_folder(disk, shop):
    body = "written = Path('notes').write_bytes(bytes(6_000_000))\nPath('notes').unlink()\nreturn written"
    shop.tools.add(tool(body, above="from pathlib import Path"))
    there = {"TMPDIR": str(disk.path)}
    assert "set TMPDIR" in disk.start("tools", "test", "probe", env=there).ended(1)
    assert disk.contents(".") == {}
    assert shop.tools.test("probe").ok


def test_the_package_cache(disk, index, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLKILN_CACHE", str(disk.path / "cache"))
    (file := tmp_path / "probe.py").write_text(tool("return kiln_sample.VERSION", above="import kiln_sample"))
    disk.fill()
    assert "No space left" in disk.start("tools", "add", file).ended(1)
    disk.free()
    disk.start("tools", "add", file).ended()


def test_standard_output(start):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in start("tools", "list", stdout=full).ended(1)
