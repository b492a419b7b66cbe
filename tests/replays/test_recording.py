import pytest
from click.testing import CliRunner

from tests.support.tools import ADD, fenced, published, tool
from toolkiln.cli import main
from toolkiln.replay import files, play


@pytest.fixture
def record(home, model_server, tmp_path):
    def record(*messages, flags=()):
        path = tmp_path / "recorded.yaml"
        result = CliRunner().invoke(main, ["chat", "--record", str(path), *flags], input="\n".join(messages))
        return path, result

    return record


def test_a_recording_starts_from_what_it_used_of_the_library(record, shop):
    published(shop)
    shop.tools.test("add", {"a": 2, "b": 2}, expect=4)
    shop.agents.create("billing")
    shop.agents.create("weather")
    shop.agents.attach("billing", "add")
    shop.tools.add(ADD.replace("a + b", "b + a"))
    shop.tools.add(tool("return 'unrelated'"))
    path, result = record("/detach add from billing", "/attach add to weather", "/test add", "yes")
    assert result.exit_code == 0, result.output
    assert "unrelated" not in path.read_text()
    assert [event.stage for event in play(path) if getattr(event, "state", "") == "passed"] == [
        "attach", "test", "publish",
    ]  # fmt: skip


def test_a_failed_model_call_fails_again_and_is_retried(record, model_server):
    model_server.will_say((401, {"error": {"message": "wrong key"}}), fenced(ADD))
    path, _ = record("/new add two numbers; 1 and 2 gives 3", "/retry", "yes")
    assert [event.status for event in play(path) if event.type == "done"] == ["failed", "waiting", "ok"]


def test_nothing_typed_at_the_question_for_a_credential_is_recorded(record, model_server):
    model_server.will_say(
        fenced(ADD.replace("a + b", "a + b + 0 * len(os.environ['PIN'])").replace("def ", "import os\ndef "))
    )
    path, result = record(
        "/new add; 1 and 2 gives 3", "it is swordfish", "sword-fish-2", flags=["--allow", "credential=PIN"]
    )
    assert "Publish add v1?" in result.output
    assert "sword" not in path.read_text()


FETCH = tool(
    "return urllib.request.urlopen(os.environ['CRM_URL']).read().decode()",
    above="import os\nimport urllib.request",
    header='connections = ["crm"]',
)


def test_a_recording_starts_with_the_connections_of_its_tools(record, shop, site):
    shop.credentials.set("CRM_KEY", "sword-fish-2")
    shop.connections.add("crm", site.url, credential="CRM_KEY")
    shop.connections.add("unrelated", f"{site.url}/other")
    shop.tools.add(FETCH)
    path, _ = record("/test probe {}")
    assert not [word for word in ("sword", "unrelated") if word in path.read_text()]
    play(path)
    assert site.seen[-1].headers["Authorization"] == "Bearer fake-crm_key"


def test_a_chat_that_sets_up_a_connection_replays(record, model_server, site):
    reading = {"actions": [{"do": "connect", "connection": {"name": "crm", "url": site.url, "auth": "bearer"}}]}
    model_server.will_say(reading, fenced(FETCH))
    path, result = record(f"Our crm is at {site.url}", "yes", "sword-fish-2", "/new greet from the crm; gives hello")
    assert "Publish probe v1?" in result.output
    assert "sword" not in path.read_text()
    assert [event.kind for event in play(path) if event.type == "pending"] == ["connection", "publish"]


def test_a_replay_waits_for_no_login(tmp_path, site):
    crm = {"name": "crm", "url": site.url, "client_id": "kiln", "token_url": site.url, "authorize_url": site.url}
    turn = {"say": "/connect crm", "expect": [{"status": "failed", "error": "needs a login"}]}
    (path := tmp_path / "script.yaml").write_text(files.as_yaml({"start": {"connections": [crm]}, "turns": [turn]}))
    play(path)


def test_a_conversation_is_not_recorded_from_its_middle(record):
    assert record("/list", flags=["--conversation", "c"])[1].exit_code == 0
    assert "new conversation" in record("/list", flags=["--conversation", "c"])[1].output


ODD_BREAKS = [form.format(odd) for odd in "\x85\u2028\u2029\r\x0c\ufeff" for form in ("a{}b", "a {} b\nc\n", "{}")]


@pytest.mark.parametrize("text", ["1.10", "true", "1.5e3", "TrUe", "no", "~", "a: b # c", " a\n\tb \n", *ODD_BREAKS])
def test_text_is_read_back_as_it_was_written(tmp_path, text):
    (path := tmp_path / "script.yaml").write_text(files.as_yaml({"turns": [{"say": "", "model": {"answer": text}}]}))
    assert files.read(path, {}).turns[0].model == {"answer": [text]}


def test_a_message_is_text_even_unquoted(tmp_path):
    (path := tmp_path / "script.yaml").write_text("turns: [{say: 1.10}, {say: true}]")
    assert [turn.say for turn in files.read(path, {}).turns] == ["1.10", "true"]
