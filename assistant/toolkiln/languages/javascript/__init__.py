"""Reads and rewrites JavaScript and TypeScript, which differ here only in their names."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toolkiln.domain.signatures import Schema
from toolkiln.domain.tools import LanguageName, Revision
from toolkiln.languages import headers
from toolkiln.languages.docs import Docs, Style
from toolkiln.languages.javascript import (
    exporting,
    inputs,
    inspecting,
    jsdoc,
    packages,
    rewriting,
    screening,
    signatures,
    syntax,
    toolkits,
    uses,
)
from toolkiln.languages.javascript.modules import Module
from toolkiln.languages.language import Language
from toolkiln.languages.needs import Uses
from toolkiln.languages.pieces import Toolkit
from toolkiln.settings import Settings
from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen import Screened
from toolkiln_sandbox.screen.header import Header

_JSDOC = Style("in an @param tag", "The comment has no @returns tag.")
_OF_AN_SDK = Style("in its schema", None, needs_parameters=False)
_START = r"(?:export |(?:async )?function[ *]|(?:const|let|var) [\w${]|module\.exports|exports\.\w)"


@dataclass(eq=False)
class JavaScript(Language):
    name: LanguageName
    title: str

    runtime = "deno"
    comment = "//"
    defines = re.compile(
        r"(?m)^[ \t]*(?:export (?:default (?=async|function|\w*\()|(?:const|let) \w+\W|(?:async )?function\b)"
        r"|(?:async )?function\*? ?[\w$]+ ?[(<]"
        r"|(?:const|let|var) [\w$]+.{0,200}(?:=>|function|[tT]ool\()|(?:module\.)?exports\b.{0,80}=)"
        r"|\.(?:registerTool|tool)\(\s*[\"'`]|\b(?:functionTool|tool)\(\{"
    )
    code_starts = re.compile(rf"(?m)^(?:{_START}|import [\w{{*\"']|// /// |/\*\*|#!|interface \w|type \w+ =|enum \w)")
    throws = re.compile(r"\bthrow\b")

    def parses(self, text: str) -> bool:
        return len(text) <= limits.SOURCE_BYTES and syntax.tree_of(text) is not None

    def header(self, source: str) -> tuple[Header, list[Finding]]:
        return screening.header_of(source)

    def allowed_packages(self, settings: Settings) -> list[str]:
        return [*packages.ALLOWED, *settings.allowed_npm_packages]

    def screen(self, text: str, settings: Settings, file: Path | None = None) -> Screened:
        screened, pins = screening.screen(text, settings.allowed_npm_packages, file)
        # Into the source, so that an edit or an export keeps them. The code keeps the file's line numbers.
        return replace(screened, source=headers.with_dependencies(self, screened.source, pins))

    def toolkit(self, text: str, file: Path, root: Path) -> Toolkit:
        return toolkits.cut(headers.without_header(self, text), file, list(self.header(text)[0].dependencies))

    def variable(self, name: str) -> str:
        return f"process.env.{name}"

    def docs(self, screened: Screened, schema: Schema) -> Docs:
        entry = screening.read(screened.source).entry
        comment, fields = jsdoc.of(entry.node), schema["properties"]
        parameters = {name: part["description"] for name, part in fields.items() if part.get("description")}
        if entry.form != "function":
            return Docs(str(schema.get("description") or comment.description).strip(), parameters, "", style=_OF_AN_SDK)
        parameters |= {tag.name: tag.text for tag in comment.all("param") if tag.name in fields and tag.text}
        returns = " ".join(tag.text for tag in comment.all("returns"))
        return Docs(comment.description, parameters, returns, style=_JSDOC)

    def with_docs(self, draft: Revision, docs: Docs) -> str:
        entry = screening.read(draft.source).entry
        return rewriting.with_docs(entry.node, docs) if entry.form == "function" else draft.source

    def uses(self, source: str) -> Uses | None:
        try:
            return uses.of(screening.read(source).cut.code(""))
        except Unacceptable:
            return None

    def strings_in(self, code: str) -> Iterable[tuple[int, str]]:
        return uses.strings_in(tree) if (tree := syntax.tree_of(code)) else ()

    def fetches_once(self, draft: Revision) -> bool:
        return uses.fetches_once(draft.code)

    def needs_the_value(self, draft: Revision, credential: str) -> bool:
        return inspecting.needs_the_value(draft.code, draft.imports, credential)

    def constants_if_it_ignores_input(self, draft: Revision) -> tuple[int, Iterable[Any]]:
        entry = screening.read(draft.source).entry
        is_deaf = entry.function and inputs.ignores_its_parameters(entry.function)
        return entry.node.line, inputs.literals_in(syntax.parse(draft.source)) if is_deaf else ()

    def thresholds(self, draft: Revision) -> dict[str, list[float]]:
        tree = syntax.parse(draft.source)
        return inputs.thresholds(tree, Module(tree).values, draft.parameters)

    def results(self, draft: Revision) -> list[Schema]:
        reading = screening.read(draft.source)
        return signatures.result_of(reading.module, reading.entry)

    def signature(self, draft: Revision) -> str:
        function = screening.read(draft.source).entry.function
        returns = function["return_type"].text if function and function.get("return_type") else ""
        schema = json.loads(json.dumps(draft.input_schema), object_hook=_undescribed)
        return f"{draft.name}(input){returns}, where the input has this JSON Schema: {json.dumps(schema)}"

    def function_in(self, code: str) -> str:
        try:
            return screening.read(code).entry.name
        except Unacceptable:
            return "function"

    def opening(self, name: str, first: str, *, takes_context: bool, waits: bool) -> str:
        is_usable = name.isidentifier() and first.isidentifier() and not takes_context
        return f"export {'async ' * waits}function {name}({first}{':' * (self is TYPESCRIPT)}" if is_usable else ""

    def mended(self, code: str, name: str | None, is_unwanted: Callable[[int, str, Any], bool] | None) -> str:
        with suppress(Unacceptable):
            entry = screening.read(code).entry
            if is_unwanted and entry.form == "function":
                code = rewriting.without_defaults(entry.node, is_unwanted)
            if name and name != entry.name:
                code = headers.with_options(self, code, {"name": name})
        return code

    def exported(self, revision: Revision) -> tuple[str, dict[str, str]]:
        # Node takes such a file for a test.
        stem = re.sub(r"^test(?=$|-)|(?<=[-_])test$", "test_tool", revision.name)
        return stem, exporting.companions(revision, stem, self.suffixes[0])


def _undescribed(part: Schema) -> Schema:
    return {key: value for key, value in part.items() if not (key == "description" and isinstance(value, str))}


JAVASCRIPT = JavaScript("javascript", "JavaScript")
TYPESCRIPT = JavaScript("typescript", "TypeScript")


def dialect_of(text: str) -> JavaScript:
    tree = syntax.tree_of(text) if len(text) <= limits.SOURCE_BYTES else None
    typed = syntax.TYPE_SYNTAX | {"enum_declaration", "as_expression", "non_null_expression"}
    return JAVASCRIPT if tree and not any(node.type in typed for node in tree.walk()) else TYPESCRIPT
