"""`toolkiln agents ...`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolkiln.cli.calling import (
    file_option,
    input_option,
    read_arguments,
    read_files,
    save_option,
    show_call,
    user_option,
)
from toolkiln.cli.chat import check_recording, message_options, record_options
from toolkiln.cli.history import version_number
from toolkiln.cli.output import Group, confirm, open_shop, result, table, yes_option

if TYPE_CHECKING:
    from toolkiln.domain.agents import Agent

_instructions = click.option("--instructions", metavar="TEXT", help="What the agent is for, and how it should answer.")
_model = click.option("--model", metavar="NAME", help="Its own model: a name at the endpoint, or local:REPO.")


@click.group(cls=Group)
def agents() -> None:
    """Create agents, give them tools and talk to them."""


@agents.command()
@click.argument("name")
@_instructions
@_model
def create(name: str, instructions: str | None, model: str | None) -> None:
    """Create an agent."""
    result(open_shop().agents.create(name, instructions or "", model=model), f"Created the {name} agent.")


@agents.command("list")
def list_() -> None:
    """List agents."""
    found = open_shop().agents.list()
    rows = [(agent.name, _state(agent), agent.model, _tools(agent)) for agent in found]
    result(found, table(("NAME", "STATE", "MODEL", "TOOLS"), rows, empty="No agents."))


@agents.command()
@click.argument("name")
def show(name: str) -> None:
    """Show an agent and its tools."""
    agent = open_shop().agents.get(name)
    lines = [
        f"{agent.name} ({_state(agent)})",
        f"Model: {agent.model or 'the one in the settings'}",
        f"Tools: {_tools(agent) or 'none'}",
        f"Instructions: {agent.instructions or 'none'}",
    ]
    result(agent, "\n".join(lines))


@agents.command()
@click.argument("name")
@_instructions
@_model
def update(name: str, instructions: str | None, model: str | None) -> None:
    """Change an agent. --model '' goes back to the model in the settings."""
    if instructions is None and model is None:
        raise click.UsageError("Give --instructions, --model or both.")
    result(open_shop().agents.update(name, instructions=instructions, model=model), f"Updated the {name} agent.")


@agents.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete an agent and what it remembers. Its tools stay in the library."""
    shop = open_shop()
    if not yes and ((agent := shop.agents.get(name)).instructions or _tools(agent)):
        confirm(f"Delete the {name} agent, with its instructions and all that it remembers?")
    result(shop.agents.delete(name), f"Deleted the {name} agent.")


@agents.command()
@click.argument("name")
def pause(name: str) -> None:
    """Refuse an agent's chats and calls until it is resumed."""
    result(open_shop().agents.pause(name), f"Paused the {name} agent.")


@agents.command()
@click.argument("name")
def resume(name: str) -> None:
    """Let a paused agent serve again."""
    result(open_shop().agents.resume(name), f"Resumed the {name} agent.")


@agents.command()
@click.argument("agent")
@click.argument("tool")
@click.argument("more_functions", nargs=-1, metavar="")
@click.option("--version", type=version_number, help="Stay on this published version. Without it, follow the live one.")
@click.option(
    "--function", "functions", multiple=True, metavar="TOOL...", help="For run_python: what its code may call."
)
@click.option("--name", help="For run_python: a name of its own, so that the agent can have several.")
@click.option("--description", help="For run_python: when the model should use it.")
@click.option("--waive-approval", is_flag=True, help="Let a server's destructive tool run without asking a person.")
def attach(agent: str, tool: str, functions: tuple[str, ...], more_functions: tuple[str, ...], **options: Any) -> None:
    """Give an agent a published tool, a built-in or SERVER/TOOL."""
    if more_functions and not functions:
        raise click.UsageError("Attach one tool at a time.")
    attached = open_shop().agents.attach(agent, tool, functions=(*functions, *more_functions) or None, **options)
    pinned = f", pinned to v{attached.pins[tool]}" if tool in attached.pins else ""
    result(attached, f"Attached {options['name'] or tool} to the {agent} agent{pinned}.")


@agents.command()
@click.argument("agent")
@click.argument("tool")
def detach(agent: str, tool: str) -> None:
    """Take a tool from an agent."""
    result(open_shop().agents.detach(agent, tool), f"Detached {tool} from the {agent} agent.")


@agents.command()
def builtins() -> None:
    """List the tools that come with toolkiln. `attach` enables one."""
    found = open_shop().agents.builtins()
    rows = [(tool.name, tool.title, tool.category, tool.description) for tool in found]
    result(found, table(("NAME", "TITLE", "CATEGORY", "DESCRIPTION"), rows, empty="No built-ins."))


@agents.command()
@click.argument("agent")
@click.argument("tool")
@input_option
@file_option
@save_option
@click.option("--conversation", metavar="ID", help="Use and keep this conversation's tool state.")
@user_option
def call(
    agent: str,
    tool: str,
    arguments: str,
    given_files: tuple[str, ...],
    save: Path | None,
    conversation: str | None,
    user: str | None,
) -> None:
    """Call one of an agent's tools, with no model.

    The result is printed as JSON.
    """
    given, shop = read_arguments(arguments), open_shop(runs_tools=True)

    def offered_schema() -> dict[str, Any]:
        return next((offer.input_schema for offer in shop.agents.tools(agent) if offer.name == tool), {})

    given |= read_files(given_files, offered_schema)
    show_call(shop.agents.call(agent, tool, given, conversation, user=user), save)


@agents.command()
@click.argument("agent")
@message_options
@click.option("--yes", is_flag=True, help="Agree to the model download. A call that needs approval still asks.")
@user_option
@save_option
@record_options
def chat(
    agent: str,
    messages: tuple[str, ...],
    conversation: str | None,
    yes: bool,
    user: str | None,
    save: Path | None,
    record: Path | None,
    overwrite: bool,
) -> None:
    """Talk to an agent. Without -m, each line of stdin is a message, and a ``` block stays whole."""
    from toolkiln.cli.headless import Headless, stdin_messages

    shop = open_shop(runs_tools=True)
    # Before anything is typed.
    name = shop.agents.get(agent).name
    check_recording(shop, record, overwrite, conversation)
    Headless(shop, yes, (), record, save).converse(messages or stdin_messages(), conversation, name, user)


def _state(agent: "Agent") -> str:
    return "paused" if agent.paused else "active"


def _tools(agent: "Agent") -> str:
    return ", ".join(agent.in_words())
