"""Connections: the APIs and databases that tools reach without ever holding their secrets."""
