"""Text for people to read. Nothing in it may drive a terminal."""

import re
from collections.abc import Iterable
from datetime import datetime

# Control characters but for newline and tab, and the marks that reorder what a reader sees.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Each unsafe character as its JSON escape, so that JSON stays valid and nothing is hidden."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def bulleted(lines: Iterable[str]) -> str:
    """The list inside a question. Each line has its own line end."""
    return "".join(f"  - {line}\n" for line in lines)
