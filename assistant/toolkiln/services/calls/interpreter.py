"""The code interpreter: a model's script is screened and sandboxed like a tool, and may call its agent's tools."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from toolkiln.domain.agents import Consent, NeedsConsent, calls_made
from toolkiln.domain.base import digest_of, show_arguments
from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.domain.files import ReturnedFile, filled_in
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.calls.route import Calls
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import RunFailed
from toolkiln_sandbox.policy import Course, Surroundings
from toolkiln_sandbox.screen.script import screen_script
from toolkiln_sandbox.values import problem_with

CallTool = Callable[[str, dict[str, Any], Consent | None], Run]


class Interpreter(Service):
    def check_allowed(self) -> None:
        if self._backend.mode == "process" and not self._backend.settings.allow_unconfined_interpreter:
            raise ToolkilnError(
                "The code interpreter is off: the process sandbox would let a model's code reach your files and "
                "network. To accept that, set TOOLKILN_ALLOW_UNCONFINED_INTERPRETER=true."
            )

    def run(
        self,
        agent: str,
        name: str,
        case: Case,
        tools: Sequence[Revision],
        call_tool: CallTool,
        consent: Consent | None,
    ) -> Run:
        self.check_allowed()
        code = case.input.get("code")
        if not isinstance(code, str) or len(case.input) > 1:
            return self._not_run(agent, name, {}, "arguments", "Bad arguments: give `code`, as text, and nothing else.")
        try:
            script = self.screened(code).model_copy(update={"name": name})
        except Refused as refusal:
            return self._not_run(agent, name, {"code": code[: limits.SOURCE_BYTES]}, "load", str(refusal))
        journal = _Journal(call_tool, consent, tools)
        functions = {tool.name: tool.parameters for tool in tools}
        around = Surroundings(functions=functions, on_call=journal.call, course=journal.course)
        run = self._use(Calls).run(script, case, "call", agent, around=around)
        masked = {*run.masked, *(name for call in journal.made for name in call.get("masked", ()))}
        error = run.error and f"{run.error}\n{calls_made(journal.made)}".strip()
        return run.model_copy(
            update={"error": error, "masked": tuple(sorted(masked)), "files": (*journal.files, *run.files)}
        )

    def screened(self, code: str) -> Revision:
        with self._backend.sandboxed():
            needs = screen_script(code, self._backend.settings.allowed_packages)
            packages = self._backend.environments.resolve(
                "python", needs.requirements, self._job.report, self._job.cancel
            )
        own = {"source": code, "code": code, "imports": needs.modules, "packages": packages}
        return Revision.model_validate(built_in.revision(built_in.INTERPRETER).model_dump() | own)

    def _not_run(self, agent: str, name: str, input: dict[str, Any], failure: str, error: str) -> Run:
        detail = {"failure": failure, "digest": digest_of(input)}
        self._audit("call", outcome="refused", tool=name, agent=agent, detail=detail)
        return Run.outside(name, input, failure=failure, error=error)


class _Journal:
    """A script cannot wait for a person. After their yes it takes the same course again, but for its earlier calls."""

    def __init__(self, call_tool: CallTool, consent: Consent | None, tools: Sequence[Revision]) -> None:
        may_pause = any(tool.approval for tool in tools)
        self._lasting = {tool.name for tool in tools if tool.approval or tool.sets_state}
        self._call_tool, self._consent = call_tool, consent
        self._schemas = {tool.name: tool.input_schema["properties"] for tool in tools}
        self._unused = list(consent.earlier) if consent else []
        self.made = list(self._unused)
        self.files = [ReturnedFile.model_validate(file) for entry in self.made for file in entry.get("files", ())]
        self.course = (consent and consent.course) or (Course(secrets.token_hex(16)) if may_pause else None)

    def call(self, tool: str, input: dict[str, Any]) -> dict[str, Any]:
        """What the script is told. The files are kept only so that they outlast a pause."""
        return {key: value for key, value in self._entry(tool, input).items() if key != "files"}

    def _entry(self, tool: str, input: dict[str, Any]) -> dict[str, Any]:
        for entry in self._unused:
            if (entry["tool"], entry["input"]) == (tool, input):
                self._unused.remove(entry)
                return entry
        entry = {"tool": tool, "input": input} | self._live(tool, input)
        self.made.append(entry)
        return entry

    def _returned(self, name: str) -> Iterator[tuple[ReturnedFile, str]]:
        for entry in self.made:
            for file in (file for file in entry.get("files", ()) if file["name"] == name):
                yield ReturnedFile.model_validate(file), f"{entry['tool']}({show_arguments(entry['input'])})"

    def _live(self, tool: str, input: dict[str, Any]) -> dict[str, Any]:
        try:
            input = filled_in(input, self._schemas.get(tool, {}), self._returned)
        except ToolkilnError as refusal:
            return {"error": str(refusal), "has_effect": False}
        consent, self._consent = self._consent, None
        if consent and (consent.tool, consent.input) != (tool, input):
            # This may be an earlier call with a new id in it.
            raise RunFailed(
                "exception",
                f"After the approval the code took another course, so it was stopped, and {consent.tool} was not "
                "called. Call it alone.",
            )
        try:
            run = self._call_tool(tool, input, consent)
        except NeedsConsent as need:
            if problem_with(self.made, limits.RESULT_BYTES):
                error = "It needs approval, and this code holds too much to wait for that. Call it alone."
                return {"error": error, "has_effect": False}
            so_far = {"earlier": tuple(self.made), "course": self.course}
            raise NeedsConsent(need.consent.model_copy(update=so_far)) from None
        except ToolkilnError as refusal:
            return {"error": str(refusal), "has_effect": False}
        self.files += run.files
        if len(self.files) > limits.FILES or sum(len(file.data) for file in self.files) > limits.FILES_BYTES:
            raise RunFailed("limit", limits.TOO_MANY_FILES)
        has_effect = bool(run.hosts) or (run.ok and tool in self._lasting)
        files = [file.model_dump(mode="json") for file in run.files]
        return {
            "result": run.result,
            "error": run.error,
            "has_effect": has_effect,
            "masked": run.masked,
            "files": files,
        }
