"""Live progress bars, or a line now and then where there is no terminal."""

import time
from datetime import timedelta

from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from accgap.cli.display_experiments import stage_bars
from accgap.cli.terminal import lines, notice, notices, plain
from accgap.client.client import Client
from accgap.client.wording import outlook
from accgap.shared.errors import UnavailableError
from accgap.shared.views import ExperimentView, JobView

LINE_SECONDS = 15
JOBS_SHOWN = 8


def follow(client: Client, experiment: ExperimentView) -> ExperimentView:
    """Until it is over, or out of budget."""
    if experiment.is_over:
        return experiment
    began = printed_at = time.monotonic()
    with Live(console=notices, auto_refresh=False, transient=True) as live:
        for state in client.watch(experiment):
            elapsed = time.monotonic() - began
            if notices.is_terminal:
                live.update(_view(state, _running(client, state), elapsed), refresh=True)
            elif time.monotonic() - printed_at >= LINE_SECONDS:
                printed_at = time.monotonic()
                notice(_line(state, elapsed))
    notice(_line(state, time.monotonic() - began))
    return state


def _running(client: Client, experiment: ExperimentView) -> list[JobView]:
    try:
        return client.jobs(experiment, "running")
    except UnavailableError:  # `watch` decides how long an outage may last
        return []


def _view(experiment: ExperimentView, running: list[JobView], elapsed: float) -> RenderableType:
    jobs = Table.grid(padding=(0, 1))
    for job in running[:JOBS_SHOWN]:
        bar = ProgressBar(1, job.progress, width=12, pulse=not job.progress)
        jobs.add_row(" ", bar, plain(f"{job.kind} {job.label}", "dim"))
    return lines(stage_bars(experiment), jobs, plain(f"[{_clock(elapsed)}] {outlook(experiment)}", "dim"))


def _line(experiment: ExperimentView, elapsed: float) -> str:
    stages = ", ".join(f"{kind} {stage.done}/{stage.total}" for kind, stage in experiment.stages.items())
    return f"[{_clock(elapsed)}] {stages}; {outlook(experiment)}"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
