"""An export carries the recordings of its examples, so that another home needs no service."""

import json

import pytest

from toolkiln import ToolkilnError
from toolkiln.domain.actors import Actor


@pytest.fixture
def exported(kiln, add, name, site, tmp_path):
    """A tool that reads and then writes, exported and deleted."""
    kiln.credentials.set("EXPORT_KEY", "key0123456789abcdef")
    site.routes["/plan"] = lambda request: (200, '{"plan": "prö", "access_token": "tok0123456789abcdef"}')
    body = "return [_ask('/plan', Authorization=os.environ['EXPORT_KEY'])['plan'], _ask('/note', {'id': id})]"
    add(body, parameters="id: int", header='credentials = ["EXPORT_KEY"]')
    assert kiln.tools.test(name, {"id": 1}, expect=["prö", 7], reply="7").passed
    assert kiln.tools.test(name, {"id": 2}, reply="8").ok
    kiln.tools.export(name, tmp_path, recordings=True)
    with pytest.raises(ToolkilnError, match="export recordings"):
        kiln.desk_of(Actor(name="ben", role="author")).services.exports.files(name, recordings=True)
    kiln.tools.delete(name)
    site.seen.clear()
    return tmp_path / f"{name}.recordings.json"


def test_the_folder_is_published_again_with_no_request(kiln, name, site, exported):
    assert [entry["input"] for entry in json.loads(exported.read_bytes())] == [{"id": 1}]
    assert not any(secret in exported.read_bytes() for secret in (b"0123456789abcdef", b"seed"))
    for _ in range(2):
        kiln.tools.add(exported.parent)
    assert "not sent" in kiln.tools.publish(name).warnings[-1]
    assert (site.seen, len(kiln.audit.list(tool=name, action="add_recordings"))) == ([], 1)

    kiln.tools.delete(name)
    exported.unlink()
    kiln.tools.add(exported.parent)
    with pytest.raises(ToolkilnError, match="stopped at a write"):
        kiln.tools.publish(name)


def test_a_damaged_file_is_named_and_nothing_is_added(kiln, name, exported):
    whole = exported.read_text(encoding="utf-8")
    for damaged, words in [
        (whole[:-20].encode(), "Invalid JSON"),
        (whole.replace('"OK"', r'"\ud800"').encode(), "Invalid JSON"),
        (whole.replace('"body": "7"', '"body": "€"').encode(), "exchanges 1 body"),
        (whole.replace('"status": 200', '"status": 2').encode(), "exchanges 0 status"),
    ]:
        exported.write_bytes(damaged)
        with pytest.raises(ToolkilnError, match=rf"recordings\.json: .*{words}.*Nothing was imported"):
            kiln.tools.add(exported.parent)
    assert name not in [tool.name for tool in kiln.tools.list()]
