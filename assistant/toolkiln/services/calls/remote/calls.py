"""Asking a server, on the same terms as any run: resolve credentials, limit, redact, audit."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.base import digest_of, storable
from toolkiln.domain.errors import NotFound, ToolkilnError, without_retry
from toolkiln.domain.files import ReturnedFile
from toolkiln.domain.runs import Run
from toolkiln.domain.servers import RemoteTool, Server
from toolkiln.masking.redaction import Redactor
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.ledger import Entry
from toolkiln.services.calls.remote import schemas
from toolkiln.services.calls.remote.endpoint import Endpoint, Trouble
from toolkiln.services.calls.remote.targets import Targets
from toolkiln.services.connections import faults
from toolkiln.services.connections.access import Accesses
from toolkiln.services.connections.api import Api
from toolkiln.services.connections.urls import base_of, hosts_of
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import Outcome
from toolkiln_sandbox.values import problem_with

_ERROR_SHOWN = 4000


class RemoteCalls(Service):
    def server(self, name: str) -> Server:
        if server := self._store.servers.get(storable(name)):
            return server
        known = [server.name for server in self._store.servers.all()]
        raise NotFound.among("server", name, known, "Add it with `toolkiln servers add`.")

    def listed_by(self, server: Server, unstored: Mapping[str, str] | None = None) -> list[RemoteTool]:
        from toolkiln.services.calls.remote.requests import list_tools

        endpoint = self._endpoint(server, unstored)
        try:
            listed = self._backend.remote.run(endpoint, list_tools, self._job.cancel)
        except Trouble as trouble:
            raise ToolkilnError(_shown(_in_words(server, trouble), self._redactor(endpoint))) from None
        tools = (RemoteTool(server=server.name, **tool) for tool in self._redactor(endpoint).value(listed))
        return list({tool.name: tool for tool in tools}.values())

    def run(
        self,
        agent: str,
        path: str,
        called: str,
        input: dict[str, Any],
        listed: RemoteTool | None,
        consent: Consent | None,
    ) -> Run:
        """`path` is SERVER/TOOL, and `called` is the name that the caller used for it."""
        name, _, tool = path.partition("/")
        entry = Entry(self._backend, self._actor, self._job, "call", tool=path, agent=agent, detail={"server": name})
        try:
            endpoint = self._endpoint(server := self.server(name))
            if problem := problem_with(input, limits.INPUT_BYTES):
                input, outcome = {}, Outcome(failure="arguments", error=f"Bad arguments: the input {problem}.")
            elif objection := self._objection(server, path, listed, input, consent):
                outcome = objection
            else:
                entry.begin()
                outcome = self._ask(endpoint, tool, input)
        except NeedsConsent:
            entry.stop("unapproved")
            raise
        except ToolkilnError as error:
            entry.stop("refused", error=str(error))
            raise
        redactor = self._redactor(endpoint)
        # A secret cannot be masked in a file, so such a file is left out.
        secrets = {name: redactor.names_in(data.decode(errors="replace")) for name, data in outcome.files.items()}
        run = Run.outside(
            called,
            redactor.value(input),
            ok=outcome.failure is None,
            result=redactor.value(outcome.value),
            files=tuple(ReturnedFile.of(name, data) for name, data in outcome.files.items() if not secrets[name]),
            error=outcome.error and _shown(outcome.error, redactor),
            failure=outcome.failure,
            duration_ms=round(outcome.seconds * 1000, 2),
            hosts=outcome.contacted,
            masked=redactor.names_in([outcome.value, outcome.error]),
        )
        entry.end(run)
        return run

    def _objection(
        self, server: Server, path: str, tool: RemoteTool | None, input: dict[str, Any], consent: Consent | None
    ) -> Outcome | None:
        """Why the server is not to be asked. Raises `NeedsConsent` for a destructive call with good arguments."""
        if tool is None or tool.is_destructive is None:
            tool = self._with_hint(server, path)
        if not (tool and tool.is_destructive):
            return None
        wanted = Consent(tool=path, input=input, digest=digest_of(tool.model_dump()))
        if consent and consent.covers(wanted):
            return None
        if problem := schemas.problem_with(input, tool.input_schema):
            return Outcome(failure="arguments", error=f"Bad arguments: {problem}.")
        raise NeedsConsent(wanted.model_copy(update={"shown": schemas.with_defaults(input, tool.input_schema)}))

    def _with_hint(self, server: Server, path: str) -> RemoteTool | None:
        """For a tool whose hint is not stored. The rest of the stored list changes only with a refresh."""
        now = {tool.path: tool for tool in self.listed_by(server)}
        with self._store.transaction():
            stored = {tool.path: tool for tool in self._store.servers.tools(server.name)}
            for known in stored.keys() & now.keys():
                if stored[known].is_destructive is None:
                    stored[known] = stored[known].model_copy(update={"is_destructive": now[known].is_destructive})
            self._store.servers.replace_tools(server.name, stored.values())
        return (now | stored).get(path)

    def _ask(self, endpoint: Endpoint, tool: str, input: dict[str, Any]) -> Outcome:
        from toolkiln.services.calls.remote.requests import call_tool

        server, start = endpoint.server, time.monotonic()
        try:
            outcome = self._backend.remote.run(endpoint, partial(call_tool, tool, input), self._job.cancel)
        except Trouble as trouble:
            unsure = "If the call had reached it, it may have been carried out, so see to that before any second one."
            outcome = Outcome(failure=trouble.failure, error=f"{without_retry(_in_words(server, trouble))} {unsure}")
        if outcome.failure == "load":
            advice = f"An admin can update its list with `toolkiln servers tools {server.name} --refresh`."
            outcome = replace(outcome, error=f"The {server.name} server no longer has the tool {tool}. {advice}")
        return replace(outcome, seconds=time.monotonic() - start, contacted=hosts_of(server.url))

    def _endpoint(self, server: Server, unstored: Mapping[str, str] | None = None) -> Endpoint:
        self._use(Secrets).require_masking()
        values = self._backend.vault.required(server.credentials + server.inline, f"The {server.name} server", unstored)
        secrets = {name: values[name] for name in server.credentials}
        server, inline = self._use(Targets).filled(server, values)
        self._keep_to_bindings(server)
        endpoint = Endpoint(server, (self._actor.name, self._actor.user), self._backend.egress, secrets, inline)
        return self._through_its_connection(endpoint, server.connection) if server.connection else endpoint

    def _keep_to_bindings(self, server: Server) -> None:
        bound = self._store.credentials.bound()
        for name in bound.keys() & {*server.credentials, *server.inline}:
            if not server.url:
                raise ToolkilnError(
                    f"{name} is bound to hosts, and the {server.name} server's program could send it anywhere. "
                    f"To hand it over all the same, run `toolkiln credentials unbind {name}`."
                )
            faults.require_binding(name, bound[name], base_of(server.url).endpoint, f"the {server.name} server")

    def _through_its_connection(self, endpoint: Endpoint, name: str) -> Endpoint:
        accesses, server = self._use(Accesses), endpoint.server
        link = accesses.link(accesses.stored(name, f"The {server.name} server"), is_test=False)
        connection, here = link.connection, base_of(server.url or "")
        if not (connection.is_api and base_of(connection.url).holds(here.origin, here.path)):
            raise ToolkilnError(
                f"The {server.name} server is not under {connection.url}, where {name} points. Correct one of the two."
            )
        if not connection.writable:
            raise ToolkilnError(
                f"The {name} connection is read-only, and toolkiln cannot tell which of a server's tools write. "
                "Add it again with --writable."
            )
        secret_for = partial(Api(self._backend, connection, link.secret).secret, self._backend.closed)
        # A part of the endpoint, so that a new secret opens a new session.
        inline = endpoint.inline | {name: link.secret for name in [connection.credential] if name and link.secret}
        return replace(endpoint, inline=inline, connection=connection, secret_for=secret_for)

    def _redactor(self, endpoint: Endpoint) -> Redactor:
        tokens = self._backend.oauth.held(endpoint.connection) if endpoint.connection else {}
        return self._use(Secrets).redactor_for_run(endpoint.secrets | endpoint.inline | tokens)


def _in_words(server: Server, trouble: Trouble) -> str:
    return f"The {server.name} server {str(trouble).rstrip('.')}."


def _shown(error: str, redactor: Redactor) -> str:
    return redactor.text(error[: 20 * _ERROR_SHOWN])[:_ERROR_SHOWN]
