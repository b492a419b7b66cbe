"""What a tool's author says about it, in any language, and what that lacks."""

import re
from dataclasses import dataclass, replace
from typing import Any

_FILLER = {"a", "an", "the", "of", "to", "this", "value", "input", "parameter", "argument", "string", "given"}
_SHORTEST_SUMMARY = 3


@dataclass(frozen=True)
class Style:
    """For messages about how such docs are written."""

    where_parameters_go: str = "under Args:"
    lacks_returns: str | None = "The docstring has no Returns: section."
    needs_parameters: bool = True
    """Otherwise a parameter with no description is only a warning."""


@dataclass(frozen=True)
class Docs:
    description: str
    parameters: dict[str, str]
    returns: str
    rest: str = ""
    """Other sections, such as Raises, as they were written."""
    style: Style = Style()


def described(schema: dict[str, Any], docs: Docs) -> dict[str, Any]:
    """The schema with the docstring's text. A `Field` description is already there, and stays."""
    properties = {
        name: {"description": docs.parameters[name]} | part if name in docs.parameters else part
        for name, part in schema["properties"].items()
    }
    return {key: part for key, part in schema.items() if key != "description"} | {"properties": properties}


def missing(docs: Docs, schema: dict[str, Any]) -> tuple[str, ...]:
    """What must be written before the tool is published."""
    undescribed = _undescribed(schema) if docs.style.needs_parameters else []
    return (
        *(() if docs.description else ("a summary line",)),
        *(f"a description of the parameter {name} {docs.style.where_parameters_go}" for name in undescribed),
    )


def warnings(docs: Docs, schema: dict[str, Any]) -> tuple[str, ...]:
    found = []
    if docs.description and _is_vague(docs.description):
        found.append(f"The summary {docs.description!r} is vague. Say what the tool does and when to use it.")
    for name, part in schema["properties"].items():
        if (text := part.get("description")) and _only_repeats(name, text):
            found.append(f"The description of {name} ({text!r}) only repeats its name. Give its meaning or format.")
    if not docs.style.needs_parameters and (names := ", ".join(_undescribed(schema))):
        found.append(
            f"There is no description of {names} {docs.style.where_parameters_go}. Agents call a tool by those."
        )
    if not docs.returns and docs.style.lacks_returns:
        found.append(f"{docs.style.lacks_returns} Say what comes back, so that agents can use it.")
    return tuple(found)


def mended(written: Docs, fresh: Docs) -> Docs:
    """The author's own words wherever they are good, and `fresh` ones elsewhere."""
    good = {name: text for name, text in written.parameters.items() if not _only_repeats(name, text)}
    return replace(
        written,
        description=fresh.description if _is_vague(written.description) else written.description,
        parameters={name: text for name, text in (fresh.parameters | good).items() if text},
        returns=written.returns or fresh.returns,
    )


def _undescribed(schema: dict[str, Any]) -> list[str]:
    return [name for name, part in schema["properties"].items() if not part.get("description")]


def _is_vague(summary: str) -> bool:
    # Scripts with no spaces between words say as much in far fewer "words".
    return summary.isascii() and len(summary.split()) < _SHORTEST_SUMMARY


def _only_repeats(name: str, text: str) -> bool:
    return _words(text) <= _words(name) | _FILLER


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
