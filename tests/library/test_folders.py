"""`pull`, `check` and `push`."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.support.http import Served
from tests.support.packages import sample
from tests.support.tools import ADD, published, tool
from toolkiln import Workshop
from toolkiln.cli import main
from toolkiln.services.library.folders.pushing import Push

SECRET = "k3y-9f8e7d6c5b4a3210"
FETCH = "return urllib.request.urlopen(os.environ['CRM_URL'] + '/' + context.user).read().decode()"


def toolkiln(*arguments, code=0, **variables):
    done = CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def library(shop):
    return shop.services.pull().run().files, [(one.version, one.live_version) for one in shop.tools.list()]


@pytest.fixture
def folder(shop, tmp_path):
    published(shop)
    shop.tools.test("add", {"a": 1, "b": 2}, 3)
    shop.agents.attach(shop.agents.create("sums", 'Add up.\nSay "done".').name, "add")
    toolkiln("pull", tmp_path / "kit")
    return tmp_path / "kit"


@pytest.fixture
def networked(shop, site, folder):
    site.routes["/ann"] = lambda request: (200, "Ann")
    shop.credentials.set("CRM_KEY", SECRET)
    shop.connections.add("crm", site.url, credential="CRM_KEY")
    above = "import os, urllib.request\nfrom toolkiln import ToolContext"
    shop.tools.add(tool(FETCH, parameters="context: ToolContext", above=above, header='connections = ["crm"]'))
    assert shop.tools.test("probe", {}, "Ann", user="ann").passed
    shop.tools.publish("probe")


def test_a_pull_holds_no_secret_changes_nothing_twice_and_fills_another_home(shop, folder, networked, tmp_path):
    shop.agents.attach("sums", "run_python", name="scripts", functions=["probe", "add"])
    toolkiln("pull", folder, "--recordings")
    first = contents(folder)
    assert (toolkiln("pull", folder, "--recordings"), contents(folder)) == ("Nothing has changed.\n", first)
    assert (SECRET in str(first), toolkiln("push", folder, "--publish")) == (False, "Nothing to change.\n")
    with Workshop(tmp_path / "other") as other:
        other.credentials.set("CRM_KEY", SECRET)
        plans = [toolkiln("push", folder, "--publish", TOOLKILN_HOME=str(tmp_path / "other")) for _ in range(2)]
        assert ("Push again to run its examples" in plans[0], library(other)) == (True, library(shop))


def test_one_folder_serves_two_libraries_and_each_keeps_its_own_changes(shop, folder, tmp_path):
    there = {"TOOLKILN_HOME": str(tmp_path / "other")}
    toolkiln("push", folder, "--publish", **there)
    edit(folder / "tools/add/add.py", "a + b", "b + a")
    toolkiln("push", folder, "--publish")
    assert "not pushed" in toolkiln("pull", folder, **there)
    assert "v2 is published" in toolkiln("push", folder, "--publish", **there)
    with Workshop(tmp_path / "other") as other:
        other.tools.add(f"{ADD}# Theirs.\n")
    edit(folder / "tools/add/add.py", "b + a", "sum([a, b])")
    assert "v3 is added" in toolkiln("push", folder)
    assert "has not pulled: tools/add" in toolkiln("push", folder, code=1, **there)


def test_each_library_keeps_its_own_address_for_a_connection(shop, folder, tmp_path):
    there = {"TOOLKILN_HOME": str(tmp_path / "live")}
    shop.connections.add("crm", "http://127.0.0.1:1/staging")
    toolkiln("pull", folder)
    with Workshop(tmp_path / "live") as live:
        live.connections.add("crm", "http://127.0.0.1:1/live")
        assert ["keeps its own" in toolkiln(command, folder, **there) for command in ("push", "pull")] == [True, True]
        toolkiln("pull", folder, "--overwrite", **there)
        assert "keeps its own" in toolkiln("push", folder)
        assert [one.connections.list()[0].url.split("/")[-1] for one in (shop, live)] == ["staging", "live"]
    edit(folder / "connections/crm.toml", "/live", "/v2")
    assert "has not pulled: connections/crm" in toolkiln("push", folder, code=1)
    assert "connection crm: now" in toolkiln("push", folder, **there)


def test_a_deleted_tool_comes_back_only_when_the_folder_forgets_it(shop, folder):
    shop.agents.detach("sums", "add")
    shop.tools.delete("add")
    assert ["tools/add was deleted" in toolkiln(command, folder) for command in ("push", "pull", "push")] == [True] * 3
    assert list(shop.tools.list()) == []
    lines = (seen := folder / "toolkiln.seen.jsonl").read_text().splitlines()
    seen.write_text("\n".join(line for line in lines if "tools/add" not in line))
    assert "v1 is added" in toolkiln("push", folder)


def test_a_push_finds_a_new_file_beside_its_tool_and_never_moves_a_granted_one(shop, tmp_path, monkeypatch):
    (own := tmp_path / "kit/tools/probe").mkdir(parents=True)
    (own / "probe.py").write_text(tool("return open('rates.csv').read()", header='read = ["rates.csv"]'))
    (own / "rates.csv").write_text("real")
    (own / "probe.examples.json").write_text('[{"input": {}, "expect_runs": true}]')
    assert "v1 is published" in toolkiln("push", tmp_path / "kit", "--publish")
    clone = shutil.copytree(tmp_path / "kit", tmp_path / "clone")
    for place in (clone, clone / "tools/probe"):
        (place / "rates.csv").write_text("sample")
    monkeypatch.chdir(clone)
    edit(clone / "tools/probe/probe.py", ".read()", ".read().upper()")
    assert "v2 is published" in toolkiln("push", clone, "--publish")
    assert shop.tools.call("probe").result == "REAL"
    (own / "rates.csv").unlink()
    assert "no longer exists" in toolkiln("push", clone, code=1)


def test_a_check_names_a_tool_whose_examples_it_did_not_find(folder):
    (folder / "tools/add/add.examples.json").rename(folder / "tools/add/examples.json")
    said = toolkiln("check", folder)
    assert ("They go in add.examples.json" in said, "Examples: none." in said) == (True, True)


def test_a_check_needs_nothing_and_names_what_it_could_not_run(folder, networked, site, tmp_path):
    nowhere, sent = {"TOOLKILN_HOME": str(tmp_path / "nowhere")}, len(site.seen)
    toolkiln("pull", folder)
    assert 'NOT RUN tools/probe/probe.py: {} with {"user": "ann"}' in toolkiln("check", folder, **nowhere)
    toolkiln("pull", folder, "--recordings")
    assert toolkiln("check", folder, **nowhere) == "Examples: 2 passed. Other checks: 4 passed.\n"
    edit(folder / "tools/probe/probe.py", ".decode()", ".decode().upper()")
    assert '"ANN"' in toolkiln("check", folder, "--junit", tmp_path / "out.xml", code=1, **nowhere)
    suite = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (suite.get("failures"), len(site.seen), (tmp_path / "nowhere").exists()) == ("1", sent, False)


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("tools/add/add.py", "return a + b", "return eval('a')", "tools/add/add.py, line 11"),
        ("tools/add/add.py", "return a + b", "return a - b", "returned -1, but 3 was expected"),
        ("tools/add/add.py", "def add", "def plus", "holds the tool plus"),
        ("tools/add/add.examples.json", '"expect"', "expect", "tools/add/add.examples.json, line 2"),
        ("agents/sums.toml", "tools =", "tols =", "agents/sums.toml, line 3"),
        ("agents/sums.toml", '"add",', '"add" "x",', "at line 4"),
        ("agents/sums.toml", '"add",', '"ad",', "'ad'"),
    ],
)
def test_a_mistake_is_located_and_nothing_of_that_push_stays(shop, folder, file, old, new, words):
    (folder / "tools/probe").mkdir()
    (folder / "tools/probe/probe.py").write_text(tool("return 1"))
    edit(folder / file, old, new)
    before = library(shop)
    assert [words in toolkiln(command, folder, code=1) for command in ("check", "push")] == [True, True]
    assert library(shop) == before


def test_the_folders_examples_are_the_truth_and_a_dry_run_only_says_so(shop, folder):
    edit(folder / "tools/add/add.py", "return a + b", "return a * b")
    (folder / "tools/add/add.examples.json").write_text('[{"input": {"a": 1, "b": 2}, "expect": 2}]')
    before, plan = library(shop), toolkiln("push", folder, "--publish", "--dry-run")
    assert ("should give 3, and now gives 2" in plan, "v2 is published" in plan, library(shop)) == (True, True, before)
    assert "stays a draft" in toolkiln("push", folder)
    assert toolkiln("push", folder, "--publish") == "tool add: v2 is published\n"
    assert shop.agents.call("sums", "add", {"a": 3, "b": 4}).result == 12
    shutil.rmtree(folder / "tools")
    assert (toolkiln("push", folder), shop.tools.get("add").live_version) == ("Nothing to change.\n", 2)


def test_neither_side_overwrites_what_the_other_has_not_seen(shop, folder):
    shop.tools.add(f"{ADD}# Theirs.\n")
    before = library(shop)
    assert "has changed in the library" in toolkiln("push", folder, "--publish")
    edit(folder / "tools/add/add.py", "a + b", "b + a")
    mine = contents(folder)
    assert ["tools/add" in toolkiln(command, folder, code=1) for command in ("push", "pull")] == [True, True]
    assert (library(shop), contents(folder)) == (before, mine)
    toolkiln("pull", folder, "--overwrite")
    edit(folder / "tools/add/add.py", "a + b", "b + a")
    assert ("not pushed" in toolkiln("pull", folder), "v3 is added" in toolkiln("push", folder)) == (True, True)


def test_a_push_that_stops_half_way_leaves_nothing(shop, folder, monkeypatch):
    edit(folder / "tools/add/add.py", "a + b", "b + a")
    before = library(shop)
    monkeypatch.setattr(Push, "_agent_like", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        toolkiln("push", folder, "--publish")
    assert library(shop) == before


def test_an_authors_push_to_a_server_waits_for_a_review_and_cannot_touch_connections(shop, folder, networked, tmp_path):
    with Served(shop) as served:

        def remote(*arguments, token=served.author.token, **options):
            return toolkiln(
                *arguments,
                folder,
                "--server",
                served.url,
                TOOLKILN_TOKEN=token,
                TOOLKILN_HOME=str(tmp_path / "laptop"),
                **options,
            )

        assert "only an author" in remote("pull", token=served.caller.token, code=1)
        assert "only an admin" in remote("pull", "--recordings", code=1)
        remote("pull")
        edit(folder / "tools/probe/probe.py", ".decode()", ".decode().strip()")
        assert "waits for an admin's review" in remote("push", "--publish")
        [review] = served.admin.get("/v1/approvals").json()
        served.admin.post(f"/v1/approvals/{review['id']}", json={"approve": True})
        assert remote("push", "--publish").startswith("tool probe: v2 is published\n")
        edit(folder / "connections/crm.toml", "url =", "writable = true\nurl =")
        assert "only an admin" in remote("push", code=1)
    assert "https://" in toolkiln("pull", folder, "--server", "http://kiln.example.com", code=1, TOOLKILN_TOKEN="t")


def test_locked_packages_travel_and_an_author_cannot_add_one(index, shop, tmp_path):
    shop.tools.add(sample())
    shop.tools.test("probe", {}, "2.0")
    toolkiln("pull", folder := tmp_path / "kit")
    edit(lock := folder / "tools/probe/probe.packages.json", "==2.0", "==1.0")
    assert '"1.0", but "2.0" was expected' in toolkiln("check", folder, code=1)
    lock.write_text(json.dumps({"for": ["kiln-sample"], "packages": ["kiln-sample==2.0", "other==1"]}))
    with Served(shop, roles=["author"]) as served:
        assert "It locks other" in toolkiln(
            "push", folder, "--server", served.url, code=1, TOOLKILN_TOKEN=served.author.token
        )


def test_an_export_can_be_checked_and_pushed(shop, folder, tmp_path):
    shop.tools.export("add", tmp_path / "one")
    assert toolkiln("check", tmp_path / "one") == "Examples: 1 passed. Other checks: 1 passed.\n"
    assert "v1 is published" in toolkiln("push", tmp_path / "one", "--publish", TOOLKILN_HOME=str(tmp_path / "other"))
