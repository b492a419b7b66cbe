"""What an agent can call. Chat, MCP, HTTP and LangChain all reach an agent's tools through here."""

from collections.abc import Mapping
from typing import Any

from toolkiln.domain.agents import Agent, Consent, Offer, tools_of
from toolkiln.domain.decimals import as_written
from toolkiln.domain.errors import Conflict, NotFound
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.servers import RemoteTool
from toolkiln.domain.tools import Revision
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.calls.interpreter import Interpreter
from toolkiln.services.calls.remote.calls import RemoteCalls
from toolkiln.services.calls.route import Calls
from toolkiln.services.calls.state import State, Unnamed


class Toolbox(Service):
    def active(self, name: str, calling: str | None = None) -> Agent:
        """The agent, unless it is paused. Then the chat, or the call to the tool `calling`, is audited as refused."""
        agent = self._agent(name)
        if agent.paused:
            action, tool = ("chat", None) if calling is None else ("call", self._audited_name(agent, calling))
            self._audit(action, outcome="refused", tool=tool, agent=name, detail={"error": "The agent is paused."})
            raise Conflict(f"The {name} agent is paused. Resume it with `toolkiln agents resume {name}`.")
        return agent

    def require_agent(self, name: str) -> None:
        self._agent(name)

    def built_in(self) -> list[Offer]:
        return [_offer(built_in.revision(name), "builtin") for name in built_in.NAMES]

    def offers(self, name: str) -> list[Offer]:
        """A custom tool hides a built-in of the same name. Remote tools come from the stored lists."""
        agent = self._agent(name)
        custom = self._custom(agent)
        offers = [_offer(revision, "custom") for revision in custom]
        for tool in agent.builtins:
            if tool not in agent.tools:
                offer = _offer(built_in.revision(tool), "builtin")
                offers.append(_with_functions(offer, custom) if tool == built_in.INTERPRETER else offer)
        return offers + [_remote_offer(called, tool) for called, tool in self._remote(agent).items()]

    def call(
        self,
        name: str,
        tool: str,
        input: Mapping[str, Any] | None,
        conversation: str | Unnamed | None = None,
        consent: Consent | None = None,
    ) -> Run:
        """Raises `NeedsConsent` for a call that a person must approve, unless `consent` is for exactly that."""
        agent, case = self.active(name, tool), Case.of(input)
        self._use(Secrets).refuse_masks(case.input)
        calls = self._use(Calls)
        if tool in agent.tools:
            live = self._live(tool)
            case = Case.of(as_written(case.input, live))
            return self._use(State).around(
                name,
                conversation,
                live,
                lambda around: calls.run(live, case, "call", name, consent=consent, around=around),
            )
        if tool == built_in.INTERPRETER and tool in agent.builtins:
            return self._use(Interpreter).run(
                name,
                case,
                self._custom(agent),
                lambda nested, arguments, agreed: self.call(name, nested, arguments, conversation, agreed),
                consent,
            )
        if tool in agent.builtins:
            return calls.run(built_in.revision(tool), case, "call", name)
        remote = self._remote(agent)
        if tool in remote or tool in agent.remote_tools:
            path = remote[tool].path if tool in remote else tool
            listed = next((one for one in remote.values() if one.path == path), None)
            return self._use(RemoteCalls).run(name, path, tool, case.input, listed, consent)
        names = [offer.name for offer in self.offers(name)]
        self._audit("call", outcome="refused", agent=name, detail={"error": "The agent does not have that tool."})
        raise NotFound(f"The {name} agent has no tool named {tool[:80]!r}. It has: {', '.join(names) or 'no tools'}.")

    def record_answer(self, name: str, question: str, consent: Consent, approved: bool) -> None:
        """Take a person's answer about a call, where they were asked outside chat. A `question` id is answered once."""
        outcome = "approved" if approved else "declined"
        detail = {"id": question, "kind": "call", "digest": consent.digest}
        with self._store.transaction():
            if not self._store.pending.claim_outside(question):
                raise Conflict("That approval has been answered already. Nothing was run. Call the tool again.")
            self._audit("approval", outcome=outcome, tool=consent.tool, agent=name, detail=detail)

    def _audited_name(self, agent: Agent, tool: str) -> str | None:
        """None for a name that the agent does not have, which could be any text."""
        if tool in tools_of(agent):
            return tool
        remote = self._remote(agent).get(tool)
        return remote.path if remote else None

    def _custom(self, agent: Agent) -> list[Revision]:
        return list(filter(None, map(self._store.tools.live, agent.tools)))

    def _remote(self, agent: Agent) -> dict[str, RemoteTool]:
        """By the name that the agent's model uses."""
        named: dict[str, RemoteTool] = {}
        taken = set(agent.tools)
        for tool in self._store.servers.attached(agent.name) if agent.remote_tools else ():
            named[called := tool.name_for_models(taken)] = tool
            taken.add(called)
        return named


def _offer(revision: Revision, kind: str) -> Offer:
    described = revision.model_dump(include=set(Offer.model_fields))
    return Offer.model_validate(described | {"kind": kind, "uses_decimals": revision.uses_decimals})


def _remote_offer(called: str, tool: RemoteTool) -> Offer:
    described = tool.model_dump(include={"title", "description", "input_schema"})
    return Offer(name=called, kind="remote", category=tool.server, approval=bool(tool.is_destructive), **described)


def _with_functions(interpreter: Offer, tools: list[Revision]) -> Offer:
    calls = ", ".join(f"{tool.name.replace('-', '_')}({', '.join(tool.parameters)})" for tool in tools)
    note = f" These tools are functions in it, with no import: {calls}." if tools else ""
    return interpreter.model_copy(update={"description": interpreter.description + note})
