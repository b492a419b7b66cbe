"""The chat page."""

import pytest
from rich.console import Console

from tests.support.servers import ModelServer, calls
from tests.support.tools import ADD, collect, fenced, files_holding, published, tool
from tests.support.tui import using
from toolkiln import Workshop
from toolkiln.chat.reading.commands import USAGE
from toolkiln.services.conversations import liveness
from toolkiln.tui.chat.completion import PURPOSES, Vocabulary
from toolkiln.tui.chat.markdown import Reply
from toolkiln.tui.chat.welcome import REQUESTS

NEW = "/new add two numbers; 1 and 2 gives 3"


async def test_the_main_job_with_typing_over_its_question(model_server, shop):
    model_server.will_say(fenced(ADD.replace("+ b", "- b")), fenced(ADD))
    async with using(shop, size=(80, 50)) as user:
        await user.send(NEW)
        await user.press("ctrl+l")
        user.sees("return a + b", '{"a": 1, "b": 2}', "result -1", "✓ test passed")
        for word in ("try", "you"):
            await user.type(*word)
            assert (user.typed, len(shop.approvals.list())) == (word, 1)
            assert user.screen.count("Publish add v1?") == 1
            await user.type("ctrl+u")
        await user.type("y", "enter")
        await user.send("/attach billing")
        await user.pilot.click("#yes")
        await user.settle()
        user.sees("✓ Draft #2 ✓ Screen #2 ✓ Test #2 ✓ Publish ✓ Attach")
        await user.press("ctrl+g", "enter")
        assert user.app.clipboard.strip() == ADD.strip()
    assert shop.agents.get("billing").tools == ("add",)


async def test_numbered_results_stay_in_view_and_tab_answers_them(model_server, shop):
    model_server.will_say(fenced(ADD), fenced(ADD.replace("return", "assert a > 0\n    return")))
    async with using(shop) as user:
        await user.send(NEW)
        user.sees_snapshot("question.txt")
        await user.type(*["tab"] * 6)
        assert user.typed == "1 should fail"
        await user.press("enter")
        user.sees("passed 2 tests", "Publish add v2?", "Yes (y, enter)")
    assert shop.tools.examples("add")[-1].kind == "error"


async def test_the_input_says_when_it_waits_for_test_input(model_server, shop):
    model_server.will_say(fenced(ADD))
    async with using(shop) as user:
        await user.send("/new add two numbers")
        user.sees("What input should I test add with?", "Type the input")


async def test_it_takes_keys_while_the_model_works_and_escape_cancels(model_server, shop):
    model_server.will_stall()
    async with using(shop) as user:
        await user.paste(NEW)
        user.hit("enter", *"typing")
        await user.waits_for("tokens")
        user.sees("◐ Draft", "typing", "Working,", "esc Cancel")
        for key, what in {"f8": "Another model", "ctrl+n": "Another chat", "enter": "Your message"}.items():
            user.hit(key)
            await user.waits_for(f"{what} has to wait")
            user.app.clear_notifications()
        await user.press("escape")
        user.sees("Cancelled")
        assert user.typed == "typing"


async def test_a_waiting_question_comes_back_and_enter_does_not_agree(model_server, home):
    model_server.will_say(fenced(ADD))
    with Workshop(home) as shop:
        await collect(shop.chat.send(NEW))
    with Workshop(home) as shop:
        async with using(shop, "enter", "ctrl+o") as user:
            user.sees("return a + b")
            assert len(shop.approvals.list()) == 1
            await user.press("n", "enter")
        assert (shop.approvals.list(), shop.tools.get("add").status) == ([], "draft")


async def test_retry_finds_the_turn_that_a_crash_cut_short(model_server, shop):
    model_server.will_say((400, {}), fenced(ADD))
    await collect(shop.chat.send(NEW, "crashed"))
    assert "--conversation crashed" in (await collect(shop.chat.send("/retry")))[-1].error
    # As a process leaves it that was killed in its next turn.
    ended = f"{liveness.this_process().rpartition(' ')[0]} -1.0"
    shop.backend.store.conversations.lend("crashed", "lease", ended, 30)
    shop.backend.store.conversations.add_message("crashed", "/retry")
    async with using(shop) as user:
        user.sees("toolkiln stopped during this turn")
        await user.send("/retry")
        user.sees("Publish add v1?")


async def test_a_missing_credential_is_asked_for_masked_and_never_takes_typing(model_server, shop, home):
    model_server.will_say(fenced(tool("return len(os.environ['TOKEN'])", above="import os")))
    async with using(shop) as user:
        await user.send("/new measure the token")
        await user.type("y", "enter")
        user.sees("needs the credential TOKEN")
        await user.type(*"also")
        assert (user.typed, shop.credentials.list()) == ("also", [])
        await user.type("ctrl+u")
        await user.paste("hush\nhush")
        user.sees("•••••••••")
        assert "hush" not in user.screen
        await user.press("enter")
        user.sees("result 9", "Publish probe v1?")
    assert files_holding(home, "hush") == []


async def test_a_secret_stays_off_the_screen_and_out_of_the_history(model_server, shop):
    shop.credentials.set("KNOWN", "stored-earlier-1")
    async with using(shop) as user:
        await user.send("use stored-earlier-1")
        await user.send("call it with sk_test_FAKE123")
        await user.press("escape")
        user.sees("call it with [API_TOKEN]", "use [KNOWN]")
        assert "FAKE123" not in user.screen
        await user.type(*"half", "up")
        assert user.typed == "call it with [API_TOKEN]"
        await user.type("up")
        assert user.typed == "use [KNOWN]"
        await user.type("down", "down")
        assert user.typed == "half"


