"""What differs between two revisions: in code, in signature, in reach and in behaviour."""

import difflib
from collections.abc import Sequence
from typing import Any, Literal

from toolkiln.domain.base import Value, count, show
from toolkiln.domain.matching import matches
from toolkiln.domain.runs import Run, without_lines
from toolkiln.domain.signatures import SchemaChange
from toolkiln.domain.tools import Revision, Tool

_SHOWN = 10

Verdict = Literal["same", "changed", "varies", "skipped"]


class Comparison(Value):
    """One input on both revisions. `varies` means that the old one's result differs from run to run."""

    example: int | None
    """None for a recent call."""
    input: dict[str, Any]
    verdict: Verdict
    old: Run | None = None
    new: Run | None = None
    reason: str | None = None
    """Why it was skipped."""

    @property
    def label(self) -> str:
        return "recent call" if self.example is None else f"example {self.example}"

    @property
    def fails(self) -> bool:
        return bool(self.new and self.new.matched is False)

    def in_words(self) -> str:
        start = f"{self.label} {show(self.input)}"
        if not (self.old and self.new):
            return f"{start}: {self.reason}"
        old, new = (run.outcome.removesuffix(".") for run in (self.old, self.new))
        outcome = f"was {old}, now" if self.verdict == "changed" else "still gives"
        verdict = f"; it should give {self.new.expectation}" if self.fails else ", as expected" * bool(self.new.matched)
        return f"{start}: {outcome} {new}{verdict}"


class Diff(Value):
    tool: str
    old_version: int | None
    new_version: int | None
    """None for a draft that has not been saved."""
    code: str
    """A unified diff."""
    schema_changes: tuple[SchemaChange, ...]
    wider_grants: tuple[str, ...]
    other_changes: tuple[str, ...]
    comparisons: tuple[Comparison, ...]
    agents: tuple[str, ...]

    @property
    def breaks_callers(self) -> bool:
        return any(change.breaks_callers for change in self.schema_changes)

    @property
    def changed(self) -> list[Comparison]:
        return self._with_verdict("changed")

    @property
    def conclusion(self) -> str:
        if self.breaks_callers:
            return (
                "This breaks a caller that uses the old parameters. Agents are shown the new ones from their next turn."
            )
        if self.changed:
            return f"Existing calls still fit, and {count(len(self.changed), 'known input')} would get another result."
        is_compared = self.comparisons and all(one.verdict != "skipped" for one in self.comparisons)
        return "Existing calls still fit" + (", and no known input gets another result." if is_compared else ".")

    def in_words(self, *, with_code: bool = True) -> str:
        schema = [change.text + " (breaks callers)" * change.breaks_callers for change in self.schema_changes]
        return "\n".join(
            [
                f"{self.tool}: {_label(self.old_version)} -> {_label(self.new_version)}",
                *([self.code or "The code is the same."] if with_code else []),
                *_section("Parameters:", schema),
                *_section("Wider grants. It may now:", self.wider_grants),
                *_section("Also:", self.other_changes),
                *self._behaviour(),
                f"Agents affected: {', '.join(self.agents) or 'none'}",
            ]
        )

    def _with_verdict(self, verdict: Verdict) -> list[Comparison]:
        return [one for one in self.comparisons if one.verdict == verdict]

    def _behaviour(self) -> list[str]:
        same, varying = self._with_verdict("same"), self._with_verdict("varies")
        failing = [one for one in self.comparisons if one.fails and one.verdict != "changed"]
        reasons = dict.fromkeys(one.reason for one in self._with_verdict("skipped"))
        skipped = [f"{_counted([one for one in self.comparisons if one.reason == why])}: {why}" for why in reasons]
        return [
            *_section("Another result:", [one.in_words() for one in self.changed], _SHOWN),
            *_section("Failing on both:", [one.in_words() for one in failing], _SHOWN),
            *([f"The same result: {_counted(same)}."] if same else []),
            *([f"The same, but for what varies from run to run anyway: {_counted(varying)}."] if varying else []),
            *_section("Not compared:", skipped),
            *([] if self.comparisons else ["There are no examples or recent calls to compare results on."]),
        ]


