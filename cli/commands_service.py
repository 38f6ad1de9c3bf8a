"""The operator's commands."""

from contextlib import closing
from typing import Annotated, Literal

import typer

from accgap.cli.options import AsJson

PANEL = "Run the service"
STOP_SECONDS = 10

app = typer.Typer()
tokens = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)
app.add_typer(tokens, name="token", rich_help_panel=PANEL)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


@app.command(rich_help_panel=PANEL)
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the embedded service: the API and workers, with no servers to set up."""
    from accgap.cli.embedded import serve_until_stopped
    from accgap.shared.settings import load_settings

    serve_until_stopped(load_settings(), host, port)


@app.command(rich_help_panel=PANEL)
def migrate() -> None:
    """Create or upgrade the database's schema."""
    from accgap.db import schema
    from accgap.db.database import Database
    from accgap.shared.settings import load_settings

    with closing(Database(load_settings())) as database:
        schema.migrate(database)
    typer.echo("The database is up to date.", err=True)


@app.command(rich_help_panel=PANEL)
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API alone, with the dashboard at /ui."""
    import uvicorn

    from accgap.api.app import create_app
    from accgap.db.schema import open_database
    from accgap.shared.logs import configure_logs
    from accgap.shared.settings import load_settings

    settings = load_settings()
    configure_logs(settings)
    open_database(settings).close()
    uvicorn.run(
        create_app(settings, preload=True),
        host=host,
        port=port,
        log_config=None,
        log_level="info",
        access_log=False,
        timeout_graceful_shutdown=STOP_SECONDS,
    )


@app.command(rich_help_panel=PANEL)
def worker(
    lane: Annotated[
        Literal["compute", "light"] | None,
        typer.Option(help="Only model work, or only provider calls and bookkeeping. Both unless set."),
    ] = None,
    per_gpu: Annotated[
        bool, typer.Option("--per-gpu", help="One compute worker for each visible GPU.")
    ] = False,
    name: Annotated[str | None, typer.Option(hidden=True)] = None,
    attached: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run jobs."""
    from accgap.cli import children
    from accgap.shared.settings import load_settings

    if lane is None or per_gpu:
        children.supervise_until_stopped(
            load_settings(), [lane] if lane else ["compute", "light"], per_gpu=per_gpu
        )
        return
    if attached:
        children.stop_with_parent()
    from accgap.workers.app import run_worker

    run_worker(load_settings(), lane, name)


@app.command(rich_help_panel=PANEL)
def check_worker(lane: Literal["compute", "light"]) -> None:
    """Fail unless a worker of this host and lane holds its lease. For health checks."""
    import socket

    from accgap.db import pool
    from accgap.db.schema import open_database
    from accgap.shared.errors import UnavailableError
    from accgap.shared.plan.jobs import lane_of
    from accgap.shared.settings import load_settings

    with closing(open_database(load_settings())) as database, database.read() as session:
        names = [worker.name for worker, _ in pool.live_workers(session) if lane_of(worker.skills[0]) == lane]
    if not any(name.startswith(f"{socket.gethostname()}-") for name in names):
        raise UnavailableError(f"no {lane} worker of this host is alive; its log says why")


@tokens.command("create")
def create_token(user: str, role: Literal["viewer", "member", "admin"] = "member") -> None:
    """Print a new token for USER. Only its hash is kept."""
    from accgap.db import schema, tokens
    from accgap.shared.settings import load_settings

    with closing(schema.open_database(load_settings())) as database, database.write() as transaction:
        token = tokens.create_token(transaction, user, role)
    typer.echo(token)


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """Show each token's id, role, date and user."""
    from accgap.cli.terminal import print_json
    from accgap.db import schema, tokens
    from accgap.shared.settings import load_settings

    with closing(schema.open_database(load_settings())) as database, database.read() as session:
        entries = tokens.list_tokens(session)
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        typer.echo(f"{entry.id}  {entry.role:6}  {entry.created_at:%Y-%m-%d %H:%M} UTC  {entry.user}")


@tokens.command("revoke")
def revoke_tokens(
    user: str,
    token_id: Annotated[str | None, typer.Option("--id", help="Only this one, from `token list`.")] = None,
) -> None:
    """Revoke USER's tokens."""
    from accgap.db import schema, tokens
    from accgap.shared.settings import load_settings

    with closing(schema.open_database(load_settings())) as database, database.write() as transaction:
        tokens.revoke_tokens(transaction, user, token_id)
