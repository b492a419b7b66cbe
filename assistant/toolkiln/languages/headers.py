"""Writes settings into a tool's script header, and leaves the rest of it as it was typed."""

import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from toolkiln.languages.language import Language
from toolkiln_sandbox.screen.header import Header


def without_header(language: Language, source: str) -> str:
    current, lines = language.header(source)[0], source.split("\n")
    if current.start:
        del lines[current.start - 1 : current.start + len(current.lines) + 1]
    return "\n".join(lines)


def with_options(language: Language, source: str, wanted: dict[str, Any], dependencies: Iterable[str] = ()) -> str:
    """Add what the script header lacks: list items are appended, and other keys are set if absent."""
    current, findings = language.header(source)
    if findings:
        return source
    pins = [] if "dependencies" in tomllib.loads(_toml_of(current)) else list(dependencies)
    options = {}
    for key, value in wanted.items():
        held = getattr(current.options, key)
        merged = list(dict.fromkeys([*held, *value])) if isinstance(held, list) else value
        if merged != held and (isinstance(held, list) or key not in current.options.model_fields_set):
            options[key] = merged
    return _written(language, source, current, pins, options) if pins or options else source


def with_dependencies(language: Language, source: str, pins: list[str]) -> str:
    if not pins:
        return source
    current = language.header(source)[0]
    return _written(language, source, current, [*current.dependencies, *pins], {})


def with_option(language: Language, source: str, key: str, value: Any) -> str:
    """In place of whatever the header says for that key."""
    return _written(language, source, language.header(source)[0], [], {key: value})


def _toml_of(header: Header) -> str:
    return "".join(f"{line}\n" for line in header.lines)


def _changed(toml: str, dependencies: list[str], options: dict[str, Any]) -> str:
    def change(table: Any, new_tool_table: Any) -> Any:
        if dependencies:
            table["dependencies"] = dependencies
        for key, value in options.items():
            table.setdefault("tool", new_tool_table).setdefault("toolkiln", {})[key] = value
        return table

    meant = change(tomllib.loads(toml), {})
    # Among dotted keys, tomlkit can lose the change or move other keys. The layout and comments are then given up.
    with suppress(ValueError, TOMLKitError):
        as_typed = tomlkit.dumps(change(tomlkit.parse(toml), tomlkit.table(is_super_table=True)))
        if tomllib.loads(as_typed) == meant:
            return as_typed
    return tomlkit.dumps(meant)


def _written(language: Language, source: str, current: Header, dependencies: list[str], options: dict[str, Any]) -> str:
    inside = ["/// script", *_changed(_toml_of(current), dependencies, options).strip().split("\n"), "///"]
    block, lines = [f"{language.comment} {line}".rstrip() for line in inside], source.split("\n")
    if current.start:
        lines[current.start - 1 : current.start + len(current.lines) + 1] = block
    else:
        after_shebang = int(source.startswith("#!"))
        lines[after_shebang:after_shebang] = block
    return "\n".join(lines)
