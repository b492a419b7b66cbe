"""What is wrong with a connection itself. No change to a tool can mend that, so each message says what can."""

from collections.abc import Collection

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.traffic import Withheld, endpoint_of


class Fault(Withheld):
    def __init__(self, message: str, refused: str | None = None) -> None:
        super().__init__("connection", message)
        self.refused = refused
        """The credential that a server turned down."""


def unreachable(connection: ConnectionOptions, place: str, reason: object) -> Fault:
    return Fault(
        f"The {connection.name} connection could not reach {place}: {str(reason).rstrip('.')}. Check that it is up, "
        f"and that the address in `toolkiln connections show {connection.name}` is right."
    )


def refused(connection: ConnectionOptions, by: str, reason: str) -> Fault:
    remedy = f"Give it a credential, with `toolkiln connections add {connection.name} URL --credential NAME`."
    credential = connection.credential
    if connection.is_test_side and not connection.test_credential:
        # Replacing the secret that it shares would break real calls.
        flags = "--test-credential NAME" + " and --test-token-url URL" * (connection.auth == "oauth")
        remedy, credential = f"To give tests a secret of their own, add the connection again with {flags}.", None
    elif credential:
        remedy = (
            f"Set the right secret with `toolkiln credentials set {credential}`, "
            f"or correct what `toolkiln connections show {connection.name}` shows."
        )
        if connection.is_test_side and connection.auth == "oauth" and not connection.test_token_url:
            remedy += " If tests have an OAuth server of their own, name it with --test-token-url."
    return Fault(f"The {connection.name} connection was refused by {by}: {reason.rstrip('.')}. {remedy}", credential)


def lacks_scope(connection: ConnectionOptions, reason: str) -> Fault:
    asked = f"the scope {connection.scope!r}" if connection.scope else "no scope"
    again = f", and run `toolkiln connections login {connection.name}`" * bool(connection.authorize_url)
    return Fault(
        f"The {connection.name} connection asks for {asked}, and was refused: {reason.rstrip('.')}. Add the "
        f"connection again with the right --scope{again}, or have the service allow that scope for this client."
    )


def needs_login(connection: ConnectionOptions, reason: str) -> Fault:
    return Fault(
        f"The {connection.name} connection needs a login: {reason.rstrip('.')}. "
        f"Run `toolkiln connections login {connection.name}{' --test' * connection.is_test_side}`."
    )


def require_privacy(egress: Egress, origin: str, whose: str) -> None:
    """Before a secret is sent to `origin`."""
    if not origin.startswith("https") and egress.may_be_public(*endpoint_of(origin)):
        raise Fault(f"{origin} may be on the internet, where http:// would expose the secret of {whose}. Use https://.")


def require_binding(credential: str, hosts: Collection[str], endpoint: tuple[str, int], whose: str) -> None:
    """Before a credential that may be bound is sent to `endpoint`."""
    if hosts and not any(HostGrant.parse(host).allows(*endpoint) for host in hosts):
        wanted = HostGrant.for_endpoint(*endpoint)
        raise ToolkilnError(
            f"{credential} is bound to {', '.join(hosts)}, so {whose} cannot send it to {wanted}. "
            f"If it may, run `toolkiln credentials bind {credential} {' '.join(hosts)} {wanted}`."
        )
