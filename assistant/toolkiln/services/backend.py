"""The long-lived parts that every service shares, whoever is asking."""

import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from toolkiln import settings as configuration
from toolkiln.disk import CONFIG_FILE, keep_private
from toolkiln.domain.actors import Actor
from toolkiln.domain.agents import Agent
from toolkiln.domain.base import digest_of, storable
from toolkiln.domain.errors import Busy, NotFound, Refused, ToolkilnError
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Exchange, ShownRequest
from toolkiln.services.access.vault import KEY_FILE, Vault
from toolkiln.services.calls.remote.pool import Pool
from toolkiln.services.connections.databases import Databases
from toolkiln.services.connections.oauth import OAuth
from toolkiln.settings import Settings
from toolkiln.store import Store
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.guest.walls import confinement
from toolkiln_sandbox.network.egress import Egress
from toolkiln_sandbox.outcome import Busy as QueueFull
from toolkiln_sandbox.outcome import SandboxError
from toolkiln_sandbox.policy import Mode
from toolkiln_sandbox.providers import Provider
from toolkiln_sandbox.providers.fork_server import Walls
from toolkiln_sandbox.providers.forked import Forked
from toolkiln_sandbox.runner import Sandbox
from toolkiln_sandbox.traffic import Response

PROCESS_WARNING = (
    "The process sandbox is in use: time and memory are limited, but grants are not enforced, "
    "so a tool can reach your files and network."
)

_REPORTS, _FEWEST_PER_REPORT = 20, 10

T = TypeVar("T")
StandIn = Callable[[ShownRequest], Response]


