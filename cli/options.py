"""The arguments and options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from accgap.shared.errors import AccgapError, InputError

COMPLETED_EXPERIMENTS = 50


def _complete_experiment(incomplete: str) -> list[str]:
    """From a service that is running. Names are left out, since a shell may evaluate what it is offered."""
    from accgap.client.client import Client

    try:
        with Client(retries=0) as client:
            ids = [experiment.id for experiment in client.experiments(COMPLETED_EXPERIMENTS)]
    except AccgapError:
        return []
    return [found for found in ids if found.isalnum() and found.startswith(incomplete)]


def require_file(path: Path | None, option: str, reading: Mapping[str, object]) -> None:
    if any(reading.values()) and not path:
        raise InputError(f"these options say how to read a file; give one with {option}")


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to list.")]

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML or JSON spec.")]
ExperimentId = Annotated[
    str, typer.Argument(metavar="EXPERIMENT", help="An experiment's id.", autocompletion=_complete_experiment)
]
OutFolder = Annotated[Path, typer.Option(help="Where to write the results, texts, scores and report.")]
PRIORITY_HELP = "Among your experiments, the highest goes first."
Priority = Annotated[int, typer.Option(help=PRIORITY_HELP)]
Domain = Annotated[str | None, typer.Option(help="One domain. All of them unless set.")]
Test = Annotated[Literal["bootstrap", "paper"], typer.Option(help="The test of significance.")]

TextField = Annotated[str | None, typer.Option(help="The column that holds the text.")]
LabelField = Annotated[str | None, typer.Option(help="The column that tells human from machine.")]
HumanLabel = Annotated[str | None, typer.Option(help="The label of human text, such as 0 or 1.")]
IsCorpus = Annotated[bool, typer.Option("--corpus", help="A bare label column does not tell the class.")]
