"""The host's side of the network: where it will connect for a tool, through which proxy, and whom it trusts."""
