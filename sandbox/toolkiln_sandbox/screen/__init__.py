"""Reads a tool's source without running it. This is early feedback; the kernel is the boundary."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import dangers, drivers, entry, header, imports, source
from toolkiln_sandbox.screen.entry import Entry
from toolkiln_sandbox.screen.header import Header


@dataclass(frozen=True)
class Screened:
    source: str
    code: str
    """What runs: the source with its `__main__` block, command line and tests blanked out."""
    entry: Entry
    header: Header
    imports: tuple[str, ...]
    requirements: tuple[str, ...]
    unlisted: tuple[str, ...] = ()
    """The packages that are not on the allowlist, each of which is a grant."""


def screen(text: str, extra_packages: Iterable[str] = ()) -> Screened:
    """Raises `Unacceptable` with every finding. `extra_packages` are `name` or `name:module`."""
    text = source.normalise(text)
    tree = source.parse(text)
    settings, findings = header.read(text)
    unused = drivers.remove(tree, settings.options.entry)
    needs = imports.check(tree, settings, imports.allowlist(extra_packages))
    findings += [*needs.findings, *dangers.find(tree)]
    try:
        function = entry.find(tree, settings, unused)
    except Unacceptable as problem:
        findings += problem.findings
    if findings:
        raise Unacceptable.in_order(findings)
    return Screened(text, _blank(text, unused), function, settings, needs.modules, needs.requirements, needs.unlisted)


def _blank(text: str, statements: list[ast.stmt]) -> str:
    lines = text.split("\n")
    for statement in statements:
        for number in range(source.first_line(statement) - 1, statement.end_lineno or 0):
            lines[number] = ""
    return "\n".join(lines)
