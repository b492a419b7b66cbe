from pathlib import Path

import pytest

from toolkiln import ToolkilnError
from toolkiln.replay import Mismatch, play

HERE = Path(__file__).parent
STRAIGHT = (HERE / "straight_path.yaml").read_text()


@pytest.mark.parametrize("script", sorted(HERE.glob("*.yaml")), ids=lambda path: path.stem)
def test_script(script):
    stored = play(script)
    assert [event.seq for event in stored] == list(range(1, len(stored) + 1))


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("result: 212", "result: 213", r'(?m)^- .*"result": 213'),
        ("never:\n      - {stage: publish}", "never:\n      - {stage: test}", "under `never`"),
        ("- {stage: draft, state: passed}", "- {stage: test}\n      - {stage: draft}", r'(?m)^- \{"stage": "draft"'),
        ("      draft: |", "      repair: |", "no `draft` reply left"),
    ],
)
def test_a_mismatch_shows_a_diff(tmp_path, old, new, shown):
    (path := tmp_path / "script.yaml").write_text(STRAIGHT.replace(old, new))
    with pytest.raises(Mismatch, match=shown):
        play(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_script_saved_on_windows_plays(tmp_path, encoding):
    (path := tmp_path / "script.yaml").write_text(STRAIGHT, encoding=encoding, newline="\r\n")
    assert play(path)[-1].status == "ok"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("turns:\n  - sya: hi", "turns 1 sya"),
        ("turns:\n  - {say: hi, approve: true}", "exactly one of"),
        ("turns: [", "line 1"),
        ("a: &a [1]\nturns: *a", "aliases"),
        ("", "it is empty"),
        ("- say: hi", "the top level"),
        ("```yaml\nturns: []\n```", "line 1 is a Markdown fence"),
        ("turns:\n\t- say: hi", "line 2 is indented with a tab"),
        ("turns:\n  - say:\xa0hi\n    model: {}", "line 2 has a no-break space"),
        ("turns:\n  - say: hi\n    say: ho", "`say` is given twice at line 3"),
        ("turns:\n  - {say: hi, never: [{stge: test}]}", "no event has a field 'stge'"),
        ("turns:\n  - {say: hi, never: [{stage: published}]}", "stage is one of look, draft"),
        ("start: {tools: [{tested: true}]}\nturns: [{say: hi}]", "start tools 1: a tool needs its source"),
    ],
)
def test_a_bad_script_is_explained(tmp_path, text, message):
    (path := tmp_path / "script.yaml").write_text(text)
    with pytest.raises(ToolkilnError, match=message):
        play(path)


def test_a_replay_leaves_the_users_home_alone(home, monkeypatch, tmp_path):
    monkeypatch.setenv("TOOLKILN_DATABASE_URL", f"sqlite:///{tmp_path / 'real.db'}")
    assert play(HERE / "straight_path.yaml")[-1].status == "ok"
    assert list(tmp_path.iterdir()) == []


def test_a_turn_that_lacks_its_reading_is_told_what_to_add(tmp_path):
    (path := tmp_path / "script.yaml").write_text("turns:\n  - say: which agents are there?\n")
    with pytest.raises(Mismatch, match=r"(?s)turn 1 .* no `understand` reply"):
        play(path)
    path.write_text(path.read_text() + "    model: {understand: {actions: [{do: agents}]}}\n")
    assert play(path)[-1].status == "ok"
