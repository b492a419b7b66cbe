"""One-line bars: tabs, and the keys that apply. Both can be clicked."""

from collections.abc import Sequence

from textual.binding import Binding
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

_ALWAYS_LAST = ("palette", "close")
_SHORTER = {"Credentials": "Creds", "Connections": "Conns"}


def _clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))


class TabBar(Widget):
    """`tabs` holds each one's label and action."""

    ALLOW_SELECT = False

    def __init__(self, tabs: Sequence[tuple[str, str]], current: int, id: str) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._tabs, self.current = tabs, current

    def select(self, index: int) -> None:
        self.current = index
        self.refresh()

    def render(self) -> Content:
        line, is_tight = Content(""), sum(len(label) + 2 for label, _ in self._tabs) > self.size.width
        for index, (whole, action) in enumerate(self._tabs):
            label = " ".join(_SHORTER.get(word, word) for word in whole.split()) if is_tight else whole
            # A tab is left out before its label is cut. Its last space may go.
            if line.cell_length + len(label) < self.size.width:
                line += _clickable(Content.styled(f" {label} ", "bold reverse" * (index == self.current)), action)
        return line.truncate(self.size.width)


class KeyBar(Widget):
    """As many keys as fit. Textual's footer would cut one in half, and push the palette, which has the rest, out."""

    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False
        self.screen.bindings_updated_signal.subscribe(self, lambda _screen: self.refresh())

    def render(self) -> Content:
        applying = (active.binding for active in self.screen.active_bindings.values())
        # Textual's own bindings have no id.
        keys = {binding.id: self._key(binding) for binding in applying if binding.show and binding.id}
        last = Content("").join(keys.pop(id) for id in _ALWAYS_LAST if id in keys)
        line = Content("")
        for key in keys.values():
            if line.cell_length + key.cell_length + last.cell_length > self.size.width:
                break
            line += key
        return line + " " * (self.size.width - line.cell_length - last.cell_length) + last

    def _key(self, binding: Binding) -> Content:
        key = Content.assemble(
            (f" {self.app.get_key_display(binding)} ", "bold $text-primary"), binding.description, " "
        )
        return _clickable(key, f"app.simulate_key({binding.key!r})")
