"""Where a file's header stands, and the lines that look like part of one and would be ignored."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress

from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen import source

_OPENING = re.compile(r"\s*#\s*///\s*script\s*")
_CLOSING = re.compile(r"\s*#\s*///\s*")
_LOOKS_LIKE_A_HEADER = re.compile(
    r"""[#]*\s*///+\s*(script|toolkiln|pyproject).*   # another spelling of the opening line
      | [#]+\s*/{1,2}\s*script\W*
      | [#]*\s*\[+\s*(tools?\W*)?toolkiln(\.\w+)?\W*    # the table
      | [#]+\s*approval\s*[=:]\s*(true|"admin")\s*([#].*)?  # the one key whose loss nothing else would show
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SETTING = re.compile(r"#\s*(\w+)\s*=.*")
_HOW = "Put it between one line `# /// script` and one line `# ///`, with `#` at the very start of each line."


def find(text: str, keys: Collection[str]) -> tuple[int, list[str], list[Finding]]:
    """The opening line's number (0 if there is none), the TOML inside, and what is wrong with the markers."""
    lines = text.split("\n")
    suspects = [number for number, line in enumerate(lines, 1) if _LOOKS_LIKE_A_HEADER.fullmatch(line.strip())]
    data = _inside_strings(text) if suspects else set()
    suspects = [number for number in suspects if number not in data]
    start, *others = [number for number in suspects if _OPENING.fullmatch(lines[number - 1])] or [0]
    if others:
        return 0, [], [Finding(others[0], "There is a second script header.", "Merge the two.")]
    end = start and _closing_line(lines, start)
    if start and not end:
        return 0, [], [Finding(start, "The script header is never closed.", "End it with a line `# ///`.")]
    inside = range(start, end + 1) if start else range(0)
    if indented := [number for number in inside if lines[number - 1].strip() and lines[number - 1][0] != "#"]:
        reason = "This line of the script header is indented, so it would be ignored."
        findings = [Finding(indented[0], reason, "Start every line of the header with `#`, with nothing before it.")]
    else:
        strays = [number for number in suspects if number not in inside] + _settings_below(lines, end, keys)
        findings = [
            Finding(number, f"`{lines[number - 1].strip()[:80]}` is not in a script header, so it is ignored.", _HOW)
            for number in sorted(strays)[:1]
        ]
    return start, [lines[number - 1].lstrip()[1:].removeprefix(" ") for number in inside[1:-1]], findings


def _closing_line(lines: list[str], start: int) -> int:
    for number, line in enumerate(lines[start:], start + 1):
        if _CLOSING.fullmatch(line):
            return number
        if line.strip() and not line.lstrip().startswith("#"):
            break
    return 0


def _settings_below(lines: list[str], end: int, keys: Collection[str]) -> list[int]:
    """Those in the comments that follow the closing line, as when it was typed too early."""
    found = []
    for number, line in enumerate(lines[end:] if end else [], end + 1):
        if not line.startswith("#"):
            break
        if (setting := _SETTING.fullmatch(line)) and setting[1] in keys:
            found.append(number)
    return found


def _inside_strings(text: str) -> set[int]:
    """A string's lines are data. The file's docstring is left out, since people do put a header there."""
    with suppress(Unacceptable):
        tree = source.parse(text)
        statements = tree.body[1:] if ast.get_docstring(tree) else tree.body
        return source.lines_inside_strings(node for statement in statements for node in ast.walk(statement))
    return set()
