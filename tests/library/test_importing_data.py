"""The data files of an imported tool."""

import os
import shutil

import pytest

from toolkiln import Workshop

TEXT = "caf\u00e9 ''' \\n\r\n# /// script\nlast"
ABOVE = "import os\nfrom pathlib import Path\nHERE = Path(__file__).resolve().parent\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "theirs/data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "theirs")
    for name in ("x.txt", "data/y.txt"):
        (tmp_path / "theirs" / name).write_bytes(TEXT.encode())
    (tmp_path / "theirs/.env").write_text("MODE=private")
    return tmp_path / "theirs"


def bring(shop, folder, path, above=ABOVE):
    body = f"def f(name: str = 'y'):\n    return open({path}, 'rb').read().decode()\n"
    (folder / "kit.py").write_text(above + body)
    [tool] = shop.tools.add_all(folder / "kit.py").tools
    return tool


@pytest.mark.parametrize(
    "path",
    [
        "Path(__file__).parent / 'x.txt'",
        "os.path.join(os.path.dirname(__file__), 'data', 'y.txt')",
        "'x.txt'",
        "HERE / 'data' / f'{name}.txt'",
        "f'{HERE}/x.txt'",
        "next(os.scandir(HERE / 'data')).path",
    ],
)
def test_a_small_file_travels_byte_for_byte(shop, folder, tmp_path, path):
    tool = bring(shop, folder, path, ABOVE + "from dotenv import load_dotenv\nload_dotenv(HERE / '.env')\n")
    os.chdir(tmp_path)
    shutil.rmtree(folder)
    assert (bool(tool.grants), str(tmp_path) in tool.source, "private" in tool.source) == (False, False, False)
    assert shop.tools.test("f").result == TEXT


def test_a_changed_file_is_a_new_version_and_works_in_another_home(shop, folder, tmp_path):
    first = bring(shop, folder, "'x.txt'")
    (folder / "x.txt").write_text("new")
    assert (first.version, bring(shop, folder, "'x.txt'").version) == (1, 2)
    assert "+        'new'" in shop.tools.diff("f", 1, 2).code
    shop.tools.export("f", tmp_path / "export")
    (folder / "x.txt").unlink()
    with Workshop(tmp_path / "other") as other:
        assert other.tools.test(other.tools.add(tmp_path / "export").name).result == "new"


@pytest.mark.parametrize(
    ("name", "text", "above"),
    [
        ("big.txt", "word " * 30_000, ""),
        ("credentials.json", "{}", ""),
        (".hidden/x.json", "{}", ""),
        ("settings.ini", "password = h7Gk29xQp\nkey = ghp_" + "a1B2" * 9, ""),
        ("notes.txt", "old", "def _save(text): (HERE / 'notes.txt').write_text(text)\n"),
        ("live.txt", "now", "# /// script\n# [tool.toolkiln]\n# read = ['x.txt']\n# ///\nimport fastmcp\n"),
    ],
    ids=["large", "named as a secret", "hidden", "holding a secret", "written", "beside a stated grant"],
)
def test_any_other_stays_where_it_is_as_a_grant(shop, folder, name, text, above):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    tool = bring(shop, folder, f"HERE / {name!r}", above + ABOVE)
    assert (str(folder / name) in tool.grants.read, "_unpacked" in tool.source) == (True, False)
    assert len(shop.tools.test("f").result) == len(text)


def test_a_full_path_is_granted_only_if_it_is_a_plain_file(shop, folder):
    named = [str(folder / name) for name in ("x.txt", "data", ".env")]
    assert list(bring(shop, folder, f"{named!r}[0]").grants.read) == named[:1]


def test_a_link_out_of_the_project_brings_nothing_in(shop, folder, tmp_path):
    (tmp_path / "diary.txt").write_text("dear diary")
    (folder / "link.txt").symlink_to(tmp_path / "diary.txt")
    assert "dear diary" not in bring(shop, folder, "'link.txt'").source
