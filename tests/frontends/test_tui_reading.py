"""How lines wrap."""

import pytest
from textual.geometry import Offset

from tests.support.tools import ADD
from tests.support.tui import using
from toolkiln.tui.wrapping import rows


async def test_wrapped_code_keeps_its_indent_and_is_selected_as_it_was_written(shop):
    remark = f"    # {'word ' * 12}the end"
    shop.tools.add(ADD.replace("    return", f"{remark}\n    return"))
    async with using(shop, "f3", "right", size=(140, 30)) as user:
        lines = user.screen.splitlines()
        y = next(number for number, line in enumerate(lines) if "# word" in line)
        x = lines[y].index("# word")
        assert lines[y + 1].index("word") == x
        await user.pilot.mouse_down(offset=Offset(x, y))
        await user.pilot.hover(offset=Offset(lines[y + 1].index("the end") + 2, y + 1))
        assert user.app.screen.get_selected_text() == remark.strip().removesuffix(" end")


@pytest.mark.parametrize(
    ("line", "wrapped"),
    [
        ("", [""]),
        ("    return first + second", ["    return first", "    + second"]),
        ("+  total(first_one,second)", ["+  total(", "   first_one,", "   second)"]),
        ("1. 日本語日本語日本語", ["1. 日本語日本語", "   日本語"]),
        (" " * 20 + "deep", [" " * 16, " " * 11 + "deep"]),
        ("x" * 20, ["x" * 16, "xxxx"]),
    ],
)
def test_a_line_wraps_under_its_indent_and_between_words(line, wrapped):
    drawn = [" " * indent + line[start:end] for indent, start, end in rows(line, 16)]
    assert [row.rstrip() for row in drawn] == [row.rstrip() for row in wrapped]
    assert "".join(line[start:end] for _, start, end in rows(line, 16)) == line
