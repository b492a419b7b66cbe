"""Runs each page's blocks in order, in a fresh home that holds what the page takes for granted."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, Block, blocks, named
from tests.docs.reader import follow
from tests.support.servers import calls
from tests.support.tools import ADD, fenced, published, tool
from toolkiln import Workshop

HELPDESK = "http://127.0.0.1:8700"
NEW = {"do": "new"}
DOUBLE = fenced(tool("return number * 2", parameters="number: float", name="double"))
OPEN_TICKETS = fenced(
    tool(
        "return len(requests.get(os.environ['HELPDESK_URL'] + '/tickets', {'team': team, 'status': 'open'})"
        ".json()['tickets'])",
        parameters="team: str",
        name="open_tickets",
        above="import os\nimport requests",
        header='connections = ["helpdesk"]',
    )
)


def readme(_shop, model):
    model.will_say({"actions": [NEW, {"do": "attach", "agent": "support"}]}, OPEN_TICKETS)
    model.will_say(calls(("open_tickets", {"team": "shipping"})), "Two.")


def tutorial(_shop, model):
    model.will_say({"actions": [NEW]}, OPEN_TICKETS)
    model.will_say(calls(("open_tickets", {"team": "shipping"})), "Shipping has 2 open tickets.")
    model.will_say(calls(("close_ticket", {"id": 3})), "It is closed.")


GIVEN = {
    "README.md": readme,
    "docs/tutorial.md": tutorial,
    "docs/chat.md": lambda _shop, model: model.will_say({"actions": [NEW]}, DOUBLE),
    "docs/folders.md": lambda shop, _model: published(shop),
    "docs/proof.md": lambda shop, _model: published(shop),
    "docs/python.md": lambda *_: Path("add.py").write_text(ADD),
}


@pytest.fixture
def helpdesk():
    """The sample API's address. It takes a free port, since someone may be following the tutorial on this machine."""
    command = [sys.executable, ROOT / "examples/helpdesk/server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.mark.docs
@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=named)
def test_the_examples_work(page, home, model_server, tmp_path, monkeypatch, request):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    if given := GIVEN.get(named(page)):
        with Workshop() as shop:
            given(shop, model_server)
    for block in blocks(page):
        print(block.where, f"not run: {block.not_run}" if block.not_run else "")
        if block.file:
            Path(block.file).write_text(block.text)
        if HELPDESK in block.text:
            follow(replace(block, text=block.text.replace(HELPDESK, request.getfixturevalue("helpdesk"))))
        else:
            follow(block)
    assert not model_server.replies


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "false\ntrue"),
        ("sh", "toolkiln no-such-command"),
        ("sh", "echo git clone"),
        ("console", "$ echo 12\n2\n"),
        ("console", "$ false\n...\n"),
    ],
)
def test_a_wrong_example_fails(language, text):
    with pytest.raises(AssertionError):
        follow(Block("here", language, text, None, None))
