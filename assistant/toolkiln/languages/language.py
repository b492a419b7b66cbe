"""All that the rest of toolkiln may ask about a tool's source."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from toolkiln.domain.signatures import Schema
from toolkiln.domain.tools import SUFFIXES, LanguageName, Revision
from toolkiln.languages.docs import Docs
from toolkiln.languages.pieces import Toolkit
from toolkiln.settings import Settings
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.policy import RuntimeName
from toolkiln_sandbox.screen import Screened
from toolkiln_sandbox.screen.header import Header

if TYPE_CHECKING:
    from toolkiln.languages.needs import Uses


class Language(Protocol):
    name: LanguageName
    title: str
    runtime: ClassVar[RuntimeName]
    comment: ClassVar[str]
    defines: ClassVar[re.Pattern[str]]
    """Finds a line that defines a function or a tool."""
    code_starts: ClassVar[re.Pattern[str]]
    """Finds where code starts among words."""
    throws: ClassVar[re.Pattern[str]]
    """Finds a line that fails on purpose."""

    @property
    def suffixes(self) -> tuple[str, ...]:
        return SUFFIXES[self.name]

    def parses(self, text: str) -> bool: ...

    def header(self, source: str) -> tuple[Header, list[Finding]]: ...

    def allowed_packages(self, settings: Settings) -> list[str]: ...

    def unprovided(self, source: str, settings: Settings) -> set[str]:
        """The modules that it imports whose packages cannot be told from their names."""
        return set()

    def screen(self, text: str, settings: Settings, file: Path | None = None) -> Screened:
        """Raises `Unacceptable` with every finding. `file` is where the text came from."""

    def toolkit(self, text: str, file: Path, root: Path) -> Toolkit:
        """Every tool in a file. Its imports may come from under `root`. Raises `Unacceptable` if it cannot be read."""

    def variable(self, name: str) -> str:
        """The code that reads an environment variable."""

    def docs(self, screened: Screened, schema: Schema) -> Docs: ...

    def with_docs(self, draft: Revision, docs: Docs) -> str: ...

    def uses(self, source: str) -> "Uses | None":
        """None if it cannot be read."""

    def strings_in(self, code: str) -> Iterable[tuple[int, str]]:
        """Those that are values, with their lines."""

    def fetches_once(self, draft: Revision) -> bool:
        """Whether it uses an HTTP client, and has no loop or helper that could ask for a second page."""

    def needs_the_value(self, draft: Revision, credential: str) -> bool:
        """Whether a placeholder might not do, as when it signs with the value or splits it."""

    def constants_if_it_ignores_input(self, draft: Revision) -> tuple[int, Iterable[Any]]:
        """With the function's line."""

    def thresholds(self, draft: Revision) -> dict[str, list[float]]:
        """The numbers that the code compares each parameter with."""

    def results(self, draft: Revision) -> list[Schema]:
        """The alternatives of the result that it declares."""

    def signature(self, draft: Revision) -> str:
        """With nothing of the function's body."""

    def function_in(self, code: str) -> str:
        """The likeliest name, in code that has not been screened."""

    def opening(self, name: str, first: str, *, takes_context: bool, waits: bool) -> str:
        """A function's start, up to the name of its first parameter. Empty if these cannot be such names."""

    def mended(self, code: str, name: str | None, is_unwanted: Callable[[int, str, Any], bool] | None) -> str:
        """A model's draft, called `name`. `is_unwanted` gets each parameter's position, name and default."""

    def exported(self, revision: Revision) -> tuple[str, dict[str, str]]:
        """The stem of the tool's file, and the files that test it."""
