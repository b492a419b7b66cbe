"""Whom a request is for."""

from dataclasses import dataclass
from typing import Any

import anyio
from mcp.server.context import ServerRequestContext

from toolkiln.domain.agents import Offer
from toolkiln.services import Services
from toolkiln.services.calls.state import Unnamed

Context = ServerRequestContext[Any, Any]


@dataclass(frozen=True)
class Caller:
    services: Services
    agent: str
    conversation: str | Unnamed

    async def offers(self) -> list[Offer]:
        return await anyio.to_thread.run_sync(self.services.toolbox.offers, self.agent)
