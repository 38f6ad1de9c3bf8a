"""Data sets."""

from pathlib import Path
from typing import Annotated

import typer

from accgap.cli import options
from accgap.cli.options import AsJson, Limit, Yes

app = typer.Typer(help="Upload, inspect and delete data sets.", no_args_is_help=True)

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="A data set's id.")]


@app.command()
def add(
    path: Annotated[Path, typer.Argument(help="A file or a folder.")],
    text_field: options.TextField = None,
    label_field: options.LabelField = None,
    human_label: options.HumanLabel = None,
    generator: Annotated[str | None, typer.Option(help="The generator, where the data names none.")] = None,
    domain: Annotated[str | None, typer.Option(help="The domain, where the data names none.")] = None,
    attack: Annotated[str | None, typer.Option(help="Which of RAID's attacks to keep.")] = None,
    corpus: options.IsCorpus = False,
    as_json: AsJson = False,
) -> None:
    """Import a data set, and say what was read."""
    from accgap.cli import connection, display_data, terminal

    with connection.connect() as client:
        dataset = client.upload(
            path,
            text_field=text_field,
            label_field=label_field,
            human_label=human_label,
            generator=generator,
            domain=domain,
            attack=attack,
            corpus=corpus,
        )
    terminal.show(dataset, display_data.dataset, as_json)


@app.command("list")
def list_datasets(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List the newest data sets."""
    from accgap.cli import connection, display_data, terminal

    with connection.connect() as client:
        terminal.show(client.datasets(limit), display_data.datasets, as_json)


@app.command()
def show(dataset: DatasetId, as_json: AsJson = False) -> None:
    """Say what was read from a data set."""
    from accgap.cli import connection, display_data, terminal

    with connection.connect() as client:
        terminal.show(client.dataset(dataset), display_data.dataset, as_json)


@app.command()
def delete(dataset: DatasetId, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a data set that no experiment needs."""
    from accgap.cli import connection, terminal

    with connection.connect() as client:
        if not yes:  # one whose stored file is lost cannot be shown, but can be deleted
            found = client.dataset(dataset)
            terminal.confirm(f"This deletes {found.owner}'s `{found.name}` ({found.rows:,} rows).")
        client.delete_dataset(dataset)
    terminal.report(f"Deleted {dataset}.", as_json, deleted=dataset)
