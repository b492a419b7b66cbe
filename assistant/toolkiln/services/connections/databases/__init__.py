"""Runs a tool's untrusted SQL on PostgreSQL, MySQL, MariaDB or SQLite."""

from toolkiln.services.connections.databases.pool import Databases
from toolkiln.services.connections.databases.terms import QueryFailed, Target, Unusable
from toolkiln.services.connections.databases.urls import SCHEMES, checked_url, file_of

__all__ = ["SCHEMES", "Databases", "QueryFailed", "Target", "Unusable", "checked_url", "file_of"]
