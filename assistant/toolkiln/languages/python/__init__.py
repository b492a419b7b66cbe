"""Reads and rewrites Python source."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path
from typing import Any

from toolkiln.domain.base import storable
from toolkiln.domain.signatures import Schema
from toolkiln.domain.tools import LanguageName, Revision
from toolkiln.languages.docs import Docs
from toolkiln.languages.language import Language
from toolkiln.languages.needs import Uses
from toolkiln.languages.pieces import Toolkit
from toolkiln.languages.python import (
    docstrings,
    exporting,
    imports,
    inspecting,
    literals,
    results,
    rewriting,
    syntax,
    thresholds,
    toolkits,
    uses,
)
from toolkiln.settings import Settings
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen import Screened, allowlist, header, screen
from toolkiln_sandbox.screen import source as reader
from toolkiln_sandbox.screen.header import Header
from toolkiln_sandbox.screen.imports import allowlist as allowed
from toolkiln_sandbox.screen.imports import unprovided


@dataclass(eq=False)
class Python(Language):
    name: LanguageName = "python"
    title: str = "Python"

    runtime = "python"
    comment = "#"
    defines = re.compile(r"(?m)^[ \t]*(?:async )?def \w+\s*\(")
    code_starts = re.compile(
        r"(?m)^(?:(?:async )?def \w+\s*\(|import \w|from [\w.]+ import |# /// |#!|@\w|class \w+[(:])"
    )
    throws = re.compile(r"^(raise|assert)")

    def parses(self, text: str) -> bool:
        return syntax.syntax_tree(text) is not None

    def header(self, source: str) -> tuple[Header, list[Finding]]:
        return header.read(source)

    def allowed_packages(self, settings: Settings) -> list[str]:
        return [*allowlist.PACKAGES, *settings.allowed_packages]

    def unprovided(self, source: str, settings: Settings) -> set[str]:
        tree = syntax.syntax_tree(source)
        return unprovided(tree, allowed(settings.allowed_packages)) if tree else set()

    def screen(self, text: str, settings: Settings, file: Path | None = None) -> Screened:
        return screen(text, settings.allowed_packages)

    def toolkit(self, text: str, file: Path, root: Path) -> Toolkit:
        return toolkits.cut(text, file, root)

    def variable(self, name: str) -> str:
        return f'os.environ["{name}"]'

    def docs(self, screened: Screened, schema: Schema) -> Docs:
        return docstrings.parse(storable(screened.entry.docstring), schema["properties"])

    def with_docs(self, draft: Revision, docs: Docs) -> str:
        return rewriting.with_docstring(draft.source, draft.entry, docs)

    def uses(self, source: str) -> Uses | None:
        return uses.of(source)

    def strings_in(self, code: str) -> Iterable[tuple[int, str]]:
        return uses.strings_in(reader.parse(code))

    def fetches_once(self, draft: Revision) -> bool:
        return uses.fetches_once(draft.code)

    def needs_the_value(self, draft: Revision, credential: str) -> bool:
        return uses.computes_with_secrets(draft.code) or inspecting.looks_into(draft.code, credential)

    def constants_if_it_ignores_input(self, draft: Revision) -> tuple[int, Iterable[Any]]:
        function = reader.function_named(tree := reader.parse(draft.code), draft.entry)
        listens = reader.names_used(function.body) & {*draft.parameters, "locals", "kwargs"}
        return function.lineno, () if listens else literals.all_in(tree)

    def thresholds(self, draft: Revision) -> dict[str, list[float]]:
        return thresholds.of(draft.code, draft.parameters)

    def results(self, draft: Revision) -> list[Schema]:
        return results.of_annotation(reader.function_named(reader.parse(draft.code), draft.entry).returns)

    def signature(self, draft: Revision) -> str:
        return syntax.signature(draft.code, draft.entry)

    def function_in(self, code: str) -> str:
        names: list[str] = re.findall(r"(?m)^(?:async )?def ([^\W_]\w*)", code)
        return names[-1] if names else "function"

    def opening(self, name: str, first: str, *, takes_context: bool, waits: bool) -> str:
        is_usable = all(one.isidentifier() and not iskeyword(one) for one in (name, first))
        return f"def {name}({'context: ToolContext, ' * takes_context}{first}:" if is_usable else ""

    def mended(self, code: str, name: str | None, is_unwanted: Callable[[int, str, Any], bool] | None) -> str:
        code = rewriting.without_demo(code)
        code = rewriting.without_defaults(code, is_unwanted) if is_unwanted else code
        return imports.completed(rewriting.named(code, name) if name else code)

    def exported(self, revision: Revision) -> tuple[str, dict[str, str]]:
        stem = exporting.stem_of(revision)
        return stem, {f"test_{stem}.py": exporting.text(revision, stem)}


PYTHON = Python()
