"""`toolkiln serve`."""

import ipaddress
import signal

import click

from toolkiln.cli.output import Command, note, open_shop, result


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@click.option("--allow-process-sandbox", is_flag=True, help="Serve although grants are not enforced.")
@click.option("--access-log", is_flag=True, help="Log each request.")
def serve(host: str, port: int, allow_process_sandbox: bool, access_log: bool) -> None:
    """Serve the HTTP API, and agents as OpenAI models and over MCP."""
    shop = open_shop(runs_tools=allow_process_sandbox)
    from toolkiln.http.server import Server, check_sandbox
    from toolkiln.listening import listen

    check_sandbox(shop, allow_process_sandbox=allow_process_sandbox)
    # With the wrong key, a replica would pass its health check and fail its users' turns.
    shop.backend.vault.values()
    if not (shop.backend.store.database.file or shop.backend.settings.vault_key):
        note("The vault key is this replica's own. If there are others, give them all one TOOLKILN_VAULT_KEY.")
    with listen(host, port) as listener:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            note("Other machines can reach this server, and tokens travel in the clear. Put a TLS proxy before it.")
        if all(token.revoked_at for token in shop.tokens.list()):
            note("Nobody has a token yet. Make one with `toolkiln tokens create NAME --role admin`.")
        server = Server(shop, listener, lambda url: result({"url": url}, f"Serving on {url}"), access_log=access_log)
        # After a clean shutdown uvicorn raises the signal again, which must not keep the workshop from closing.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        server.serve_until_stopped()
