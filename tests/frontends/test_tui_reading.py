"""What the chat folds away, what it keeps in sight, and how lines wrap."""

import pytest
from textual.geometry import Offset

from tests.support.tools import ADD, fenced, published
from tests.support.tui import using
from toolkiln.tui.wrapping import rows

NEW = "/new add two numbers; 1 and 2 gives 3"
WRONG = ADD.replace("+ b", "- b")


async def test_a_finished_request_is_a_few_lines_that_open_by_key_or_click(model_server, shop):
    model_server.will_say(fenced(ADD.replace("a + b", "eval('1')")), fenced(WRONG), fenced(ADD))
    async with using(shop) as user:
        await user.send(NEW)
        await user.send("y")
        user.sees_snapshot("finished.txt")
        await user.press("ctrl+o")
        user.sees("return a + b")
        await user.press("ctrl+o")
        assert "return a" not in user.screen
        await user.pilot.click(user.app.chat.query(".heading")[1])
        await user.settle()
        user.sees("result -1")
        conversation = user.app.chat.pane.session.id
    async with using(shop, conversation=conversation) as user:
        user.sees("▸ ✗ add, attempt 2", "▸ ✓ add, attempt 3", "▸ Are these right?")


async def test_what_was_asked_for_or_needs_a_look_stays_in_sight(shop):
    shop.tools.add(ADD)
    async with using(shop) as user:
        await user.send('/test add {"a": 20, "b": 2}')
        user.sees("result 22")
        await user.send('/test add {"a": 30, "b": 2} gives 5')
        user.sees("result 32", "expected 5")
        await user.send("/show add")
        user.sees("return a + b")


async def test_a_long_diff_is_open_below_its_consequences_and_the_question_stays_in_sight(model_server, shop):
    published(shop)
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    model_server.will_say(fenced(ADD.replace("    return", "    # A remark.\n" * 12 + "    # The last.\n    return")))
    async with using(shop) as user:
        await user.send("/edit add explain it")
        user.sees("add: v1 -> v2", "Agents affected", "+++ v2", "Page Down shows the rest", "Publish add v2?")
        await user.press("pagedown")
        user.sees("+ # The last.", "Publish add v2?")
        await user.send("y")
        assert "A remark" not in user.screen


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
