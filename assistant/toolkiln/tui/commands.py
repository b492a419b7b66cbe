"""The command palette, the help and the themes. The first two are made from the bindings, so they cannot go stale."""

import asyncio
from functools import partial

from rich.console import Group
from rich.table import Table
from textual import actions
from textual.binding import Binding
from textual.dom import DOMNode

from toolkiln.tui.chat.completion import PURPOSES
from toolkiln.tui.dialogs import Choice, Picker, Viewer
from toolkiln.tui.page import Page
from toolkiln.tui.plain import facts, rich

_LISTS = "Arrows move in the list, and Enter opens the marked row. The mouse works too."
_CHAT = "Describe a tool, with an example, and answer toolkiln's questions."
_NOT_COMMANDS = ("palette", "up", "down", "back")


async def palette(page: Page) -> None:
    choices = [
        Choice((node, binding), binding.description, f"{_key(page, binding):4}{binding.tooltip}")
        for node in (page, page.app)
        for binding in _bindings(node)
        if binding.id not in _NOT_COMMANDS and _applies(node, binding)
    ]
    if chosen := await Picker("Commands", choices).show():
        node, binding = chosen
        # Later, because the page runs one flow at a time, and this one has to end first.
        page.app.call_later(partial(page.app.run_action, binding.action, node))


async def show_help(page: Page) -> None:
    from toolkiln.chat.reading.commands import USAGE

    is_chat = page.NAME == "chat"
    typing = _bindings(page.focused) if is_chat and page.focused else []
    help = Group(
        rich(_CHAT if is_chat else _LISTS),
        rich(f"\n{page.NAME.title()}", "bold underline"),
        _table(page, [*typing, *_bindings(page)]),
        rich("\nEverywhere", "bold underline"),
        _table(page, _bindings(page.app)),
        rich("\nSlash commands, in the chat", "bold underline"),
        facts((usage, PURPOSES.get(name, " ")) for name, usage in USAGE.items()),
    )
    await Viewer("Help", help).show()


async def choose_theme(page: Page) -> None:
    themes = sorted(page.app.available_themes.values(), key=lambda theme: not theme.name.startswith("textual"))
    choices = [Choice(theme.name, theme.name, "dark" if theme.dark else "light") for theme in themes]
    if name := await Picker("Theme", choices).show():
        page.app.theme = name
        await asyncio.to_thread(page.shop.services.preferences.choose_theme, name)


def _bindings(node: DOMNode) -> list[Binding]:
    """In the order in which they are written. Textual's own have no id."""
    written = [binding for kind in type(node).mro() for binding in vars(kind).get("BINDINGS", ())]
    return [binding for binding in written if isinstance(binding, Binding) and binding.id]


def _applies(node: DOMNode, binding: Binding) -> bool:
    _, action, parameters = actions.parse(binding.action)
    return bool(node.check_action(action, parameters))


def _key(page: Page, binding: Binding) -> str:
    return page.app.get_key_display(binding.with_key(binding.key.split(",")[0], binding.key_display))


def _table(page: Page, bindings: list[Binding]) -> Table:
    return facts((f"{_key(page, one):6}{one.description:15}", one.tooltip) for one in bindings)