async def test_typing_completing_and_refusals(shop, monkeypatch):
    async with using(shop) as user:
        await user.type("tab", "tab")
        assert user.typed == REQUESTS[1]
        await user.type("ctrl+u", *"/lisx", "backspace", "tab", "enter", *"ne", "ctrl+j", *"xt")
        assert (shop.chat.history(user.app.chat.pane.session.id)[0].text, user.typed) == ("/list", "ne\nxt")
        with monkeypatch.context() as patch:
            patch.setattr("toolkiln.turns.runner.LONGEST_MESSAGE", 4)
            await user.press("enter")
        user.sees("past the limit")
        assert user.typed == "ne\nxt"
        with monkeypatch.context() as patch:
            patch.setattr("toolkiln.chat.checked_message", lambda _text: 1 / 0)
            await user.press("enter")
        user.sees("ZeroDivisionError")
        assert not user.app.chat.pane.is_busy


def test_completion_knows_commands_tools_and_agents():
    words = Vocabulary({"attach": "/attach [TOOL] to AGENT", "new": "/new WHAT"}, ["add", "vat"], ["billing"])
    typed = {"/A": ["/attach "], "/attach v": ["/attach vat "], "/attach vat to ": ["/attach vat to billing "]}
    for text, completed in (typed | {"/new a": [], "a": [], "/nope ": []}).items():
        assert [one.text for one in words.complete(text)] == completed


def test_every_slash_command_says_what_it_is_for():
    assert PURPOSES.keys() == USAGE.keys()


def drawn(markdown):
    segments = list(Console(width=40).render(Reply(markdown)))
    assert not [one for one in segments if one.style and (one.style.link or one.style.meta)]
    return [line.rstrip() for line in "".join(one.text for one in segments).strip().splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "[go](http://a.test/%1b) <http://a.test>",
        "![a](b) <b>c</b> <!-- d -->",
        "[e]: f",
        "&#x202e; &#27;",
        "[@click=app.quit]g[/] [bold]",
        "2*3*4 and 2**8 + 2**9",
        "one\ntwo",
    ],
)
def test_markdown_hides_nothing_and_makes_nothing_live(text):
    assert drawn(text) == text.splitlines()


def test_code_in_markdown_wraps_under_its_indent():
    lines = drawn(f"```\nif a:\n    return {'word ' * 9}\n```")
    assert lines[1:] == ["     return word word word word word", "     word word word word"]


def test_markdown_is_drawn_without_escapes_or_cut_cells():
    assert drawn("**a** `b` *c* \x1b[2J") == ["a b c \\u001b[2J"]
    assert "".join(drawn(f"| id |\n|---|\n| {'x' * 60} |")).count("x") == 60


async def test_past_chats_open_at_their_end_and_page_back(shop):
    for number in range(12):
        await collect(shop.chat.send(f"/list n{number}.", "long"))
    async with using(shop, "up") as user:
        assert user.typed == "/list n11."
        await user.press("ctrl+r", "enter")
        assert len(user.app.chat.query(".user")) == 10
        await user.press(*["pageup"] * 4)
        user.sees("/list n0.")


async def test_an_agents_calls_are_shown_and_asked_about(model_server, shop):
    published(shop, tool("return n * 2", parameters="n: int", header="approval = true"), {"n": 1})
    shop.agents.create("billing", model="larger")
    shop.agents.attach("billing", "probe")
    model_server.will_say(calls(("probe", {"n": 21})), "It **is** [b]42.")
    async with using(shop, "f4", "t") as user:
        await user.send("double 21")
        user.sees("Talking to billing", "Call probe(n=21)?", "larger, this agent's own model")
        assert shop.audit.list(action="call", outcome="ok") == []
        await user.type("y", "enter")
        user.sees("✓ probe,", " ms", 'input {"n": 21}', "result 42", "It is [b]42.")
        await user.press("ctrl+t", "enter")
        user.sees("Describe a tool", "mock · F8")


async def test_a_question_longer_than_the_screen_is_shown_from_its_start(model_server, shop):
    published(shop, tool("return 1", parameters="text: str", header="approval = true"), {"text": ""})
    shop.agents.create("billing")
    shop.agents.attach("billing", "probe")
    model_server.will_say(calls(("probe", {"text": "word " * 350})))
    async with using(shop, "f4", "t") as user:
        await user.send("go")
        user.sees("Page Down shows the rest", "Call probe(text=")
        await user.press("pagedown")
        user.sees("Yes (y, enter)")


async def test_the_model_and_theme_are_chosen_in_the_app_and_remembered(home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_SANDBOX", "process")
    with ModelServer() as server:
        with Workshop(home) as shop:
            async with using(shop) as user:
                user.sees("process sandbox: grants not enforced", "larger model drafts better")
                await user.press("f8", "enter")
                await user.paste(server.url)
                await user.type(*"/v1", "enter", *"hush-key")
                assert server.seen == []
                assert "hush" not in user.screen
                await user.press("enter", "enter", "enter")
                user.sees("mock · F8")
                assert "larger model" not in user.screen
                await user.press("ctrl+p")
                await user.send("theme")
                await user.send("textual light")
        assert server.seen[-1].headers["Authorization"] == "Bearer hush-key"
    assert files_holding(home, "hush-key") == []
    with Workshop(home) as shop:
        assert (shop.model_name, shop.backend.settings.theme) == ("mock", "textual-light")
