"""What is wrong with a piece of code, where, and what to do about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_MOST_SHOWN = 50


@dataclass(frozen=True)
class Finding:
    line: int
    reason: str
    fix: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason} {self.fix}"


class NotAllowed(Exception):
    """Holds a reason and a way out. Whoever catches it knows the line."""

    def at(self, line: int) -> Finding:
        return Finding(line, *self.args)


class Unacceptable(Exception):
    """Raised by the screen, with everything that it found."""

    def __init__(self, *findings: Finding) -> None:
        self.findings = list(findings)
        super().__init__("\n".join(map(str, findings)))

    @classmethod
    def in_order(cls, findings: Iterable[Finding]) -> Self:
        """The first findings by line, each once."""
        return cls(*sorted(set(findings), key=lambda finding: (finding.line, finding.reason))[:_MOST_SHOWN])
