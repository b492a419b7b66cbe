"""The function that a look runs in the sandbox."""

import os
import re
from base64 import b64encode
from functools import partial

from toolkiln_sandbox.guest.context import ToolContext
from toolkiln_sandbox.sources import digests


def look(kind: str, where: str, headers: dict[str, str], about: str, room: int) -> str:
    """`kind` is url, path, or the engine of the database connection that `where` names."""
    if kind == "path":
        return digests.of_path(where, about, room)
    if kind == "url":
        sent = {name: _encoded(_filled(value)) for name, value in headers.items()}
        return digests.of_url(_filled(where), sent, about, room)
    return digests.of_database(partial(ToolContext().query, where), kind, about, room)


def _filled(text: str) -> str:
    """With each [NAME] replaced by that variable, which for a secret holds a placeholder."""
    return re.sub(r"\[(\w+)\]", lambda found: os.environ.get(found[1], found[0]), text)


def _encoded(value: str) -> str:
    pair = re.fullmatch(r"Basic (.*:.*)", value)
    return f"Basic {b64encode(pair[1].encode()).decode()}" if pair else value
