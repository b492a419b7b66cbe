"""A socket for a server, with words for what can go wrong."""

import errno
import os
import socket

from toolkiln.domain.errors import ToolkilnError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise ToolkilnError(f"Port {port} on {host} is in use. Stop what has it, or give another --port.") from None
        code = getattr(error, "errno", None) or 0
        why = os.strerror(code) if code > 0 else "no such address"
        raise ToolkilnError(f"Could not listen on {host!r}, port {port}: {why}. Check --host and --port.") from None


def url_of(listener: socket.socket, scheme: str = "http") -> str:
    host, port = listener.getsockname()[:2]
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
