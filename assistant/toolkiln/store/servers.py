"""MCP servers, the tools that they last listed, and the agents that have those."""

from collections.abc import Iterable

from sqlalchemy import and_, bindparam, delete, insert, select

from toolkiln.domain.servers import RemoteTool, Server
from toolkiln.store.database import Queries
from toolkiln.store.tables.remote import remote_attachments as links
from toolkiln.store.tables.remote import remote_tools as tools
from toolkiln.store.tables.remote import servers

_ATTACHED = (
    select(tools.c.content, links.c.approval_waived)
    .join(links, and_(links.c.server == tools.c.server, links.c.tool == tools.c.tool))
    .where(links.c.agent == bindparam("agent"))
)


class ServerStore(Queries):
    def get(self, name: str) -> Server | None:
        row = self._db.row(select(servers.c.content).where(servers.c.name == name))
        return Server.model_validate_json(row.content) if row else None

    def all(self) -> list[Server]:
        return list(map(Server.model_validate_json, self._db.column(select(servers.c.content).order_by("name"))))

    def add(self, server: Server) -> None:
        self._db.change(insert(servers).values(name=server.name, content=server.model_dump_json()))

    def delete(self, name: str) -> None:
        self._db.change(delete(servers).where(servers.c.name == name))

    def tools(self, server: str) -> list[RemoteTool]:
        query = select(tools.c.content).where(tools.c.server == server).order_by(tools.c.tool)
        return list(map(RemoteTool.model_validate_json, self._db.column(query)))

    def replace_tools(self, server: str, listed: Iterable[RemoteTool]) -> None:
        self._db.change(delete(tools).where(tools.c.server == server))
        for tool in listed:
            self._db.change(insert(tools).values(server=server, tool=tool.name, content=tool.model_dump_json()))

    def attached(self, agent: str) -> list[RemoteTool]:
        """A tool whose approval was waived for this agent does not count as destructive."""
        found = []
        for row in self._db.rows(_ATTACHED, {"agent": agent}):
            tool = RemoteTool.model_validate_json(row.content)
            found.append(tool.model_copy(update={"is_destructive": False}) if row.approval_waived else tool)
        return sorted(found, key=lambda tool: tool.path)

    def attach(self, agent: str, tool: RemoteTool, *, approval_waived: bool) -> bool:
        """False if it was attached in just this way already."""
        link = {"agent": agent, "server": tool.server, "tool": tool.name, "approval_waived": approval_waived}
        if self._db.rows(select(links.c.agent).filter_by(**link)):
            return False
        self.detach(agent, tool.server, tool.name)
        return bool(self._db.change(insert(links).values(link)))

    def detach(self, agent: str, server: str, tool: str) -> None:
        self._db.change(delete(links).where(links.c.agent == agent, links.c.server == server, links.c.tool == tool))
