"""Reads a tool's source without running it. This is early feedback; the sandbox is the boundary."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from toolkiln.languages.javascript import entries, jsdoc, packages, signatures, syntax
from toolkiln.languages.javascript.cutting import Cut
from toolkiln.languages.javascript.modules import Module
from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding, NotAllowed, Unacceptable
from toolkiln_sandbox.screen import Screened, header
from toolkiln_sandbox.screen.entry import Entry
from toolkiln_sandbox.screen.header import Header
from toolkiln_sandbox.screen.source import normalise


@dataclass(frozen=True)
class Reading:
    module: Module
    header: Header
    entry: entries.Entry
    cut: Cut
    tail: str
    findings: list[Finding]


def read(text: str, name: str | None = None) -> Reading:
    """Raises `Unacceptable` if no tool can be found in it. `name` chooses one, as the header's `entry` does."""
    module, (settings, findings) = Module(syntax.parse(text)), header_of(text)
    try:
        entry = entries.find(module, settings, name or settings.options.entry)
        signature = signatures.read(module, entry)
    except Unacceptable as problem:
        raise Unacceptable.in_order([*findings, *problem.findings]) from None
    if entry.needs_approval and not settings.options.approval:
        settings = replace(settings, options=settings.options.model_copy(update={"approval": True}))
    cut = Cut(module, entry, filter(None, [signature.zod]))
    about = json.dumps({"form": entry.form, "layout": signature.layout, "schema": signature.schema})
    parts = f"{entry.variable}, {{ inputSchema: {signature.zod} }}" if signature.zod else entry.variable
    tail = f";__define__(() => [{parts}]);\n" if entry.form == "function" else ""
    tail += f";__signature__ = {json.dumps(about)};\n"
    return Reading(module, settings, entry, cut, tail, [*findings, *cut.findings])


def screen(text: str, allowed: Collection[str], file: Path | None) -> tuple[Screened, list[str]]:
    """Also gives the pins that come from the project around `file`."""
    reading = read(text := normalise(text))
    entry, cut, findings = reading.entry, reading.cut, reading.findings
    wanted = packages.merged([*cut.requirements, *_pins(reading, findings)])
    if findings:
        raise Unacceptable.in_order(findings)
    own = packages.installed_beside(file, wanted) if file else {}
    converter = packages.for_schemas(wanted | own, cut.imports)
    wanted = converter | wanted | own
    code, options = cut.code(reading.tail), reading.header.options
    # An SDK's tool is always given the context, so there it is the code that tells.
    may_have_it = entry.form != "function" or signatures.CONTEXT in reading.tail
    uses_context = re.search(r"\b([gs]etState|user|callId)\b" if may_have_it else r"\b[gs]etState\b", code)
    imports = cut.imports | converter.keys() | ({"toolkiln"} if uses_context else set())
    code += f"//# lines={json.dumps(cut.lines_as_written(code))}\n"
    comment = jsdoc.block_before(entry.node)
    screened = Screened(
        source=text,
        code=code,
        entry=Entry(entry.name, options.name or entry.name, entry.node.line, comment.text if comment else ""),
        header=reading.header,
        imports=tuple(sorted(imports)),
        requirements=tuple(packages.requirement(f"{name}@{versions}") for name, versions in sorted(wanted.items())),
        unlisted=tuple(sorted(wanted.keys() - {*packages.ALLOWED, *allowed})),
    )
    return screened, [f"{name}@{version}" for name, version in own.items()]


def header_of(text: str) -> tuple[Header, list[Finding]]:
    """Python's header, with `//` for `#`."""
    tree = syntax.tree_of(text)
    templates = [node for node in tree.walk() if node.type == "template_string"] if tree else []
    data = {node.line + offset for node in templates for offset in range(1, node.text.count("\n") + 1)}
    lines = ("code" if number in data else _as_python(line) for number, line in enumerate(text.split("\n"), 1))
    found, findings = header.read("\n".join(lines))
    return found, [Finding(one.line, _respelled(one.reason), _respelled(one.fix)) for one in findings]


def _as_python(line: str) -> str:
    """A header in a block comment is passed on too, so that it is reported and not ignored."""
    if line.lstrip().startswith("//"):
        return line.replace("//", "#", 1)
    misplaced = re.fullmatch(r"[\s/*#]*?(\[tool\.toolkiln\]|/// script)[\s/*]*", line[:200])
    return misplaced[1] if misplaced else line and "code"


def _respelled(text: str) -> str:
    return text.replace("`#", "`//").replace('"name>=1"', '"name@1"')


def _pins(reading: Reading, findings: list[Finding]) -> list[str]:
    """Those of Inkeep's `dependencies`, and then the header's."""
    module, options, listed = reading.module, reading.entry.options, []
    if stated := options and syntax.properties(options).get("dependencies"):
        stated = module.value_of(stated)
        versions = {name: module.value_of(one).string for name, one in syntax.properties(stated).items()}
        if len(versions) != len(stated.children) or None in versions.values() or len(versions) > limits.DEPENDENCIES:
            reason = f"toolkiln reads up to {limits.DEPENDENCIES} `dependencies`, without running the code."
            findings.append(Finding(stated.line, reason, 'Write them out, as { axios: "1.6.0" }.'))
        listed = [(f"{name}@{version}", stated.line) for name, version in versions.items() if version is not None]
    pins = []
    for text, line in [*listed, *((text, reading.header.line_of(text)) for text in reading.header.dependencies)]:
        try:
            pins += [] if packages.is_sdk(text) or text.startswith("@types/") else [packages.requirement(text)]
        except NotAllowed as refusal:
            findings.append(refusal.at(line))
    return pins
