import json
from pathlib import Path

import jsonschema
import pytest

from toolkiln import Refused, ToolkilnError, Workshop

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "cases/tools.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def in_wasm(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOOLKILN_SANDBOX", "wasm")
        shop = Workshop(tmp_path_factory.mktemp("wasm"))
    with shop:
        yield shop


@pytest.mark.wasm_cases
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_in_wasm(in_wasm, case):
    if "import pandas" in case["source"] or "from pandas" in case["source"]:
        with pytest.raises(ToolkilnError, match="pandas cannot run in the wasm sandbox"):
            in_wasm.tools.add(case["source"])
    else:
        test_case(in_wasm, case)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(shared_shop, case):
    if case.get("expect_refused"):
        with pytest.raises(Refused):
            shared_shop.tools.add(case["source"])
        return
    tool = shared_shop.tools.add(case["source"])
    jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    assert tool.missing_docs == ()
    if "properties" in case:
        assert sorted(tool.input_schema["properties"]) == sorted(case["properties"])
        assert sorted(tool.input_schema["required"]) == sorted(case["required"])

    run = shared_shop.tools.test(tool.name, case["input"])

    if "expect_error" in case:
        assert not run.ok
        assert case["expect_error"] in run.error
    else:
        assert run.error is None
        assert run.result == case["expect"]
        assert isinstance(run.result, bool) == isinstance(case["expect"], bool)
