"""The MCP client. The SDK is slow to import, so `pool` loads `connection` and what it needs on first use."""
