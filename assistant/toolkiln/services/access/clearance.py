"""Code runs with a host, a credential or the server's files only once an admin has saved or approved its digest.

A grant does not carry over to an author's edit, which could hand a secret back in disguise. A version that takes
`approval` away from the live one needs the same before it is published.
"""

from typing import Any

from toolkiln.domain.diffs import wider_grants
from toolkiln.domain.errors import Forbidden
from toolkiln.domain.events import Message
from toolkiln.domain.records import Approval
from toolkiln.domain.text import bulleted
from toolkiln.domain.tools import Revision
from toolkiln.services.backend import Service
from toolkiln.services.conversations.approvals import Questions


class Clearance(Service):
    def require(self, revision: Revision) -> None:
        """Before a run."""
        if revision.grants and self.needs_review(revision):
            raise self._refusal(revision, "run with its grants")

    def require_for_publishing(self, revision: Revision) -> None:
        if self._drops_approval(revision) and self.needs_review(revision):
            raise self._refusal(revision, "be published with less `approval` than the live version")

    def needs_review(self, revision: Revision, conversation: str | None = None, base: str | None = None) -> bool:
        """An admin's unsaved draft needs none, unless it grew from an author's conversation or an author's code.

        `base` is the digest that the draft was edited from; by default, its tool's head.
        """
        if self._is_cleared(revision):
            return False
        if revision.version is not None or not self._actor.has("admin"):
            return True
        head = self._store.tools.head(revision.name)
        base = base or (head.digest if head else None)
        talk = self._store.conversations.get(conversation) if conversation else None
        return bool(base and not self._store.clearances.has(base)) or bool(talk and talk.owner != self._actor.name)

    def question(self, revision: Revision, *, in_chat: bool) -> tuple[str, dict[str, Any]]:
        """The text and the subject of a review."""
        wishes = revision.grants.in_words({one.name: one.in_words() for one in self._store.connections.all()})
        if lost := self._drops_approval(revision):
            wishes.append(lost)
        text = f"{_named(revision)} needs an admin's review. This code asks to:\n{bulleted(wishes)}"
        text += "Admin: read the source first. Allow?"
        about = {"tool": revision.name, "version": revision.version, "digest": revision.digest}
        return text, about | {"read": revision.grants.read, "source": revision.source, "in_chat": in_chat}

    def open_review(self, revision: Revision) -> Approval | None:
        return next((one for one in self._reviews(revision.name) if one.subject["digest"] == revision.digest), None)

    def refuse_going_back(self, draft: Revision) -> None:
        """An earlier version's digest is still cleared, so adding its source again is a rollback, with that rule."""
        if self._actor.has("admin") or not self._store.clearances.has(draft.digest):
            return
        live, versions = self._store.tools.live(draft.name), self._store.tools.versions(draft.name)
        same = {old.version for old in self._store.tools.history(draft.name) if old.digest == draft.digest}
        published = [old.version for old in versions if old.published_at and old.version in same]
        if live and published and (wider := wider_grants(live, draft)):
            raise Forbidden(
                f"This is {draft.name} v{published[0]} again, which unlike the live version may {' and '.join(wider)}. "
                "Ask an admin to roll back to it, or edit it, which asks for a review."
            )

    def forget(self, tool: str) -> None:
        """Before a tool is deleted, so that its source does not come back already cleared."""
        self._store.clearances.drop([revision.digest for revision in self._store.tools.history(tool)])
        self.withdraw(tool)

    def on_save(self, revision: Revision) -> None:
        """Inside the transaction that makes `revision` the head."""
        if self._actor.has("admin") and not self._store.clearances.has(revision.digest):
            self._store.clearances.add(revision.digest, self._actor.name)
            if self._asks_for_something(revision) and self._store.tools.author_of(revision) != self._actor.name:
                self._audit(
                    "approval", revision, outcome="approved", detail={"kind": "review", "digest": revision.digest}
                )
        wanted = None if self._is_cleared(revision) else revision.digest
        self.withdraw(revision.name, but=wanted)
        if wanted and not self._reviews(revision.name):
            self._ask(revision)

    def approve(self, review: Approval) -> None:
        """Inside the transaction that settles `review`, whose audit row names the admin."""
        self._actor.require("admin", "approve a review")
        self._store.clearances.add(review.subject["digest"], self._actor.name)
        if (head := self._store.tools.head(review.subject["tool"])) and self._is_cleared(head):
            self.withdraw(head.name)

    def withdraw(self, tool: str, *, but: str | None = None) -> None:
        """Close the reviews of saved versions that no longer need one."""
        for review in self._reviews(tool):
            if review.subject["digest"] != but:
                self._use(Questions).expire(review)

    def _is_cleared(self, revision: Revision) -> bool:
        return not self._asks_for_something(revision) or self._store.clearances.has(revision.digest)

    def _asks_for_something(self, revision: Revision) -> bool:
        return bool(revision.grants) or bool(self._drops_approval(revision))

    def _drops_approval(self, revision: Revision) -> str | None:
        return revision.approval_lost_since(self._store.tools.live(revision.name))

    def _refusal(self, revision: Revision, what: str) -> Forbidden:
        waiting = self.open_review(revision)
        way_on = f"Ask one to approve {waiting.id}." if waiting else "Add it again to ask for a review."
        return Forbidden(f"{_named(revision)} cannot {what} until an admin has reviewed it. {way_on}")

    def _reviews(self, tool: str) -> list[Approval]:
        reviews = self._store.pending.open(kind="review")
        return [review for review in reviews if review.subject["tool"] == tool and not review.subject["in_chat"]]

    def _ask(self, revision: Revision) -> None:
        text, subject = self.question(revision, in_chat=False)
        saved = Message(text=f"{self._actor.name} saved {_named(revision)}.", source=revision.source)
        self._use(Questions).ask_apart(f"Review {_named(revision)}", "review", text, subject, {}, saved)


def _named(revision: Revision) -> str:
    return f"{revision.name} v{revision.version}" if revision.version else f"This draft of {revision.name}"
