"""Reading and saving what an experiment found."""

from pathlib import Path
from typing import Annotated

import typer

from accgap.cli.options import AsJson, Domain, ExperimentId, Test

PANEL = "Use the results"

app = typer.Typer()

Baseline = Annotated[str | None, typer.Option(help="Show this baseline, in place of the trained detectors.")]


def _complete_figure(incomplete: str) -> list[str]:
    from accgap.shared.report.figures import FIGURES

    return [name for name in FIGURES if name.startswith(incomplete)]


def _complete_table(incomplete: str) -> list[str]:
    from accgap.shared.report.tables import TABLES

    return [name for name in TABLES if name.startswith(incomplete)]


@app.command(rich_help_panel=PANEL)
def results(
    experiment: ExperimentId,
    out: Annotated[Path | None, typer.Option(help="Also write what `run` writes, in this folder.")] = None,
    test: Test = "bootstrap",
    as_json: AsJson = False,
) -> None:
    """Print an experiment's matrices, finished or not."""
    from accgap.cli import connection, running

    with connection.connect() as client:
        running.save_and_show(client.exports(experiment, test=test), out, as_json)


@app.command(rich_help_panel=PANEL)
def figure(
    experiment: ExperimentId,
    name: Annotated[str, typer.Argument(help="Such as heatmap.", autocompletion=_complete_figure)],
    out: Annotated[Path, typer.Option(help="An .svg, .png or .pdf file.")],
    domain: Domain = None,
    baseline: Baseline = None,
    test: Test = "bootstrap",
    as_json: AsJson = False,
) -> None:
    """Save one figure."""
    from accgap.cli import connection, terminal

    with connection.connect() as client:
        client.exports(experiment, domain=domain, baseline=baseline, test=test).save_figure(name, out)
    terminal.report(f"Saved {out}", as_json, saved=out)


@app.command(rich_help_panel=PANEL)
def table(
    experiment: ExperimentId,
    name: Annotated[str, typer.Argument(help="Such as acc-gap or detectors.", autocompletion=_complete_table)],
    out: Annotated[Path, typer.Option(help="A .csv, .md or .tex file.")],
    domain: Domain = None,
    baseline: Baseline = None,
    test: Test = "bootstrap",
    as_json: AsJson = False,
) -> None:
    """Save one table."""
    from accgap.cli import connection, terminal

    with connection.connect() as client:
        client.exports(experiment, domain=domain, baseline=baseline, test=test).save_table(name, out)
    terminal.report(f"Saved {out}", as_json, saved=out)


@app.command(rich_help_panel=PANEL)
def recommend(
    experiment: ExperimentId,
    domain: Domain = None,
    threshold: Annotated[float | None, typer.Option(help="The largest gap that counts as covered.")] = None,
    cost: Annotated[
        list[str] | None, typer.Option(metavar="GENERATOR=NUMBER", help="Once for each. Measured unless set.")
    ] = None,
    usd_per_gpu_hour: Annotated[float | None, typer.Option(help="Turns GPU time into dollars.")] = None,
    frontier: Annotated[Path | None, typer.Option(help="Save the figure of cost against gap here.")] = None,
    submit: Annotated[bool, typer.Option("--submit", help="Queue a study of the recommended mix.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the cheapest generators whose detectors cover all the others."""
    from accgap.cli import connection, display_detectors, running, terminal

    query = {"domain": domain, "threshold": threshold, "usd_per_gpu_hour": usd_per_gpu_hour}
    with connection.connect() as client:
        found = client.recommend(experiment, _costs(cost or []), **query)
        if frontier:
            found.save_frontier(frontier)
        follow_up = found.submit() if submit else None
    if as_json:
        terminal.print_json(dict(found.raw) | {"submitted": follow_up})
    else:
        terminal.output.print(display_detectors.recommendation(found.raw))
    if follow_up:
        terminal.notice(running.describe_submission(follow_up))
        connection.say_how_to_run(follow_up)


def _costs(given: list[str]) -> dict[str, float]:
    try:
        return {name: float(number) for name, number in (item.rsplit("=", 1) for item in given)}
    except ValueError:
        raise typer.BadParameter("give GENERATOR=NUMBER, as in gpt2=1.5", param_hint="--cost") from None
