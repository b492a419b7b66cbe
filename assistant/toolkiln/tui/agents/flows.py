"""What can be done to an agent, each as the dialogs and the call that it takes."""

import asyncio
from functools import partial

from toolkiln.desk import Desk
from toolkiln.domain.agents import Agent, tools_of
from toolkiln.domain.base import count
from toolkiln.domain.text import printable
from toolkiln.tui.dialogs import Choice, Entry, Form, Picker, Question, matching
from toolkiln.tui.page import Page

_MOST_OFFERED = 50

Names = tuple[str, ...]


async def create(page: Page) -> str | None:
    """Gives its name."""

    def submit(values: dict[str, str]) -> str:
        return page.shop.agents.create(values["name"].strip(), values["instructions"], model=values["model"]).name

    entries = [Entry("name", "Name", hint="Such as billing", required=True), *_settings("", "")]
    return await Form("New agent", entries, submit).show()


async def edit(page: Page, agent: Agent) -> None:
    entries = _settings(agent.instructions, agent.model or "")

    def update(values: dict[str, str]) -> Agent:
        changed = {one.name: values[one.name] for one in entries if values[one.name] != printable(one.value)}
        return page.shop.agents.update(agent.name, **changed)

    await Form(f"Edit {agent.name}", entries, update).show()


async def change_tools(page: Page, agent: Agent) -> None:
    if not (names := await Picker(f"Tools of {agent.name}", partial(_choices, page.shop, agent)).show()):
        return
    if names[0] in tools_of(agent):
        await detach(page, agent.name, names[0])
    else:
        await attach(page, agent.name, *names)


async def attach(page: Page, agent: str, *tools: str) -> None:
    await page.slowly("Attaching", lambda desk: [desk.agents.attach(agent, tool) for tool in tools])
    talk = "t" if page.NAME == "agents" else "F4, then t,"
    page.notify(f"Attached {count(len(tools), 'tool') if tools[1:] else tools[0]} to {agent}. {talk} talks to it.")


async def detach(page: Page, agent: str, tool: str) -> None:
    await asyncio.to_thread(page.shop.agents.detach, agent, tool)
    page.notify(f"Detached {tool} from {agent}.")


async def delete(page: Page, agent: Agent) -> None:
    question = f"Delete the agent {agent.name}, and what it remembers? Its tools stay in the library."
    if await Question("Delete", question).show():
        await asyncio.to_thread(page.shop.agents.delete, agent.name)


def _settings(instructions: str, model: str) -> list[Entry]:
    return [
        Entry("instructions", "Instructions", instructions, "What it is for. Ctrl+J starts another line"),
        Entry("model", "Model", model, "Empty uses the default"),
    ]


def _choices(desk: Desk, agent: Agent, words: str) -> list[Choice[Names]]:
    has = tools_of(agent)
    built_in = [
        Choice[Names]((one.name,), one.name, f"built-in: {one.title}, {one.category}") for one in desk.agents.builtins()
    ]
    found = desk.tools.list(search=words, order="-updated", limit=_MOST_OFFERED)
    published = [Choice[Names]((tool.name,), tool.name, tool.summary) for tool in found if tool.live_version]
    offered = [*matching(built_in, words), *published, *matching(_remote(desk, has), words)]
    return [
        *matching([Choice[Names]((name,), f"Detach {name}") for name in has], words),
        *(Choice(one.value, f"Attach {one.label}", one.note) for one in offered if one.value[0] not in has),
    ]


def _remote(desk: Desk, has: list[str]) -> list[Choice[Names]]:
    choices: list[Choice[Names]] = []
    for server in desk.servers.list():
        tools = [one for one in desk.servers.tools(server.name) if one.path not in has]
        if len(tools) > 1:
            choices.append(Choice(tuple(one.path for one in tools), f"all of {server.name}", count(len(tools), "tool")))
        choices += [Choice((one.path,), one.path, one.description or one.title) for one in tools]
    return choices