@dataclass(frozen=True)
class Job:
    """How slow work reports progress and learns that it should stop."""

    report: Callable[[str], None] = lambda _text: None
    cancel: threading.Event = field(default_factory=threading.Event)
    on_effect: Callable[[str], None] = lambda _tool: None
    """Hears that a call which can have an effect is starting."""
    conversation: str | None = None
    request: str | None = None
    """The same for every retry of what is being done, where a retry can be recognised."""
    calls_made: Counter[str] = field(default_factory=Counter)

    def report_count(self, doing: str, done: int, total: int) -> None:
        """Quiet for a few items, and about twenty reports for many."""
        if total > _REPORTS and done % max(_FEWEST_PER_REPORT, total // _REPORTS) == 0:
            self.report(f"{doing}: {done:,} of {total:,}")

    def counted(self, doing: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.report_count(doing, done, len(items))
            yield item

    def for_request(self, request: str) -> "Job":
        return replace(self, request=request, calls_made=Counter())

    def next_call_id(self, tool: str, input: dict[str, Any]) -> str:
        if self.request is None:
            return str(uuid.uuid4())
        self.calls_made[call := digest_of([tool, input])] += 1
        return call_id_of([self.request, call, self.calls_made[call]])


def call_id_of(identity: object) -> str:
    """Some services take only a UUID for their key."""
    return str(uuid.UUID(digest_of(identity)[:32], version=4))


class Backend:
    def __init__(self, settings: Settings) -> None:
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ToolkilnError(
                f"Could not use {settings.home} as toolkiln's home: {error.strerror}. Set TOOLKILN_HOME to a folder."
            ) from None
        keep_private(settings.home / CONFIG_FILE, settings.home / KEY_FILE)
        self.settings = settings
        self.egress = Egress(allow_link_local=settings.allow_link_local, private_ca=settings.ca_bundle)
        self._open_sandbox(settings.sandbox)
        self.store = Store(settings.home, settings.database_url)
        self.closed = threading.Event()
        self.stand_in: StandIn | None = None
        """In a replay, answers the writes that a test would send."""
        self.around_real_writes: Callable[[ShownRequest, Callable[[], Response]], Response] | None = None
        """Gets each write of a real call, and the means to send it. A recording listens, and a replay answers."""
        self.on_write: Callable[[Exchange], None] = lambda _exchange: None
        """Hears each write that a test has sent, with its secrets removed."""
        self.forget_old_calls(rebuild=True)
        self.vault = Vault(settings, self.store)
        self.oauth = OAuth(self.store, self.vault, self.egress)
        self.databases = Databases(settings.ca_bundle)
        self.remote = Pool()

    def calls_kept_since(self) -> datetime:
        return datetime.now(UTC) - timedelta(days=self.settings.keep_calls_days)

    def forget_old_calls(self, *, rebuild: bool = False) -> None:
        """A conversation is a record that its user expects to find again, so only a setting made on purpose cuts it."""
        before = self.calls_kept_since()
        in_chats = "keep_calls_days" in self.settings.model_fields_set and self.store.calls_in_chats.forget(before)
        if (self.store.activity.forget(before) or in_chats) and not self.settings.keep_calls_days:
            self.store.database.erase_deleted(rebuild=rebuild)

    def obstacle(self) -> str | None:
        """Why nothing can run in the sandbox that the user has insisted on."""
        return confinement.obstacle() if self.mode == "kernel" else None

    def choose_process_sandbox(self) -> None:
        configuration.remember(self.settings.home, sandbox="process")
        self.sandbox.close()
        self._open_sandbox("process")

    @contextmanager
    def sandboxed(self) -> Iterator[Sandbox]:
        """The sandbox, with its errors turned into toolkiln's."""
        if obstacle := self.obstacle():
            raise ToolkilnError(f"Nothing was run: {obstacle}. Set TOOLKILN_SANDBOX=wasm, which works anywhere.")
        try:
            yield self.sandbox
        except Unacceptable as problem:
            raise Refused(problem.findings) from None
        except QueueFull as error:
            raise Busy(str(error)) from None
        except SandboxError as error:
            raise ToolkilnError(str(error)) from None
        except OSError as error:
            raise ToolkilnError(f"The sandbox could not start: {error}. Run `toolkiln doctor`.") from None

    def close(self) -> None:
        self.closed.set()
        self.remote.close()
        self.sandbox.close()
        self.oauth.close()
        self.databases.close()
        self.store.database.close()

    def _workers(self) -> Provider:
        from toolkiln_sandbox.providers.remote import Remote

        url, token = self.settings.worker_url, self.settings.worker_token
        if not (url and token):
            raise ToolkilnError("The remote sandbox needs TOOLKILN_WORKER_URL and TOOLKILN_WORKER_TOKEN. Set both.")
        try:
            return Remote(url.strip(), token.get_secret_value().strip(), self.settings.ca_bundle)
        except SandboxError as error:
            raise ToolkilnError(str(error)) from None

    def _open_sandbox(self, mode: Mode) -> None:
        settings, self.mode = self.settings, mode
        self.environments = Environments.of(
            mode, settings.cache, settings.package_index, settings.pyodide_url, settings.ca_bundle
        )
        self.sandbox = Sandbox(
            self._workers() if mode == "remote" else Forked(Walls(mode, settings.ca_bundle), self.environments),
            self.egress,
            concurrency=settings.max_concurrent_runs,
            queue=settings.max_queued_runs,
        )


S = TypeVar("S", bound="Service")


class Service:
    """A set of operations on behalf of one actor."""

    def __init__(self, backend: Backend, actor: Actor, job: Job | None = None) -> None:
        self._backend = backend
        self._store = backend.store
        self._actor = actor
        self._job = job or Job()

    def _use(self, service: type[S]) -> S:
        """Another service, for the same actor and job."""
        return service(self._backend, self._actor, self._job)

    def _acting_for(self, user: str | None, service: type[S]) -> S:
        return service(self._backend, self._actor.acting_for(user), self._job)

    def _head(self, name: str) -> Revision:
        self._actor.require("author", "work on tools and see their drafts")
        if head := self._store.tools.head(storable(name)):
            return head
        raise NotFound.among("tool", name, self._store.tools.names(), "`toolkiln tools list` shows them all.")

    def _live(self, name: str) -> Revision:
        if live := self._store.tools.live(storable(name)):
            return live
        if not self._actor.has("author"):
            published = self._store.tools.names(live=True)
            raise NotFound.among("published tool", name, published, "List the tools to see them all.")
        self._head(name)
        raise ToolkilnError(f"{name} has not been published. Test it, then publish it.")

    def _agent(self, name: str) -> Agent:
        if agent := self._store.agents.get(storable(name)):
            return agent
        known = [agent.name for agent in self._store.agents.all()]
        raise NotFound.among("agent", name, known, "Create it with `toolkiln agents create NAME`.")

    def _audit(self, action: str, revision: Revision | None = None, *, outcome: str = "ok", **columns: Any) -> None:
        self._store.audit.add(self._audit_row(action, revision, outcome=outcome, **columns))

    def _audit_row(
        self, action: str, revision: Revision | None = None, *, outcome: str, **columns: Any
    ) -> dict[str, Any]:
        return {
            "organisation": self._backend.settings.organisation,
            "actor": self._actor.name,
            "role": self._actor.role,
            "user": self._actor.user,
            "action": action,
            "outcome": outcome,
            "tool": revision and revision.name,
            "version": revision and revision.version,
            "hosts": [],
            "detail": {},
        } | columns
