"""toolkiln as one actor sees it. The server has a desk for each token; a `Workshop` is the local user's."""

from functools import cached_property
from typing import TYPE_CHECKING

from toolkiln.agents import Agents
from toolkiln.domain.actors import Actor
from toolkiln.model import Models
from toolkiln.services import Services
from toolkiln.services.backend import Backend, Job
from toolkiln.turns.running import RunningTurns

if TYPE_CHECKING:
    from toolkiln.chat import Chat


class Desk:
    def __init__(
        self, backend: Backend, models: Models, running: RunningTurns, actor: Actor, job: Job | None = None
    ) -> None:
        # For toolkiln's own front ends. What scripts can rely on is in docs/python.md.
        self.backend, self.models, self._running = backend, models, running
        self.services = services = Services(backend, actor, job)
        self.tools = services.tools
        self.agents = Agents(backend, actor, job, models, running)
        self.servers = services.servers
        self.credentials = services.credentials
        self.connections = services.connections
        self.tokens = services.tokens
        self.approvals = services.approvals
        self.audit = services.audit

    @cached_property
    def chat(self) -> "Chat":
        from toolkiln.chat import Chat

        return Chat(self.services, self.models, self._running)

    def desk_of(self, actor: Actor, job: Job | None = None) -> "Desk":
        """Another actor's view of the same workshop. `job` lets its calls be cancelled."""
        return Desk(self.backend, self.models, self._running, actor, job)
