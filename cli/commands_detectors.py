"""Using trained detectors."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from accgap.cli import options
from accgap.cli.commands_results import PANEL
from accgap.cli.options import AsJson, Limit
from accgap.shared.errors import InputError

app = typer.Typer()
detectors = typer.Typer(help="List, inspect and download trained detectors.", no_args_is_help=True)
app.add_typer(detectors, name="detectors", rich_help_panel=PANEL)

DetectorId = Annotated[str, typer.Argument(metavar="DETECTOR", help="An id from `accgap detectors list`.")]
Within = Annotated[str | None, typer.Option(help="Whose names and results to give. The newest unless set.")]


@app.command(rich_help_panel=PANEL)
def detect(
    detector: DetectorId,
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]...", help="With none, standard input is one text.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A file or a folder, read as `data add` reads it.")] = None,
    fpr: Annotated[float, typer.Option(help="The share of human texts that may be called machine.")] = 0.01,
    text_field: options.TextField = None,
    label_field: options.LabelField = None,
    human_label: options.HumanLabel = None,
    corpus: options.IsCorpus = False,
    as_json: AsJson = False,
) -> None:
    """Ask a trained detector whether texts are machine text."""
    from accgap.cli import connection, display_detectors, terminal

    reading = {
        "text_field": text_field,
        "label_field": label_field,
        "human_label": human_label,
        "corpus": corpus,
    }
    if texts and file:
        raise InputError("give texts or --file, not both")
    options.require_file(file, "--file", reading)
    given = [] if file else texts or [_standard_input()]
    with connection.connect(with_workers=True) as client, terminal.notices.status("Sending") as spinner:
        dataset = client.upload(file, **reading) if file else None
        found = client.detectors.detect(
            detector,
            dataset or given,
            fpr=fpr,
            on_poll=lambda state: spinner.update(display_detectors.waiting(state)),
        )
    is_labelled = dataset is not None and dataset.kind == "texts"
    terminal.show(found, lambda found: display_detectors.detection(found, is_labelled=is_labelled), as_json)


@detectors.command("list")
def list_detectors(
    experiment: Annotated[str | None, typer.Option(help="Only this experiment's.")] = None,
    limit: Limit = 200,
    as_json: AsJson = False,
) -> None:
    """List detectors."""
    from accgap.cli import connection, display_detectors, terminal

    with connection.connect() as client:
        terminal.show(client.detectors.find(experiment, limit), display_detectors.detectors, as_json)


@detectors.command()
def show(detector: DetectorId, experiment: Within = None, as_json: AsJson = False) -> None:
    """Show what a detector was trained on, and how it did."""
    from accgap.cli import connection, display_detectors, terminal

    with connection.connect() as client:
        terminal.show(client.detectors.get(detector, experiment), display_detectors.detector, as_json)


@detectors.command()
def download(
    detector: DetectorId,
    out: Annotated[Path, typer.Option(help="A .tar file.")],
    experiment: Within = None,
    as_json: AsJson = False,
) -> None:
    """Save a detector's weights, tokenizer and model card."""
    from accgap.cli import connection, terminal

    with connection.connect() as client:
        client.detectors.download(detector, out, experiment)
    terminal.report(f"Saved {out}", as_json, saved=out)


def _standard_input() -> str:
    from accgap.shared.detector_views import MAX_REQUEST_BYTES

    if sys.stdin.isatty():
        raise InputError("there is no text; give some in quotes, pipe one in, or name a --file")
    if len(content := sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)) > MAX_REQUEST_BYTES:
        raise InputError("standard input is too long for one text; give a file of texts with --file")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("standard input is not UTF-8; convert it, or give the file with --file") from None
