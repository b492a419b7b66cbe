"""What a look is aimed at, and what it brings back."""

from toolkiln.domain.base import Value
from toolkiln.domain.grants import Grants

SCRATCH = "scratch code"


class Target(Value):
    label: str
    """As people and the author are shown it."""
    kind: str
    """`url`, `path`, `script`, or the engine of a database."""
    where: str
    """The URL, the real path, the code, or the connection's name. [NAME] stands for a credential."""
    headers: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it
    grants: Grants
    besides: Grants = Grants()
    """What belongs to the target, and so needs no leave of its own."""


class Sight(Value):
    target: str
    text: str
    ok: bool
    code: str | None = None
