"""Connections that an admin registers, and that tools use by name."""
