"""The manual's pages and their fenced blocks.

A comment on the line before a block says how to treat it:

    <!-- not run: REASON -->    only its syntax, and the toolkiln commands and options in it, are checked
    <!-- file: NAME -->         it is also saved under that name before the page is run
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(
    r"^(?:<!-- (?:not run: (?P<not_run>[^\n]+)|file: (?P<file>\S+)) -->\n)?"
    r"(?P<fence>`{3,})(?P<language>\w*)\n(?P<text>.*?)^(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    where: str
    language: str
    text: str
    not_run: str | None
    file: str | None


def named(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for found in _BLOCK.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Block(f"{named(page)}:{line}", *found.group("language", "text", "not_run", "file"))


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))
