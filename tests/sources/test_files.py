import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.workbooks import workbook
from toolkiln_sandbox import sources
from toolkiln_sandbox.sources import Unreadable, digests

ORDERS = [{"id": n, "st": "AB"[n % 2], "due": "13.02.2031"} | ({"ship": {"zip": None}} if n else {}) for n in range(40)]
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def test_nested_data_gives_its_shape_and_the_values_of_short_fields(look):
    digest = look("a.json", {"orders": ORDERS, "by day": {f"2031-01-0{n}": {"n": n} for n in range(1, 6)}})
    assert 'data["orders"]: list (40 items)' in digest
    assert 'data["orders"][i]["st"]: text; values "A", "B"' in digest
    assert 'data["orders"][i]["id"]: integer; from 0 to 39' in digest
    assert 'data["orders"][i]["due"]: text (spells a date %d.%m.%Y)' in digest
    assert 'data["orders"][i]["ship"]: object, sometimes missing' in digest
    assert 'data["by day"][key]["n"]: integer' in digest


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.log", "\n".join(map(json.dumps, ORDERS)), "JSON Lines"),
        ("a.json", "[1]", "JSON, encoding utf-8."),
        ("a.jsonl", '{"a": 1}\n', "JSON Lines"),
        ("a.json", '{"a": 1,}', "WARNING: it is not valid JSON"),
        ("a.ini", "[main]\nkey = 1", "key = 1"),
        ("a.yaml", "base: &b {tax: 19}\nde: {<<: *b}", 'data["de"]["tax"]: integer; values 19'),
        ("a.yaml", "country: NO", "yaml.safe_load gives a bool, not text, for a value like NO"),
        ("a.yaml", "a: 1\n---\na: 2", "safe_load_all"),
        ("a.xml", '<r xmlns="urn:x"><i k="1">a</i><i k="2"/></r>', '{"ns": "urn:x"}\n/ns:r (1)\n/ns:r/ns:i (2)'),
    ],
)
def test_each_format_is_told_apart(look, name, text, said):
    assert said in look(name, text)


@pytest.mark.parametrize(
    ("name", "start", "item", "said"),
    [
        ("a.json", '{"rows": [', '{"note": "%s"},', 'data["rows"][i]["note"]: text'),
        ("a.xml", "<r>", "<note>%s</note>", "/r/note"),
    ],
)
def test_a_huge_document_is_known_by_its_start(look, name, start, item, said):
    digest = look(name, start + (item % ("é" * 500)) * 26_000)
    assert said in digest
    assert "its start" in digest


def test_a_long_text_keeps_the_passage_that_bears_on_the_request(look):
    filler = "Nothing of note happens in this paragraph.\n\n" * 200
    digest = look("a.md", f"{filler}# Returns\n\nA refund takes 14 days.\n\n{filler}", "when is a refund paid", 1600)
    assert "# Returns\nA refund takes 14 days." in digest
    assert "left out" in digest


@pytest.mark.parametrize(
    ("name", "contents", "said"),
    [
        ("a.yaml", LAUGHS, "aliases"),
        ("a.yaml", "- " * 100_000, "nested past"),
        ("a.yaml", "a: [1", "not valid YAML"),
        ("a.json", "[" * 100_000, "nested past"),
        ("a.xml", "<a>" * 100_000, "nested past"),
        ("a.xml", '<!DOCTYPE r [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><r>&b;</r>', "entities"),
        ("a.xml", "<a><b></a>", "not valid XML"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary file"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as .xlsx"),
        ("a.csv", "", "empty"),
        ("a.db", b"SQLite format 3\0" + bytes(600), "query failed"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_with_its_fault(look, name, contents, said):
    with pytest.raises(Unreadable, match=f"Could not read .*{name}: .*{said}"):
        look(name, contents)


def test_a_missing_file_and_a_pipe_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert not digests.is_sqlite(tmp_path / "pipe")
    for name, said in (("gone", "No such file"), ("pipe", "a pipe")):
        with pytest.raises(Unreadable, match=said):
            digests.of_path(tmp_path / name, "", 1600)


def test_a_folder_is_listed_and_the_files_that_bear_on_the_request_are_opened(tmp_path):
    (folder := tmp_path / "data" / "2031").mkdir(parents=True)
    for month in range(1, 13):
        (folder / f"sales-{month:02}.csv").write_text("sku,sold\na,1\n")
    (folder / "staff.csv").write_text("name,wage\nAda,1\n")
    (folder / ".sales").write_text("hidden")
    (tmp_path / "outside.txt").write_text("beyond")
    (folder / "sales-link.txt").symlink_to(tmp_path / "outside.txt")
    digest = digests.of_path(tmp_path / "data", "total sales", 1600)
    assert "11 more named like it, up to 2031/sales-12.csv" in digest
    assert all(word in digest for word in ("staff.csv", '"sold": whole number'))
    assert not any(word in digest for word in ("wage", ".sales", "beyond"))


@pytest.mark.parametrize("room", [0, 200, 400, 800])
def test_room_is_never_exceeded(look, room):
    assert ("left out" in look("a.json", {f"key_{'k' * n}": ORDERS for n in range(9)}, room=room)) == bool(room)


def test_no_library_is_loaded_before_a_format_needs_it():
    code = "import sys; from toolkiln_sandbox.sources import curl, digests; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {*sources.LIBRARIES, "toolkiln"} & set(loaded)


def test_the_named_libraries_are_enough_for_every_format(tmp_path):
    (lent := tmp_path / "lent").mkdir()
    for spec in map(find_spec, [*sources.LIBRARIES, "toolkiln_sandbox", "pydantic_core"]):
        place = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (lent / place.name).symlink_to(place)
    files = {"a.xlsx": workbook(A=[["a"]]), "a.html": b"<p>a", "a.xml": b"<a/>", "a.yaml": b"a: 1", "a.json": b"[1]"}
    files["a.csv"] = "a;b\nGröße;1".encode("cp1252")
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    code = f"from toolkiln_sandbox.sources import digests\nfor name in {list(files)}: digests.of_path(name, '', 1600)"
    subprocess.run([sys.executable, "-SB", "-c", code], cwd=tmp_path, env={"PYTHONPATH": str(lent)}, check=True)
