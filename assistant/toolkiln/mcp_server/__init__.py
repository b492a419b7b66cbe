"""An agent's tools over MCP, for clients of the 2026 protocol and of the older handshake."""

from toolkiln.mcp_server.http import McpApp
from toolkiln.mcp_server.stdio import serve_stdio, serve_workbench

__all__ = ["McpApp", "serve_stdio", "serve_workbench"]
