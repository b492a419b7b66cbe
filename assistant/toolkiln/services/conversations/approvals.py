"""Every pause in a conversation is one row that can be answered once."""

import builtins
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from toolkiln.domain.actors import Actor
from toolkiln.domain.base import storable
from toolkiln.domain.errors import Conflict, Forbidden, NotFound, ToolkilnError
from toolkiln.domain.events import Done, Message, Pending
from toolkiln.domain.records import Approval, PendingKind
from toolkiln.services.access import paths
from toolkiln.services.backend import PROCESS_WARNING, Service
from toolkiln.services.conversations.transcripts import Conversations
from toolkiln.store.pending import OPEN

_FOR_ADMINS: dict[PendingKind, str] = {
    "download": "download a model to this machine",
    "key": "send the model's key to an endpoint",
    "sandbox": "choose the process sandbox",
    "review": "approve code that uses a host, a credential or the server's files, or that drops `approval`",
}
# Every author reads the audit log, and any other question may quote a call's arguments or a private conversation.
_QUESTION_IS_AUDITED: tuple[PendingKind, ...] = ("grant", "review", "download", "key", "workbench")


def has_expired(approval: Approval) -> bool:
    """A call's moment passes. Other questions are tied to a digest, and keep."""
    return approval.kind == "call" and datetime.now(UTC) - approval.created_at > timedelta(days=1)


def _is_for(actor: Actor, approval: Approval) -> bool:
    return actor.owns(approval.actor, approval.user) or actor.has("admin")


class Approvals(Service):
    """`shop.approvals`. Answer one with `shop.chat.decide`."""

    def list(self) -> builtins.list[Approval]:
        """The open questions, oldest first."""
        found = self._store.pending.open(actor=None if self._actor.has("admin") else self._actor.name)
        return [approval for approval in found if _is_for(self._actor, approval) and not has_expired(approval)]


class Questions(Service):
    def ask(
        self, conversation: str, kind: PendingKind, text: str, subject: dict[str, Any], plan: dict[str, Any]
    ) -> Approval:
        approval = Approval(
            id=secrets.token_hex(4),
            conversation=conversation,
            kind=kind,
            text=f"{text}\n{PROCESS_WARNING}" if self._backend.mode == "process" else text,
            subject=subject,
            actor=self._actor.name,
            role=self._actor.role,
            user=self._actor.user,
            created_at=datetime.now(UTC),
        )
        self._store.pending.add(approval, plan)
        return approval

    def ask_apart(
        self, title: str, kind: PendingKind, text: str, subject: dict[str, Any], plan: dict[str, Any], *before: Message
    ) -> Approval:
        """Outside any chat: in a conversation of its own, where the asker can see the answer."""
        conversations = self._use(Conversations)
        with self._store.transaction():
            conversations.begin_turn(id := conversations.create())
            conversations.hear(id, title)
            approval = self.ask(id, kind, text, subject, plan)
            for message in before:
                conversations.record(id, message)
            conversations.record(id, Pending(id=approval.id, kind=kind, text=approval.text))
            conversations.end_turn(id, Done(status="waiting"), focus=subject.get("tool"))
        return approval

    def was_approved(self, id: str) -> bool:
        return bool((found := self._store.pending.get(id)) and found[1] == "approved")

    def waiting_in(self, conversation: str) -> Approval | None:
        return next(iter(self._store.pending.open(conversation=conversation)), None)

    def was_declined(self, conversation: str, kind: PendingKind) -> bool:
        return self._store.pending.has(conversation, kind, "declined")

    def get(self, id: str) -> tuple[Approval, dict[str, Any]]:
        """An open approval and the plan that it paused."""
        found = self._store.pending.get(storable(id))
        if found is None or not _is_for(self._actor, found[0]):
            raise NotFound(f"There is no approval {id[:40]!r}. `toolkiln approvals list` shows the open ones.")
        approval, state, plan = found
        if state != OPEN or plan is None:
            why = "what it asked about has changed" if state == "stale" else state
            raise Conflict(f"Approval {id} is closed already ({why}). Ask again in chat if you still want it.")
        return approval, plan

    def check_yes(self, approval: Approval) -> None:
        """Raises if this actor cannot approve it now. The question stays open for someone who can."""
        if what := _FOR_ADMINS.get(approval.kind):
            self._actor.require("admin", what)
        if approval.subject.get("needs_admin") and not self._actor.has("admin"):
            raise Forbidden(f"Only an admin may approve this. It stays open as {approval.id} until one answers.")
        if approval.kind == "review":
            # An author's paths were taken on trust, so that adding a tool tells them nothing about the server.
            try:
                paths.recheck(approval.subject["read"], self._backend)
            except ToolkilnError as error:
                raise ToolkilnError(f"Approval {approval.id} cannot be given, and stays open. {error}") from None

    def settle(self, approval: Approval, state: str, change: Callable[[], object] = lambda: None) -> None:
        """Claim the row, make the change and write the audit row in one transaction."""
        if state == "approved":
            self.check_yes(approval)
        try:
            with self._store.transaction():
                if not self._close(approval, state):
                    raise Conflict(f"Approval {approval.id} has been answered already.")
                change()
        except ToolkilnError:
            self.expire(approval)
            raise

    def expire(self, approval: Approval) -> None:
        """Close an approval whose subject has changed or gone."""
        with self._store.transaction():
            self._close(approval, "stale")

    def _close(self, approval: Approval, state: str) -> bool:
        if claimed := self._store.pending.claim(approval.id, state):
            detail = {"id": approval.id, "kind": approval.kind, "conversation": approval.conversation}
            if approval.kind in _QUESTION_IS_AUDITED:
                detail["question"] = approval.text
            if approval.kind == "review":
                detail |= {"digest": approval.subject["digest"], "author": approval.actor}
            about = {column: approval.subject.get(column) for column in ("tool", "version", "agent")}
            self._audit("approval", outcome=state, detail=detail, **about)
        return claimed
