import json
from pathlib import Path

import pytest

CASES = list(map(json.loads, (Path(__file__).parents[1] / "cases/toolkits.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_frameworks_file_gives_its_tools(shop, tmp_path, case):
    for name, text in case["files"].items():
        (file := tmp_path / "theirs" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    found = shop.tools.add_all(tmp_path / "theirs" / case["add"])
    assert ([tool.name for tool in found.tools], found.refused) == (case["tools"], {})
    assert list(shop.tools.get(case["tool"]).input_schema["properties"]) == case["properties"]
    expected = {key: case[key] for key in ("expect", "expect_error") if key in case}
    run = shop.tools.test(case["tool"], case["input"], **expected)
    assert run.passed, run.in_words()
