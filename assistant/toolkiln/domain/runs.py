"""Examples and runs."""

from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal, Self

from pydantic import Field

from toolkiln.domain.actors import checked_user
from toolkiln.domain.base import Value, digest_of, if_any, show, show_arguments
from toolkiln.domain.decimals import as_expected
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.files import ReturnedFile
from toolkiln.domain.matching import matches, mentions
from toolkiln.domain.traffic import Asked, Held
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import Failure
from toolkiln_sandbox.policy import Mode
from toolkiln_sandbox.values import problem_with

Kind = Literal["value", "fields", "error", "runs"]
"""`expect` is the whole result; some of its fields; words in the error, or None; or None, for any result."""


class Nothing(Enum):
    """Stands for an omitted `expect`, which differs from expecting null."""

    EXPECTED = "nothing expected"


class Case(Value):
    """An input to try, and perhaps what it should give. `kind` says how `expect` is meant."""

    input: dict[str, Any]
    expect: Any = None
    has_expect: bool = False
    kind: Kind = "value"
    user: str | None = if_any()
    state: dict[str, Any] | None = if_any()
    """What `ToolContext` starts with."""

    @classmethod
    def of(
        cls,
        input: Mapping[str, Any] | None,
        expect: Any = Nothing.EXPECTED,
        *,
        expect_error: str | bool = False,
        expect_fields: Any = None,
        expect_runs: bool = False,
        user: str | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> "Case":
        """From a caller's own values. What is wrong inside `input` makes a failed run, so it is not checked here."""
        if not isinstance(input, Mapping | None):
            given = type(input).__name__
            raise ToolkilnError(f'The input has the type {given}. Give an object of arguments, like {{"a": 1}}.')
        stated = _stated(expect, expect_error, expect_fields, expect_runs)
        asked: dict[str, Any] = {"input": dict(input or {}), **_setting(user, state)}
        if not stated:
            return cls.model_construct(**asked)
        if len(stated) > 1:
            raise ToolkilnError("Give only one of expect, expect_error, expect_fields and expect_runs.")
        [(kind, expect)] = stated.items()
        if problem := problem_with(expect, limits.RESULT_BYTES):
            raise ToolkilnError(f"The expected value {problem}. Give it as the JSON that the tool would return.")
        return cls.model_construct(**asked, expect=as_expected(expect), has_expect=True, kind=kind)

    @property
    def key(self) -> str:
        """Equal for equal inputs, however their numbers and keys were written."""
        return digest_of(_canonical([self.input, self.setting] if self.setting else self.input))

    @property
    def setting(self) -> dict[str, Any]:
        """Its user and its state, where it has them."""
        return {name: value for name, value in (("user", self.user), ("state", self.state)) if value}

    @property
    def fingerprint(self) -> str:
        """Like `key`, but for the expectation too."""
        return digest_of(_canonical(self.as_keywords()))

    def is_met_by(self, result: Any, failure: Failure | None, error: str | None, *, fits: bool) -> bool | None:
        """None if nothing is expected. `fits` says whether the input's names fit the tool's signature."""
        if not self.has_expect:
            return None
        if self.kind == "error":
            # A value that validation refuses is an error of the tool's own. A misnamed argument or a timeout is not.
            is_own = failure == "exception" or (failure == "arguments" and fits)
            return is_own and mentions(without_lines(error or ""), self.expect)
        if failure or self.kind == "runs":
            return not failure
        return matches(result, self.expect, only_its_fields=self.kind == "fields")

    def expects_the_same(self, other: "Case") -> bool:
        return self.kind == other.kind and digest_of(_canonical(self.expect)) == digest_of(_canonical(other.expect))

    def covers(self, other: "Case") -> bool:
        """Whether whatever meets this expectation meets the other's too."""
        if "error" in (self.kind, other.kind):
            return self.kind == other.kind and mentions(self.expect or "", other.expect)
        is_part = other.kind == "fields" and matches(self.expect, other.expect, only_its_fields=True)
        return other.kind == "runs" or is_part or self.expects_the_same(other)

    def renamed(self, renames: Mapping[str, str]) -> Self:
        """With each old parameter name replaced by its new one."""
        if any(renames.get(name) in self.input for name in self.input):
            return self
        return self.model_copy(update={"input": {renames.get(name, name): v for name, v in self.input.items()}})

    def as_keywords(self) -> dict[str, Any]:
        """As `of` takes it, and as a file of examples holds it."""
        asked = {"input": self.input, **self.setting}
        if not self.has_expect:
            return asked
        if self.kind == "value":
            return asked | {"expect": self.expect}
        return asked | {f"expect_{self.kind}": self.expect or True}

    @property
    def expectation(self) -> str:
        return _expectation(self.kind, self.expect) if self.has_expect else ""


class Example(Case):
    """A case that the user confirmed. Every published revision passes all of its tool's examples."""

    id: int
    has_expect: bool = Field(default=True, exclude=True)

    def in_words(self) -> str:
        return f"example {self.id}: {show(self.input)}{_in_words(self.user, self.state)} should give {self.expectation}"


class Run(Value):
    tool: str
    version: int | None
    input: dict[str, Any]
    user: str | None = if_any()
    starting_state: dict[str, Any] | None = if_any()
    """A test's."""
    ok: bool
    matched: bool | None
    expect: Any
    expect_kind: Kind | None = None
    result: Any
    files: tuple[ReturnedFile, ...] = ()
    error: str | None
    failure: Failure | None
    is_slip: bool = False
    """The tool did not mean this error, so no example may expect it."""
    output: str
    duration_ms: float
    peak_memory_mb: float | None
    hosts: tuple[str, ...]
    blocked: tuple[str, ...] = ()
    """Hosts that the tool asked for and was refused."""
    requests: tuple[Asked, ...] = ()
    """A test's HTTP requests."""
    held: Held | None = None
    """The write at which a test stopped, unsent."""
    not_sent: bool = False
    """A write was answered with a reply that the user supplied, and never reached its server."""
    masked: tuple[str, ...] = ()
    """The secrets whose names stand in place of their values, in the result, the error or the output."""
    sandbox: Mode | None
    replaced: Example | None = None
    """The example that this test corrected, by expecting something else of the same input."""

    @classmethod
    def outside(cls, tool: str, input: dict[str, Any], **fields: Any) -> "Run":
        """A call that no sandbox ran: a remote tool's, or one that was refused. Give `result`, or `error`."""
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        blank = dict.fromkeys(required) | {"output": "", "duration_ms": 0, "hosts": ()}
        return cls.model_validate(blank | {"tool": tool, "input": input, "ok": not fields.get("error")} | fields)

    def as_case(self, expect: Any = Nothing.EXPECTED, **expectation: Any) -> Case:
        return Case.of(self.input, expect, user=self.user, state=self.starting_state, **expectation)

    @property
    def is_of_a_script(self) -> bool:
        """Or of another built-in, but those print nothing."""
        return self.version is None and self.sandbox is not None

    @property
    def passed(self) -> bool:
        """An expected error passes too, although it is not `ok`."""
        return self.ok if self.matched is None else self.matched

    @property
    def expectation(self) -> str:
        return "" if self.matched is None else _expectation(self.expect_kind or "value", self.expect)

    @property
    def outcome(self) -> str:
        """The result or the error, in short."""
        return show(self.result) if self.ok else f"error: {without_lines(self.error or '')[:300]}"

    @property
    def masking(self) -> str:
        """What to tell whoever gets the result, if anything in it was masked."""
        return f"Masked as secret: {', '.join(self.masked)}. Such a name in brackets is not the real value."

    @property
    def files_in_words(self) -> str:
        return ", ".join(file.in_words() for file in self.files)

    @property
    def notes_for_a_model(self) -> list[str]:
        """Beside the result. A file's data would only fill its context."""
        files = [f"Files, which go to the user: {self.files_in_words}"] if self.files else []
        return [*files, self.masking] if self.masked else files

    @property
    def as_call(self) -> str:
        return f"{self.tool}({show_arguments(self.input)}){_in_words(self.user, self.starting_state)}"

    def with_what_it_reached(self) -> "Run":
        """A failed call may have done its work all the same, and its caller is about to decide on a retry."""
        if self.ok or not self.hosts:
            return self
        reached = f"It had reached {', '.join(self.hosts)}, so see what was done there before any second call."
        return self.model_copy(update={"error": f"{self.error}\n{reached}"})

    def in_words(self) -> str:
        verdict = {True: ", as expected", False: f", but {self.expectation} was expected", None: ""}[self.matched]
        if self.ok:
            text = f"{self.as_call} returned {show(self.result, 1000)}{verdict}"
        elif self.held:
            text = f"{self.as_call} stopped at a write. {self.error}"
        else:
            is_other_error = self.expect_kind == "error" and not self.is_slip
            text = f"{self.as_call} failed{verdict if is_other_error else ''}: {self.error}"
        if self.files:
            text += f"\nFiles: {self.files_in_words}"
        if self.not_sent:
            text += "\nNot sent: the reply was supplied, so the service has not seen this request."
        elif any(asked.how == "replayed" for asked in self.requests):
            text += "\nReplayed from a recording, with no network."
        if self.masked:
            text += f"\n{self.masking}"
        return f"{text}\nThis replaces {self.replaced.in_words()}." if self.replaced else text


def without_lines(error: str) -> str:
    """An error's own words, without the tool's lines that are quoted below it."""
    return error.partition("\n  line ")[0]


def _setting(user: object, state: object) -> dict[str, Any]:
    if state is not None and not isinstance(state, Mapping):
        raise ToolkilnError('The starting state is an object, like {"cart": []}.')
    if state and (problem := problem_with(dict(state), limits.STATE_BYTES)):
        raise ToolkilnError(f"The starting state {problem}. Give it as the JSON that the tool would have kept.")
    return {"user": None if user is None else checked_user(user), "state": dict(state) if state else None}


def _in_words(user: str | None, state: dict[str, Any] | None) -> str:
    return f" for the user {show(user)}" * bool(user) + f" from the state {show(state)}" * bool(state)


def _stated(expect: Any, error: Any, fields: Any, runs: Any) -> dict[Kind, Any]:
    stated: dict[Kind, Any] = {} if expect is Nothing.EXPECTED else {"value": expect}
    if not isinstance(error, str | bool | None) or not isinstance(runs, bool | None):
        raise ToolkilnError("expect_error is true, or words that the error must contain. expect_runs is true or false.")
    if error or error == "":
        stated["error"] = (error.strip() or None) if isinstance(error, str) else None
    if fields is not None:
        if not (fields and isinstance(fields, dict | list)):
            raise ToolkilnError('expect_fields is an object of the fields that must match, like {"plan": "pro"}.')
        stated["fields"] = fields
    if runs:
        stated["runs"] = None
    return stated


def _expectation(kind: Kind, expect: Any) -> str:
    match kind:
        case "value":
            return show(expect)
        case "fields":
            return f"a result with {show(expect)}"
        case "error":
            return f"an error that says {show(expect)}" if expect else "an error"
        case "runs":
            return "any result"


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
