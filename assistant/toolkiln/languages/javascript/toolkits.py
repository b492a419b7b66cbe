"""Gives each tool of a file a source without the others, so that a change to one leaves the rest as they are."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolkiln.languages.javascript import entries, jsdoc, packages, remembering, screening, syntax
from toolkiln.languages.javascript.entries import Entry
from toolkiln.languages.javascript.modules import Module, Statement, source_of
from toolkiln.languages.javascript.syntax import Node
from toolkiln.languages.pieces import Piece, Toolkit, tool_name
from toolkiln_sandbox.findings import Finding, Unacceptable


def cut(text: str, file: Path, pins: list[str]) -> Toolkit:
    module = Module(syntax.parse(text))
    defined = list(entries.defined_in(module))
    if not defined and (at := text.find("setRequestHandler(ListToolsRequestSchema")) >= 0:
        reason = "Its tools are only schemas here, and a separate handler does their work."
        fix = (
            "Write each with `registerTool`. Or keep the server as it is, with `toolkiln servers add NAME -- COMMAND`."
        )
        return Toolkit([Piece(file.name, "", text, findings=[Finding(text.count("\n", 0, at) + 1, reason, fix)])])
    exported = {one.node: one for one in reversed(entries.exported_from(module))}
    pieces, tools = [], defined or list(exported.values())
    for entry in tools:
        options: dict[str, Any] = {"entry": entry.name}
        if entry.name == entries.UNNAMED:
            options["name"] = tool_name(file.stem)
        name = options.get("name", entry.name)
        source, lost = text, []
        # Whatever cannot be read is refused, with its reason, when it is screened.
        with suppress(Unacceptable):
            whole = screening.read(text, entry.name)
            lost = remembering.findings(whole, tools)
            source = text if lost else _alone(text, whole)
        pieces.append(Piece(name, entry.name, source, options, pins, lost, is_marked=bool(defined)))
    return Toolkit(pieces)


def _alone(text: str, whole: screening.Reading) -> str:
    """The whole text, unless a shorter one is read as the very same tool."""
    shorter = _without(whole.module.tree.source, list(_unneeded(whole)))
    return shorter if not whole.findings and _gist(screening.read(shorter, whole.entry.name)) == _gist(whole) else text


def _gist(reading: screening.Reading) -> tuple[object, ...]:
    kept = [one.node.text for one in reading.module.statements if one in reading.cut.statements]
    return kept, reading.entry.node.text, reading.tail, reading.findings


def _unneeded(reading: screening.Reading) -> Iterator[Node]:
    module, own = reading.module, reading.module.statement_of(reading.entry.node)
    neighbours = {node for other in entries.defined_in(module) if (node := _inner_statement(other, reading.entry))}
    needed = [own, *reading.cut.statements, *filter(_imports_an_sdk, module.statements)]
    for statement in needed:
        inside = (node for node in statement.node.walk() if neighbours.isdisjoint(node.ancestors()))
        # Types and schemas are read too, though they do not run.
        names = {node.text for node in inside if node.type.endswith("identifier")}
        mentioned = {one for name in names for one in module.declaring.get(name, ())}
        mentioned |= {module.statement_of(node) for name in names for node in module.types.get(name, ())}
        needed += mentioned.difference(needed)
    yield from neighbours
    yield from (one.node for one in module.statements if one not in needed)


def _imports_an_sdk(statement: Statement) -> bool:
    return statement.node.type == "import_statement" and packages.is_sdk(source_of(statement.node))


def _inner_statement(other: Entry, own: Entry) -> Node | None:
    """The statement that does nothing but register another tool, in a block."""
    statement = other.node.parent
    if not statement or statement.type != "expression_statement" or statement in own.node.ancestors():
        return None
    return statement if statement.parent and statement.parent.type == "statement_block" else None


def _without(source: bytes, statements: list[Node]) -> str:
    """Each takes its comment and the blank lines after it along. One that shares a line with other code stays."""
    lines, dropped = source.decode().split("\n"), set[int]()
    for node in statements:
        first = jsdoc.block_before(node) or node
        before, after = source[: first.start].rpartition(b"\n")[2], source[node.end :].partition(b"\n")[0]
        if before.strip() or after.partition(b"//")[0].strip():
            continue
        start, end = first.line - 1, node.line + node.text.count("\n")
        while start and lines[start - 1].lstrip().startswith("//"):
            start -= 1
        while end < len(lines) - 1 and not lines[end].strip():
            end += 1
        dropped.update(range(start, end))
    return "\n".join(line for at, line in enumerate(lines) if at not in dropped)
