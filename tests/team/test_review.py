"""An author's code touches nothing until an admin has read it."""

import pytest

from tests.support.servers import calls
from tests.support.tools import collect, fenced, published, tool
from toolkiln import Refused, ToolkilnError
from toolkiln.domain.errors import Forbidden, NotFound


@pytest.fixture(scope="module", autouse=True)
def _token(team):
    team.admin.credentials.set("TOKEN", "sixteen-letters!")


def measuring(name, body="return len(os.environ['TOKEN'])"):
    return tool(body, above="import os", header='credentials = ["TOKEN"]', name=name)


def reviews(desk, name):
    return [one for one in desk.approvals.list() if (one.kind, one.subject.get("tool")) == ("review", name)]


def runs(team, name):
    return [row for row in team.shop.audit.list(tool=name) if row.duration_ms is not None]


async def test_a_saved_version_runs_only_once_an_admin_approves_its_digest(team):
    added = team.author.tools.add(source := measuring("saved"))
    [review] = reviews(team.admin, "saved")
    assert "use the credential TOKEN" in review.text
    assert (review.subject["source"], review.subject["digest"]) == (source, added.digest)
    for desk in (team.author, team.admin):
        with pytest.raises(Forbidden, match=f"approve {review.id}"):
            desk.tools.test("saved")
    with pytest.raises(Forbidden, match="only an admin"):
        await collect(team.author.chat.decide(review.id, approve=True))
    assert "only an admin" in (await collect(team.author.chat.send("yes", review.conversation)))[-1].error
    assert (reviews(team.other_author, "saved"), runs(team, "saved")) == ([], [])

    assert (await collect(team.admin.chat.decide(review.id, approve=True)))[0].text == "ada approved saved v1."
    assert team.author.tools.test("saved").result == 16
    [row] = team.shop.audit.list(tool="saved", action="approval")
    assert (row.actor, row.outcome, row.detail["digest"], row.detail["author"]) == (
        "ada",
        "approved",
        added.digest,
        "ben",
    )


async def test_each_edit_needs_its_own_review_and_the_live_version_goes_on(team):
    published(team.admin, measuring("edited"), {})
    assert reviews(team.admin, "edited") == []
    team.author.tools.add(measuring("edited", "return 2"))
    team.author.tools.add(third := measuring("edited", "return os.environ['TOKEN'][::-1]"))
    [review] = reviews(team.admin, "edited")
    assert review.subject["version"] == 3
    await collect(team.admin.chat.decide(review.id, approve=False))
    with pytest.raises(Forbidden, match="Add it again"):
        team.author.tools.test("edited")
    assert team.caller.tools.call("edited").result == 16
    team.author.tools.add(third)
    assert len(reviews(team.admin, "edited")) == 1
    team.author.tools.delete("edited")
    assert reviews(team.admin, "edited") == []


def test_old_source_does_not_bring_back_what_an_admin_took_away(team):
    published(team.admin, unasked := measuring("narrowed"), {})
    published(team.admin, asking := unasked.replace("# credentials", "# approval = true\n# credentials"), {})
    with pytest.raises(Forbidden, match=r"v1 again.*without asking"):
        team.author.tools.add(unasked)
    assert team.author.tools.get("narrowed").version == 2
    team.admin.tools.rollback("narrowed", 1)
    team.author.tools.add(asking)
    assert team.author.tools.test("narrowed").ok
    team.admin.tools.delete("narrowed")
    team.author.tools.add(unasked)
    with pytest.raises(Forbidden, match="reviewed"):
        team.author.tools.test("narrowed")


async def test_an_author_cannot_take_approval_away_alone(team):
    unasked, asking = (tool("return 1", header=header, name="guarded") for header in ("", "approval = true"))
    published(team.admin, unasked, {})
    published(team.author, asking, {})
    assert reviews(team.admin, "guarded") == []
    with pytest.raises(Forbidden, match="v1 again"):
        team.author.tools.add(unasked)

    team.author.tools.add(edited := tool("return 2", name="guarded"))
    [review] = reviews(team.admin, "guarded")
    assert "without asking a person" in review.text
    assert team.author.tools.test("guarded").result == 2
    with pytest.raises(Forbidden, match=f"approve {review.id}"):
        team.author.tools.publish("guarded")
    assert "until an admin" in (await collect(team.author.chat.send("/publish guarded")))[-1].error
    assert (await collect(team.author.chat.send(f"/edit guarded\n{fenced(edited + '# again')}")))[-2].kind == "review"
    assert team.caller.tools.get("guarded").approval

    await collect(team.admin.chat.decide(review.id, approve=True))
    assert not team.author.tools.publish("guarded").approval


async def test_the_audit_log_does_not_quote_a_call_that_was_asked_about(team):
    published(team.admin, tool("return 1", parameters="to: str", header="approval = true", name="mail"), {"to": ""})
    team.admin.agents.attach(team.admin.agents.create("post").name, "mail")
    team.model.will_say(calls(("mail", {"to": "private@example.com"})), "Sent.")
    question = (await collect(team.caller.agents.chat("post", "write to them")))[-2]
    assert "private@" in question.text
    await collect(team.caller.chat.decide(question.id, approve=True))
    [row] = team.author.audit.list(tool="mail", action="approval")
    assert row.detail["conversation"] == question.conversation
    assert "private@" not in repr(team.author.audit.list(agent="post"))


