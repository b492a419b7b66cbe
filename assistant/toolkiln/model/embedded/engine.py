"""llama.cpp's server, in a process of its own.

There it cannot write over the TUI, hold the interpreter while it loads, or take toolkiln down with it.
It exits when its standard input closes, so it never outlives toolkiln.
"""

import os
import re
import secrets
import select
import subprocess
import sys
import tempfile
import threading
from importlib.metadata import version
from pathlib import Path

from toolkiln.domain.errors import ModelError

CONTEXT_TOKENS = 8192
_READY = "listening at "
_POLL_SECONDS = 0.1
_LONGEST_HEADER = 2**24
# In a GGUF file, the key and the code for a string come before the string's length and bytes.
_TEMPLATE_KEY = b"tokenizer.chat_template\x08\0\0\0"
_TUNING = {
    # Threads that spin for long crawl on a busy machine, and those that sleep at once are slow to wake.
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "3000",
    # Each token reads every weight, which is quicker from huge pages.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


class Engine:
    def __init__(self, model: Path, slots: Path, cancel: threading.Event) -> None:
        self.key, self.slots = secrets.token_hex(16), slots
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(model), str(slots)],
                env=_TUNING | dict(os.environ),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )
            if address := self._wait_for_address(cancel):
                file = model.stat()
                self.address = address
                self.identity = f"{model} {file.st_size} {file.st_mtime_ns} {version('xllamacpp')}"
                return
            self.close()
            log.seek(0)
            complaint = " ".join(log.read().decode(errors="replace").splitlines()[-2:])[-300:]
        raise ModelError(
            f"The embedded engine could not load {model} ({complaint or 'it stopped'}). "
            "Check that it is a whole GGUF file and that there is memory for it, or set another TOOLKILN_MODEL."
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _wait_for_address(self, cancel: threading.Event) -> str | None:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin is not None
        assert stdout is not None
        # Sent here, because other users can read a command line.
        stdin.write(f"{self.key}\n".encode())
        while not cancel.is_set():
            if select.select([stdout], [], [], _POLL_SECONDS)[0]:
                if not (line := stdout.readline().decode(errors="replace")):
                    break
                if line.startswith(_READY):
                    return line.removeprefix(_READY).strip()
        return None


def _chat_template(model: str) -> str:
    """The model's own, with today's date left out on request: a prompt that holds it is new each day."""
    # The `gguf` package takes seconds to get past the vocabulary.
    with Path(model).open("rb") as file:
        entry = file.read(_LONGEST_HEADER).partition(_TEMPLATE_KEY)[2]
    template = entry[8 : 8 + int.from_bytes(entry[:8], "little")].decode(errors="replace")
    undated, dates = re.subn(r"strftime_now\([^()]*\)", r'("unknown" if is_undated else \g<0>)', template)
    return undated if dates else ""


def _serve(model: str, slots: str) -> None:
    import psutil
    import xllamacpp

    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    params = xllamacpp.CommonParams()
    params.model.path = model
    params.api_keys = [sys.stdin.readline().strip()]
    params.n_ctx, params.n_parallel, params.verbosity, params.ui = CONTEXT_TOKENS, 1, 1, False
    params.cache_ram_mib, params.slot_save_path = 512, slots + os.sep
    params.chat_template = _chat_template(model)
    # Progress is told, and a cancelled request dropped, only between batches.
    params.n_batch = params.n_ubatch = 64
    params.warmup = False
    # Generation is bound by memory, so it gains nothing from more threads than cores.
    params.cpuparams.n_threads = min(usable, max(psutil.cpu_count(logical=False) or usable, 4))
    params.cpuparams_batch.n_threads = usable
    server = xllamacpp.Server(params)
    os.write(1, f"\n{_READY}{server.listening_address}\n".encode())
    os.dup2(2, 1)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
