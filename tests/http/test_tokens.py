import getpass
import json

import pytest
from click.testing import CliRunner

from tests.support.tools import files_holding
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main
from toolkiln.domain.errors import Conflict, Forbidden, NotFound
from toolkiln.services.access.tokens import holder_of


def desk_of(shop, token):
    return shop.desk_of(holder_of(shop.backend, token.token))


def test_a_token_is_printed_alone_and_stored_only_as_a_hash(home):
    def toolkiln(*arguments):
        return CliRunner().invoke(main, ["tokens", *arguments])

    [secret] = toolkiln("create", "nightly-ci", "--role", "caller").stdout.splitlines()
    assert files_holding(home, "nightly-ci")
    assert not files_holding(home, secret)
    assert secret not in toolkiln("list").stdout + toolkiln("list", "--json").stdout
    assert toolkiln("revoke", "nightly-ci").exit_code == 0
    [listed] = json.loads(toolkiln("list", "--json").stdout)
    assert (listed["name"], listed["role"], bool(listed["revoked_at"])) == ("nightly-ci", "caller", True)
    assert toolkiln("revoke", "nightly-ci").exit_code == 1
    assert toolkiln("create", "ci").exit_code == 2


def test_tokens_are_checked_audited_and_for_admins_only(shop):
    token = shop.tokens.create("ada", "author")
    assert token.token not in repr(token)
    with pytest.raises(Conflict, match="exists already"):
        shop.tokens.create("ada", "caller")
    with pytest.raises(NotFound, match="Did you mean ada"):
        shop.tokens.revoke("adda")
    for name, role in [("ada~2", "caller"), ("", "caller"), ("a\0", "caller"), ("bo", "root")]:
        with pytest.raises(ToolkilnError, match="Use "):
            shop.tokens.create(name, role)
    tokens = desk_of(shop, token).tokens
    for attempt in (tokens.list, lambda: tokens.create("bo", "admin"), lambda: tokens.revoke("ada")):
        with pytest.raises(Forbidden):
            attempt()
    shop.tokens.revoke("ada")
    assert holder_of(shop.backend, token.token) is None
    assert [entry.action for entry in shop.audit.list()] == ["revoke_token", "create_token"]


def test_a_reused_name_inherits_nothing(shop):
    first = desk_of(shop, shop.tokens.create("ada", "author"))
    first.services.conversations.begin_turn("hers")
    first.services.questions.ask("hers", "publish", "Publish?", {}, {})
    shop.services.conversations.begin_turn("local")
    assert first.chat.history("hers") == []
    assert shop.approvals.list()

    shop.tokens.revoke("ada")
    assert not shop.approvals.list()
    for name, conversation in [("ada", "hers"), (getpass.getuser(), "local")]:
        token = shop.tokens.create(name, "author")
        assert token.actor == f"{name}~2"
        with pytest.raises(Forbidden):
            desk_of(shop, token).chat.history(conversation)


def test_a_login_that_comes_later_stays_apart_from_the_token_with_its_name(shop, home, monkeypatch):
    token = shop.tokens.create("ada", "author")
    monkeypatch.setenv("LOGNAME", "ada")
    with Workshop(home) as hers:
        hers.services.conversations.begin_turn("private")
    with pytest.raises(Forbidden):
        desk_of(shop, token).chat.history("private")
