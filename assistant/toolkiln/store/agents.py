"""Agents and what is attached to them."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, select, update

from toolkiln.domain.agents import Agent, NamedInterpreter
from toolkiln.store.database import Queries
from toolkiln.store.tables.agents import agents, attachments
from toolkiln.store.tables.remote import remote_attachments as remote

_LINKS = (
    select(attachments).order_by(attachments.c.tool),
    select(remote.c.agent, (remote.c.server + "/" + remote.c.tool).label("tool")).order_by("tool"),
)
# Built once, because every call by an agent looks it up.
_ONE = select(agents).where(agents.c.name == bindparam("name"))
_LINKS_OF_ONE = tuple(query.where(query.selected_columns.agent == bindparam("name")) for query in _LINKS)


class AgentStore(Queries):
    def get(self, name: str) -> Agent | None:
        return next(iter(self._agents(_ONE, _LINKS_OF_ONE, {"name": name})), None)

    def all(self) -> list[Agent]:
        return self._agents(select(agents).order_by(agents.c.name), _LINKS, {})

    def add(self, name: str) -> None:
        self._db.change(insert(agents).values(name=name, instructions=""))

    def update(self, name: str, **values: Any) -> None:
        self._db.change(update(agents).where(agents.c.name == name).values(values))

    def delete(self, name: str) -> None:
        self._db.change(delete(agents).where(agents.c.name == name))

    def link(self, agent: str, tool: str, **values: Any) -> None:
        """Make or change the attachment. It goes once the tool is neither offered nor a function."""
        this = (attachments.c.agent == agent, attachments.c.tool == tool)
        if not self._db.change(update(attachments).where(*this).values(values)):
            self._db.change(insert(attachments).values({"agent": agent, "tool": tool, "is_offered": False} | values))
        self._db.change(delete(attachments).where(*this, ~attachments.c.is_offered, attachments.c.interpreters == ""))

    def set_interpreters(self, agent: Agent, interpreters: list[NamedInterpreter]) -> None:
        self.update(agent.name, interpreters={one.name: one.description for one in interpreters})
        for tool in {tool for one in (*agent.interpreters, *interpreters) for tool in one.functions}:
            self.link(
                agent.name, tool, interpreters=" ".join(one.name for one in interpreters if tool in one.functions)
            )

    def _agents(self, wanted: Any, links: tuple[Any, ...], values: dict[str, str]) -> list[Agent]:
        found: dict[str, tuple[list[Row[Any]], ...]] = defaultdict(lambda: ([], []))
        for kind, query in enumerate(links):
            for link in self._db.rows(query, values):
                found[link.agent][kind].append(link)
        return [_agent(row, *found[row.name]) for row in self._db.rows(wanted, values)]


def _agent(row: Row[Any], own: list[Row[Any]], remote: list[Row[Any]]) -> Agent:
    def functions_of(interpreter: str) -> list[str]:
        return [link.tool for link in own if interpreter in link.interpreters.split()]

    described = (row.interpreters or {}).items()
    return Agent.model_validate(
        row._asdict()
        | {
            "tools": [link.tool for link in own if link.is_offered],
            "pins": {link.tool: link.version for link in own if link.version},
            "interpreters": [
                {"name": name, "description": text, "functions": functions_of(name)} for name, text in described
            ],
            "remote_tools": [link.tool for link in remote],
        }
    )
