"""The schema, by area. A change here needs a migration, and a test checks that the two agree."""

from toolkiln.store.tables import access, agents, connections, conversations, library, recordings, remote
from toolkiln.store.tables.columns import metadata

__all__ = ["access", "agents", "connections", "conversations", "library", "metadata", "recordings", "remote"]
