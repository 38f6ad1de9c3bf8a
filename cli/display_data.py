"""Data sets, for a terminal."""

from rich.console import RenderableType

from accgap.cli.terminal import lines, moment, table
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.views import DatasetView


def describe(name: str, found: DatasetSummary) -> str:
    left_out = "".join(f"; left out {count:,}: {reason}" for reason, count in found.left_out.items())
    paired = f", {found.paired:,} machine texts paired" if found.kind == "texts" else ""
    moved = f", {found.moved:,} of them moved to their human text's split" if found.moved else ""
    return f"{name}: {found.rows:,} rows ({found.layout}){paired}{moved}{left_out}"


def dataset(found: DatasetView) -> RenderableType:
    rows = [(count.domain, count.generator, count.split, f"{count.rows:,}") for count in found.counts]
    return lines(
        describe(found.name, found),
        table(("domain", "generator", "split", "rows"), rows),
        f"In a spec: {found.kind}: {{dataset: '{found.id}'}}",
    )


def datasets(found: list[DatasetView]) -> RenderableType:
    rows = [(d.id, d.name, d.owner, d.kind, f"{d.rows:,}", moment(d.created_at)) for d in found]
    return table(("id", "name", "owner", "kind", "rows", "added"), rows)
