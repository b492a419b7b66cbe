"""Watches one process from job to reply. Everything that it sends is untrusted."""

import contextlib
import re
import select
import signal
import threading
import time
from functools import partial
from typing import Any

from toolkiln_sandbox import limits
from toolkiln_sandbox.channel import FORGED, Channel, Message
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.network.outlet import Outlet
from toolkiln_sandbox.outcome import CANCELLED, Failure, Outcome, RunFailed
from toolkiln_sandbox.policy import Policy, Surroundings
from toolkiln_sandbox.printed import Printed
from toolkiln_sandbox.providers import NotStarted, Process, Provider
from toolkiln_sandbox.switchboard import Switchboard
from toolkiln_sandbox.values import problem_with

_TICK_SECONDS = 0.02
_LAST_REQUESTS_SECONDS = 2
_LAST_WORDS_OF_MEMORY = re.compile(r"(?m)^(# Fatal .*out of memory|memory allocation of \d+ bytes failed)")


class Supervisor:
    def __init__(
        self,
        process: Process,
        policy: Policy,
        around: Surroundings,
        egress: Egress,
        cancel: threading.Event | None,
        provider: Provider,
    ) -> None:
        self._process, self._policy, self._around, self._cancel = process, policy, around, cancel
        self._started = time.monotonic()
        self._nested_calls = 0
        self._files: dict[str, bytearray] = {}
        self._channel, self._printed = Channel(process, around.bulk), Printed(process.output)
        self._outlet = Outlet(egress, policy, self._started)
        self._switchboard = Switchboard(self._channel, around.mediator, self._outlet, policy, provider)

    def outcome(self, job: dict[str, Any]) -> Outcome:
        try:
            self._channel.send(job)
        except OSError as cause:
            raise NotStarted("The sandbox's process stopped before the run. Try again.") from cause
        failure: Failure | None
        patience = 0
        try:
            reply = self._await_reply()
            reply.peak_memory = reply.peak_memory or self._process.peak_memory()
            failure, error, patience = reply.failure, reply.error, _LAST_REQUESTS_SECONDS
        except RunFailed as stopped:
            reply = Message(peak_memory=self._process.peak_memory())
            self._process.kill()
            failure, error = stopped.failure, str(stopped)
        finally:
            seconds = time.monotonic() - self._started
            self._switchboard.close(patience)
        failure, error = self._explained(failure, error)
        with contextlib.suppress(RunFailed):
            self._printed.read_the_rest()
        if (faults := self._faults(reply, failure)) and failure != "load":
            failure, error = failure or "result", "\n".join([*faults, *filter(None, [error])])
        return Outcome(
            value=None if failure else reply.value,
            files={} if failure else {name: bytes(data) for name, data in self._files.items()},
            failure=failure,
            error=(error or failure) if failure else None,
            line=reply.line,
            output=self._printed.text(),
            seconds=seconds,
            peak_memory_mb=round(reply.peak_memory / limits.MB, 1) if reply.peak_memory else None,
            contacted=tuple(self._outlet.contacted),
            blocked=tuple(self._switchboard.blocked),
            stripped=tuple(self._outlet.stripped),
            is_slip=failure == "exception" and (reply.is_slip or bool(faults)),
            state=None if failure else reply.state,
        )

    def _faults(self, reply: Message, failure: Failure | None) -> list[str]:
        """What kept the tool from its job, whether or not it let that show. Only a test fails for this alone."""
        if not (failure or self._policy.is_test):
            return []
        blocked = [f"Blocked: {why}" for why in list(self._switchboard.blocked.values())]
        variables = [
            f"The tool reads the variable {name}, which is set outside the sandbox and which the tool is not given. "
            f'Add "{name}" to `credentials` under [tool.toolkiln]. If it is not stored yet, run '
            f"`toolkiln credentials set {name} --plain`, without --plain if it is a secret."
            for name in reply.unset
            if name in self._policy.withheld
        ]
        return [*blocked[:5], *variables[:5], *reply.faults[:5]]

    def _explained(self, failure: Failure | None, error: str | None) -> tuple[Failure | None, str | None]:
        if (stop := self._switchboard.stop) and failure != "cancelled":
            if not isinstance(stop, RunFailed):
                raise stop
            return stop.failure, str(stop)
        return failure, failure and "\n".join([*list(self._outlet.troubles)[:5], error or ""])

    def _await_reply(self) -> Message:
        channel, output = self._process.channel.fileno(), self._process.output.fileno()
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
        if self._switchboard.stop:
            raise self._switchboard.stop
        if time.monotonic() - self._started > self._policy.timeout:
            raise RunFailed(
                "limit",
                f"The tool timed out: it went past its time limit of {self._policy.timeout:g} s. "
                "Make it faster, or raise `timeout` under [tool.toolkiln].",
            )
        if breach := self._process.breach():
            raise RunFailed("limit", breach)

    def _read_channel(self) -> Message | None:
        if not self._channel.read():
            raise self._death()
        while taken := self._channel.take():
            message, attached = taken
            if message.readings and self._around.course:
                self._around.course.add(message.readings)
            if message.returned:
                self._take_piece(message.returned, attached)
            elif not message.id:
                return _checked(message)
            elif message.call:
                self._make_call(message.id, *message.call)
            else:
                self._switchboard.take(message, attached)
        return None

    def _take_piece(self, name: str, piece: bytes) -> None:
        self._files.setdefault(name, bytearray()).extend(piece)
        if len(self._files) > limits.FILES or sum(map(len, self._files.values())) > limits.FILES_BYTES:
            raise RunFailed("limit", limits.TOO_MANY_FILES)

    def _make_call(self, id: int, name: str, arguments: dict[str, Any]) -> None:
        """In this thread, which holds the run's slot."""
        self._nested_calls += 1
        if self._around.on_call is None or name not in self._around.functions:
            raise RunFailed("crash", FORGED)
        if self._nested_calls > limits.NESTED_CALLS:
            raise RunFailed("limit", f"The code went past the limit of {limits.NESTED_CALLS} calls to tools.")
        self._check_limits()
        reply = self._around.on_call(name, arguments)
        self._check_limits()
        self._switchboard.answer(id, partial(self._channel.send, reply | {"id": id}))

    def _death(self) -> RunFailed:
        code = self._process.kill()
        if code is None:
            return RunFailed("crash", "The sandbox's server or worker stopped during the run.")
        self._printed.read_the_rest()
        if _LAST_WORDS_OF_MEMORY.search(self._printed.text()):
            return RunFailed("limit", limits.out_of_memory(self._policy.memory_mb))
        how = f"was stopped by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        return RunFailed(
            "crash",
            f"The tool's process {how} before it returned. Native code often does that "
            f"at the memory limit ({self._policy.memory_mb} MB).",
        )


def _checked(reply: Message) -> Message:
    if problem := problem_with(reply.value, limits.RESULT_BYTES):
        raise RunFailed("result", f"The result {problem}.")
    if reply.state and (problem := problem_with(reply.state, limits.STATE_BYTES)):
        raise RunFailed("result", f"The tool's state {problem}. Keep less in it.")
    return reply
