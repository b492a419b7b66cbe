"""What an agent can call. Chat, MCP, HTTP and LangChain all reach an agent's tools through here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from toolkiln import telemetry
from toolkiln.domain.agents import Agent, Consent, NamedInterpreter, Offer, tools_of
from toolkiln.domain.base import storable
from toolkiln.domain.decimals import as_written
from toolkiln.domain.errors import Conflict, NotFound
from toolkiln.domain.files import filled_in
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
        offers = [self._hinted(_offer(one, "custom"), [one]) for one in self._revisions(agent, agent.tools)]
        interpreters = _interpreters(agent)
        for tool in (*agent.builtins, *(one.name for one in agent.interpreters)):
            if tool in agent.tools:
                continue
            if found := interpreters.get(tool):
                functions = self._revisions(agent, found.functions)
                offers.append(self._hinted(_script_offer(found, functions, agent.tools), functions))
            else:
                offers.append(self._hinted(_offer(built_in.revision(tool), "builtin"), []))
        return offers + [_remote_offer(called, tool) for called, tool in self._remote(agent).items()]

    def _hinted(self, offer: Offer, runs: Sequence[Revision]) -> Offer:
        """A client may skip its own question for a tool that only reads, so that is said only where it is enforced."""
        connections = [self._store.connections.get(name) for one in runs for name in one.grants.connections]
        may_write = (
            self._backend.mode == "process"
            or any(one.grants.hosts or one.grants.read_posts or one.sets_state or one.approval for one in runs)
            or any(not connection or connection.writable for connection in connections)
        )
        return offer.model_copy(update={"hints": {"read_only_hint": not may_write}})

    def call(
        self,
        name: str,
        tool: str,
        input: Mapping[str, Any] | None,
        conversation: str | Unnamed | None = None,
        consent: Consent | None = None,
    ) -> Run:
        """Raises `NeedsConsent` for a call that a person must approve, unless `consent` is for exactly that."""
        if isinstance(conversation, str) and not self._job.conversation:
            inside = Toolbox(self._backend, self._actor, replace(self._job, conversation=storable(conversation[:200])))
            return inside._call(name, tool, input, conversation, consent)
        return self._call(name, tool, input, conversation, consent)

    def _call(
        self,
        name: str,
        tool: str,
        input: Mapping[str, Any] | None,
        conversation: str | Unnamed | None,
        consent: Consent | None,
        *,
        is_function: bool = False,
    ) -> Run:
        agent, case = self.active(name, tool), Case.of(input)
        self._use(Secrets).refuse_masks(case.input)
        calls, interpreters = self._use(Calls), _interpreters(agent)
        if tool in agent.tools or (is_function and any(tool in one.functions for one in agent.interpreters)):
            [revision] = self._revisions(agent, [tool]) or [self._live(tool)]
            if not is_function:
                # A model that names a file which nobody has filled in must not send the tool an empty one.
                filled_in(case.input, revision.input_schema["properties"], lambda _name: ())
            case = Case.of(as_written(case.input, revision))
            return self._use(State).around(
                name,
                conversation,
                revision,
                lambda around: calls.run(revision, case, "call", name, consent=consent, around=around),
            )
        if found := interpreters.get(tool):
            return self._use(Interpreter).run(
                name,
                tool,
                case,
                self._revisions(agent, found.functions),
                lambda nested, given, agreed: self._call(name, nested, given, conversation, agreed, is_function=True),
                consent,
            )
        if tool in agent.builtins:
            return calls.run(built_in.revision(tool), case, "call", name)
        remote = self._remote(agent)
        if tool in remote or tool in agent.remote_tools:
            path = remote[tool].path if tool in remote else tool
            listed = next((one for one in remote.values() if one.path == path), None)
            about: telemetry.Attributes = {"gen_ai.tool.name": path, "gen_ai.agent.name": name}
            with telemetry.operation("execute_tool", path, about) as span:
                if not (run := self._use(RemoteCalls).run(name, path, tool, case.input, listed, consent)).ok:
                    span.fail(run.failure or "exception")
                return run
        names = [offer.name for offer in self.offers(name)]
        self._audit("call", outcome="refused", agent=name, detail={"error": "The agent does not have that tool."})
        raise NotFound(f"The {name} agent has no tool named {tool[:80]!r}. It has: {', '.join(names) or 'no tools'}.")

    def record_answer(self, name: str, question: str, consent: Consent, approved: bool, by: str | None = None) -> None:
        """Take a person's answer about a call, where they were asked outside chat. A `question` id is answered once."""
        outcome = "approved" if approved else "declined"
        detail = {"id": question, "kind": "call", "digest": consent.digest} | ({"by": by} if by else {})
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

    def _revisions(self, agent: Agent, names: Sequence[str]) -> list[Revision]:
        """Of each, the version that the agent calls."""
        tools, pins = self._store.tools, agent.pins
        found = (tools.revision(name, pins[name]) if name in pins else tools.live(name) for name in names)
        return list(filter(None, found))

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
    described = tool.model_dump(include={"title", "description", "input_schema", "hints"})
    return Offer(name=called, kind="remote", category=tool.server, approval=bool(tool.is_destructive), **described)


def _interpreters(agent: Agent) -> dict[str, NamedInterpreter]:
    """The plain built-in has all of the agent's own tools."""
    found = {one.name: one for one in agent.interpreters}
    if (name := built_in.INTERPRETER) in agent.builtins:
        found[name] = NamedInterpreter(name=name, description="", functions=agent.tools)
    return found


def _script_offer(interpreter: NamedInterpreter, functions: list[Revision], offered: Sequence[str]) -> Offer:
    plain = _offer(built_in.revision(built_in.INTERPRETER), "builtin")
    calls = {tool.name: f"{tool.name.replace('-', '_')}({', '.join(tool.parameters)})" for tool in functions}
    note = f" These tools are functions in it, with no import: {', '.join(calls.values())}." if functions else ""
    # On the parameter, since some servers allow a tool only a short description.
    unseen = [
        f"\n\n{calls[tool.name]}: {tool.description} It takes: {json.dumps(tool.input_schema, ensure_ascii=False)}"
        for tool in functions
        if tool.name not in offered
    ]
    code = plain.input_schema["properties"]["code"]
    schema = plain.input_schema | {
        "properties": {"code": code | {"description": code["description"] + "".join(unseen)}}
    }
    description = f"{interpreter.description} {plain.description}{note}".strip()
    return plain.model_copy(update={"name": interpreter.name, "description": description, "input_schema": schema})
