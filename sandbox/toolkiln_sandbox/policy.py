"""What one run may use and touch."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from toolkiln_sandbox import limits
from toolkiln_sandbox.slots import Bulk
from toolkiln_sandbox.traffic import Mediator

Mode = Literal["kernel", "wasm", "remote", "process"]
RuntimeName = Literal["python", "deno"]
Clock = Literal["time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns"]


@dataclass(frozen=True)
class Program:
    """Screened code and what it needs in order to load."""

    code: str
    entry: str
    """The function to call. Empty for a script, whose result is its last expression."""
    imports: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """Exact versions, as the runtime spells them."""
    runtime: RuntimeName = "python"
    is_relayed: bool = False
    """Some of its requests may leave as messages. The sandbox works that out."""


@dataclass(frozen=True)
class Policy:
    timeout: float = 30
    memory_mb: int = 256
    hosts: tuple[str, ...] = ()
    internal_hosts: tuple[str, ...] = ()
    """The `hosts` that were approved as internal, and so may resolve to a private address."""
    read: Mapping[str, str] = field(default_factory=dict)
    """Each readable path as the tool spells it, and the real path behind it."""
    skips_hidden: bool = False
    """It passes over a folder's hidden files, so a worker need not be sent them."""
    copies: str | None = None
    """On a worker: the folder that stands for the caller's root, and holds those."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    owner: str = ""
    """Whose share of the slots it counts against."""
    is_test: bool = False
    """A run that returns still fails if it did not really do its job."""
    withheld: Collection[str] = ()
    """The variables that the operator has set and the tool is not given. Not even their names enter the sandbox."""


@dataclass(frozen=True)
class Course:
    """A run that is given the same course again draws the same random values, and reads the same times."""

    seed: str
    readings: dict[str, list[int | float]] = field(default_factory=dict)
    """Each clock's readings up to the run's latest message. They are updated in place."""
    stays_past: bool = False
    """After the last of them a clock goes on from there, and not from the present."""

    def add(self, new: Mapping[Clock, list[int | float]]) -> None:
        for clock, readings in new.items():
            kept = self.readings.setdefault(clock, [])
            kept += readings[: limits.CLOCK_READINGS - len(kept)]


@dataclass(frozen=True)
class Surroundings:
    """What a run has besides its arguments."""

    state: dict[str, Any] = field(default_factory=dict)
    """What `ToolContext` starts with."""
    user: str = ""
    call_id: str = ""
    functions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names that a script may call, each with its parameters."""
    on_call: Callable[[str, dict[str, Any]], dict[str, Any]] | None = None
    """Answers such a call with a `result` or an `error`, outside the sandbox. If it raises, the run is killed."""
    course: Course | None = None
    only_check: bool = False
    """Do not call the tool. The outcome's value is the arguments that it would get, defaults included."""
    agreed: dict[str, Any] | None = None
    """What such a check gave. The tool gets exactly that, or is not called."""
    mediator: Mediator = Mediator()  # noqa: RUF009 - it holds nothing
    """Answers the run's requests and queries."""
    bulk: Bulk | None = None
    """The caller closes it once it has dealt with the result."""
