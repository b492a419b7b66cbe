import base64
import stat

import pytest

from tests.support.tools import files_holding, published, run, tool
from toolkiln import Refused, ToolkilnError, Workshop

SECRET = "s3cr3t/+ 'välue\"\\&end"
ABOVE = "import base64, json, os, urllib.parse"


def using(body, name="probe"):
    return tool(f"secret = os.environ['TOKEN']\n{body}", above=ABOVE, header='credentials = ["TOKEN"]', name=name)


def opens(home):
    with Workshop(home) as shop:
        return run(shop, using("return len(secret)")).result == len(SECRET)


def test_a_value_reaches_only_the_tool_that_declares_it(shop, home):
    shop.credentials.set("TOKEN", SECRET + "\n")
    assert run(shop, using("return secret[::-1]", name="declares")).result == SECRET[::-1]
    undeclared = run(shop, tool("return os.environ['TOKEN']", above="import os"))
    assert "Add 'TOKEN' to `credentials`" in undeclared.error
    assert [(item.name, item.tools) for item in shop.credentials.list()] == [("TOKEN", ("declares",))]
    assert stat.S_IMODE((home / "vault.key").stat().st_mode) == 0o600


def test_a_missing_credential_is_named_before_a_run_or_an_attach(shop):
    shop.credentials.set("TOKEN", SECRET)
    published(shop, using("return 1"), {})
    shop.agents.create("billing")
    assert shop.credentials.delete("TOKEN").tools == ("probe",)
    for attempt in (lambda: shop.tools.call("probe"), lambda: shop.agents.attach("billing", "probe")):
        with pytest.raises(ToolkilnError, match="toolkiln credentials set TOKEN"):
            attempt()


def test_a_bound_credential_is_still_bound_once_it_is_deleted_and_set_again(shop):
    shop.credentials.set("TOKEN", SECRET, hosts=["127.0.0.1:1"])
    published(shop, using("return secret[:3]"), {})
    shop.credentials.delete("TOKEN")
    assert "lack TOKEN" in shop.services.doctor._vault().text
    assert shop.credentials.set("TOKEN", SECRET).hosts == ("127.0.0.1:1",)
    assert shop.tools.call("probe").result != SECRET[:3]
    shop.credentials.unbind("TOKEN")
    shop.credentials.delete("TOKEN")
    shop.credentials.set("TOKEN", SECRET)
    assert shop.tools.call("probe").result == SECRET[:3]


def test_loading_a_tool_sees_a_placeholder(shop):
    shop.credentials.set("TOKEN", SECRET)
    above = "import os\nfrom typing import Literal\nSeen = Literal[os.environ['TOKEN']]"
    source = tool("pass", parameters="leak: Seen", above=above, header='credentials = ["TOKEN"]')
    assert shop.tools.add(source).input_schema["properties"]["leak"]["const"] == "1234"


@pytest.mark.parametrize(
    "form",
    [
        "secret",
        "repr(secret)",
        "repr(secret.encode())",
        "json.dumps(secret)",
        "urllib.parse.quote(secret)",
        "urllib.parse.urlencode({'k': secret})",
        "base64.b64encode(secret.encode()).decode()",
        "base64.b64encode(b'user:' + secret.encode() + b'!').decode()",
        "base64.urlsafe_b64encode(b'u' + secret.encode()).decode()",
    ],
)
def test_each_form_is_redacted_everywhere(shared_shop, form):
    shared_shop.credentials.set("TOKEN", SECRET)
    returned = run(shared_shop, using(f"print({form})\nreturn {{{form}: [{form}]}}"))
    raised = run(shared_shop, using(f"raise ValueError({form})"))
    [(key, [value])] = returned.result.items()
    for text in (key, value, returned.output, raised.error):
        assert "[TOKEN]" in text
        assert "s3cr3t" not in text
    assert files_holding(shared_shop.backend.settings.home, "s3cr3t") == []


def test_bytes_and_long_output_leak_nothing(shop):
    shop.credentials.set("TOKEN", token := "t0k3n" * 8)
    outcome = run(shop, using("print('x ' * 32_760 + secret)\nreturn secret.encode()"))
    assert "t0k3n" not in outcome.output
    assert base64.b64encode(token.encode()).decode()[:12] not in outcome.result


def test_a_wrong_key_is_a_clear_error_that_destroys_nothing(home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_VAULT_KEY", "the right key")
    with Workshop(home) as shop:
        shop.credentials.set("TOKEN", SECRET)
    for wrong in ("a wrong key", ""):
        monkeypatch.setenv("TOOLKILN_VAULT_KEY", wrong)
        with Workshop(home) as shop:
            for attempt in (
                lambda: run(shop, using("return 1")),
                lambda: shop.credentials.set("OTHER", "value"),
                lambda: shop.credentials.rotate("a third key"),
            ):
                with pytest.raises(ToolkilnError, match="vault key"):
                    attempt()
    monkeypatch.setenv("TOOLKILN_VAULT_KEY", "the right key")
    assert opens(home)
    assert not (home / "vault.key").exists()


def test_rotating_the_key_file_retires_the_old_key(shop, home):
    shop.credentials.set("TOKEN", SECRET)
    old = (home / "vault.key").read_text()
    shop.credentials.rotate()
    assert opens(home)
    (home / "vault.key").write_text(old)
    with pytest.raises(ToolkilnError, match="vault key"):
        opens(home)


def test_a_rotation_that_fails_half_way_loses_nothing(shop, home, monkeypatch):
    shop.credentials.set("TOKEN", SECRET)

    def full_disk(*_):
        raise ToolkilnError("disk full")

    monkeypatch.setattr(shop.backend.store.credentials, "reseal", full_disk)
    with pytest.raises(ToolkilnError, match="disk full"):
        shop.credentials.rotate()
    assert opens(home)


def test_rotating_a_key_from_the_environment(home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_VAULT_KEY", "old")
    with Workshop(home) as shop:
        shop.credentials.set("TOKEN", SECRET)
        shop.credentials.rotate("new")
    monkeypatch.setenv("TOOLKILN_VAULT_KEY", "new")
    assert opens(home)


def test_a_secret_in_code_or_an_example_is_not_stored(shop, home):
    shop.credentials.set("TOKEN", "kept-in-the-vault")
    for line in ("password = 'opensesame'", "anything = 'kept-in-the-vault'"):
        with pytest.raises(Refused, match="looks like a secret"):
            shop.tools.add(tool(line))
    shop.tools.add(tool("password = 'harmless'  # not a secret\nreturn text", parameters="text: str"))
    with pytest.raises(ToolkilnError, match="stored credential"):
        shop.tools.test("probe", {"text": "kept-in-the-vault"}, expect=1)
    assert files_holding(home, "opensesame") == files_holding(home, "kept-in-the-vault") == []
    assert files_holding(home, "harmless") != []
