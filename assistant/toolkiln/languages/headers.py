"""Writes settings into a tool's script header, and leaves the rest of it as it was typed."""

import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tomlkit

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
    document = _document(current)
    changed = False
    if (pins := list(dependencies)) and "dependencies" not in document:
        document["dependencies"], changed = pins, True
    for key, value in wanted.items():
        held = getattr(current.options, key)
        merged = list(dict.fromkeys([*held, *value])) if isinstance(held, list) else value
        if merged != held and (isinstance(held, list) or key not in current.options.model_fields_set):
            _options(document)[key], changed = merged, True
    return _written(language, source, current, document) if changed else source


def with_dependencies(language: Language, source: str, pins: list[str]) -> str:
    if not pins:
        return source
    document = _document(current := language.header(source)[0])
    document["dependencies"] = [*current.dependencies, *pins]
    return _written(language, source, current, document)


def with_name(language: Language, source: str, name: str) -> str:
    document = _document(current := language.header(source)[0])
    _options(document)["name"] = name
    return _written(language, source, current, document)


def _document(header: Header) -> tomlkit.TOMLDocument:
    return tomlkit.parse("".join(f"{line}\n" for line in header.lines))


def _options(document: tomlkit.TOMLDocument) -> Any:
    return document.setdefault("tool", tomlkit.table(is_super_table=True)).setdefault("toolkiln", {})


def _as_toml(document: tomlkit.TOMLDocument) -> str:
    """tomlkit may put a new table among dotted keys, where it takes in those below it. Comments are then given up."""
    typed, meant = tomlkit.dumps(document), document.unwrap()
    with suppress(ValueError):
        if tomllib.loads(typed) == meant:
            return typed
    return tomlkit.dumps(meant)


def _written(language: Language, source: str, current: Header, document: tomlkit.TOMLDocument) -> str:
    inside = ["/// script", *_as_toml(document).strip().split("\n"), "///"]
    block, lines = [f"{language.comment} {line}".rstrip() for line in inside], source.split("\n")
    if current.start:
        lines[current.start - 1 : current.start + len(current.lines) + 1] = block
    else:
        after_shebang = int(source.startswith("#!"))
        lines[after_shebang:after_shebang] = block
    return "\n".join(lines)
