"""Writes settings into a tool's script header, and leaves the rest of it as it was typed."""

from collections.abc import Iterable
from typing import Any

import tomlkit

from toolkiln_sandbox.screen import header


def without_header(source: str) -> str:
    current, lines = header.read(source)[0], source.split("\n")
    if current.start:
        del lines[current.start - 1 : current.start + len(current.lines) + 1]
    return "\n".join(lines)


def with_options(source: str, wanted: dict[str, Any], dependencies: Iterable[str] = ()) -> str:
    """Add what the script header lacks: list items are appended, and other keys are set if absent."""
    current, findings = header.read(source)
    if findings:
        return source
    document = tomlkit.parse("\n".join(current.lines))
    changed = False
    if (pins := list(dependencies)) and "dependencies" not in document:
        document["dependencies"], changed = pins, True
    for key, value in wanted.items():
        held = getattr(current.options, key)
        merged = list(dict.fromkeys([*held, *value])) if isinstance(held, list) else value
        if merged != held and (isinstance(held, list) or key not in current.options.model_fields_set):
            tool = document.setdefault("tool", tomlkit.table(is_super_table=True))
            tool.setdefault("toolkiln", tomlkit.table())[key] = merged
            changed = True
    if not changed:
        return source
    body = [f"# {line}".rstrip() for line in tomlkit.dumps(document).strip().split("\n")]
    block, lines = ["# /// script", *body, "# ///"], source.split("\n")
    if current.start:
        lines[current.start - 1 : current.start + len(current.lines) + 1] = block
    else:
        after_shebang = int(source.startswith("#!"))
        lines[after_shebang:after_shebang] = block
    return "\n".join(lines)