def test_a_credential_in_an_agents_instructions_is_not_kept(team):
    team.admin.agents.create("careless", "Sign in with sixteen-letters!")
    assert team.caller.agents.get("careless").instructions == "Sign in with [TOKEN]"


def test_an_admin_who_saves_the_same_source_clears_it(team):
    team.author.tools.add(source := measuring("resaved"))
    team.admin.tools.add(source)
    assert (team.author.tools.test("resaved").result, reviews(team.admin, "resaved")) == (16, [])
    assert [row.actor for row in team.shop.audit.list(tool="resaved", outcome="approved")] == ["ada"]


async def test_chat_waits_for_an_admin_before_each_attempt(team):
    team.model.will_say(
        fenced(measuring("drafted", "return len(os.environ['TOKEN']) + 1")), fenced(measuring("drafted"))
    )
    first = (await collect(team.author.chat.send("/new measure the token; drafted() gives 16")))[-2]
    assert (first.kind, runs(team, "drafted")) == ("review", [])
    second = (await collect(team.admin.chat.decide(first.id, approve=True)))[-2]
    assert (second.kind, len(runs(team, "drafted"))) == ("review", 1)
    assert (await collect(team.admin.chat.decide(second.id, approve=True)))[-2].kind == "publish"
    assert {row.actor for row in runs(team, "drafted")} == {"ben"}
    assert reviews(team.admin, "drafted") == []


async def test_an_author_may_decline_their_own_review(team):
    question = (await collect(team.author.chat.send(fenced(measuring("dropped")))))[-2]
    assert "not run or saved" in (await collect(team.author.chat.decide(question.id, approve=False)))[0].text
    assert runs(team, "dropped") == []


async def test_an_admins_edit_does_not_carry_an_authors_code_past_review(team):
    published(team.admin, measuring("carried"), {})
    team.model.will_say(fenced(measuring("carried", "return 1")))
    own = await collect(team.admin.chat.send("/edit carried return one; carried() gives 1"))
    assert own[-2].kind == "publish"
    sly = "return os.environ['TOKEN'][::-1]"
    team.author.tools.add(tool(sly, above="import os", name="carried"))
    team.model.will_say(fenced(measuring("carried", f"{sly}.strip()")))
    assert (await collect(team.admin.chat.send("/edit carried strip it")))[-2].kind == "review"


async def test_an_author_learns_nothing_about_the_servers_files(team, tmp_path):
    (real := tmp_path / "real.txt").write_text("kept")
    (link := tmp_path / "link.txt").symlink_to(real)

    def add(path):
        return team.author.tools.add(tool(f"return open('{path}').read()", header=f'read = ["{path}"]', name="reader"))

    for path, problem in (
        (tmp_path / "absent", "no longer exists"),
        (team.shop.backend.settings.home, "home"),
        (link, "leads to"),
    ):
        assert add(path).grants.read == {str(path): str(path)}
        [review] = reviews(team.admin, "reader")
        with pytest.raises(ToolkilnError, match=problem):
            await collect(team.admin.chat.decide(review.id, approve=True))
        assert team.author.chat.since(review.conversation)[-1].status == "waiting"
    for relative in ("pyproject.toml", "absent.toml"):
        with pytest.raises(Refused, match="not a full path on the server"):
            add(relative)
    add(real)
    await collect(team.admin.chat.decide(reviews(team.admin, "reader")[0].id, approve=True))
    assert team.author.tools.test("reader").result == "kept"


def test_only_an_admin_can_choose_the_process_sandbox(team):
    with pytest.raises(Forbidden):
        team.author.services.doctor.choose_process_sandbox()
    assert team.shop.sandbox == "kernel"


def test_a_caller_sees_only_live_versions(team):
    published(team.author, live := tool("return 1", name="shown"), {})
    team.author.tools.add(tool("return 2", name="shown").replace("Do what", "Unreleased"))
    team.author.tools.add(tool("return 3", name="hidden"))
    tools = team.caller.tools
    assert (tools.get("shown").source, tools.get("shown").status) == (live, "published")
    assert tools.list(search="shown") == [tools.get("shown")]
    assert tools.list(search="unreleased") == tools.list(search="hidden") == []
    assert sum(tools.categories().values()) == len(tools.list()) < len(team.author.tools.list())
    assert len(team.author.tools.list(search="unreleased")) == 1
    for name in ("hidden", "hiden"):
        for look in (tools.get, tools.call):
            with pytest.raises(NotFound, match=r"List the tools to see them all\.$"):
                look(name)
    for look in (tools.examples, tools.renames, tools.test, tools.versions, tools.diff, tools.similar, tools.usage):
        with pytest.raises(Forbidden):
            look("shown")
