"""Watches one child from job to reply. Everything that the child sends is untrusted."""

import contextlib
import select
import signal
import threading
import time
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from toolkiln_sandbox import limits
from toolkiln_sandbox.egress import Egress
from toolkiln_sandbox.fork_server import Child
from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.outcome import CANCELLED, Failure, Outcome, RunFailed
from toolkiln_sandbox.policy import Policy, Surroundings
from toolkiln_sandbox.printed import Printed
from toolkiln_sandbox.switchboard import Switchboard
from toolkiln_sandbox.values import problem_with
from toolkiln_sandbox.watchdog import Watchdog

_TICK_SECONDS = 0.02
_CHUNK = 256 * limits.KB
_ENVELOPE_BYTES = 200
_LAST_REQUESTS_SECONDS = 2
_FORGED = "The tool wrote into the sandbox's own channel."


class _Message(BaseModel):
    connect: tuple[str, int] | None = None
    is_mail: bool = False
    secure: tuple[str, str | None, bool] | None = None
    call: tuple[str, dict[str, Any]] | None = None
    readings: dict[str, list[int | float]] | None = None
    value: Any = None
    state: dict[str, Any] | None = None
    failure: Literal["arguments", "load", "exception", "result", "limit"] | None = None
    error: str | None = None
    line: int | None = None
    is_slip: bool = False
    faults: list[str] = []
    unset: list[str] = []
    peak_memory: int | None = Field(None, ge=0, lt=2**50)


