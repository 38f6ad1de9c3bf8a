"""Following and steering experiments."""

from typing import Annotated, Literal

import typer

from accgap.cli.options import PRIORITY_HELP, AsJson, ExperimentId, Limit, Yes

PANEL = "Follow and steer experiments"

app = typer.Typer()

# As in `shared/views.py`, which is too slow to import for `--help`.
JobStatus = Literal["queued", "running", "paused", "blocked", "succeeded", "failed", "cancelled"]


@app.command("list", rich_help_panel=PANEL)
def list_experiments(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List the newest experiments."""
    from accgap.cli import connection, display_experiments, terminal

    with connection.connect() as client:
        terminal.show(client.experiments(limit), display_experiments.experiments, as_json)


@app.command(rich_help_panel=PANEL)
def status(experiment: ExperimentId, as_json: AsJson = False) -> None:
    """Show an experiment's progress, place in the queue, ETA and failures."""
    from accgap.cli import connection, display_experiments, terminal

    with connection.connect() as client:
        terminal.show(client.experiment(experiment), display_experiments.status, as_json)


@app.command(rich_help_panel=PANEL)
def watch(experiment: ExperimentId, as_json: AsJson = False) -> None:
    """Follow an experiment to its end. Ctrl-C does not cancel it."""
    from accgap.cli import connection, display_experiments, progress, terminal
    from accgap.client.waiting import require_success

    with connection.connect(with_workers=True) as client:
        last = progress.follow(client, client.experiment(experiment))
    terminal.show(last, display_experiments.status, as_json)
    require_success(last)


@app.command(rich_help_panel=PANEL)
def jobs(
    experiment: ExperimentId,
    status: Annotated[JobStatus | None, typer.Option(help="Only those with this status.")] = None,
    as_json: AsJson = False,
) -> None:
    """List an experiment's jobs."""
    from accgap.cli import connection, display_experiments, terminal

    with connection.connect() as client:
        terminal.show(client.jobs(experiment, status), display_experiments.jobs, as_json)


@app.command(rich_help_panel=PANEL)
def logs(job: Annotated[int, typer.Argument(help="A job's id.")], as_json: AsJson = False) -> None:
    """Print what a job logged."""
    from accgap.cli import connection, terminal
    from accgap.client.wording import printable

    with connection.connect() as client:
        log = client.logs(job)
    if as_json:
        terminal.print_json({"job": job, "log": log})
    else:
        print(printable(log), end="")


@app.command(rich_help_panel=PANEL)
def cancel(experiment: ExperimentId, as_json: AsJson = False) -> None:
    """Stop an experiment. Its finished jobs are kept."""
    from accgap.cli import connection, display_experiments, terminal

    with connection.connect() as client:
        terminal.show(client.cancel(experiment), display_experiments.status, as_json)


@app.command(rich_help_panel=PANEL)
def retry(experiment: ExperimentId, as_json: AsJson = False) -> None:
    """Queue an experiment's failed and cancelled jobs again."""
    from accgap.cli import connection, display_experiments, terminal

    with connection.connect() as client:
        queued = client.retry(experiment)
    terminal.show(queued, display_experiments.status, as_json)
    connection.say_how_to_run(queued)


@app.command("set", rich_help_panel=PANEL)
def change(
    experiment: ExperimentId,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="The most to pay providers.")] = None,
    priority: Annotated[int | None, typer.Option(help=PRIORITY_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """Change an experiment's budget or priority."""
    from accgap.cli import connection, display_experiments, terminal

    with connection.connect() as client:
        changed = client.change(experiment, budget_usd=budget, priority=priority)
    terminal.show(changed, display_experiments.status, as_json)
    connection.say_how_to_run(changed)


@app.command(rich_help_panel=PANEL)
def delete(experiment: ExperimentId, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete an experiment, with the texts, detectors and scores that no other one needs."""
    from accgap.cli import connection, terminal

    with connection.connect() as client:
        found = client.experiment(experiment)
        about = f"{found.owner}'s `{found.name}` ({found.status}, {found.progress.done} jobs done)"
        if not yes:
            terminal.confirm(f"This deletes {about}, and all that only it needs.")
        client.delete(found)
    terminal.report(f"Deleted {found.id}.", as_json, deleted=found.id)
