"""What is masked in a run, and what is not. Every secret here is made up."""

import base64
import html
import json
import os
import stat
import subprocess
import sys
import textwrap
from urllib.parse import quote, quote_plus

import pytest
from click.testing import CliRunner

from tests.support.tools import files_holding, published, run, tool
from tests.support.tui import using
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main
from toolkiln.masking.redaction import Redactor

OTHER = "Zq8vN2mXk4Lp9RtY6wBc3HdF"
AWKWARD = 'Tr0ub&dor"3x<9pw'
ECHO = tool("return value", parameters="value", name="echo")
REPORT = tool(
    "return {'department': os.environ['DB_USER'], 'orders': int(os.environ['DB_PORT'])}",
    above="import os",
    header='credentials = ["DB_USER", "DB_PORT"]',
)


def reader(folder, text):
    folder.mkdir()
    (folder / ".env").write_text(text)
    return tool(f"print(text := open('{folder}/.env').read())\nreturn text", header=f'read = ["{folder}"]')


def cli(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input=input)


def test_a_secret_that_the_tool_was_never_given_is_masked(shop, home, tmp_path):
    published(shop, reader(tmp_path / "app", f"KEY={OTHER}\nREGION=eu-central"), {})
    shop.credentials.set("OTHER", OTHER)
    shop.credentials.set("REGION", "eu-central")
    for made in (shop.tools.call("probe"), shop.tools.test("probe")):
        assert made.result == made.output.strip() == "KEY=[OTHER]\nREGION=eu-central"
        assert made.masked == ("OTHER",)
    assert files_holding(home, OTHER) == []


def test_words_that_another_secret_happens_to_hold_are_left(shop):
    shop.credentials.set("HOOK", f"https://hooks.example.com/services/accounting/{OTHER}")
    shop.credentials.set("DB", "postgres://app:sales@db.example.com/orders")
    value = ["/services/accounting/", "sales", f"{OTHER[:14]}..."]
    assert run(shop, ECHO, value=value).result == ["/services/accounting/", "sales", "[HOOK]..."]


def test_a_call_reads_the_credentials_once_and_opens_none_again(shop, monkeypatch):
    published(shop, ECHO, {"value": 1})
    shop.credentials.set("OTHER", OTHER)
    shop.tools.call("echo", {"value": 1})
    database, asked = shop.backend.store.database, []
    look_up = database.look_up
    monkeypatch.setattr(database, "look_up", lambda query, **values: asked.append(query) or look_up(query, **values))
    monkeypatch.setattr(shop.backend.vault, "unseal", None)
    assert shop.tools.call("echo", {"value": OTHER}).result == "[OTHER]"
    assert sum("FROM credentials" in str(query) for query in asked) == 1


def test_with_no_vault_key_only_tools_that_could_meet_a_secret_are_refused(shop, home, tmp_path):
    published(shop, reader(tmp_path / "app", OTHER), {})
    published(shop)
    shop.credentials.set("OTHER", OTHER)
    (home / "vault.key").unlink()
    with Workshop(home) as keyless:
        assert keyless.tools.call("add", {"a": 1, "b": 2}).result == 3
        with pytest.raises(ToolkilnError, match="vault key"):
            keyless.tools.call("probe")
        keyless.credentials.delete("OTHER")
        assert keyless.tools.call("probe").ok


LAYERS = {
    "html": html.escape,
    "entities": lambda text: "".join(f"&#{ord(one)};" for one in text),
    "json": json.dumps,
    "json for a page": lambda text: json.dumps(text).replace("<", r"\u003c").replace("&", r"\u0026"),
    "repr": repr,
    "bytes": lambda text: repr(text.encode()),
    "url": quote,
    "form": quote_plus,
}


@pytest.mark.parametrize("secret", [AWKWARD, "pä ss'\\n%41&lt;w0rd😀"])
def test_escapes_come_off_in_any_order(secret):
    redactor = Redactor({"S": secret})
    for inner, first in LAYERS.items():
        for outer, second in LAYERS.items():
            masked = redactor.text(f"before {second(first(secret))} after")
            assert masked.startswith("before "), (inner, outer)
            assert masked.endswith(" after"), (inner, outer)
            assert masked.count("[S]") == 1, (inner, outer, masked)
            assert not any(piece in masked for piece in ("Tr0ub", "9pw", "w0rd")), (inner, outer, masked)


