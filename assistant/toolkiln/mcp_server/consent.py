"""Asks the person at the client about a call that needs approval."""

import secrets
import time

import anyio
from mcp import types

from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.errors import Conflict, Forbidden, ToolkilnError
from toolkiln.mcp_server.caller import Caller, Context
from toolkiln.mcp_server.eliciting import answer_in, can_ask, is_a_yes, put

_ANSWER_WITHIN_SECONDS = 3600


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
        if not can_ask(self._context) or (consent.needs_admin and not self._caller.services.actor.has("admin")):
            raise NeedsConsent(consent)
        expires = time.time() + _ANSWER_WITHIN_SECONDS
        question = _Question(id=secrets.token_hex(16), request=self._request, consent=consent, expires=expires)
        sealed = await anyio.to_thread.run_sync(self._caller.services.secrets.seal, question.model_dump_json())
        if (answer := await put(self._context, consent.question(), sealed)) is None:
            raise NeedsConsent(consent)
        return answer if isinstance(answer, types.InputRequiredResult) else await self._settle(question, answer)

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
        return await self._settle(question, answer_in(self._params))

    @property
    def _request(self) -> str:
        caller, params, actor = self._caller, self._params, self._caller.services.actor
        return digest_of(
            [actor.name, actor.user, caller.agent, str(caller.conversation), params.name, params.arguments]
        )

    async def _settle(self, question: _Question, answer: object) -> Consent:
        approved = is_a_yes(answer)
        toolbox, consent = self._caller.services.toolbox, question.consent
        await anyio.to_thread.run_sync(toolbox.record_answer, self._caller.agent, question.id, consent, approved)
        if not approved:
            raise Forbidden(consent.not_run(f"The user declined the call to {consent.tool}, so it was not run."))
        return consent
