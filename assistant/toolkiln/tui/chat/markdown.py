"""An agent's reply, drawn as Markdown.

Textual's own widget reads a table cell's tooltip as markup, and hides the end of a long line of code. So Rich draws it.
"""

from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from toolkiln.tui.plain import shown
from toolkiln.tui.wrapping import rows

# Links, images and HTML stay as they were written: each would hide text, or spell a character that `shown` never saw.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["link", "autolink", "reference", "image", "entity"])
_STYLES = {
    "code": "bold cyan",
    "h1": "bold underline",
    "h2": "bold underline",
    "h3": "bold",
    "h4": "bold",
    "block_quote": "italic",
    "table.header": "bold",
}
_CODE_PADDING = 2
_THEME = Theme({f"markdown.{name}": style for name, style in _STYLES.items()})


class _FoldedTable(markdown.TableElement):
    """Rich cuts a long word short, and that word may be the answer."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _IndentedCode(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines, width = self.text.plain.split("\n"), options.max_width - _CODE_PADDING
        wrapped = (
            " " * indent + line[start:end].rstrip() for line in lines for indent, start, end in rows(line, width)
        )
        self.text = Text("\n".join(wrapped))
        return super().__rich_console__(console, options)


class Reply(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {"table_open": _FoldedTable, "fence": _IndentedCode}

    def __init__(self, text: str) -> None:
        super().__init__("", code_theme="ansi_light")
        self.parsed = _PARSER.parse(shown(text))
        for block in self.parsed:
            _keep_as_written(block.children or [])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(_THEME):
            return list(super().__rich_console__(console, options))


def _keep_as_written(tokens: list[Token]) -> None:
    """A line's end, and the stars in 2*3*4 or 2**8, which Markdown would drop."""
    opened_in_a_word: list[bool] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.nesting:
            if token.nesting > 0:
                last = before.content[-1:] if before else ""
                opened_in_a_word.append(last.isascii() and last.isalnum())
            if opened_in_a_word[-1] if token.nesting > 0 else opened_in_a_word.pop():
                token.type, token.content = "text", token.markup
