"""The paper's figures: what each shows of a domain's results."""

from collections.abc import Callable

from accgap.shared.analysis.results import AccGap, Change, DomainResults, Results
from accgap.shared.errors import NotFoundError
from accgap.shared.report.canvas import FigureFormat, Panel, render
from accgap.shared.report.dumbbells import Dumbbells
from accgap.shared.report.formats import show
from accgap.shared.report.graphs import good_graph, poor_graph
from accgap.shared.report.grids import Heatmap
from accgap.shared.report.marks import (
    FAILED,
    failed_detectors,
    failed_note,
    label,
    recipe_marks,
    row_title,
    short_labels,
    shorten,
)
from accgap.shared.report.selection import check_baseline, choose, choose_domains, choose_transfer

_MOST_MIX_PANELS = 6  # more mixes than this share one heat map
_OF_A_BASELINE = ("good-generalization", "poor-generalization", "heatmap")


def render_figure(
    results: Results, name: str, format: FigureFormat, domain: str | None, baseline: str | None = None
) -> bytes:
    """With no domain named, the panels of all of them stand side by side."""
    needs = choose(_NEEDS, name, "figure")
    check_baseline(baseline, name, _OF_A_BASELINE)
    if name == "transfer":
        panels = transfer_heatmap(choose_transfer(results, domain))
    else:
        panels = [
            panel
            for key, found in choose_domains(results, domain, baseline).items()
            for panel in FIGURES[name](key if baseline is None else f"{key}, {baseline}", found)
        ]
    if not panels:
        raise NotFoundError(f"this experiment has no data for the figure {name!r}; it needs {needs}")
    return render(tuple(panels), format)


def transfer_heatmap(found: AccGap) -> list[Panel]:
    return _heatmap("Across domains", found)


def _heatmap(title: str, found: AccGap) -> list[Panel]:
    failed = set(found.learned_nothing)
    if all(gap is None for row in found.gap for gap in row):
        return []
    marks, notes = recipe_marks(found.recipes)
    if failed:
        notes.insert(0, f"{FAILED} This detector learned nothing, so its hatched column means nothing.")
    heatmap = Heatmap(
        title=f"{shorten(title)}: Acc-Gap, bootstrap mean",
        notes=tuple(notes),
        rows=short_labels(found.names, failed),
        columns=short_labels(found.names, failed),
        values=tuple(
            tuple(gap if mean is None else mean for gap, mean in zip(*rows, strict=True))
            for rows in zip(found.gap, found.gap_mean, strict=True)
        ),
        marks=tuple(map(tuple, marks)),
        hatched=tuple(index for index, name in enumerate(found.names) if name in failed),
        row_title=row_title(found),
        colour_title="Acc-Gap (%)",
        colours="RdBu_r",
    )
    return [heatmap]


def _pruning(title: str, domain: DomainResults) -> list[Panel]:
    changes = {
        name: found.change
        for name, found in domain.detectors.items()
        if found.kind == "mix" and found.change and any(found.change.accuracy.values())
    }
    if len(changes) > _MOST_MIX_PANELS:
        return [_changes_heatmap(title, domain, changes)]
    return [_dumbbells(title, domain, name, change) for name, change in changes.items()]


def _dumbbells(title: str, domain: DomainResults, mix: str, change: Change) -> Panel:
    generators, full_mix = domain.acc_gap.generators, str(domain.full_mix)
    failed = failed_detectors(domain) & {mix, full_mix}
    name, full_name = short_labels([mix, full_mix], failed)
    return Dumbbells(
        title=f"{shorten(title)}: {name} against {full_name}",
        notes=("Any generator in bold is left out of this mix.", *failed_note(failed)),
        generators=short_labels(generators),
        left_out=tuple(generator not in domain.mixes[mix] for generator in generators),
        before=tuple(domain.detectors[full_mix].accuracy.values()),
        after=tuple(domain.detectors[mix].accuracy.values()),
        changes=tuple(show(cell).replace("-", "−") for cell in change.accuracy.values()),
    )


def _changes_heatmap(title: str, domain: DomainResults, changes: dict[str, Change]) -> Panel:
    generators, full_mix = domain.acc_gap.generators, str(domain.full_mix)
    failed = failed_detectors(domain) & {*changes, full_mix}
    return Heatmap(
        title=f"{shorten(title)}: change in accuracy from {shorten(label(full_mix, failed))}",
        notes=("× Left out of this mix.", *failed_note(failed)),
        rows=short_labels(list(changes), failed),
        columns=short_labels(generators),
        values=tuple(
            tuple(cell.value if cell else None for cell in change.accuracy.values())
            for change in changes.values()
        ),
        marks=tuple(tuple("" if name in domain.mixes[mix] else "×" for name in generators) for mix in changes),
        hatched=(),
        row_title="Mix",
        colour_title="Change (%)",
        colours="RdBu",
    )


FIGURES: dict[str, Callable[[str, DomainResults], list[Panel]]] = {
    "good-generalization": lambda title, domain: good_graph(title, domain, domain.graph),
    "poor-generalization": lambda title, domain: poor_graph(title, domain, domain.graph),
    "pruning": _pruning,
    "heatmap": lambda title, domain: _heatmap(title, domain.acc_gap),
}
_NEEDS = {
    "good-generalization": "a finished gap between two generators",
    "poor-generalization": "a finished gap between two generators",
    "pruning": "scores from a mix of all the generators and from another mix",
    "heatmap": "a finished cell",
    "transfer": "a finished cell",
}
