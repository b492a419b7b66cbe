"""Tables and queries. No rules live here."""

from contextlib import suppress
from pathlib import Path

from toolkiln.disk import DATABASE_FILE, absolute, keep_private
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
from toolkiln.store.servers import ServerStore
from toolkiln.store.state import StateStore
from toolkiln.store.tokens import TokenStore
from toolkiln.store.tools import ToolStore


class Store:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self.database = database = Database(url or home / DATABASE_FILE)
        if database.file:
            _make_private(database.file)
        try:
            database.migrate(home / "migration.lock")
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
        self.credentials = CredentialStore(database)
        self.connections = ConnectionStore(database)
        self.tokens = TokenStore(database)
        self.audit = AuditStore(database)


def _make_private(file: Path) -> None:
    """Before SQLite opens it, since it gives the files that it adds the same mode."""
    file = absolute(file)
    # Never opened if it exists: closing a file drops every lock that this process has on it.
    with suppress(OSError):
        file.touch(0o600, exist_ok=False)
    keep_private(*(Path(f"{file}{ending}") for ending in ("", "-wal", "-shm", "-journal")))
