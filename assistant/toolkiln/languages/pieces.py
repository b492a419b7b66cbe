"""The tools that one file holds, each as a source of its own."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from toolkiln.domain.actors import Approving
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen.header import TOOL_NAME

_APPROVALS = (False, True, "admin")


@dataclass(frozen=True)
class Piece:
    name: str
    function: str
    source: str
    options: dict[str, Any] = field(default_factory=dict)
    """For its header."""
    pins: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Why it could not be cut out. Their lines are those of `source`."""
    is_marked: bool = True
    """Whether its file says that it is a tool, and not only a public function."""
    working_folder: Path | None = None
    """Where its relative paths start, if its data files have been found."""
    carried: list[str] = field(default_factory=list)
    """The data files that its source holds."""
    framework_uses: list[Finding] = field(default_factory=list)
    """Where its work needs a framework, and so a grant of that package."""

    def with_options(self, stated: dict[str, Any]) -> Self:
        """Lists are joined, and the stricter approval holds. For the rest, `stated` wins."""
        options = self.options | stated
        for key in self.options.keys() & stated.keys():
            if key == "approval":
                options[key] = stricter(self.options[key], stated[key])
            elif isinstance(stated[key], list):
                options[key] = [*self.options[key], *stated[key]]
        return replace(self, options=options)


@dataclass(frozen=True)
class Toolkit:
    pieces: list[Piece]
    borrowed: frozenset[Path] = frozenset()
    """The files that it imports from."""


def stricter(one: Approving, other: Approving) -> Approving:
    return max(one, other, key=_APPROVALS.index)


def tool_name(words: str) -> str:
    return words if TOOL_NAME.fullmatch(words) else re.sub(r"[^\w-]+", "_", words.lower()).strip("_-")[:64]
