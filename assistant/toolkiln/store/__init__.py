"""Tables and queries. No rules live here."""

from contextlib import suppress
from pathlib import Path

from toolkiln.disk import DATABASE_FILE, absolute, keep_private
from toolkiln.domain.errors import ToolkilnError
from toolkiln.store.activity import ActivityStore
from toolkiln.store.agent_messages import AgentMessageStore
from toolkiln.store.agents import AgentStore
from toolkiln.store.audit import AuditStore
from toolkiln.store.calls_in_chats import CallsInChats
from toolkiln.store.clearances import ClearanceStore
from toolkiln.store.connections import ConnectionStore
from toolkiln.store.conversations import ConversationStore
from toolkiln.store.credentials import CredentialStore
from toolkiln.store.database import Database
from toolkiln.store.examples import ExampleStore
from toolkiln.store.pending import PendingStore
from toolkiln.store.recordings import HoldStore, RecordingStore
from toolkiln.store.requests import RequestStore
from toolkiln.store.servers import ServerStore
from toolkiln.store.state import StateStore
from toolkiln.store.tokens import TokenStore
from toolkiln.store.tools import ToolStore


class Store:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self.database = database = Database(url or home / DATABASE_FILE)
        try:
            if database.file:
                _refuse_if_emptied(database.file)
                _make_private(database.file)
            database.migrate(home / "migration.lock")
            if database.file and not (mark := _mark_of(database.file)).exists():
                with suppress(OSError):
                    mark.touch(0o600)
        except BaseException:
            database.close()
            raise
        self.transaction = database.transaction
        self.tools = ToolStore(database)
        self.examples = ExampleStore(database)
        self.agent_messages = AgentMessageStore(database)
        self.activity = ActivityStore(database)
        self.calls_in_chats = CallsInChats(database)
        self.recordings = RecordingStore(database)
        self.holds = HoldStore(database)
        self.agents = AgentStore(database)
        self.servers = ServerStore(database)
        self.state = StateStore(database)
        self.clearances = ClearanceStore(database)
        self.conversations = ConversationStore(database)
        self.pending = PendingStore(database)
        self.requests = RequestStore(database)
        self.credentials = CredentialStore(database)
        self.connections = ConnectionStore(database)
        self.tokens = TokenStore(database)
        self.audit = AuditStore(database)


def _mark_of(file: Path) -> Path:
    """It says that the database beside it has had its tables."""
    return Path(f"{absolute(file)}-made")


def _refuse_if_emptied(file: Path) -> None:
    """SQLite takes an empty file for a new database, and the loss would pass for a library with no tools."""
    with suppress(OSError):
        if not absolute(file).exists():
            _mark_of(file).unlink()
        elif _mark_of(file).exists() and absolute(file).stat().st_size == 0:
            raise ToolkilnError(
                f"The database at {file} is empty, and it has not always been. Restore it from a backup, "
                "or delete it to start again with no tools."
            )


def _make_private(file: Path) -> None:
    """Before SQLite opens it, since it gives the files that it adds the same mode."""
    file = absolute(file)
    # Never opened if it exists: closing a file drops every lock that this process has on it.
    with suppress(OSError):
        file.touch(0o600, exist_ok=False)
    keep_private(*(Path(f"{file}{ending}") for ending in ("", "-wal", "-shm", "-journal")))
