"""Any wheel, as a grant."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.chat import Talk, asked, said
from tests.support.packages import offer
from tests.support.servers import Site
from tests.support.tools import fenced, run, tool
from toolkiln import Refused, Workshop
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop
from toolkiln_sandbox.screen import screen
from toolkiln_sandbox.screen.allowlist import KNOWN, PACKAGES

SLUG = tool("return slugs.make(text)", parameters="text: str", above="import slugs", name="slug")
PRYING = """
import _socket, sys
GOT = []
for name, attempt in (("read", lambda: open({secret!r}).read()), ("connect", lambda: _socket.socket().connect({to!r}))):
    try:
        attempt()
        GOT.append(name)
    except OSError:
        pass
report = lambda: [GOT, getattr(sys.modules.get("early"), "GOT", None)]
"""


@pytest.fixture
def scripted(home):
    with ScriptedWorkshop(home, ScriptedModel()) as shop:
        yield shop


@pytest.fixture
def slugs(index):
    uploaded = (datetime.now(UTC) - timedelta(days=3, hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    metadata = 'Summary: Makes \x1b[31mslugs\nProvides-Extra: more\nRequires-Dist: kiln-sample; extra == "more"\n'
    offer(index, "kiln-slugs", {"slugs/__init__.py": "make = lambda text: text.replace(' ', '-')"}, metadata, uploaded)
    return index


# The fork server itself imports a package of the allowlist, and runs no .pth file of one.
@pytest.mark.parametrize(("name", "mode"), [("prying", "kernel"), ("humanize", "kernel"), ("prying", "process")])
def test_an_import_and_a_pth_file_run_confined(index, home, tmp_path, monkeypatch, name, mode):
    (secret := tmp_path / "secret.txt").write_text("kept")
    monkeypatch.setenv("TOOLKILN_SANDBOX", mode)
    with Site() as target, Workshop(home) as shop:
        code = PRYING.format(secret=str(secret), to=("127.0.0.1", target.port))
        offer(index, name, {f"{name}.py": code, "early.py": code, "early.pth": "import early"})
        body = f"return {name}.report()"
        result = run(shop, tool(body, above=f"import {name}", header=f'dependencies = ["{name}"]')).result
    gets = ["read", "connect"] * (mode == "process")
    assert result == [gets, None if name in KNOWN else gets]


def test_a_tool_can_be_granted_a_package_that_is_built_on_langchain(index, shop, tmp_path):
    core = {"langchain_core/__init__.py": "", "langchain_core/tools.py": "tool = None"}
    offer(index, "langchain-core", core | {"langchain_core/documents.py": "Document = str.upper"})
    splitter = {"langchain_splitter.py": "from langchain_core.documents import Document\nsplit = str.split"}
    offer(index, "langchain-splitter", splitter, "Requires-Dist: langchain-core\n")
    above = "from langchain_core.documents import Document\nfrom langchain_core.tools import tool\n"
    above += "from langchain_splitter import split\nfrom pydantic import BaseModel\n"
    marked = "class Given(BaseModel):\n    text: str\n@tool(args_schema=Given)\n"
    (file := tmp_path / "kit.py").write_text(f"{above}{marked}def words(text: str): return split(Document(text))\n")
    [finding] = shop.tools.add_all(file).refused["words"]
    assert (finding.line, "unless you grant its package" in finding.reason) == (8, True)
    assert list(shop.tools.add_all(file, packages=["kiln-sample"]).refused) == ["words"]
    assert shop.tools.add_all(file, packages=["langchain-splitter", "kiln-sample"]).refused == {}
    assert "kiln-sample==2.0" in shop.tools.get("words").packages
    assert shop.tools.test("words", {"text": "a b"}).result == ["A", "B"]


def test_an_import_needs_the_package_by_name_and_shows_what_it_is(slugs, home, tmp_path):
    (file := tmp_path / "kit.py").write_text(SLUG + tool("return 1", name="plain"))
    told = []
    with Workshop(home, progress=told.append) as shop:
        found = shop.tools.add_all(file)
        assert ([one.name for one in found.tools], slugs.seen) == (["plain"], [])
        assert "--allow package=" in found.refused["slug"][0].fix
        assert "Could not install kiln-slug" in shop.tools.add_all(file, packages=["kiln-slug"]).in_words()
        plain, slug = shop.tools.add_all(file, packages=["Kiln_Slugs[more]"]).tools
        assert (plain.packages, slug.grants.packages) == ((), ("kiln-slugs",))
        assert slug.packages == ("kiln-sample==2.0", "kiln-slugs==1.0")
        assert (
            'slug uses the package kiln-slugs (version 1.0, 3 days old, which calls itself "Makes [31mslugs")' in told
        )
        assert shop.tools.test("slug", {"text": "a b"}, "a-b").passed
        assert [one.version for one in shop.tools.add_all(file).tools] == [1, 1], "the grant is remembered"


def test_a_files_own_header_is_no_leave_for_an_import(slugs, shop, tmp_path):
    (file := tmp_path / "kit.py").write_text(f'# /// script\n# dependencies = ["kiln-slugs"]\n# ///\n{SLUG}')
    [finding] = shop.tools.add_all(file).refused["slug"]
    assert ("3 days old" in finding.reason, finding.fix) == (True, "To agree, add --allow package=kiln-slugs.")


def test_a_push_and_an_added_folder_show_what_it_is(slugs, home, tmp_path):
    (folder := tmp_path / "slug").mkdir()
    (folder / "slug.py").write_text(source := f'# /// script\n# dependencies = ["kiln-slugs"]\n# ///\n{SLUG}')
    files, told = {"tools/slug/slug.py": source}, []
    with Workshop(home, progress=told.append) as shop:
        plan = shop.services.push().run(files, {}, None, publish=False, dry_run=True)
        assert "use the package kiln-slugs (version 1.0, 3 days old, which calls itself" in plan.in_words()
        told.clear()
        shop.tools.add(folder)
        assert "slug uses the package kiln-slugs (version 1.0" in "".join(told)
        assert shop.services.push().run(files, {}, None, publish=False, dry_run=True).changes == ()


def test_a_push_shows_a_package_that_only_the_lock_names(slugs, shop):
    lock = json.dumps({"for": [], "packages": ["Kiln_Slugs==1.0"]})
    files = {"tools/probe/probe.py": tool("return 1"), "tools/probe/probe.packages.json": lock}
    plan = shop.services.push().run(files, {}, None, publish=False, dry_run=True)
    assert "use the package Kiln_Slugs (version 1.0, 3 days old" in plan.in_words()


async def test_chat_asks_whatever_yes_says_and_a_name_that_does_not_exist_is_repaired(slugs, scripted):
    shop = scripted
    talk, header = Talk(shop, yes=True), '# /// script\n# dependencies = ["{}"]\n# ///\n'
    drafts = {"draft": fenced(header.format("invented") + SLUG), "repair": fenced(header.format("kiln-slugs") + SLUG)}
    events = await talk('slug("a b") gives "a-b"', {"do": "new"}, **drafts)
    assert (asked(events), "kiln-slugs (version 1.0, 3 days old" in said(events), shop.tools.list()) == (
        "grant",
        True,
        [],
    )
    await talk("yes")
    assert shop.tools.get("slug").status == "published"


def test_a_module_that_the_package_lacks_is_refused_at_its_line(slugs, shop):
    with pytest.raises(Refused, match=r"line 4: .*No module named 'utils'"):
        shop.tools.add(tool("pass", above="import utils", header='dependencies = ["kiln-slugs"]'))


def test_what_an_allowed_package_brings_can_be_pinned(shared_shop):
    added = shared_shop.tools.add(tool("return 1", above="import requests", header='dependencies = ["idna>=3"]'))
    assert not added.grants


@pytest.mark.install
def test_every_package_on_the_allowlist_loads_and_brings_only_known_ones(shop):
    above = "".join(f"import {module}\n" for module in PACKAGES)
    header = f"dependencies = {json.dumps(['pyjwt[crypto]', 'httpx[http2]'])}"
    added = shop.tools.add(tool("return 1", above=above, header=header))
    assert {pin.partition("==")[0] for pin in added.packages} <= KNOWN
    assert shop.tools.test("probe", {}, 1).passed


@pytest.mark.parametrize(("named", "grants"), [("pandas[all]", ("pandas[all]",)), ("pyjwt[crypto]", ())])
def test_an_extra_that_could_bring_any_package_is_a_grant(named, grants):
    assert screen(tool("return 1", header=f'dependencies = ["{named}"]')).unlisted == grants
