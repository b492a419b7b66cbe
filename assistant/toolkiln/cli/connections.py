"""`toolkiln connections ...`"""

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from toolkiln.cli.output import Group, confirm, note, open_shop, result, table, yes_option

if TYPE_CHECKING:
    from toolkiln.services.connections.login import Login

_OPTIONS = {
    "--credential": ("NAME", "The stored secret: a key, a password, or an OAuth client's secret."),
    "--auth": ("KIND", "bearer, basic, header:NAME, query:NAME or oauth."),
    "--user": ("USER", "The user name, for basic."),
    "--token-url": ("URL", "Where OAuth tokens come from."),
    "--client-id": ("ID", "The OAuth client's id."),
    "--audience": ("TEXT", "The OAuth audience, for a server that wants one."),
    "--authorize-url": ("URL", "Where a person logs in, for OAuth on their behalf."),
    "--spec": ("URL|FILE", "The API's OpenAPI description, or else a page of its docs."),
    "--test-url": ("URL", "Where tests go instead."),
    "--test-credential": ("NAME", "The secret that tests use instead."),
    "--test-token-url": ("URL", "Where tests get their tokens instead."),
    "--test-client-id": ("ID", "The client id that tests use instead."),
    "--test-authorize-url": ("URL", "Where a person logs in for tests instead."),
}


def _options(command: Callable[..., None]) -> Callable[..., None]:
    for flag, (metavar, help) in reversed(_OPTIONS.items()):
        command = click.option(flag, metavar=metavar, help=help)(command)
    return command


@click.group(cls=Group)
def connections() -> None:
    """Set up the APIs and databases that tools use, without holding their secrets."""


@connections.command()
@click.argument("name")
@click.argument("url")
@_options
@click.option("--scope", multiple=True, metavar="SCOPE", help="An OAuth scope. May be repeated.")
@click.option("--writable", is_flag=True, help="Let tools write. Without it they only read.")
@yes_option
def add(name: str, url: str, yes: bool, **flags: Any) -> None:
    """Add a connection, or replace the one of that name.

    URL is an API's, or postgresql://user@host/name, mysql://user@host/name or sqlite:///PATH.
    """
    shop = open_shop()
    before = next((one for one in shop.connections.list() if one.name == name), None)
    wanted = shop.connections.checked(name, url, **flags)
    if before and before.users and not yes:
        confirm(f"These use {name} ({before.in_words()}): {before.users}. Make it {wanted.in_words()}?")
    added = shop.connections.add(name, url, **flags)
    stored = {credential.name for credential in shop.credentials.list()}
    steps = [f"`toolkiln credentials set {unset}`" for unset in added.credentials if unset not in stored]
    steps += [f"`toolkiln connections {'login' if added.needs_login else 'check'} {name}`"]
    use = (
        f"These use it from now on: {added.users}." if added.users else f'A tool lists it as connections = ["{name}"].'
    )
    result(
        added, f"{'Replaced' if before else 'Added'} {name}: {added.in_words()}. {use}\nNext: {', then '.join(steps)}."
    )


@connections.command("list")
def list_() -> None:
    """List connections, and what uses each."""
    found = open_shop().connections.list()
    rows = [(one.name, one.url, one.auth, "writable" if one.writable else "read-only", one.users) for one in found]
    empty = "No connections. Add one with `toolkiln connections add NAME URL`."
    result(found, table(("NAME", "URL", "AUTH", "ACCESS", "USED BY"), rows, empty=empty))


@connections.command()
@click.argument("name")
def show(name: str) -> None:
    """Show a connection's settings. It holds no secret."""
    connection = open_shop().connections.get(name)
    result(connection, "\n".join([connection.name, *(f"{label}: {text}" for label, text in connection.facts())]))


@connections.command()
@click.argument("name")
@click.option("--path", default="", help="For an API: a path under its URL that needs the secret.")
def check(name: str, path: str) -> None:
    """Try a connection, and its test side too."""
    found = open_shop().connections.check(name, path=path)
    result({"name": name, "ok": True, "found": found}, "\n".join(found))


@connections.command()
@click.argument("name")
@click.option("--test", is_flag=True, help="Log in on the side that tests use.")
@click.option("--port", type=click.IntRange(1, 65535), help="The loopback port that the browser comes back to.")
def login(name: str, test: bool, port: int | None) -> None:
    """Log in to an OAuth connection in a browser."""
    connection = open_shop().connections.login(name, _send_to_browser, test=test, port=port)
    other = f" Its other side still needs `toolkiln connections login {name}{' --test' * (not test)}`."
    result(connection, f"Logged in to {name}.{other * connection.needs_login}")


@connections.command()
@click.argument("name")
@yes_option
def remove(name: str, yes: bool) -> None:
    """Remove a connection and its tokens. Its credentials stay."""
    shop = open_shop()
    if not yes and (users := shop.connections.get(name).users):
        confirm(f"These use {name}: {users}. Remove it?")
    removed = shop.connections.remove(name)
    users = f" These cannot run until it is added again: {removed.users}." if removed.users else ""
    result(removed, f"Removed {name}.{users}")


def _send_to_browser(login: "Login") -> None:
    note(login.invitation)
    login.open_browser()
    if sys.stdin.isatty():
        note("If the browser is on another machine, it ends on a page that does not load. Paste that address here.")
        threading.Thread(target=_read_pasted, args=(login,), daemon=True).start()


def _read_pasted(login: "Login") -> None:
    # Unbuffered, since a thread that waits inside sys.stdin would keep Python from exiting.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        while (line := typed.readline()) and not login.give(line.decode(errors="replace")):
            note("That is not the answer to this login. Paste the whole address from the browser's bar.")
