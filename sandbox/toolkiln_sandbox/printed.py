"""What a run prints. Its start is kept, and too much of it ends the run."""

import select

from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import RunFailed
from toolkiln_sandbox.providers import Stream

_CHUNK = 256 * limits.KB


class Printed:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._kept = bytearray()
        self._total = 0

    def read(self) -> bool:
        """False at the end of the stream."""
        chunk = self._stream.recv(_CHUNK)
        self._kept += chunk[: limits.OUTPUT_KEPT_BYTES - len(self._kept)]
        self._total += len(chunk)
        if self._total > limits.OUTPUT_BYTES:
            limit = limits.OUTPUT_BYTES // limits.MB
            raise RunFailed("limit", f"The tool printed past the output limit of {limit} MB. Print less.")
        return bool(chunk)

    def read_the_rest(self) -> None:
        """What has arrived, without waiting for more."""
        poller = select.poll()
        poller.register(self._stream.fileno(), select.POLLIN)
        while poller.poll(0) and self.read():
            pass

    def text(self) -> str:
        text = self._kept.decode(errors="replace")
        if self._total <= limits.OUTPUT_KEPT_BYTES:
            return text
        # Cut between words where possible, since half a secret would get past redaction.
        last_gap = max(text.rfind("\n"), text.rfind(" "))
        kept = text[:last_gap] if last_gap > len(text) // 2 else text
        return f"{kept}\n[cut at the output limit of {limits.OUTPUT_KEPT_BYTES // limits.KB} KB]"
