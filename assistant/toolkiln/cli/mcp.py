"""`toolkiln mcp`"""

import signal

import click

from toolkiln.cli.calling import user_option
from toolkiln.cli.output import note, open_shop


@click.command()
@click.option("--agent", metavar="NAME", help="The agent whose tools to offer.")
@click.option("--workbench", is_flag=True, help="Let a coding agent look, write and test tools. You approve the rest.")
@click.option("--conversation", metavar="ID", help="Keep the tools' state under this id, across connections.")
@user_option
def mcp(agent: str | None, workbench: bool, conversation: str | None, user: str | None) -> None:
    """Offer an agent's tools, or the workbench, to an MCP client over stdio."""
    if bool(agent) == workbench or (workbench and (conversation or user)):
        raise click.UsageError("Give --agent NAME, or else --workbench alone.")
    shop = open_shop(runs_tools=True)
    if agent:
        shop.agents.get(agent)
    from toolkiln.mcp_server import serve_stdio, serve_workbench

    offered = f"the {agent} agent's tools" if agent else "the workbench"
    note(f"Offering {offered} over MCP on stdin and stdout.")
    # The SDK's read of stdin cannot be cancelled, so a handled Ctrl+C would wait for another line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if agent:
        serve_stdio(shop.desk_of(shop.services.actor.acting_for(user)), agent, conversation)
    else:
        serve_workbench(shop)
