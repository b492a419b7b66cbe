"""`toolkiln worker`."""

import signal
import ssl
import threading
from contextlib import closing
from pathlib import Path

import click

from toolkiln.cli.output import Command, note, result
from toolkiln.domain.errors import ToolkilnError

_SHORTEST_TOKEN = 16
_A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8100, show_default=True, help="0 takes any free port.")
@click.option("--runs", type=click.IntRange(1), default=16, show_default=True, help="With this many, it is busy.")
@click.option("--certificate", type=_A_FILE, help="A PEM file with a key and its certificates, to serve HTTPS.")
def worker(host: str, port: int, runs: int, certificate: Path | None) -> None:
    """Run tools for callers that hold TOOLKILN_WORKER_TOKEN. It needs no home, database or model."""
    from toolkiln import settings as configuration
    from toolkiln.listening import listen, url_of
    from toolkiln_sandbox.environments import Environments
    from toolkiln_sandbox.guest.walls import confinement
    from toolkiln_sandbox.outcome import SandboxError
    from toolkiln_sandbox.providers.fork_server import Walls
    from toolkiln_sandbox.providers.forked import Forked
    from toolkiln_sandbox.providers.remote import is_loopback
    from toolkiln_sandbox.providers.remote.worker import Worker

    settings = configuration.load()
    token = settings.worker_token.get_secret_value().strip() if settings.worker_token else ""
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise ToolkilnError(
            f"A worker needs TOOLKILN_WORKER_TOKEN, of {_SHORTEST_TOKEN} ASCII characters or more. "
            "Make one with `openssl rand -hex 24`, and give the callers the same."
        )
    # A worker may share its callers' settings.
    mode = configuration.best_sandbox() if settings.sandbox == "remote" else settings.sandbox
    if obstacle := {"process": "TOOLKILN_SANDBOX is process", "kernel": confinement.obstacle()}.get(mode):
        raise ToolkilnError(f"A worker confines every run, and cannot here: {obstacle}. Unset TOOLKILN_SANDBOX.")
    environments = Environments.of(
        mode, settings.cache, settings.package_index, settings.pyodide_url, settings.ca_bundle
    )
    try:
        environments.install("python", (), note)
    except SandboxError as error:
        raise ToolkilnError(str(error)) from None
    with (
        listen(host, port) as listener,
        closing(Forked(Walls(mode, settings.ca_bundle), environments)) as provider,
    ):
        if not (certificate or is_loopback(listener.getsockname()[0])):
            note("Callers refuse plain HTTP from another machine. Put a TLS proxy before this, or give --certificate.")
        serving = Worker(listener, provider, environments, token, runs, _tls(certificate) if certificate else None)
        stopping = threading.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: stopping.set())
        threading.Thread(target=serving.serve_until_stopped).start()
        url = url_of(listener, "https" if certificate else "http")
        try:
            result({"url": url}, f"Taking runs on {url}")
            # A signal that another thread takes is handled only when this one next runs.
            while not stopping.wait(0.5):
                pass
            note("Stopping, once the runs in hand have ended.")
        finally:
            serving.stop()


def _tls(certificate: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, password="")
    except ssl.SSLError:
        raise ToolkilnError(f"{certificate} must hold a key with no password and its certificates, as PEM.") from None
    return context
