"""Editing a tool in $EDITOR. The file stays in the home until its code is accepted or the user discards it."""

import asyncio
from pathlib import Path

import click
from textual.app import SuspendNotSupported

from toolkiln.desk import Desk
from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.domain.tools import Tool
from toolkiln.tui.dialogs import Choice, Picker, Question
from toolkiln.tui.page import Page

_PYTHON = '''\
def my_tool(text: str) -> str:
    """Say what the tool does, and when an agent should use it.

    Args:
        text: What this input means.

    Returns:
        What comes back.
    """
    return text
'''
_TYPESCRIPT = """\
/**
 * Say what the tool does, and when an agent should use it.
 * @param text What this input means.
 * @returns What comes back.
 */
export function my_tool({ text }: { text: string }): string {
  return text;
}
"""
# No tool's name has a space, so these files are no tool's.
_TEMPLATES = [Choice(("new tool.py", _PYTHON), "Python"), Choice(("new tool.ts", _TYPESCRIPT), "TypeScript")]
_TAKEN = "A tool named {} exists already. Make this its next version?"
_UNSAVED = [Choice(False, "Go on with it"), Choice(True, "Discard it, and start from the saved code")]


async def write_new(page: Page) -> Tool | None:
    template = await Picker("New tool", _TEMPLATES).show()
    return await _edit(page, *template, None) if template else None


async def edit(page: Page, tool: Tool) -> Tool | None:
    return await _edit(page, tool.file_name, tool.source, tool)


async def _edit(page: Page, file_name: str, source: str, tool: Tool | None) -> Tool | None:
    """Gives what was saved."""
    file = page.shop.backend.settings.home / "edits" / file_name
    start_afresh: bool | None = True
    if await asyncio.to_thread(file.exists):
        start_afresh = await Picker("An earlier edit was never saved", _UNSAVED).show()
    if start_afresh is None:
        return None
    if start_afresh:
        await asyncio.to_thread(_write, file, source)
    try:
        saved = await _edit_until_accepted(page, file, source, tool)
    except ToolkilnError as error:
        raise ToolkilnError(f"{error}\nYour edit is kept in {file}.") from None
    if saved:
        await _offer_to_carry_examples(page, saved)
    return saved


async def _edit_until_accepted(page: Page, file: Path, source: str, tool: Tool | None) -> Tool | None:
    while True:
        _open_editor(page, file)
        if await asyncio.to_thread(_discard_if_unchanged, file, source):
            page.notify("Nothing was changed.")
            return None
        try:
            taken = await page.slowly("Screening", lambda desk: _name_taken(desk, file, tool))
            if taken and not await Question("Name taken", _TAKEN.format(taken)).show():
                page.notify(f"Nothing was saved. Press {'e' if tool else 'n'} to go on with your edit, and rename it.")
                return None
            saved = await page.slowly("Saving", lambda desk: desk.tools.add(file))
        except Refused as refusal:
            if await Question("Refused", f"{refusal}\n\nEdit it again? Either way, your edit is kept.").show():
                continue
            return None
        await asyncio.to_thread(file.unlink)
        page.notify(f"Saved {saved.name} v{saved.version}. Test it (t), then publish it (p).")
        return saved


def _name_taken(desk: Desk, file: Path, edited: Tool | None) -> str | None:
    """The other tool that this code would become a version of."""
    authoring = desk.services.authoring
    name = authoring.take_in(file, [Path.cwd(), file.parent]).name
    return name if name != (edited and edited.name) and authoring.head(name) else None


async def _offer_to_carry_examples(page: Page, tool: Tool) -> None:
    if renames := await asyncio.to_thread(page.shop.tools.renames, tool.name):
        listed = ", ".join(f"{old} to {new}" for old, new in renames.items())
        if await Question("Examples", f"The edit renames {listed}. Rename that in the saved examples too?").show():
            await asyncio.to_thread(page.shop.tools.carry_examples, tool.name, renames)


def _open_editor(page: Page, file: Path) -> None:
    """Blocks the event loop on purpose: the editor has the terminal, and nothing else may draw on it."""
    problem = ""
    try:
        with page.app.suspend():
            # An error that left `suspend` would leave the app without its terminal.
            try:
                click.edit(filename=str(file))
            except click.ClickException as error:
                problem = f"{error.message}. Set $EDITOR to an editor that waits until the file is closed."
    except SuspendNotSupported:
        problem = "This terminal cannot be handed to an editor. Edit the file, then run `toolkiln tools add` on it."
    if problem:
        raise ToolkilnError(problem)


def _write(file: Path, source: str) -> None:
    try:
        file.parent.mkdir(mode=0o700, exist_ok=True)
        file.write_text(source, encoding="utf-8")
    except OSError as error:
        raise ToolkilnError(f"Could not write {file}: {error.strerror}.") from None


def _discard_if_unchanged(file: Path, source: str) -> bool:
    if is_unchanged := not file.exists() or file.read_bytes() == source.encode():
        file.unlink(missing_ok=True)
    return is_unchanged
