"""The tools that one file holds, each as a source of its own."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolkiln_sandbox.findings import Finding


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


@dataclass(frozen=True)
class Toolkit:
    pieces: list[Piece]
    borrowed: frozenset[Path] = frozenset()
    """The files that it imports from."""
