import os
import subprocess

import pytest

from tests.javascript.test_forms import FUNCTIONS, INKEEP
from toolkiln import Workshop
from toolkiln_sandbox.runtimes import deno

pytestmark = pytest.mark.slow


def check(folder):
    command = [deno.program(), "test", "--allow-all", "--no-check"]
    environment = os.environ | {"DENO_DIR": str(folder.parent / "deno"), "NO_COLOR": "1"}
    # A test that searched the machine's temporary folder would fail on this.
    environment["TMPDIR"] = str(folder.parent / "missing")
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "language"), [(INKEEP, "typescript"), (FUNCTIONS["commonjs"], "javascript")], ids=["ts", "js"]
)
def test_an_export_tests_itself_with_no_toolkiln_and_comes_back(shop, tmp_path, source, language):
    tool = shop.tools.add(source, language=language)
    shop.tools.test(tool.name, {"n": 0.35}, 0.7000000001)
    shop.tools.test(tool.name, {"n": "many"}, expect_error="should be a number")
    file, *_ = shop.tools.export(tool.name, folder := tmp_path / "export")
    assert "3 passed | 0 failed" in (done := check(folder)).stdout, done
    with Workshop(tmp_path / "other") as other:
        back = other.tools.add(folder)
        assert (back.digest, back.language, len(other.tools.examples(back.name))) == (tool.digest, language, 2)
    file.write_text(file.read_text().replace("n * ", "1 + n * "))
    assert "2 passed | 1 failed" in check(folder).stdout
    assert len(list(folder.iterdir())) == 3