@pytest.mark.parametrize(
    "form",
    [
        AWKWARD.encode().hex().upper(),
        AWKWARD.encode().hex()[:20],
        AWKWARD.encode().hex()[5:],
        textwrap.fill(AWKWARD.encode().hex(), 10),
        AWKWARD.encode().hex(":").upper(),
        AWKWARD.encode().hex(" "),
        html.escape(AWKWARD),
        repr(json.dumps(AWKWARD))[2:-2],
        quote(base64.b64encode(AWKWARD.encode()), safe=""),
        json.dumps(AWKWARD)[1:-1].encode().hex(),
    ],
)
def test_an_encoded_credential_is_masked(shared_shop, form):
    shared_shop.credentials.set("PW", AWKWARD)
    source = tool("raise ValueError(f'<{text}>')", parameters="text: str", header='credentials = ["PW"]')
    error = run(shared_shop, source, text=form).error
    assert set(error.partition("<")[2].partition(">")[0].split()) == {"[PW]"}


def test_a_plain_setting_is_shown_and_never_masked(shop):
    assert cli("credentials", "set", "DB_USER", "--plain", input="sales-department-2").exit_code == 0
    shop.credentials.set("DB_PORT", "7", plain=True)
    shop.credentials.set("DSN", f"user=sales-department-2 key={OTHER}")
    expected = {"department": "sales-department-2", "orders": 7}
    published(shop, REPORT + "# It reads as sales-department-2, with password=sales-department-2\n", {})
    assert shop.tools.test("probe", expect=expected).passed
    called = shop.tools.call("probe")
    assert (called.result, called.masked) == (expected, ())
    assert shop.services.secrets.mask(text := "the token is sales-department-2") == (text, {})
    listing = cli("credentials", "list").stdout
    assert "sales-department-2" in listing
    assert [one.value for one in shop.credentials.list()] == ["7", "sales-department-2", None]


def test_a_short_value_is_a_secret_where_nobody_can_be_asked_and_a_run_says_so(shop):
    assert "--plain" in cli("credentials", "set", "DB_USER", input="sales").stderr
    assert cli("credentials", "set", "DB_PORT", "--secret", input="5432").stderr == ""
    assert "--plain" in cli("credentials", "set", "LEVEL", input="7").stderr
    published(shop, REPORT, {})
    called = cli("tools", "call", "probe")
    assert json.loads(called.stdout) == {"department": "[DB_USER]", "orders": "[DB_PORT]"}
    assert "Masked as secret: DB_USER, DB_PORT" in called.stderr
    shop.agents.create("clerk")
    shop.agents.attach("clerk", "probe")
    [offered] = shop.agents.langchain_tools("clerk")
    assert "Masked as secret" in offered.invoke({"type": "tool_call", "id": "1", "name": "probe", "args": {}}).content


def test_a_terminal_is_asked_what_a_short_value_is(shop):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "toolkiln", "credentials", "set", "DB_PORT"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        for question, answer in ((b"Value of DB_PORT", b"5432\n"), (b"Which is it?", b"plain\n")):
            shown = b""
            while question not in shown:
                shown += os.read(ours, 1000)
                assert b"Stored" not in shown
            os.write(ours, answer)
    os.close(ours)
    assert (process.returncode, shop.credentials.list()[0].value) == (0, "5432")


async def test_the_app_asks_what_a_short_value_is(shop):
    async with using(shop, "f5", "n") as user:
        await user.type(*"PORT", "enter")
        await user.send("5432")
        user.sees("Is it a secret, or a plain setting")
        await user.press("tab", "up", "enter")
        user.sees("PORT", "5432")
    assert shop.credentials.list()[0].plain


@pytest.mark.parametrize("is_new", [True, False])
def test_a_home_made_by_hand_keeps_its_files_private(tmp_path, monkeypatch, is_new):
    # An explicit URL, so that the database is made here and not copied from the tests' template.
    monkeypatch.setenv("TOOLKILN_DATABASE_URL", f"sqlite:///{tmp_path}/toolkiln.db")
    with Workshop(tmp_path) as first:
        first.credentials.set("OTHER", OTHER)
        first.services.preferences.choose_theme("nord")
        files = [tmp_path / name for name in ("toolkiln.db", "toolkiln.db-wal", "toolkiln.db-shm", "config.toml")]
        if not is_new:
            for file in files:
                file.chmod(0o644)
            Workshop(tmp_path).close()
        assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 4
