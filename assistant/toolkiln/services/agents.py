"""`shop.agents`: agents and their tools."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from toolkiln.domain.agents import Agent, NamedInterpreter, Offer, tools_of
from toolkiln.domain.base import storable
from toolkiln.domain.errors import Conflict, NotFound, ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Revision
from toolkiln.masking.secrets import NOT_A_SECRET
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.calls.interpreter import Interpreter
from toolkiln.services.calls.remote.calls import RemoteCalls
from toolkiln.services.calls.route import Calls
from toolkiln.services.calls.toolbox import Toolbox
from toolkiln.services.library.history import History
from toolkiln_sandbox.screen.header import TOOL_NAME

# Inside the class, `list` and `builtins` are methods.
List = list

_LONGEST_INSTRUCTIONS = 100_000
_LONGEST_MODEL_NAME = 500
_LONGEST_DESCRIPTION = 900


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ToolkilnError(f"{name[:80]!r} cannot be an agent's name. Use up to 64 letters, digits, _, . and -.")


class Agents(Service):
    def create(self, name: str, instructions: str = "", *, model: str | None = None) -> Agent:
        self._actor.require("author", "create agents")
        check_name(name)
        values = self._checked(instructions or "", model)
        with self._store.transaction():
            if self._store.agents.get(name):
                raise Conflict(f"An agent named {name} exists already. Choose another name.")
            self._store.agents.add(name)
            return self._change(name, "create_agent", **values)

    def update(self, name: str, *, instructions: str | None = None, model: str | None = None) -> Agent:
        """Change what is given. An empty `model` goes back to the one in the settings."""
        self._actor.require("author", "change agents")
        values = self._checked(instructions, model)
        return self._change(name, "update_agent", **values) if values else self.get(name)

    def pause(self, name: str) -> Agent:
        """Refuse the agent's chats and calls, on every route, until it is resumed."""
        self._actor.require("author", "pause agents")
        return self._change(name, "pause_agent", paused=True)

    def resume(self, name: str) -> Agent:
        self._actor.require("author", "resume agents")
        return self._change(name, "resume_agent", paused=False)

    def delete(self, name: str) -> Agent:
        """Delete the agent and what it remembers. Its tools stay in the library. Returns it as it was."""
        self._actor.require("author", "delete agents")
        with self._store.transaction():
            agent = self.get(name)
            self._store.agents.delete(name)
            self._audit("delete_agent", agent=name, detail={"tools": agent.tools})
        return agent

    def get(self, name: str) -> Agent:
        return self._shown(self._agent(name))

    def list(self) -> List[Agent]:
        return [self._shown(agent) for agent in self._store.agents.all()]

    def attach(
        self,
        agent: str,
        tool: str,
        *,
        version: int | None = None,
        functions: Sequence[str] | None = None,
        name: str | None = None,
        description: str | None = None,
        waive_approval: bool = False,
    ) -> Agent:
        """Give the agent a published tool that is ready to run, a built-in whose name no tool has, or a SERVER/TOOL.

        `version` pins the agent to one that has been published. Without it, the agent follows the live one.
        `functions`, `name` and `description` make `run_python` an interpreter of its own, with just those tools.
        A tool that its server calls destructive needs approval for each call, unless that is waived.
        """
        self._actor.require("author", "attach tools")
        self.get(agent)
        if version is not None and ("/" in tool or (tool in built_in.NAMES and not self._store.tools.live(tool))):
            raise ToolkilnError(f"{tool[:80]} has no versions. Only a tool from the library can be pinned.")
        if (functions, name, description) != (None, None, None):
            return self._add_interpreter(agent, tool, name or tool, description or "", functions or ())
        if "/" in tool:
            return self._attach_remote(agent, tool, waive_approval)
        if waive_approval:
            raise ToolkilnError("Approval can be waived only for a server's tool. For any other, edit its header.")
        if tool in built_in.NAMES and not self._store.tools.live(tool):
            if self._store.tools.head(tool):
                raise Conflict(
                    f"{tool} is a built-in, and also a draft in the library. Nothing was attached. "
                    "Publish the draft to attach that, or delete it to attach the built-in."
                )
            return self._enable(agent, tool)
        return self._attach_own(agent, tool, version)

    def detach(self, agent: str, tool: str) -> Agent:
        self._actor.require("author", "detach tools")
        with self._store.transaction():
            before = self.get(agent)
            interpreters = before.interpreters
            if tool in before.tools:
                self._store.agents.link(agent, tool, is_offered=False, version=None)
                self._audit("detach", self._live(tool), agent=agent)
            elif any(one.name == tool for one in interpreters):
                self._store.agents.set_interpreters(before, [one for one in interpreters if one.name != tool])
                self._audit("detach", tool=tool, agent=agent, detail={"builtin": True})
            elif any(tool in one.functions for one in interpreters):
                less = [
                    one.model_copy(update={"functions": tuple(name for name in one.functions if name != tool)})
                    for one in interpreters
                ]
                self._store.agents.set_interpreters(before, less)
                self._audit("detach", self._live(tool), agent=agent)
            elif tool in before.builtins:
                self._store.agents.update(agent, builtins=sorted(set(before.builtins) - {tool}))
                self._audit("detach", tool=tool, agent=agent, detail={"builtin": True})
            elif tool in before.remote_tools:
                self._store.servers.detach(agent, *tool.split("/", 1))
                self._audit("detach", tool=tool, agent=agent)
            else:
                has = ", ".join(tools_of(before)) or "no tools"
                raise NotFound(f"{agent} does not have {tool[:80]!r}. It has: {has}.")
            return self.get(agent)

    def builtins(self) -> List[Offer]:
        """The tools that come with toolkiln. `attach` enables one for an agent."""
        return self._use(Toolbox).built_in()

    def tools(self, agent: str) -> List[Offer]:
        """All that the agent can call now, as its model is shown it."""
        return self._use(Toolbox).offers(agent)

    def call(
        self,
        agent: str,
        tool: str,
        input: Mapping[str, Any] | None = None,
        conversation: str | None = None,
        *,
        user: str | None = None,
    ) -> Run:
        """Call one of the agent's tools as the agent would. `ToolContext` state lasts for the `conversation`."""
        return self._acting_for(user, Toolbox).call(agent, tool, input, conversation)

    def _attach_own(self, agent: str, tool: str, version: int | None) -> Agent:
        def chosen() -> Revision:
            return self._live(tool) if version is None else self._use(History).once_published(tool, version)

        self._use(Calls).make_ready(chosen())
        with self._store.transaction():
            before = self.get(agent)
            if tool in (one.name for one in before.interpreters):
                raise Conflict(f"{agent} has an interpreter named {tool}. Detach that first.")
            if tool not in before.tools or before.pins.get(tool) != version:
                self._audit("attach", chosen(), agent=agent, detail={"pinned": True} if version else {})
                self._store.agents.link(agent, tool, is_offered=True, version=version)
                if tool in built_in.NAMES:
                    self._audit("override_builtin", chosen(), agent=agent)
            return self.get(agent)

    def _add_interpreter(self, agent: str, tool: str, name: str, description: str, functions: Sequence[str]) -> Agent:
        if tool != built_in.INTERPRETER:
            raise ToolkilnError(f"Functions, a name and a description are for {built_in.INTERPRETER} alone.")
        if not TOOL_NAME.fullmatch(name):
            raise ToolkilnError(f"{name[:80]!r} cannot name an interpreter. Use up to 64 letters, digits, _ and -.")
        if len(description) > _LONGEST_DESCRIPTION:
            raise ToolkilnError(f"The description is past the limit of {_LONGEST_DESCRIPTION} characters.")
        self._use(Interpreter).check_allowed()
        functions = tuple(dict.fromkeys([functions] if isinstance(functions, str) else functions))
        for function in functions:
            self._use(Calls).make_ready(self._live(function))
        description = self._use(Secrets).mask_instructions(storable(description))
        with self._store.transaction():
            before = self.get(agent)
            if self._store.tools.head(name) or (name != tool and name in built_in.NAMES):
                raise Conflict(f"A tool is named {name}. Give the interpreter another name.")
            others = [one for one in before.interpreters if one.name != name]
            added = NamedInterpreter(name=name, description=description, functions=functions)
            self._store.agents.set_interpreters(before, [*others, added])
            self._store.agents.update(agent, builtins=sorted(set(before.builtins) - {name}))
            self._audit("attach", tool=name, agent=agent, detail={"builtin": True, "functions": functions})
            return self.get(agent)

    def _enable(self, agent: str, tool: str) -> Agent:
        if tool == built_in.INTERPRETER:
            self._use(Interpreter).check_allowed()
        with self._store.transaction():
            enabled = (before := self.get(agent)).builtins
            if tool not in (*enabled, *(one.name for one in before.interpreters)):
                self._store.agents.update(agent, builtins=sorted([*enabled, tool]))
                self._audit("attach", tool=tool, agent=agent, detail={"builtin": True})
            return self.get(agent)

    def _attach_remote(self, agent: str, path: str, waive_approval: bool) -> Agent:
        # A remote tool has no review, and it acts with its server's credentials.
        self._actor.require("admin", "attach an MCP server's tools")
        with self._store.transaction():
            server = self._use(RemoteCalls).server(path.partition("/")[0]).name
            known = {tool.path: tool for tool in self._store.servers.tools(server)}
            if path not in known:
                advice = f"`toolkiln servers tools {server} --refresh` shows what the server has now."
                raise NotFound.among("tool", path, known, advice)
            if self._store.servers.attach(agent, known[path], approval_waived=waive_approval):
                self._audit("attach", tool=path, agent=agent, detail={"approval": "waived"} if waive_approval else {})
            return self.get(agent)

    def _checked(self, instructions: str | None, model: str | None) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if instructions is not None:
            if len(instructions) > _LONGEST_INSTRUCTIONS:
                raise ToolkilnError(f"The instructions are past the limit of {_LONGEST_INSTRUCTIONS:,} characters.")
            # Every role can read them.
            secrets, written = self._use(Secrets), storable(instructions)
            values["instructions"] = masked = secrets.mask_instructions(secrets.mask_known(written))
            if masked != written:
                hidden = ", ".join(f"[{name}]" for name in secrets.masks_in(masked))
                self._job.report(
                    f"The instructions seem to hold a secret, so {hidden} stands in its place. Give tools their "
                    f"secrets as credentials. If it is none, end its line with `# {NOT_A_SECRET}`."
                )
        if model is not None:
            if len(model) > _LONGEST_MODEL_NAME:
                raise ToolkilnError(f"The model's name is past the limit of {_LONGEST_MODEL_NAME} characters.")
            if model.strip().startswith("local:"):
                self._actor.require("admin", "have this machine download or load a model")
            values["model"] = storable(model).strip() or None
        return values

    def _shown(self, agent: Agent) -> Agent:
        """What is stored may hold a secret that was not known as one then."""
        instructions = self._use(Secrets).mask_instructions(agent.instructions)
        return agent.model_copy(update={"instructions": instructions})

    def _change(self, name: str, action: str, **values: Any) -> Agent:
        with self._store.transaction():
            self._store.agents.update(self.get(name).name, **values)
            self._audit(action, agent=name, detail={"changed": list(values)})
            return self.get(name)
