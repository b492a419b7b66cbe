"""All that a connection depends on, and how one fails."""

from collections.abc import Callable
from dataclasses import dataclass, field

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.servers import Server
from toolkiln.masking.redaction import Redactor
from toolkiln_sandbox import limits
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.outcome import Failure

# A result usually comes twice, as text and as structured content.
MESSAGE_BYTES = 3 * limits.RESULT_BYTES
TOO_LARGE = f"sent a message past the limit of {MESSAGE_BYTES // limits.MB} MB"


Session = tuple[str, tuple[str, str | None]]


@dataclass(frozen=True)
class Endpoint:
    server: Server
    actor: tuple[str, str | None]
    """With the end user."""
    egress: Egress
    secrets: dict[str, str] = field(repr=False)
    inline: dict[str, str] = field(repr=False, default_factory=dict)
    """The secrets in the server's URL or command."""
    connection: ConnectionOptions | None = None
    secret_for: Callable[[str | None], str] | None = field(default=None, compare=False)
    """Gives what the connection sends. It is told the token that the server has just rejected, if any."""

    @property
    def session(self) -> Session:
        """A server may keep state for a session, such as a browser's page, and that is one actor's alone."""
        return self.server.name, self.actor

    def redacted(self, text: str) -> str:
        return Redactor(self.secrets, self.inline).text(text)


class Trouble(Exception):
    """Its text follows "The NAME server", and is not yet redacted."""

    def __init__(self, text: str, failure: Failure = "crash") -> None:
        super().__init__(text)
        self.failure = failure
