"""What passes between a caller and a worker, over one WebSocket for each run.

The caller sends an `Order`, a parcel if that grants files, and then the bytes of the run's channel. Any more text
means "kill it". The worker sends `Report`s as text, and the run's two streams as bytes that start with a mark.
"""

from importlib.metadata import version

from pydantic import BaseModel

from toolkiln_sandbox import limits
from toolkiln_sandbox.policy import RuntimeName

RUNS, HEALTH = "/runs", "/health"
VERSION_HEADER = "Toolkiln-Version"
NESTED_HEADER = "Toolkiln-Nested"
"""A run in hand waits for this one, so to refuse it as one too many could stall them all."""
CHANNEL, OUTPUT = b"c", b"o"
LARGEST = 2 * limits.PARCEL_BYTES


def own_version() -> str:
    """A job's form is not kept from one release to the next, so both ends must run the same."""
    return version("toolkiln")


class Order(BaseModel):
    """What a process is started with. Its code, arguments and variables follow on the channel."""

    runtime: RuntimeName
    imports: tuple[str, ...]
    packages: tuple[str, ...]
    is_relayed: bool
    read: dict[str, str]
    memory_mb: int
    timeout: float


class Report(BaseModel):
    is_ready: bool = False
    is_busy: bool = False
    refusal: str | None = None
    breach: str | None = None
    peak_memory: int | None = None
    has_ended: bool = False
    exit_code: int | None = None
