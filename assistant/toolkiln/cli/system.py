"""`toolkiln replay`, `audit` and `doctor`."""

from pathlib import Path
from typing import Any

import click

from toolkiln.cli.output import FAILED, Command, open_shop, result, table
from toolkiln.domain.errors import ToolkilnError


@click.command(cls=Command)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--var", "variables", multiple=True, metavar="NAME=VALUE", help="Fill in a script's ${NAME}.")
@click.option("--live", is_flag=True, help="Let the real model answer, in place of the script's. No write is sent.")
@click.pass_context
def replay(context: click.Context, files: tuple[Path, ...], variables: tuple[str, ...], live: bool) -> None:
    """Play replay scripts: conversations kept as tests.

    Each runs through the real graph, store and sandbox, in a fresh home.
    """
    from toolkiln.replay import play

    if not all("=" in variable for variable in variables):
        raise click.BadParameter("write it as NAME=VALUE.", param_hint="--var")
    errors: dict[Path, str | None] = dict.fromkeys(files)
    for file in errors:
        try:
            play(file, dict(variable.split("=", 1) for variable in variables), live=live)
        except ToolkilnError as error:
            errors[file] = str(error)
    result(
        [{"file": str(file), "ok": error is None, "error": error} for file, error in errors.items()],
        "\n".join(f"FAILED {error}" if error else f"passed {file}" for file, error in errors.items()),
    )
    context.exit(FAILED if any(errors.values()) else 0)


@click.command(cls=Command)
@click.option("--tool")
@click.option("--agent")
@click.option("--actor")
@click.option("--user", help="The end user.")
@click.option("--action", help="Such as add, edit, test, publish, attach or call.")
@click.option("--outcome", help="Such as ok, failed, mismatch or refused.")
@click.option("--since", type=click.DateTime(), help="In local time.")
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True)
@click.option("--offset", type=click.IntRange(0), default=0)
def audit(**filters: Any) -> None:
    """Show who changed or ran what, newest first."""
    entries = open_shop().audit.list(**filters)
    rows = [
        (
            f"{entry.at.astimezone():%Y-%m-%d %H:%M:%S}",
            f"{entry.actor} for {entry.user}" if entry.user else entry.actor,
            entry.action,
            f"{entry.tool} v{entry.version}"
            if entry.version
            else entry.tool or entry.detail.get("name") or entry.detail.get("server"),
            entry.agent,
            entry.outcome,
            entry.duration_ms,
            entry.peak_memory_mb,
            ", ".join(entry.hosts),
        )
        for entry in entries
    ]
    heading = ("TIME", "ACTOR", "ACTION", "SUBJECT", "AGENT", "OUTCOME", "MS", "MB", "HOSTS")
    result(entries, table(heading, rows, empty="No audit rows."))


@click.command(cls=Command)
@click.option("--use-process-sandbox", is_flag=True, help="From now on, run tools with no kernel confinement.")
@click.pass_context
def doctor(context: click.Context, use_process_sandbox: bool) -> None:
    """Check this installation.

    That includes real attempts to get out of the sandbox.
    """
    checks = open_shop().doctor(use_process_sandbox=use_process_sandbox)
    result(checks, "\n".join(f"{check.status:8}{check.area:11}{check.text}" for check in checks))
    context.exit(FAILED if any(check.status == "failed" for check in checks) else 0)
