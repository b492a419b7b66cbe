"""What can be done to a tool, each as the dialogs and the call that it takes."""

import asyncio
import re
from pathlib import Path

from toolkiln.domain.base import count
from toolkiln.domain.diffs import Diff
from toolkiln.domain.text import when
from toolkiln.domain.tools import Imported, Tool, Version
from toolkiln.tui.agents import flows as agents
from toolkiln.tui.dialogs import Choice, Entry, Form, Picker, Question, Viewer
from toolkiln.tui.fields import typed_path
from toolkiln.tui.page import Page


async def publish(page: Page, tool: Tool) -> None:
    # Nobody is asked about a draft that would then be refused.
    await page.slowly("Running its examples", lambda desk: desk.services.proof.prove(tool.name, tool.digest))
    question = f"Publish {tool.name} v{tool.version}?"
    if tool.live_version:
        changes = await page.slowly("Comparing", lambda desk: desk.tools.diff(tool.name, new=tool.version))
        details = _consequences_first(changes)
    else:
        details = "\n".join(tool.facts())
    if await Question("Publish", f"{question}\n\n{details}").show():
        live = await page.slowly("Publishing", lambda desk: desk.tools.publish(tool.name, digest=tool.digest))
        page.notify("\n".join([f"Published {live.name} v{live.version}.", *live.warnings]))


async def attach(page: Page, tool: Tool) -> None:
    if tool.live_version is None:
        page.notify(f"Only a published tool can be attached. Test {tool.name} (t), then publish it (p).")
        return
    choices = [
        Choice(one.name, f"Detach from {one.name}" if one.name in tool.agents else f"Attach to {one.name}")
        for one in await asyncio.to_thread(page.shop.agents.list)
    ]
    agent = await Picker(tool.name, [*choices, Choice("", "Attach to a new agent")]).show() if choices else ""
    if agent == "":
        agent = await agents.create(page)
    if agent is not None:
        await (agents.detach if agent in tool.agents else agents.attach)(page, agent, tool.name)


async def diff(page: Page, tool: Tool) -> None:
    versions = await asyncio.to_thread(page.shop.tools.versions, tool.name)
    old = new = None
    if len(versions) > 2:
        if not (old := await Picker("Compare from", _choices([*versions[1:], versions[0]])).show()):
            return
        others = [one for one in versions if one.version != old]
        if not (new := await Picker(f"Compare v{old} with", _choices(others)).show()):
            return
    changes = await page.slowly("Comparing", lambda desk: desk.tools.diff(tool.name, old, new))
    await Viewer("Diff", _consequences_first(changes)).show()


async def rollback(page: Page, tool: Tool) -> None:
    versions = await asyncio.to_thread(page.shop.tools.versions, tool.name)
    if not (earlier := [one for one in versions if one.published_at and not (one.is_live and one.is_head)]):
        page.notify(f"No other version of {tool.name} was ever published.")
        return
    if not (version := await Picker(f"Roll {tool.name} back to", _choices(earlier)).show()):
        return
    start = tool.version if version == tool.live_version else tool.live_version
    changes = await page.slowly("Comparing", lambda desk: desk.tools.diff(tool.name, start, version))
    if await Question("Roll back", f"Roll {tool.name} back to v{version}?\n\n{_consequences_first(changes)}").show():
        done = await page.slowly("Rolling back", lambda desk: desk.tools.rollback(tool.name, version))
        await page.reload()
        await Viewer("Rolled back", done.in_words()).show()


async def import_tools(page: Page) -> Tool | None:
    """Gives the first that was added."""
    with page.desk_for_forms() as desk:

        def add(values: dict[str, str]) -> Imported:
            return desk.tools.add_all(typed_path(values["path"]), packages=values["packages"].replace(",", " ").split())

        note = "Adds every tool in a file or a folder as a draft, with its framework taken off."
        entries = [
            Entry("path", "File or folder", hint="A path, or drag it here", required=True),
            Entry("packages", "Packages", hint="Optional: those off the allowlist that you agree to"),
        ]
        found = await Form("Import tools", entries, add, note=note, at_once=True).show()
    if not found:
        return None
    advice = " Test each (t), then publish it (p)." if found.tools else ""
    summary = f"Added {count(len(found.tools), 'tool')}, and left out {len(found.refused) or 'none'}.{advice}"
    # The service speaks of a flag.
    details = re.sub(r"add --allow package=(\S+)\.", r"import again, with \1 under Packages.", found.in_words())
    await Viewer("Imported", f"{summary}\n\n{details}").show()
    return found.tools[0] if found.tools else None


async def export(page: Page, tool: Tool) -> None:
    def write(values: dict[str, str]) -> Path:
        folder = typed_path(values["folder"])
        overwrite, recordings = (values.get(name, "").strip().lower() == "yes" for name in ("overwrite", "recordings"))
        page.shop.tools.export(tool.name, folder, overwrite=overwrite, recordings=recordings)
        return folder

    note = "Writes the tool, its examples and a pytest file that passes without toolkiln."
    entries = [
        Entry("folder", "Folder", tool.name, required=True),
        Entry("overwrite", "Overwrite", "no", options=("no", "yes")),
    ]
    if tool.grants.systems:
        entries.append(Entry("recordings", "Recordings", "no", options=("no", "yes"), help="The servers' replies."))
    if folder := await Form(f"Export {tool.name}", entries, write, note=note, at_once=True).show():
        page.notify(f"Exported to {folder}.")


async def rename(page: Page, tool: Tool) -> Tool | None:
    with page.desk_for_forms() as desk:

        def submit(values: dict[str, str]) -> Tool:
            return desk.tools.rename(tool.name, values["name"].strip())

        note = "Its versions, examples and agents go with it. A script that calls it needs the new name."
        entries = [Entry("name", "New name", tool.name, required=True)]
        renamed = await Form(f"Rename {tool.name}", entries, submit, note=note).show()
    if renamed and renamed.warnings:
        await Viewer("Renamed", "\n".join(renamed.warnings)).show()
    return renamed


async def copy(page: Page, tool: Tool) -> None:
    page.copy(tool.source)


async def delete(page: Page, tool: Tool) -> None:
    examples = await asyncio.to_thread(page.shop.tools.examples, tool.name)
    losers = f" These agents lose it: {', '.join(tool.agents)}." if tool.agents else ""
    question = f"Delete {tool.name}, with every version and {count(len(examples), 'example')}?{losers}"
    if await Question("Delete", f"{question}\nThis cannot be undone.").show():
        await asyncio.to_thread(page.shop.tools.delete, tool.name)
        page.notify(f"Deleted {tool.name}.")


def _consequences_first(changes: Diff) -> str:
    failing = [one for one in changes.comparisons if one.fails]
    warning = [f"✗ It fails {count(len(failing), 'example')}, such as {one.in_words()}" for one in failing[:1]]
    return "\n\n".join([*warning, changes.in_words(with_code=False), changes.code or "The code is the same."])


def _choices(versions: list[Version]) -> list[Choice[int]]:
    return [Choice(one.version, f"v{one.version}", f"{one.state}, {when(one.created_at)}") for one in versions]
