import json

import pytest

from tests.support.servers import Site
from toolkiln_sandbox.sources import digests


@pytest.fixture
def look(tmp_path):
    """Saves a file, and gives its digest."""

    def look(name, contents, about="", room=6000):
        if isinstance(contents, dict | list):
            contents = json.dumps(contents)
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        digest = digests.of_path(tmp_path / name, about, room)
        assert len(digest) <= room
        return digest

    return look


@pytest.fixture
def site():
    with Site() as site:
        yield site
