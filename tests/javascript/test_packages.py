import json
import sys

import pytest

from tests.support.languages import ts_tool
from tests.support.tools import published
from toolkiln import Refused, ToolkilnError, Workshop
from toolkiln.domain.actors import Actor
from toolkiln.languages.javascript.packages import ALLOWED
from toolkiln.services.library.authoring import Authoring

OUTER = ts_tool("return outer", above='import outer from "outer";')


def test_packages_are_locked_installed_with_no_scripts_and_used_offline(registry, shop, home, tmp_path, monkeypatch):
    tool = published(shop, OUTER, {})
    assert (tool.packages, tool.grants.packages) == (("outer@1.0.0", "inner@1.0.0"), ("outer",))
    registry.release("inner", "1.1.0")
    registry.release("outer", "2.0.0", inner="^1")
    registry.seen.clear()
    assert shop.tools.add(OUTER.replace("return outer", "return [...outer]")).packages == tool.packages
    assert (shop.tools.call("probe").result, registry.seen) == (["1.0.0", "1.0.0"], [])
    monkeypatch.setenv("TOOLKILN_CACHE", str(tmp_path / "another cache"))
    with Workshop(home) as elsewhere:
        assert elsewhere.tools.call("probe").result == ["1.0.0", "1.0.0"], "installed again as it was locked"
    assert registry.seen
    assert not (tmp_path / "script-ran").exists()


def test_a_tool_and_its_package_may_need_different_versions(registry, shop):
    registry.release("inner", "2.0.0")
    shop.tools.add(ts_tool("return [require('inner'), require('outer')]"))
    assert shop.tools.test("probe").result == [["2.0.0"], ["1.0.0", "1.0.0"]]


def test_an_unpinned_package_takes_the_version_of_the_files_project(registry, shop, tmp_path):
    registry.release("outer", "2.0.0")
    (installed := tmp_path / "node_modules/outer").mkdir(parents=True)
    (installed / "package.json").write_text(json.dumps({"name": "outer", "version": "1.0.0"}))
    (file := tmp_path / "src/probe.ts").parent.mkdir()
    file.write_text(OUTER)
    tool = shop.tools.add(file)
    assert (tool.packages[0], shop.tools.add(tool.source).version) == ("outer@1.0.0", 1)
    assert shop.tools.add(OUTER).packages == ("outer@2.0.0",)


def test_only_an_admin_brings_in_a_package_off_the_list(registry, shop):
    authoring = Authoring(shop.backend, Actor(name="writer", role="author"))
    with pytest.raises(Refused, match="outer is not on the allowlist"):
        authoring.prepare(OUTER)
    assert registry.seen == []
    shop.tools.add(OUTER)
    assert authoring.prepare(OUTER + "// edited").grants.packages == ("outer",)


def test_a_package_that_does_not_exist_is_named(registry, shop):
    with pytest.raises(ToolkilnError, match="Could not install absent"):
        shop.tools.add(ts_tool("return require('absent')"))


def test_a_commonjs_packages_members_and_types_can_be_imported_by_name(shared_shop):
    above = 'import _, { sum, Dictionary } from "lodash";\nimport * as path from "path";'
    tool = shared_shop.tools.add(
        ts_tool("const d: Dictionary = {}; return [sum([1, 2]), _.max([1]), path.sep]", above=above)
    )
    assert (shared_shop.tools.test("probe").result, bool(tool.grants)) == ([3, 1, "/"], False)


@pytest.mark.install
def test_every_package_on_the_allowlist_loads(shop):
    above = "".join(f'import * as p{number} from "{name}";\n' for number, name in enumerate(ALLOWED))
    names = ", ".join(f"p{number}" for number in range(len(ALLOWED)))
    assert not shop.tools.add(ts_tool(f"return [{names}].every((one) => Object.keys(one).length)", above=above)).grants
    assert shop.tools.test("probe", {}, True).passed


def test_an_import_that_a_module_lacks_is_refused_at_its_line(shared_shop):
    with pytest.raises(Refused, match=r"line 2: .*path has no export named nosuch"):
        shared_shop.tools.add(ts_tool("return nosuch", above='\nimport { nosuch } from "path";'))


def test_the_missing_runtime_is_named_and_doctor_checks_it(registry, shop, monkeypatch):
    def check():
        return next(one for one in shop.doctor() if one.area == "javascript")

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "deno", None)
        with pytest.raises(ToolkilnError, match="need the `javascript` extra"):
            shop.tools.add(ts_tool("return 1"))
        assert (check().status, "`javascript` extra" in check().text) == ("warning", True)
    assert check().status == "ok"
