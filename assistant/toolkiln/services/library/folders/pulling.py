"""The library as files. The same library always gives the same bytes."""

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.folders import Pulled, fingerprint, items_in
from toolkiln.services.agents import Agents
from toolkiln.services.backend import Service
from toolkiln.services.library.exports import Exports
from toolkiln.services.library.folders import settings
from toolkiln.services.library.folders.settings import AgentFile


class Pull(Service):
    def run(self, *, recordings: bool = False) -> Pulled:
        self._actor.require("author", "pull the library")
        if recordings:
            self._actor.require("admin", "export recordings")
        files = self._files(recordings)
        self._audit("pull", detail={"files": len(files), "recordings": recordings})
        return Pulled(library=self._store.tools.library_id(), files=files)

    def fingerprints(self) -> dict[str, str]:
        return {item: fingerprint(own) for item, own in items_in(self._files(recordings=False)).items()}

    def _files(self, recordings: bool) -> dict[str, str]:
        files: dict[str, str] = {}
        for head in filter(None, map(self._store.tools.head, self._store.tools.names())):
            own = self._use(Exports).own_files(head, recordings, with_test=False)
            files |= {f"tools/{head.name}/{name}": text for name, text in own.items()}
        for agent in self._use(Agents).list():
            files[f"agents/{agent.name}.toml"] = settings.written(AgentFile.of(agent))
        for connection in self._store.connections.all():
            options = ConnectionOptions(**connection.model_dump(include=set(ConnectionOptions.model_fields)))
            files[f"connections/{connection.name}.toml"] = settings.written(options)
        return dict(sorted(files.items()))
