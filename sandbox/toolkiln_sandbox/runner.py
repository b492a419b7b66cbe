"""The sandbox: each run gets a fresh, confined process from a provider."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Self

from toolkiln_sandbox import limits
from toolkiln_sandbox.network import proxies
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.outcome import CANCELLED, Outcome
from toolkiln_sandbox.policy import Policy, Program, Surroundings
from toolkiln_sandbox.providers import NotStarted, Provider
from toolkiln_sandbox.slots import Slots
from toolkiln_sandbox.supervisor import Supervisor
from toolkiln_sandbox.values import problem_with


class Sandbox:
    """Safe to share between threads. Setting a run's `cancel` event kills its process."""

    def __init__(
        self, provider: Provider, egress: Egress | None = None, *, concurrency: int = 8, queue: int = 128
    ) -> None:
        self._provider, self._egress = provider, egress or Egress()
        self._slots = Slots(concurrency, queue)
        self._this_thread = threading.local()

    def describe(self, program: Program, policy: Policy, cancel: threading.Event | None = None) -> Outcome:
        """Load the program; the outcome's value is the JSON Schema of its input."""
        return self._run(program, None, policy, Surroundings(), cancel)

    def call(
        self,
        program: Program,
        arguments: Mapping[str, Any],
        policy: Policy,
        cancel: threading.Event | None = None,
        around: Surroundings | None = None,
    ) -> Outcome:
        arguments = dict(arguments)
        if problem := problem_with(arguments, limits.INPUT_BYTES):
            return Outcome(failure="arguments", error=f"Bad arguments: the input {problem}.")
        return self._run(program, arguments, policy, around or Surroundings(), cancel)

    def close(self) -> None:
        self._provider.close()
        self._egress.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(
        self,
        program: Program,
        arguments: dict[str, Any] | None,
        policy: Policy,
        around: Surroundings,
        cancel: threading.Event | None,
    ) -> Outcome:
        if around.mediator.relays or (policy.hosts and (not self._provider.hands_in_sockets or proxies.are_set())):
            program = replace(program, is_relayed=True)
        job = {
            "code": program.code,
            "entry": program.entry,
            "arguments": arguments,
            "environment": _time_zone() | dict(policy.environment),
            "read": dict(policy.read),
            "is_test": policy.is_test,
            "memory_mb": policy.memory_mb,
            "out_of_memory": limits.out_of_memory(policy.memory_mb),
            "state": around.state,
            "user": around.user,
            "call_id": around.call_id,
            "relayed": program.is_relayed,
            "functions": dict(around.functions),
            "course": around.course and vars(around.course),
            "only_check": around.only_check,
            "agreed": around.agreed,
        }
        with self._slot(policy.owner, cancel) as admitted:
            if not admitted:
                return Outcome(failure="cancelled", error=CANCELLED)
            with suppress(NotStarted):
                return self._deliver(job, program, policy, around, cancel)
            return self._deliver(job, program, policy, around, cancel)

    def _deliver(
        self,
        job: dict[str, Any],
        program: Program,
        policy: Policy,
        around: Surroundings,
        cancel: threading.Event | None,
    ) -> Outcome:
        with self._provider.start(program, policy, cancel) as process:
            return Supervisor(process, policy, around, self._egress, cancel, self._provider).outcome(job)

    @contextmanager
    def _slot(self, owner: str, cancel: threading.Event | None) -> Iterator[bool]:
        if getattr(self._this_thread, "has_slot", False):
            # A nested call uses its parent's slot. Waiting for another could deadlock.
            yield True
            return
        with self._slots.taken(owner, cancel) as admitted:
            self._this_thread.has_slot = admitted
            try:
                yield admitted
            finally:
                self._this_thread.has_slot = False


def _time_zone() -> dict[str, str]:
    """By name where this machine's has one, since the tool may run on another."""
    if "TZ" in os.environ:
        return {"TZ": os.environ["TZ"]}
    with suppress(OSError):
        if zone := os.readlink("/etc/localtime").partition("zoneinfo/")[2]:  # noqa: PTH115
            return {"TZ": zone}
    return {}
