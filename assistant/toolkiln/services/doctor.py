"""Checks this installation by trying things, not by reading version numbers."""

from collections.abc import Iterator
from typing import Literal

from toolkiln.domain.base import Value, count
from toolkiln.domain.errors import ToolkilnError
from toolkiln.model import Model
from toolkiln.services.backend import PROCESS_WARNING, Service
from toolkiln_sandbox import probes
from toolkiln_sandbox.guest.walls import confinement, landlock


class Check(Value):
    area: str
    status: Literal["ok", "warning", "failed"]
    text: str


class Doctor(Service):
    def checks(self) -> list[Check]:
        self._actor.require("admin", "check the installation")
        return [self._home(), self._vault(), *self._sandbox(), self._javascript()]

    def model(self, model: Model) -> Check:
        try:
            return Check(area="model", status="ok", text=model.status())
        except ToolkilnError as error:
            # Everything but chat works with no model.
            return Check(area="model", status="warning", text=str(error))

    def choose_process_sandbox(self) -> None:
        self._actor.require("admin", "choose the process sandbox")
        self._backend.choose_process_sandbox()
        self._audit("choose_sandbox", detail={"sandbox": "process"})

    def _home(self) -> Check:
        try:
            self._store.database.check()
            tools = count(len(self._store.tools.names()), "tool")
        except ToolkilnError as error:
            return Check(area="home", status="failed", text=str(error))
        return Check(area="home", status="ok", text=f"{self._backend.settings.home}, with {tools}")

    def _vault(self) -> Check:
        vault = self._backend.vault
        try:
            text = f"{count(len(vault.values()), 'credential')}, key from {vault.key_source}"
        except ToolkilnError as error:
            return Check(area="vault", status="failed", text=str(error))
        wanted = {name for tool in self._store.tools.in_use() for name in tool.grants.credentials}
        wanted.update(name for connection in self._store.connections.all() for name in connection.credentials)
        if missing := sorted(wanted - self._store.credentials.sealed().keys()):
            advice = "Set each with `toolkiln credentials set NAME`."
            return Check(
                area="vault", status="warning", text=f"Tools or connections lack {', '.join(missing)}. {advice}"
            )
        return Check(area="vault", status="ok", text=text)

    def _javascript(self) -> Check:
        try:
            with self._backend.sandboxed() as sandbox:
                failed = [probe.claim for probe in probes.run_on_deno(sandbox) if not probe.holds]
        except ToolkilnError as error:
            # Python tools work without it.
            return Check(area="javascript", status="warning", text=str(error))
        if failed:
            return Check(area="javascript", status="failed", text=f"Not true here: {'; '.join(failed)}")
        return Check(area="javascript", status="ok", text="Deno reads only what is granted, and opens no socket")

    def _sandbox(self) -> Iterator[Check]:
        confined = self._backend.mode != "process"
        try:
            with self._backend.sandboxed() as sandbox:
                self._backend.environments.install("python", (), self._job.report, self._job.cancel)
                results = list(probes.run(sandbox))
        except ToolkilnError as error:
            yield Check(area="sandbox", status="failed", text=str(error))
            return
        if self._backend.mode == "remote":
            yield Check(area="sandbox", status="ok", text=f"remote: a worker at {self._backend.settings.worker_url}")
        elif self._backend.mode == "wasm":
            walls = "" if confinement.obstacle() else ", with Landlock and seccomp around it"
            yield Check(area="sandbox", status="ok", text=f"wasm: Pyodide in Deno{walls}")
        elif confined:
            yield Check(area="sandbox", status="ok", text=f"kernel: Landlock ABI {landlock.abi()} and seccomp")
        else:
            yield Check(area="sandbox", status="warning", text=PROCESS_WARNING)
        for probe in results:
            if probe.holds:
                yield Check(area="probe", status="ok", text=probe.claim)
            else:
                expected = probe.needs_walls and not confined
                yield Check(
                    area="probe",
                    status="warning" if expected else "failed",
                    text=f"Not true here: {probe.claim}",
                )
