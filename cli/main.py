"""The `accgap` command. Each command imports what it needs, so that `--help` is instant."""

import signal
import sys
from typing import Annotated

import typer

from accgap import __version__
from accgap.cli import (
    commands_data,
    commands_detectors,
    commands_experiments,
    commands_pool,
    commands_results,
    commands_service,
    commands_study,
)
from accgap.shared.errors import AccgapError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(commands_study.app)
app.add_typer(commands_data.app, name="data", rich_help_panel=commands_study.PANEL)
for group in (commands_experiments, commands_results, commands_detectors, commands_pool, commands_service):
    app.add_typer(group.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def root(
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """How well does a detector trained on one generator's text catch another's?"""


def main() -> None:
    # Both signals unwind the stack, which stops whatever was started.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="accgap")
    except AccgapError as error:
        from accgap.cli.exit_codes import exit_code
        from accgap.client.wording import printable

        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(exit_code(error))
