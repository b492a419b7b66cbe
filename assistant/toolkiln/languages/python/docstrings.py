"""Reads and writes a Google-style docstring.

Docstring libraries go by indentation, and lose or reject a section whose lines are wrapped flush or whose
heading is spaced oddly. The parameters' names are known here, so they mark the entries instead.
"""

import re
from collections.abc import Collection

from toolkiln.languages.docs import Docs

_HEADING = re.compile(
    r"(?P<args>(?:keyword |other )?(?:args?|arguments|param(?:eter)?s))\s*(?::\s*|$)"
    r"|(?P<returns>returns?|yields?)\s*(?::\s*|$)"
    r"|(?:raises?|examples?|notes?|attributes|warnings?|see also|todo)\s*:\s*$",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"[-*`\s]*(?P<name>\w+)[`*]*\s*(?:\(.{0,200}?\)\s*)?(?::|--?\s)\s*")
_RETURNS_AS_SUMMARY = re.compile(r"returns? *: *\S", re.IGNORECASE)
_SPHINX_FIELD = re.compile(r"^ *:(param|type|returns?|rtype|raises?)\b([^:\n]*):(.*(?:\n +[^\s:].*)*)", re.MULTILINE)
_NUMPY_HEADING = re.compile(r"^ *(\w[\w ]{0,30})\n *-{3,} *$", re.MULTILINE)
_NUMPY_ENTRY = re.compile(r"^\*{0,2}(\w+)(?: *:.*)?$", re.MULTILINE)


def parse(docstring: str, names: Collection[str]) -> Docs:
    description: list[str] = []
    returns: list[str] = []
    rest: list[str] = []
    entries: dict[str, list[str]] = {}
    target, in_args, entry_indent = description, False, None
    for raw in _in_google_style(docstring).splitlines():
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        entry = _ENTRY.match(line) if in_args else None
        is_parameter = entry and entry["name"] in names and entry["name"] not in entries
        is_wrapped = in_args and entry_indent is not None and indent > entry_indent
        if not is_parameter and not is_wrapped and (heading := _HEADING.match(line)):
            in_args, entry_indent = bool(heading["args"]), None
            target = returns if heading["returns"] else [] if in_args else rest
            line, indent = line[heading.end() :], indent + heading.end()
            entry = _ENTRY.match(line) if in_args else None
            is_parameter = entry and entry["name"] in names
        if entry and is_parameter:
            target = entries[entry["name"]] = []
            line, entry_indent = line[entry.end() :], indent
        elif entry and not is_wrapped and entry["name"].islower() and not line[entry.end() :].startswith("//"):
            # An entry for something that is not an input, such as the injected context.
            target, entry_indent = [], indent
        target.append(raw if target is rest else line)
    parameters = {name: text for name, lines in entries.items() if (text := _joined(lines))}
    paragraphs = re.split(r"\n{2,}", "\n".join(description).strip())
    summary = "\n\n".join(_joined([paragraph]) for paragraph in paragraphs)
    if not summary and _RETURNS_AS_SUMMARY.match(docstring):
        summary = f"Returns {_joined(returns)}"
    return Docs(summary, parameters, _joined(returns), "\n".join(rest).strip())


def render(docs: Docs) -> str:
    """The docstring's text, unindented."""
    sections = [docs.description]
    if docs.parameters:
        sections.append("\n".join(["Args:", *(f"    {name}: {text}" for name, text in docs.parameters.items())]))
    if docs.returns:
        sections.append(f"Returns:\n    {docs.returns}")
    return "\n\n".join(filter(None, [*sections, docs.rest]))


def _in_google_style(docstring: str) -> str:
    """Existing code often has NumPy's or Sphinx's sections, which say the same things."""
    top, *sections = _NUMPY_HEADING.split(docstring)
    parts = [_SPHINX_FIELD.sub(_from_sphinx, top)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        is_args = title.strip().lower().endswith("parameters")
        parts.append(f"{title.strip()}:" + (_NUMPY_ENTRY.sub(r"\1:", body) if is_args else body))
    return "".join(parts)


def _from_sphinx(field: re.Match[str]) -> str:
    kind, subject, text = field[1], field[2].strip(), " ".join(field[3].split())
    if kind == "param":
        return f"Args:\n    {subject.rpartition(' ')[2].lstrip('*')}: {text}"
    if kind.startswith("raise"):
        return f"Raises:\n    {subject}: {text}"
    return f"Returns:\n    {text}" if kind.startswith("return") else ""


def _joined(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())
