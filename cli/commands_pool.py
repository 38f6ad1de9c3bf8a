"""The shared pool."""

from typing import Annotated

import typer

from accgap.cli.options import AsJson, Yes
from accgap.shared.errors import InputError

PANEL = "Share the pool"

app = typer.Typer()
users = typer.Typer(help="Set a user's share of the pool.", no_args_is_help=True)
app.add_typer(users, name="user", rich_help_panel=PANEL)

WorkerName = Annotated[str, typer.Argument(metavar="WORKER", help="A name from `accgap workers`.")]


@app.command(rich_help_panel=PANEL)
def workers(as_json: AsJson = False) -> None:
    """List the workers that are up, and what they run."""
    from accgap.cli import connection, display_pool, terminal

    with connection.connect() as client:
        terminal.show(client.pool.workers(), display_pool.workers, as_json)


@app.command(rich_help_panel=PANEL)
def queue(as_json: AsJson = False) -> None:
    """List what is unfinished, in the order in which workers serve it."""
    from accgap.cli import connection, display_pool, terminal

    with connection.connect() as client:
        terminal.show(client.pool.queue(), display_pool.queue, as_json)


@app.command(rich_help_panel=PANEL)
def usage(
    days: Annotated[int, typer.Option(help="How far back to count.")] = 30, as_json: AsJson = False
) -> None:
    """Show each user's device time and dollars."""
    from accgap.cli import connection, display_pool, terminal

    with connection.connect() as client:
        terminal.show(client.pool.usage(days), display_pool.usage, as_json)


@app.command(rich_help_panel=PANEL)
def drain(
    worker: WorkerName,
    at_once: Annotated[bool, typer.Option("--at-once", help="Hand its job back unfinished.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take a worker's device out of use, once its job is finished."""
    from accgap.cli import connection, display_pool, terminal

    with connection.connect() as client:
        terminal.show(client.pool.drain(worker, at_once=at_once), display_pool.worker, as_json)


@app.command(rich_help_panel=PANEL)
def resume(worker: WorkerName, as_json: AsJson = False) -> None:
    """Put a drained worker back to work."""
    from accgap.cli import connection, display_pool, terminal

    with connection.connect() as client:
        terminal.show(client.pool.resume(worker), display_pool.worker, as_json)


@app.command(rich_help_panel=PANEL)
def gc(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count it.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Free the disk of what no experiment needs."""
    from accgap.cli import connection, display_pool, terminal

    with connection.connect() as client:
        if not (dry_run or yes):
            terminal.confirm(display_pool.describe_garbage(client.pool.gc()))
        terminal.show(client.pool.gc(dry_run=dry_run), display_pool.describe_garbage, as_json)


@users.command("set")
def set_user(
    user: str,
    weight: Annotated[float | None, typer.Option(help="2 gets twice the time of 1, while both wait.")] = None,
    max_workers: Annotated[int | None, typer.Option(help="Cap the compute workers held at once.")] = None,
    no_cap: Annotated[bool, typer.Option("--no-cap", help="Lift the cap.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set USER's weight or cap."""
    from accgap.cli import connection, display_pool, terminal
    from accgap.client.transport import without_none

    changes = without_none({"weight": weight, "max_workers": max_workers})
    if not (changes or no_cap) or (no_cap and max_workers is not None):
        raise InputError("give --weight, or one of --max-workers and --no-cap")
    if no_cap:
        changes["max_workers"] = None
    with connection.connect() as client:
        terminal.show(client.pool.set_user(user, **changes), display_pool.user, as_json)
