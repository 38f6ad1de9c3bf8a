"""An experiment's results as coloured tables."""

from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from accgap.cli.terminal import output, percent, plain, warning_lines
from accgap.shared.analysis.results import AccGap, DomainResults, Results

# From a gap of this size up. Blue to orange reads without red and green.
GAP_STYLES = [
    (0.2, "black on #f4834b"),
    (0.1, "black on #fdbf83"),
    (0.04, "black on #fee8c8"),
    (-1, "black on #bcdcf0"),
]
CELL_WIDTH = 5


def show_results(results: Results) -> None:
    for name, domain in results.domains.items():
        _show_matrix(name, domain.acc_gap)
        if domain.detectors:
            output.print()
            _print_whole(_detectors(domain))
        _show_warnings(domain.warnings)
    if transfer := results.transfer:
        _show_matrix("Across domains", transfer)
        _show_warnings(transfer.warnings)
    if results.status != "succeeded":
        _show_warnings([f"The experiment's status is {results.status}, so some numbers may be missing."])
    if results.spend.usd:
        output.print(f"Paid to providers: ${results.spend.usd:.4g}")
    output.print()


def _show_matrix(title: str, found: AccGap) -> None:
    output.print()
    output.print(plain(f"{title}: Acc-Gap in points. Rows are trained on, columns tested on.", "bold"))
    _print_whole(_matrix(found))


def _show_warnings(warnings: list[str]) -> None:
    for line in warning_lines(warnings):
        output.print(line)


def _matrix(found: AccGap) -> Table:
    names = [name + " (!)" * (name in found.learned_nothing) for name in found.names]
    # Where the names do not fit across, the columns take the rows' numbers.
    fits = (
        max(map(cell_len, names)) + sum(max(cell_len(name), CELL_WIDTH) + 2 for name in names) + 4
        <= output.width
    )
    table = Table("", box=None, pad_edge=False, padding=(0, 1 if fits else 0))
    for number, name in enumerate(names, 1):
        table.add_column(
            plain(name if fits else str(number)), justify="right", min_width=CELL_WIDTH + (not fits)
        )
    for number, (name, gaps) in enumerate(zip(names, found.gap, strict=True)):
        cells = (_gap(gap, on_diagonal=column == number) for column, gap in enumerate(gaps))
        table.add_row(plain(name if fits else f"{number + 1:>2} {name}", "bold"), *cells)
    own = [row[number] for number, row in enumerate(found.accuracy)]
    table.add_row(plain("own accuracy", "italic"), *map(percent, own))
    if known := [accuracy for accuracy in own if accuracy is not None]:
        table.caption = f"Mean accuracy on own generator: {percent(sum(known) / len(known))}%"
        table.caption_justify, table.min_width = "left", len(table.caption)
    return table


def _detectors(domain: DomainResults) -> Table:
    table = Table("accuracy", "average", "worst", "on", box=None, pad_edge=False)
    for name, found in domain.detectors.items():
        label = plain(name + " (!)" * bool(found.learned_nothing), "bold")
        table.add_row(label, percent(found.average), percent(found.worst), plain(found.worst_generator or ""))
    return table


def _gap(gap: float | None, *, on_diagonal: bool) -> Text:
    if gap is None or on_diagonal:
        return Text(percent(gap), "dim")
    return Text(f"{percent(gap):>{CELL_WIDTH}}", next(style for least, style in GAP_STYLES if gap >= least))


def _print_whole(table: Table) -> None:
    """Rich would shorten numbers to fit a narrow terminal."""
    table.width = output.measure(table, options=output.options.update_width(10_000)).maximum
    output.print(table, crop=False)