class Rollback(Tool):
    """The tool after a rollback. Examples that this version fails stay, and gate the next publish."""

    replaced_version: int | None
    failing: tuple[str, ...]
    unchecked: tuple[str, ...]
    """Examples that could not be run without a side effect, each with the reason."""
    set_aside: int | None
    """An unpublished draft that is no longer the head. It stays in the history."""
    wider_grants: tuple[str, ...] = ()
    """What it may do, and the version that it replaced could not."""

    def in_words(self) -> str:
        agents = f" for {', '.join(self.agents)}" if self.agents else ""
        instead = f", in place of v{self.replaced_version}" * (self.replaced_version != self.version)
        return "\n".join(
            [
                f"{self.name} v{self.version} is live{agents}{instead}. The next edit starts from it.",
                *(f"Unlike v{self.replaced_version}, it may {grant}." for grant in self.wider_grants),
                *([f"The draft v{self.set_aside} stays in the history."] if self.set_aside else []),
                *_section("It fails these examples, which the next version must pass:", self.failing, _SHOWN),
                *([f"To give one up: toolkiln tools examples {self.name} --drop ID"] if self.failing else []),
                *_section("Not checked:", self.unchecked, _SHOWN),
            ]
        )


def of_code(old: Revision, new: Revision) -> str:
    return of_text(old.source, new.source, _label(old.version), _label(new.version))


def of_text(old: str, new: str, old_label: str = "before", new_label: str = "after") -> str:
    before, after = (text.rstrip("\n").split("\n") if text else [] for text in (old, new))
    return "\n".join(difflib.unified_diff(before, after, old_label, new_label, lineterm=""))


def wider_grants(old: Revision, new: Revision) -> list[str]:
    return [*new.grants.beyond(old.grants).in_words(), *filter(None, [new.approval_lost_since(old)])]


def other_changes(old: Revision, new: Revision) -> list[str]:
    limits = [f"{revision.timeout:g} s, {revision.memory_mb} MB" for revision in (old, new)]
    return [
        *(f"it may no longer {grant}" for grant in wider_grants(new, old)),
        *([f"its limits are {limits[1]}; they were {limits[0]}"] * (limits[0] != limits[1])),
        *(f"it uses {package}" for package in new.packages if package not in old.packages),
        *(f"it no longer uses {package}" for package in old.packages if package not in new.packages),
    ]


def what_it_gave(run: Run) -> Any:
    """What a caller sees, without line numbers, which any edit moves."""
    return [run.ok, run.result if run.ok else without_lines(run.error or "")]


def differs(samples: Sequence[Any], value: Any) -> bool:
    """Whether `value` differs in a part on which all `samples` agree."""
    first = samples[0]
    if all(is_same(sample, first) for sample in samples):
        return not is_same(value, first)
    if all(isinstance(sample, dict) and sample.keys() == first.keys() for sample in samples):
        fits = isinstance(value, dict) and value.keys() == first.keys()
        return not fits or any(differs([sample[key] for sample in samples], value[key]) for key in first)
    if all(isinstance(sample, list) and len(sample) == len(first) for sample in samples):
        fits = isinstance(value, list) and len(value) == len(first)
        return not fits or any(map(differs, zip(*samples, strict=True), value))
    return all(type(sample) is type(first) for sample in samples) and type(value) is not type(first)


def is_same(one: Any, other: Any) -> bool:
    """Both ways round, since a caller would notice "0.29" turning into 0.29."""
    return matches(one, other) and matches(other, one)


def _label(version: int | None) -> str:
    return f"v{version}" if version else "draft"


def _counted(comparisons: Sequence[Comparison]) -> str:
    examples = sum(one.example is not None for one in comparisons)
    numbers = {"example": examples, "recent call": len(comparisons) - examples}
    return " and ".join(count(number, noun) for noun, number in numbers.items() if number)


def _section(heading: str, lines: Sequence[str], most: int | None = None) -> list[str]:
    shown = [f"- {line}" for line in lines[:most]]
    return [heading, *shown, *[f"- and {len(lines) - len(shown)} more"] * (len(lines) > len(shown))] if lines else []
