"""Every file in examples/ runs as a script, against a mock model that calls the first tool that it is offered."""

import runpy
import sys
from pathlib import Path

import pytest

from tests.support.servers import obliging

pytestmark = pytest.mark.slow

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs(example, model_server, home, tmp_path, monkeypatch, capfd):
    model_server.otherwise = obliging
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example)])
    # In this process, which has imported the slow libraries already.
    runpy.run_path(str(example), run_name="__main__")
    printed = capfd.readouterr().out
    assert printed.strip()
    results = [m["content"] for request in model_server.requests for m in request["messages"] if m["role"] == "tool"]
    assert not [result for result in results if result.startswith("Error")]
