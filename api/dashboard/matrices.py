"""Results as heat maps."""

from collections.abc import Container
from dataclasses import dataclass

from accgap.api import findings
from accgap.api.dashboard.heat import GAIN, LOSS, METRICS, Cell, HeatMap
from accgap.api.dashboard.links import link
from accgap.api.service import Service
from accgap.api.study import open_study
from accgap.shared.analysis.results import AccGap, AnalysisOptions, DomainResults, Grid, Transfer
from accgap.shared.report.marks import failed_detectors, failed_note, label, recipe_marks, row_title

TRANSFER = "transfer"
BASELINE = "baseline:"
_VOID_NOTE = "A gap in its hatched column means nothing."


@dataclass(frozen=True)
class Matrix:
    experiment_id: str
    domain: str
    found: AccGap

    @property
    def names(self) -> list[str]:
        return [label(name, self.found.learned_nothing) for name in self.found.names]

    @property
    def shown(self) -> str | None:
        """As the pages' `shown` names it."""
        if isinstance(self.found, Transfer):
            return TRANSFER
        return self.found.baseline and BASELINE + self.found.baseline

    def domain_of(self, index: int) -> str:
        return self.found.domains[index] if isinstance(self.found, Transfer) else self.domain

    def cell_link(self, row: int, column: int) -> str:
        where = ("experiments", self.experiment_id, "cell")
        return link(*where, domain=self.domain, shown=self.shown, row=row, column=column)

    def heat_map(self, metric: str) -> HeatMap:
        marks, notes = recipe_marks(self.found.recipes)
        values: Grid = getattr(self.found, metric)
        cells = [
            [Cell(value, self.cell_link(m, n), marks[m][n], m == n) for n, value in enumerate(row)]
            for m, row in enumerate(values)
        ]
        failed, chosen = self.found.learned_nothing, METRICS[metric]
        void = _void_columns(self.found.names, failed, metric)
        notes = [*failed_note(failed), *([_VOID_NOTE] if void else []), *notes]
        return HeatMap(
            chosen.caption, row_title(self.found), self.names, self.names, cells, chosen.scale, notes, void
        )


def quick_matrix(service: Service, experiment_id: str, domain: str) -> Matrix:
    """For pages that show no interval, and so need few resamples."""
    with open_study(service, experiment_id) as study:
        found = findings.domain_results(study, study.one_domain(domain), AnalysisOptions(resamples=100), ())
    return Matrix(experiment_id, domain, found.acc_gap)


def combined_heat_map(domain: DomainResults, metric: str) -> HeatMap | None:
    """The ensembles, mixes and baselines. They have no gap, so their accuracy stands in."""
    if not domain.detectors:
        return None
    metric = "accuracy" if metric == "gap" else metric
    generators, failed = domain.acc_gap.generators, failed_detectors(domain)
    cells = [[Cell(getattr(found, metric)[name]) for name in generators] for found in domain.detectors.values()]
    rows = [label(name, failed) for name in domain.detectors]
    notes = failed_note(failed & domain.detectors.keys())
    return HeatMap(METRICS[metric].caption, "Detector", rows, generators, cells, METRICS[metric].scale, notes)


def difference(first: AccGap, second: AccGap, metric: str) -> HeatMap | None:
    """The second less the first, over the generators that have the same name in both."""
    shared = [name for name in first.generators if name in second.generators]
    if not shared:
        return None

    def cell(m: str, n: str) -> Cell:
        before, after = (
            getattr(found, metric)[found.generators.index(m)][found.generators.index(n)]
            for found in (first, second)
        )
        return Cell(None if before is None or after is None else after - before, is_own=m == n)

    failed = (first.learned_nothing.keys() | second.learned_nothing.keys()) & set(shared)
    names = [label(name, failed) for name in shared]
    return HeatMap(
        f"{METRICS[metric].title} of B minus that of A, in points. Blue is where B does better.",
        row_title(first),
        names,
        names,
        [[cell(m, n) for n in shared] for m in shared],
        LOSS if metric == "gap" else GAIN,
        ["These differences are not tested: each cell above opens its own interval.", *failed_note(failed)],
        _void_columns(shared, failed, metric),
    )


def _void_columns(names: list[str], failed: Container[str], metric: str) -> list[int]:
    return [column for column, name in enumerate(names) if metric == "gap" and name in failed]
