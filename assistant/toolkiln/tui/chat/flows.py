"""The chat's small dialogs."""

import asyncio
from collections.abc import Sequence

from toolkiln.domain.base import count
from toolkiln.domain.runs import Run
from toolkiln.tui import runs
from toolkiln.tui.dialogs import Choice, Picker
from toolkiln.tui.page import Page
from toolkiln.tui.plain import fenced_code


async def choose_partner(page: Page) -> str | None:
    """An agent's name, or "" for toolkiln itself."""
    agents = [
        Choice(agent.name, agent.name, "paused" if agent.paused else agent.instructions)
        for agent in await asyncio.to_thread(page.shop.agents.list)
    ]
    return await Picker("Talk to", [Choice("", "toolkiln", "Make, test and change tools"), *agents]).show()


async def copy(page: Page, sources: Sequence[str]) -> None:
    if not sources:
        page.notify("This chat has nothing to copy yet.")
        return
    choices = [Choice(source, _heading(source), count(len(source.splitlines()), "line")) for source in sources]
    if source := sources[0] if len(sources) == 1 else await Picker("Copy, newest first", choices).show():
        page.copy(source)


async def save_files(page: Page, made: Sequence[Run]) -> None:
    choices = [Choice(run, run.files_in_words, run.as_call) for run in reversed(made)]
    if run := made[0] if len(made) == 1 else await Picker("Save files, newest first", choices).show():
        await runs.save(page, run)


def _heading(source: str) -> str:
    lines = source.strip().splitlines() or [""]
    definitions = (line for line in lines if line.startswith(("def ", "async def ", "export ")))
    return lines[0] if fenced_code(source) else next(definitions, lines[0])
