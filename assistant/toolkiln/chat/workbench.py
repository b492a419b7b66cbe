"""The workbench: the same gate, for a coding agent that writes the drafts itself.

It acts as an author who can agree to nothing. Whatever needs a person raises `Waiting`, and can be asked for again.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from toolkiln import languages
from toolkiln.chat.author import brief
from toolkiln.chat.plan import Action, Plan
from toolkiln.chat.reading import naming
from toolkiln.domain.actors import Actor
from toolkiln.domain.decimals import as_written
from toolkiln.domain.errors import Forbidden, ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.records import Approval, PendingKind
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.text import bulleted
from toolkiln.domain.tools import Revision, Tool
from toolkiln.services import Services
from toolkiln.services.access.paths import Search
from toolkiln.services.agents import check_name
from toolkiln.services.backend import Backend
from toolkiln.services.calls import built_in
from toolkiln_prompts import render
from toolkiln_sandbox.hosts import HostGrant, is_address

# No token can have this name.
ACTOR = Actor(name="workbench~local", role="author")
_EXAMPLES_SHOWN = 20


class Waiting(Exception):
    def __init__(self, approval: Approval) -> None:
        self.approval = approval


class Workbench:
    """For one client. What a person has agreed to lasts as long as this does."""

    def __init__(self, backend: Backend) -> None:
        if backend.mode == "process":
            raise ToolkilnError(
                "The workbench is off: the process sandbox would let a model's code reach your files and network. "
                "Set TOOLKILN_SANDBOX=wasm, which works anywhere."
            )
        self._asked: dict[str, Grants] = {}
        """By the approval's id."""
        self._reviews: dict[str, str] = {}
        """The approval's id, by the digest that it is about."""
        self._own_examples: set[tuple[int, int | None]] = set()
        """Each id with the version that was live, since an example is the user's once they have published on it."""
        self.services = Services(backend, ACTOR)

    def brief(self) -> str:
        language, services = languages.DEFAULT, self.services
        connections = brief.of_connections(language, services.connections.list())
        craft = brief.of_the_craft(language, services.backend.settings)
        return render("workbench_brief", craft=craft, connections=connections)[0].text.strip()

    def look(self, own: Services, target: str, about: str) -> str:
        admin = _with_an_admins_reach(own)
        aimed = admin.aiming.at(target, known="")
        self._require(own, aimed.grants, f"look at {aimed.label[:300]}")
        # A name is looked up only now, and may turn out to be an internal host's.
        aimed = admin.aiming.at(target)
        self._require(own, aimed.grants, f"look at {aimed.label[:300]}")
        if not (sight := admin.looks.take(aimed, self._agreed(own), about)).ok:
            raise ToolkilnError(sight.text)
        return sight.text

    def add(self, own: Services, source: str) -> Tool:
        """As an author's, a draft with any grant waits for a review before it runs."""
        authoring, language, agreed = _with_an_admins_reach(own).authoring, languages.of_text(source), self._agreed(own)
        source = authoring.with_header(source, language, None, [], agreed)
        if new := authoring.packages_to_grant(source, language, agreed):
            self._require(own, Grants(packages=tuple(new)), "add a tool", new)
        self._require_leave_to_look_up(own, language.header(source)[0].options.hosts)
        saved = own.authoring.save(authoring.prepare(source, language, Search([Path.cwd()])))
        if review := own.clearance.open_review(saved):
            self._reviews[saved.digest] = review.id
        return own.tools.get(saved.name)

    def test(self, own: Services, name: str, input: Mapping[str, Any], **expected: Any) -> Run:
        """Its writes are held, and it may change no example but its own."""
        head = self._cleared(own, name)
        case = Case.of(as_written(input, head), **expected)
        live, saved = own.tools.get(name).live_version, _example_like(case, own, name)
        if case.has_expect and saved and (saved.id, live) not in self._own_examples:
            if not saved.covers(case):
                raise Forbidden(f"Only the user can change {saved.in_words()}. Mend the tool, or ask them.")
            return own.tools.test(head.name, input)
        run = own.tools.test(head.name, input, **expected)
        if case.has_expect and (kept := _example_like(case, own, name)) and kept.expects_the_same(case):
            self._own_examples.add((kept.id, live))
        return run

    def publish(self, own: Services, name: str) -> Tool:
        if (tool := own.tools.get(name)).status == "published":
            return tool
        proven = own.proof.prove(self._cleared(own, name).name)
        lines = [own.history.diff(name).in_words() if tool.live_version else proven.source, *tool.facts()]
        lines += [f"It passes {example.in_words()}" for example in own.tools.examples(name)[-_EXAMPLES_SHOWN:]]
        lines += [*own.proof.caveats(proven), f"A coding agent wrote this. Publish {name} v{proven.version}?"]
        about = {"tool": name, "version": proven.version, "digest": proven.digest}
        raise _ask(own, "publish", "\n".join(lines), about, Action(do="publish", tool=name))

    def attach(self, own: Services, agent: str, name: str) -> None:
        known = {one.name: one for one in own.agents.list()}
        if agent in known and name in (*known[agent].tools, *known[agent].builtins):
            return
        if name not in built_in.NAMES and own.tools.get(name).live_version is None:
            raise ToolkilnError(f"{name} has not been published, so no agent can have it. Publish it first.")
        if agent not in known and (alike := naming.agent_like(agent, known)):
            raise ToolkilnError(f"There is no agent named {agent[:80]!r}. Did you mean {alike}?")
        check_name(agent)
        whom = f"the {agent} agent" if agent in known else f"a new agent named {agent}"
        question = f"A coding agent asks to attach {name} to {whom}. Attach it?"
        raise _ask(own, "agent", question, {"tool": name, "agent": agent}, Action(do="attach", tool=name, agent=agent))

    def _require_leave_to_look_up(self, own: Services, hosts: Iterable[str]) -> None:
        """Adding a tool looks its hosts up, and a name alone can carry data to whoever answers for it."""
        names = [host for host in hosts if not is_address(HostGrant.parse(host).name)]
        self._require(own, Grants(hosts=tuple(names)), "add a tool")

    def _cleared(self, own: Services, name: str) -> Revision:
        """The head, once a person has let this client run it. Its results go to that client's model."""
        head = own.history.revision(name, own.tools.get(name).version)
        if review := own.clearance.open_review(head):
            self._reviews[head.digest] = review.id
            raise Waiting(review)
        if not own.questions.was_approved(self._reviews.get(head.digest, "")):
            own.clearance.require(head)
            self._require(own, head.grants, f"test {name}")
        return head

    def _agreed(self, own: Services) -> Grants:
        agreed = Grants()
        for id, grants in list(self._asked.items()):
            agreed |= grants if own.questions.was_approved(id) else Grants()
        return agreed

    def _require(self, own: Services, wanted: Grants, to: str, packages: Mapping[str, str] | None = None) -> None:
        if not (new := wanted.beyond(self._agreed(own))):
            return
        about = {one.name: one.in_words() for one in own.connections.list()} | dict(packages or {})
        listing = bulleted(new.in_words(about))
        text = f"To {to}, a coding agent needs your leave to:\n{listing}Its model will see what comes back. Allow?"
        waiting = _ask(own, "workbench", text, {"grants": new.model_dump(mode="json")})
        self._asked[waiting.approval.id] = new
        raise waiting


def _example_like(case: Case, own: Services, name: str) -> Example | None:
    return next((one for one in own.tools.examples(name) if one.key == case.key), None)


def _with_an_admins_reach(own: Services) -> Services:
    """To find this machine's files, and to use what has been agreed to. It never saves or publishes."""
    return Services(own.backend, own.actor.model_copy(update={"role": "admin"}), own.job)


def _ask(own: Services, kind: PendingKind, text: str, about: dict[str, Any], action: Action | None = None) -> Waiting:
    """The answer goes on at chat's own step for `action`. The same question is never open twice."""
    subject = about | {"needs_admin": True}
    same = (one for one in own.approvals.list() if (one.kind, one.subject, one.text) == (kind, subject, text))
    plan = Plan(step=action.do, is_heard=True, actions=[action]).stored() if action else {}
    title = f"Workbench: {action.in_words() if action else 'a grant'}"
    return Waiting(next(same, None) or own.questions.ask_apart(title, kind, text, subject, plan))
