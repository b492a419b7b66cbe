"""Screens and tests a folder, in a home that is made for the purpose and then thrown away."""

from collections.abc import Collection, Iterator
from pathlib import Path

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.folders import Files, Verdict, items_in
from toolkiln.services.access.credentials import Credentials
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.connections import options
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.exports import EXAMPLES
from toolkiln.services.library.folders import settings
from toolkiln.services.library.folders.reading import ToolFolders
from toolkiln.services.library.folders.settings import AgentFile, ConnectionFile

_NOT_THE_SECRET = "toolkiln-check-placeholder"


class Check(Service):
    def run(self, files: Files, folder: Path) -> Iterator[Verdict]:
        items = items_in(files)
        # Connections first, since a recording is replayed against its connection's address.
        for item in sorted(items, key=lambda item: not item.startswith("connections/")):
            (kind, name), (path, text) = item.split("/"), next(iter(items[item].items()))
            try:
                if kind == "tools":
                    yield from self._tool(item, items[item], folder)
                    continue
                if kind == "agents":
                    _check_agent(path, settings.read(path, text, AgentFile), items)
                else:
                    self._store.connections.put(
                        options.checked(settings.read(path, text, ConnectionFile, name=name)), []
                    )
                yield Verdict(file=path, name="reading it", outcome="passed")
            except ToolkilnError as error:
                yield Verdict(file=item, name="reading it", outcome="failed", text=str(error))

    def _tool(self, item: str, files: Files, folder: Path) -> Iterator[Verdict]:
        folders = self._use(ToolFolders)
        tool = folders.read(item, files, folder)
        with self._store.transaction():
            folders.keep(tool, revision := self._use(Authoring).save(tool.draft))
        for name in () if revision.grants.systems else revision.grants.credentials:
            self._use(Credentials).set(name, _NOT_THE_SECRET)
        gaps = revision.missing_docs and f"{tool.file}: its docstring needs {'; '.join(revision.missing_docs)}."
        yield Verdict(file=tool.file, name="the screen", outcome="failed" if gaps else "passed", text=gaps or "")
        if not tool.cases:
            where = f"It has none. They go in {Path(tool.file).with_suffix(EXAMPLES).name}, beside it."
            yield Verdict(file=tool.file, name="its examples", outcome="not run", text=where)
        for verdict in folders.verdicts(tool, revision):
            if verdict.outcome == "failed" and revision.grants.credentials and not revision.grants.systems:
                needs = f"It needs the real value of {', '.join(revision.grants.credentials)}."
                verdict = verdict.model_copy(update={"outcome": "not run", "text": needs})
            yield verdict


def _check_agent(path: str, agent: AgentFile, items: Collection[str]) -> None:
    for tool in (*agent.tools, *(function for one in agent.interpreters for function in one.functions)):
        if not (f"tools/{tool}" in items or tool in built_in.NAMES or "/" in tool):
            raise ToolkilnError(
                f"{path} lists {tool[:80]!r}, which is not under tools/. Correct it, or pull that tool."
            )
