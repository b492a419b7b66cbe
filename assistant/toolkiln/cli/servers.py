"""`toolkiln servers ...`"""

import shlex
import textwrap

import click

from toolkiln.cli.output import Group, open_shop, result, table


@click.group(cls=Group)
def servers() -> None:
    """Connect MCP servers, whose tools agents can then be given."""


@servers.command()
@click.argument("name")
@click.argument("target", nargs=-1, required=True, metavar="(URL | -- COMMAND...)")
@click.option("--credential", "credentials", multiple=True, metavar="NAME", help="A stored credential to give it.")
@click.option("--header", multiple=True, metavar="NAME", help="Send a credential in this header. They pair in order.")
@click.option("--connection", metavar="NAME", help="Sign in through this connection, with OAuth for example.")
@click.option("--timeout", default=30.0, show_default=True, metavar="SECONDS", help="The limit of one call.")
def add(
    name: str,
    target: tuple[str, ...],
    credentials: tuple[str, ...],
    header: tuple[str, ...],
    connection: str | None,
    timeout: float,
) -> None:
    """Connect to a server and store its list of tools. A command runs outside the sandbox."""
    from toolkiln.domain.base import count

    shop = open_shop()
    url = target[0] if len(target) == 1 and "://" in target[0] else None
    command = () if url else target
    server = shop.servers.add(
        name, url, command=command, credentials=credentials, header=header, connection=connection, timeout=timeout
    )
    result(
        server,
        f"Added the {name} server, with {count(len(shop.servers.tools(name)), 'tool')}. List them with "
        f"`toolkiln servers tools {name}`, and give one to an agent with `toolkiln agents attach AGENT {name}/TOOL`.",
    )


@servers.command("list")
def list_() -> None:
    """List servers."""
    found = open_shop().servers.list()
    rows = [(server.name, ", ".join(server.credentials), server.url or shlex.join(server.command)) for server in found]
    result(found, table(("NAME", "CREDENTIALS", "URL OR COMMAND"), rows, empty="No servers."))


@servers.command()
@click.argument("name")
@click.option("--refresh", is_flag=True, help="Ask the server again, and store its answer.")
def tools(name: str, refresh: bool) -> None:
    """List a server's tools."""
    found = open_shop().servers.tools(name, refresh=refresh)
    rows = [(tool.path, textwrap.shorten(tool.description[:1000], 100, placeholder="...")) for tool in found]
    result(found, table(("TOOL", "DESCRIPTION"), rows, empty="No tools."))


@servers.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a server, and its tools from every agent."""
    result(open_shop().servers.remove(name), f"Removed the {name} server, and its tools from every agent.")
