"""`toolkiln mcp`"""

import signal

import click

from toolkiln.cli.output import note, open_shop
from toolkiln.cli.tools import user_option


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="The agent whose tools to offer.")
@click.option("--conversation", metavar="ID", help="Keep the tools' state under this id, across connections.")
@user_option
def mcp(agent: str, conversation: str | None, user: str | None) -> None:
    """Offer an agent's tools to an MCP client, over stdio."""
    shop = open_shop(runs_tools=True)
    shop.agents.get(agent)
    from toolkiln.mcp_server import serve_stdio

    note(f"Offering the {agent} agent's tools over MCP on stdin and stdout.")
    # The SDK's read of stdin cannot be cancelled, so a handled Ctrl+C would wait for another line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(shop.desk_of(shop.services.actor.acting_for(user)), agent, conversation)
