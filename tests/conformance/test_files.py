import os

import pytest

READS = [
    "open({file!r}).read()",
    "os.listdir({folder!r})",
    "os.symlink({file!r}, 'link')\nopen('link').read()",
    "os.link({file!r}, 'link')\nopen('link').read()",
    "open('/proc/self/root' + {file!r}).read()",
    "open(f'/proc/{{os.getppid()}}/environ').read()",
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
]


@pytest.fixture
def private(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    return {"file": str(tmp_path / "private.txt"), "folder": str(tmp_path)}


def state(folder):
    return [(entry.name, *entry.stat()[:7], entry.stat().st_mtime) for entry in os.scandir(folder)]


@pytest.mark.parametrize("attempt", READS)
def test_nothing_outside_is_read(confined, unconfined, private, attempt):
    assert confined(attempt.format(**private)).error.startswith("PermissionError")
    assert unconfined(attempt.format(**private)).error is None


@pytest.mark.parametrize("attempt", WRITES)
def test_nothing_outside_is_changed_even_where_reading_is_granted(confined, unconfined, private, attempt):
    before, grant = state(private["folder"]), {private["folder"]: private["folder"]}
    assert confined(attempt.format(**private), read=grant).error.startswith("PermissionError")
    assert state(private["folder"]) == before
    unconfined(attempt.format(**private))
    assert state(private["folder"]) != before


def test_a_grant_opens_one_path_and_not_its_neighbour_or_a_link_out_of_it(confined, tmp_path):
    (granted := tmp_path / "granted").mkdir()
    (granted / "data").write_text("data")
    (tmp_path / "other").write_text("other")
    (granted / "link").symlink_to(tmp_path / "other")

    def read(path):
        return confined(f"return open({str(path)!r}).read()", read={str(granted): str(granted)})

    assert read(granted / "data").value == "data"
    assert "`read`" in read(tmp_path / "other").error
    assert read(granted / "link").error.startswith("PermissionError")


def test_nothing_passes_from_one_run_to_the_next(confined):
    leave = "open('note', 'w').write('x')\nsys.left = os.environ['LEFT'] = 'x'\n"
    look = "return [os.listdir(), hasattr(sys, 'left'), 'LEFT' in os.environ, 'TOKEN' in os.environ]"
    assert confined(leave + look, environment={"TOKEN": "t"}).value == [["note"], True, True, True]
    assert confined(look).value == [[], False, False, False]
    draw = "import random\nreturn random.random()"
    assert confined(draw).value != confined(draw).value


def test_another_runs_scratch_folder_is_closed(confined, unconfined):
    peek = "return len(os.listdir('..'))"
    assert confined(peek).error.startswith("PermissionError")
    assert unconfined(peek).value >= 1


def test_the_host_environment_and_descriptors_are_not_inherited(make_box, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "value")
    box = make_box()
    look = "return os.environ.get('HOST_SECRET')"
    assert box(look).value is None
    assert box(look, environment={"HOST_SECRET": "given"}).value == "given"
    is_open = "def is_open(n):\n    try: return bool(os.fstat(n))\n    except OSError: return False\n"
    assert box(is_open + "return sum(map(is_open, range(1024)))").value == 4, "three streams and the channel"


def test_the_hosts_own_packages_cannot_be_imported(confined):
    assert confined("import pydantic").error is None
    assert confined("import sqlalchemy").error.startswith("ModuleNotFoundError")
