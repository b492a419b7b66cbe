"""Asks the person at the client about a call that needs approval."""

import secrets
import time

import anyio
from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.errors import Conflict, Forbidden, ToolkilnError
from toolkiln.domain.text import printable
from toolkiln.mcp_server.caller import Caller, Context

_KEY = "approval"
_ANSWER_WITHIN_SECONDS = 3600
# A box to tick, because some clients accept a form with no fields without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve this call", "default": False}},
    "required": ["approve"],
}


class _Question(Value):
    """A 2026 client holds this, sealed, and sends it back with the answer, so that any replica can go on."""

    id: str
    request: str
    consent: Consent
    expires: float


class Asker:
    def __init__(self, caller: Caller, context: Context, params: types.CallToolRequestParams) -> None:
        self._caller, self._context, self._params = caller, context, params

    async def ask(self, consent: Consent) -> Consent | types.InputRequiredResult:
        """The person's yes, or the question for a 2026 client to put to them. Raises for a no."""
        session, message = self._context.session, printable(consent.question())
        modes = session.client_capabilities and session.client_capabilities.elicitation
        is_outranked = consent.needs_admin and not self._caller.services.actor.has("admin")
        if is_outranked or not modes or (modes.url is not None and modes.form is None):
            raise NeedsConsent(consent)
        expires = time.time() + _ANSWER_WITHIN_SECONDS
        question = _Question(id=secrets.token_hex(16), request=self._request, consent=consent, expires=expires)
        if self._context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            sealed = await anyio.to_thread.run_sync(self._caller.services.secrets.seal, question.model_dump_json())
            form = types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=_FORM))
            return types.InputRequiredResult(input_requests={_KEY: form}, request_state=sealed)
        try:
            answer = await session.elicit_form(message, _FORM, self._context.request_id)
        except (MCPError, ValueError):
            raise NeedsConsent(consent) from None
        return await self._settle(question, answer)

    async def earlier_answer(self) -> Consent | None:
        """The yes that this request carries, if it repeats one that was asked about."""
        if (sealed := self._params.request_state) is None:
            return None
        try:
            question = _Question.model_validate_json(
                await anyio.to_thread.run_sync(self._caller.services.secrets.unseal, sealed)
            )
        except (ToolkilnError, ValueError):
            question = None
        if question is None or question.request != self._request or question.expires < time.time():
            raise Conflict("That approval has expired, or was for another call. Nothing was run. Call the tool again.")
        return await self._settle(question, (self._params.input_responses or {}).get(_KEY))

    @property
    def _request(self) -> str:
        caller, params, actor = self._caller, self._params, self._caller.services.actor
        return digest_of(
            [actor.name, actor.user, caller.agent, str(caller.conversation), params.name, params.arguments]
        )

    async def _settle(self, question: _Question, answer: object) -> Consent:
        filled = answer.content if isinstance(answer, types.ElicitResult) and answer.action == "accept" else None
        approved = (filled or {}).get("approve") is True
        toolbox, consent = self._caller.services.toolbox, question.consent
        await anyio.to_thread.run_sync(toolbox.record_answer, self._caller.agent, question.id, consent, approved)
        if not approved:
            raise Forbidden(consent.not_run(f"The user declined the call to {consent.tool}, so it was not run."))
        return consent
