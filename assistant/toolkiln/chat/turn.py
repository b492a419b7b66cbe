"""A turn about tools: its plan, its draft and its stages."""

from typing import Any

from toolkiln.chat.notes import Notes
from toolkiln.chat.plan import Plan, Work
from toolkiln.domain.actors import Actor
from toolkiln.domain.events import Stage, StageName, StageState
from toolkiln.domain.tools import Revision
from toolkiln.model import Model
from toolkiln.services.backend import Backend
from toolkiln.turns import turn
from toolkiln.turns.turn import Answer, Paused

__all__ = ["Answer", "Paused", "Turn"]


class Turn(turn.Turn):
    def __init__(self, backend: Backend, actor: Actor, model: Model, conversation: str) -> None:
        super().__init__(backend, actor, model, conversation)
        self.plan = Plan()
        self.notes = Notes()
        self.focus: str | None = None
        self.lapsed: str | None = None
        """What to say about a question that this turn's message passed over."""
        # Kept out of the plan, so that refused code is never stored.
        self.unscreened: str | None = None
        self.draft: Revision | None = None
        self._open_stage: Stage | None = None

    @property
    def work(self) -> Work:
        assert self.plan.work is not None
        return self.plan.work

    async def current_draft(self) -> Revision:
        """After a pause only the source is at hand, so it is screened and described again."""
        if self.draft is None:
            work, authoring = self.work, self.services.authoring
            stored = await self.run(authoring.head, work.name or "") if work.only_test else None
            self.draft = stored or await self.run(authoring.prepare, work.source or "")
        return self.draft

    def turn_to(self, tool: str) -> None:
        """Make `tool` the one being worked on. A wish not to publish it outlasts this turn."""
        self.focus = tool
        if self.plan.holds and tool not in self.notes.held:
            self.notes.held.append(tool)

    def model_will_see(self, what: str) -> str:
        """For a question. The embedded model runs on this machine, so nothing leaves it."""
        return "" if self.model.is_small else f" The model ({self.model.name}) will be shown {what}."

    async def stage(self, stage: StageName, state: StageState, tool: str | None, **found: Any) -> None:
        attempt = max(self.plan.work.attempt, 1) if self.plan.work else 1
        event = Stage(stage=stage, state=state, tool=tool, attempt=attempt, **found)
        self._open_stage = event if state == "started" else None
        await self.run(self.record, event)

    def fail_open_stage(self) -> None:
        if self._open_stage:
            self.record(self._open_stage.model_copy(update={"state": "failed"}))