class Supervisor:
    def __init__(
        self, child: Child, policy: Policy, around: Surroundings, egress: Egress, cancel: threading.Event | None
    ) -> None:
        self._child, self._policy, self._around, self._cancel = child, policy, around, cancel
        self._nested_calls = 0
        self._switchboard = Switchboard(egress, policy, around.mediator)
        self._watchdog = Watchdog(child.pid, child.scratch, policy.memory_mb)
        self._inbox = bytearray()
        self._printed = Printed(child.output)
        self._started = time.monotonic()

    def outcome(self) -> Outcome:
        failure: Failure | None
        try:
            reply = self._await_reply()
            failure, error = reply.failure, reply.error
        except RunFailed as stopped:
            reply = _Message(peak_memory=self._watchdog.peak_memory())
            self._child.kill()
            failure, error = stopped.failure, str(stopped)
        seconds = time.monotonic() - self._started
        if self._switchboard.relay:
            failure, error = self._after_relay(failure, error, reply)
        with contextlib.suppress(BlockingIOError, RunFailed):
            while self._printed.read():
                pass
        if (faults := self._faults(reply, failure)) and failure != "load":
            failure, error = failure or "result", "\n".join([*faults, *filter(None, [error])])
        return Outcome(
            value=None if failure else reply.value,
            failure=failure,
            error=(error or failure) if failure else None,
            line=reply.line,
            output=self._printed.text(),
            seconds=seconds,
            peak_memory_mb=round(reply.peak_memory / limits.MB, 1) if reply.peak_memory else None,
            contacted=tuple(self._switchboard.contacted),
            blocked=tuple(self._switchboard.blocked),
            is_slip=failure == "exception" and (reply.is_slip or bool(faults)),
            state=None if failure else reply.state,
        )

    def _faults(self, reply: _Message, failure: Failure | None) -> list[str]:
        """What kept the tool from its job, whether or not it let that show. Only a test fails for this alone."""
        if not (failure or self._policy.is_test):
            return []
        blocked = [f"Blocked: {why}" for why in self._switchboard.blocked.values()]
        variables = [
            f"The tool reads the variable {name}, which is set outside the sandbox and which the tool is not given. "
            f'Add "{name}" to `credentials` under [tool.toolkiln]. If it is not stored yet, run '
            f"`toolkiln credentials set {name} --plain`, without --plain if it is a secret."
            for name in reply.unset
            if name in self._policy.withheld
        ]
        return [*blocked[:5], *variables[:5], *reply.faults[:5]]

    def _after_relay(
        self, failure: Failure | None, error: str | None, reply: _Message
    ) -> tuple[Failure | None, str | None]:
        relay = self._switchboard.relay
        assert relay is not None
        ended_by_itself = failure == reply.failure
        relay.close(_LAST_REQUESTS_SECONDS if ended_by_itself else 0)
        if relay.withheld and failure != "cancelled":
            return relay.withheld.failure, str(relay.withheld)
        return failure, failure and "\n".join([*list(relay.troubles)[:5], error or ""])

    def _await_reply(self) -> _Message:
        channel, output = self._child.channel.fileno(), self._child.output.fileno()
        poller = select.poll()
        poller.register(channel, select.POLLIN)
        poller.register(output, select.POLLIN)
        next_check = self._started + _TICK_SECONDS
        while True:
            for descriptor, _ in poller.poll(_TICK_SECONDS * 1000):
                if descriptor == channel:
                    if reply := self._read_channel():
                        return reply
                elif not self._printed.read():
                    poller.unregister(output)
            if time.monotonic() >= next_check:
                self._check_limits()
                next_check = time.monotonic() + _TICK_SECONDS

    def _check_limits(self) -> None:
        if self._cancel and self._cancel.is_set():
            raise RunFailed("cancelled", CANCELLED)
        if (relay := self._switchboard.relay) and relay.withheld:
            raise relay.withheld
        if time.monotonic() - self._started > self._policy.timeout:
            raise RunFailed(
                "limit",
                f"The tool timed out: it went past its time limit of {self._policy.timeout:g} s. "
                "Make it faster, or raise `timeout` under [tool.toolkiln].",
            )
        if breach := self._watchdog.breach():
            raise RunFailed("limit", breach)

    def _read_channel(self) -> _Message | None:
        try:
            chunk = self._child.channel.recv(_CHUNK)
        except ConnectionError:
            chunk = b""
        if not chunk:
            raise RunFailed("crash", self._cause_of_death())
        self._inbox += chunk
        while (message := self._next_message()) and (message.connect or message.secure or message.call):
            if message.readings and self._around.course:
                self._around.course.readings.update(message.readings)
            if message.call:
                self._make_call(*message.call)
            elif not self._put_through(message):
                raise RunFailed("limit", f"The tool went past the limit of {limits.CONNECTIONS:,} connections.")
        if message and (problem := problem_with(message.value, limits.RESULT_BYTES)):
            raise RunFailed("result", f"The result {problem}.")
        if message and message.state and (problem := problem_with(message.state, limits.STATE_BYTES)):
            raise RunFailed("result", f"The tool's state {problem}. Keep less in it.")
        return message

    def _put_through(self, message: _Message) -> bool:
        if message.secure:
            return self._switchboard.secure(self._child.channel, *message.secure)
        assert message.connect is not None
        return self._switchboard.request(self._child.channel, *message.connect, is_mail=message.is_mail)

    def _make_call(self, name: str, arguments: dict[str, Any]) -> None:
        self._nested_calls += 1
        if self._around.on_call is None or name not in self._around.functions:
            raise RunFailed("crash", _FORGED)
        if self._nested_calls > limits.NESTED_CALLS:
            raise RunFailed("limit", f"The code went past the limit of {limits.NESTED_CALLS} calls to tools.")
        self._check_limits()
        reply = self._around.on_call(name, arguments)
        # Code that never reads the reply must not hold the host past its time limit.
        self._child.channel.settimeout(max(self._started + self._policy.timeout - time.monotonic(), _TICK_SECONDS))
        with contextlib.suppress(OSError):
            wire.send(self._child.channel, reply)
        self._check_limits()

    def _next_message(self) -> _Message | None:
        if len(self._inbox) < wire.HEADER_BYTES:
            return None
        size = int.from_bytes(self._inbox[: wire.HEADER_BYTES])
        if size > limits.RESULT_BYTES + _ENVELOPE_BYTES:
            limit = limits.RESULT_BYTES // limits.MB
            raise RunFailed("limit", f"The result went past the size limit of {limit} MB. Return less.")
        end = wire.HEADER_BYTES + size
        if len(self._inbox) < end:
            return None
        body = self._inbox[wire.HEADER_BYTES : end]
        del self._inbox[:end]
        try:
            return _Message.model_validate_json(body)
        except ValidationError:
            raise RunFailed("crash", _FORGED) from None

    def _cause_of_death(self) -> str:
        code = self._child.kill()
        if code is None:
            return "The sandbox's server stopped during the run."
        how = f"was stopped by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        return (
            f"The tool's process {how} before it returned. Native code often does that "
            f"at the memory limit ({self._policy.memory_mb} MB)."
        )
