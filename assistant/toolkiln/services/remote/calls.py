"""Asking a server, on the same terms as any run: resolve credentials, limit, redact, audit."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from toolkiln.domain.base import storable
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.redaction import Redactor
from toolkiln.domain.runs import Run
from toolkiln.domain.servers import RemoteTool, Server
from toolkiln.services.backend import Service
from toolkiln.services.remote.endpoint import Endpoint, Trouble
from toolkiln.services.remote.targets import Targets
from toolkiln.services.secrets import Secrets
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import Outcome
from toolkiln_sandbox.values import problem_with

_ERROR_SHOWN = 4000


def hosts_of(server: Server) -> tuple[str, ...]:
    return (urlsplit(server.url).netloc,) if server.url else ()


class RemoteCalls(Service):
    def server(self, name: str) -> Server:
        if server := self._store.servers.get(storable(name)):
            return server
        known = [server.name for server in self._store.servers.all()]
        raise NotFound.among("server", name, known, "Add it with `toolkiln servers add`.")

    def listed_by(self, server: Server, unstored: Mapping[str, str] | None = None) -> list[RemoteTool]:
        from toolkiln.services.remote.requests import list_tools

        endpoint = self._endpoint(server, unstored)
        try:
            listed = self._backend.remote.run(endpoint, list_tools, self._job.cancel)
        except Trouble as trouble:
            raise ToolkilnError(_shown(_in_words(server, trouble), self._redactor(endpoint))) from None
        tools = (RemoteTool(server=server.name, **tool) for tool in self._redactor(endpoint).value(listed))
        return list({tool.name: tool for tool in tools}.values())

    def run(self, agent: str, path: str, called: str, input: dict[str, Any]) -> Run:
        """`path` is SERVER/TOOL, and `called` is the name that the caller used for it."""
        name, _, tool = path.partition("/")
        try:
            endpoint = self._endpoint(self.server(name))
        except ToolkilnError as error:
            self._audit("call", outcome="refused", tool=path, agent=agent, detail={"error": str(error)})
            raise
        if problem := _problem_with(input):
            input, outcome = {}, Outcome(failure="arguments", error=f"Bad arguments: the input {problem}.")
        else:
            outcome = self._ask(endpoint, tool, input)
        redactor = self._redactor(endpoint)
        run = Run.outside(
            called,
            redactor.value(input),
            ok=outcome.failure is None,
            result=redactor.value(outcome.value),
            error=outcome.error and _shown(outcome.error, redactor),
            failure=outcome.failure,
            duration_ms=round(outcome.seconds * 1000, 2),
            hosts=outcome.contacted,
            masked=redactor.names_in([outcome.value, outcome.error]),
        )
        detail: dict[str, Any] = {"server": name}
        if run.error:
            detail |= {"failure": run.failure, "error": Secrets(self._backend, self._actor).for_audit(run.error)}
        columns = {"tool": path, "agent": agent, "duration_ms": run.duration_ms, "hosts": run.hosts, "detail": detail}
        self._audit("call", None, outcome="ok" if run.ok else "failed", **columns)
        return run

    def _ask(self, endpoint: Endpoint, tool: str, input: dict[str, Any]) -> Outcome:
        from toolkiln.services.remote.requests import call_tool

        server, start = endpoint.server, time.monotonic()
        try:
            outcome = self._backend.remote.run(endpoint, partial(call_tool, tool, input), self._job.cancel)
        except Trouble as trouble:
            outcome = Outcome(failure=trouble.failure, error=_in_words(server, trouble))
        if outcome.failure == "load":
            advice = f"An admin can update its list with `toolkiln servers tools {server.name} --refresh`."
            outcome = replace(outcome, error=f"The {server.name} server no longer has the tool {tool}. {advice}")
        return replace(outcome, seconds=time.monotonic() - start, contacted=hosts_of(server))

    def _endpoint(self, server: Server, unstored: Mapping[str, str] | None = None) -> Endpoint:
        Secrets(self._backend, self._actor).require_masking()
        wanted = server.credentials + server.inline
        values = (self._backend.vault.values(wanted) if wanted else {}) | dict(unstored or {})
        if missing := [name for name in wanted if name not in values]:
            raise ToolkilnError(
                f"The {server.name} server needs the credential {', '.join(missing)}, which is not set. "
                f"Set it with `toolkiln credentials set {missing[0]}`."
            )
        secrets = {name: values[name] for name in server.credentials}
        server, inline = Targets(self._backend, self._actor).filled(server, values)
        return Endpoint(server, self._backend.egress, self._backend.settings.ca_bundle, secrets, inline)

    def _redactor(self, endpoint: Endpoint) -> Redactor:
        return Secrets(self._backend, self._actor).redactor_for_run(endpoint.secrets | endpoint.inline)


def _problem_with(input: dict[str, Any]) -> str | None:
    if problem := problem_with(input, limits.INPUT_BYTES):
        return problem
    text = json.dumps(input, ensure_ascii=False)
    return None if storable(text) == text else "holds text that is not valid Unicode"


def _in_words(server: Server, trouble: Trouble) -> str:
    return f"The {server.name} server {str(trouble).rstrip('.')}."


def _shown(error: str, redactor: Redactor) -> str:
    return redactor.text(error[: 20 * _ERROR_SHOWN])[:_ERROR_SHOWN]
