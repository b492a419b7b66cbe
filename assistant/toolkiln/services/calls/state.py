"""`ToolContext` state: one call at a time holds a conversation's, so that none loses an update."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolkiln.domain.base import digest_of, show
from toolkiln.domain.errors import Conflict, ToolkilnError, Unavailable
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Revision
from toolkiln.services.backend import Service
from toolkiln_sandbox.policy import Surroundings

# On top of the tool's time limit, for the wait in the sandbox's queue.
_GRACE_SECONDS = 15
_FIRST_WAIT, _LONGEST_WAIT = 0.002, 0.1
_SAVE_WITHIN_SECONDS = 10


@dataclass(frozen=True)
class Unnamed:
    """A conversation that a client is holding and has not named, so that its calls could share no state."""

    how_to_name: str


class State(Service):
    def around(
        self,
        agent: str,
        conversation: str | Unnamed | None,
        revision: Revision,
        call: Callable[[Surroundings | None], Run],
    ) -> Run:
        """Make the call with the conversation's state, and save what it leaves."""
        if conversation is None or not revision.takes_context:
            return call(None)
        if isinstance(conversation, Unnamed):
            if not revision.sets_state:
                return call(None)
            self._audit("call", revision, outcome="refused", agent=agent, detail={"error": "No conversation is named."})
            raise ToolkilnError(
                f"{revision.name} keeps state between calls, and no conversation is named to keep it in, "
                f"so it was not run. {conversation.how_to_name}"
            )
        key, holder = state_key(self._actor.name, self._actor.user, str(conversation)), secrets.token_hex(8)
        state = self._take(agent, key, holder, revision.timeout + _GRACE_SECONDS)
        try:
            run = call(Surroundings(state))
        finally:
            is_saved = self._release(agent, key, holder, state)
        if is_saved or not run.ok:
            return run
        error = (
            f"{revision.name} ran and returned {show(run.result)}, but its change of state could not be saved. "
            "Whatever else it did is done, and a second call would repeat that."
        )
        return run.model_copy(update={"ok": False, "result": None, "failure": "result", "error": error})

    def _release(self, agent: str, key: str, holder: str, state: dict[str, Any]) -> bool:
        """The tool has run, so a database that is restarting is worth the wait."""
        deadline = time.monotonic() + _SAVE_WITHIN_SECONDS
        while True:
            with suppress(Unavailable):
                return self._store.state.release(agent, key, holder, state)
            if time.monotonic() > deadline or self._job.cancel.wait(_LONGEST_WAIT):
                return False

    def _take(self, agent: str, key: str, holder: str, seconds: float) -> dict[str, Any]:
        deadline, pause = time.monotonic() + self._backend.settings.max_timeout + _GRACE_SECONDS, _FIRST_WAIT
        while (state := self._store.state.take(agent, key, holder, seconds)) is None:
            if self._job.cancel.wait(pause):
                raise ToolkilnError("The call was cancelled.")
            if time.monotonic() > deadline:
                raise Conflict("Other calls in this conversation are still using its state. Try again soon.")
            pause = min(pause * 2, _LONGEST_WAIT)
        return state


def state_key(actor: str, user: str | None, conversation: str) -> str:
    """With the actor and the user in the key, naming someone else's conversation shows none of its state."""
    return digest_of([actor, conversation, user] if user else [actor, conversation])
