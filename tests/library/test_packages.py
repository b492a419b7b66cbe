"""Packages, from an index on loopback that serves wheels made here."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.packages import sample
from tests.support.tools import run, tool
from toolkiln import Refused, ToolkilnError, Workshop
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.runtimes.commands import InstallFailed

pytestmark = pytest.mark.slow


def test_two_tools_each_see_their_own_version(index, shop):
    assert run(shop, sample("==1.0", "old")).result == "1.0"
    assert run(shop, sample("==2.0", "new")).result == "2.0"
    assert shop.tools.test("old").result == "1.0"


def test_a_tool_keeps_its_versions_when_a_newer_one_appears(index, shop):
    assert shop.tools.add(sample()).packages == ("kiln-sample==2.0",)
    index.release("3.0")
    assert run(shop, sample(comment="# edited")).result == "2.0"
    assert run(shop, sample(">=3")).result == "3.0"


def test_a_cached_environment_works_offline(index, home):
    progress = []
    with Workshop(home, progress=progress.append) as shop:
        shop.tools.add(sample())
    assert progress == ["Resolving kiln-sample", "Installing kiln-sample==2.0"]
    index.routes.clear()
    index.seen.clear()
    with Workshop(home) as shop:
        assert shop.tools.test("probe").result == run(shop, sample(name="another")).result == "2.0"
    assert index.seen == []


def test_a_package_is_never_guessed_from_an_import(index, shop):
    with pytest.raises(Refused, match="name that package in the header's `dependencies`"):
        shop.tools.add(tool("pass", above="import invented"))
    assert index.seen == []


def test_a_source_distribution_is_never_fetched(index, shop):
    index.release("4.0", "kiln_sample-4.0.tar.gz")
    with pytest.raises(ToolkilnError, match="Could not install kiln-sample==4"):
        shop.tools.add(sample("==4.0"))
    assert not any(request.path.endswith(".tar.gz") for request in index.seen)
    assert shop.tools.list() == []


def test_a_failed_or_cancelled_install_leaves_nothing_broken(index, tmp_path):
    environments = Environments(root := tmp_path / "environments", f"{index.url}/simple")
    path, pins, cancel = "/kiln_sample-1.0-py3-none-any.whl", ("kiln-sample==1.0",), threading.Event()
    good = index.routes[path]

    def hang(request):
        cancel.set()
        index.closing.wait()
        return 500, ""

    for fault, message in ((lambda request: (200, b"not a wheel"), "Could not install"), (hang, "cancelled")):
        index.routes[path] = fault
        with pytest.raises(InstallFailed, match=message):
            environments.install("python", pins, print, cancel)
        assert not any(entry.is_dir() for entry in root.iterdir())
    index.routes[path] = good
    environments.install("python", pins, print)
    with environments.in_use(pins) as folder:
        assert (folder / "kiln_sample.py").exists()


def test_installs_at_the_same_time_do_the_work_once(index, tmp_path):
    reports = []

    def install(_):
        Environments(tmp_path / "environments", f"{index.url}/simple").install(
            "python", ("kiln-sample==1.0",), reports.append
        )

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(install, range(4)))
    assert reports == ["Installing kiln-sample==1.0"]


def test_pruning_removes_only_what_nothing_needs(index, home):
    with Workshop(home) as shop:
        shop.tools.add(sample("==1.0", "old"))
        shop.tools.add(sample("==2.0", "new"))
        shop.tools.delete("old")
        assert shop.tools.prune_packages() == 0, "its fork server is still using it"
    index.routes.clear()
    with Workshop(home) as shop:
        assert shop.tools.prune_packages() == 1
        assert shop.tools.test("new").result == "2.0"


def test_a_wait_for_anothers_install_can_be_cancelled(index, tmp_path):
    environments, pins = Environments(tmp_path / "environments", f"{index.url}/simple"), ("kiln-sample==1.0",)
    (cancelled := threading.Event()).set()

    def while_it_installs(_text):
        with pytest.raises(InstallFailed, match="cancelled"):
            environments.install("python", pins, pytest.fail, cancelled)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        environments.install("python", pins, while_it_installs)
