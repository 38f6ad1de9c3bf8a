"""From a spec to an experiment."""

from pathlib import Path
from typing import Annotated

import typer

from accgap.cli import options
from accgap.cli.options import AsJson, OutFolder, Priority, SpecPath

PANEL = "Run a study"

app = typer.Typer()


def _complete_example(incomplete: str) -> list[str]:
    from accgap.cli.starter import examples

    return [name for name in examples() if name.startswith(incomplete)]


@app.command(rich_help_panel=PANEL)
def demo(out: OutFolder = Path("results/demo"), as_json: AsJson = False) -> None:
    """Run a small real study: three generators, on State of the Union speeches."""
    from accgap.cli.demo import demo_spec
    from accgap.cli.running import run_study

    run_study(demo_spec(), out, as_json)


@app.command(rich_help_panel=PANEL)
def init(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="The file to write.")] = Path("study.yaml"),
    data: Annotated[Path | None, typer.Option(help="Fit it to this file or folder of texts.")] = None,
    example: Annotated[
        str | None, typer.Option(help="Copy this example instead.", autocompletion=_complete_example)
    ] = None,
    text_field: options.TextField = None,
    label_field: options.LabelField = None,
    human_label: options.HumanLabel = None,
    corpus: options.IsCorpus = False,
    as_json: AsJson = False,
) -> None:
    """Write a commented spec, and beside it the JSON Schema for your editor."""
    from accgap.cli import starter, terminal

    reading = {
        "text_field": text_field,
        "label_field": label_field,
        "human_label": human_label,
        "corpus": corpus,
    }
    schema = starter.write(spec, data, example, reading)
    message = f"Wrote {spec}. Edit it, check it with `accgap plan`, and run it with `accgap run`."
    terminal.report(message, as_json, spec=spec, schema=schema)


@app.command(rich_help_panel=PANEL)
def schema(_as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True) -> None:
    """Print the spec's JSON Schema."""
    from accgap.cli.terminal import print_json
    from accgap.client.spec_schema import spec_schema

    print_json(spec_schema())


@app.command(rich_help_panel=PANEL)
def plan(spec: SpecPath, as_json: AsJson = False) -> None:
    """Check a spec, and count its jobs, time and dollars, without running it."""
    from accgap.cli import connection, display_experiments, running, terminal
    from accgap.client.local_spec import LocalSpec

    checked = LocalSpec(spec)
    with connection.connect() as client:
        terminal.show(client.plan(running.upload_files(client, checked)), display_experiments.plan, as_json)


@app.command(rich_help_panel=PANEL)
def run(
    spec: SpecPath, out: OutFolder = Path("results"), priority: Priority = 0, as_json: AsJson = False
) -> None:
    """Submit a spec, follow it, print its matrix and save its results. After Ctrl-C, run it again to resume."""
    from accgap.cli.running import run_study
    from accgap.client.local_spec import LocalSpec

    run_study(LocalSpec(spec), out, as_json, priority)


@app.command(rich_help_panel=PANEL)
def submit(spec: SpecPath, priority: Priority = 0, as_json: AsJson = False) -> None:
    """Queue a spec, and print its experiment's id."""
    from accgap.cli import connection, running, terminal
    from accgap.client.local_spec import LocalSpec

    checked = LocalSpec(spec)
    with connection.connect() as client:
        experiment = client.submit(running.upload_files(client, checked), priority=priority)
    terminal.notice(running.describe_submission(experiment))
    terminal.show(experiment, lambda submitted: submitted.id, as_json)
    connection.say_how_to_run(experiment)
