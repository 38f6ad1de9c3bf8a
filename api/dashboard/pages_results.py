"""An experiment's results, and one cell of them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from accgap.api import findings
from accgap.api.dashboard.heat import METRIC_TITLES, METRICS_OF_ONE
from accgap.api.dashboard.matrices import BASELINE, TRANSFER, Matrix, combined_heat_map
from accgap.api.dashboard.mistakes import mistakes
from accgap.api.dashboard.queries import MetricName, Points, fraction
from accgap.api.dashboard.visit import Visitor
from accgap.api.parameters import Id
from accgap.api.routes import experiments
from accgap.api.study import Study, open_study
from accgap.shared.analysis.results import TEST_LABELS, AnalysisOptions, DomainResults, Test
from accgap.shared.errors import NotFoundError
from accgap.shared.report.figures import FIGURES
from accgap.shared.report.findings import findings as sentences
from accgap.shared.report.marks import combined_kinds, row_title
from accgap.shared.report.selection import choose, choose_baseline
from accgap.shared.report.tables import TABLES
from accgap.shared.spec.experiment import Spec

# The other tables are the heat map again, or have a row for each of its cells.
TABLE_TITLES = {
    "pairs": "Medium and large generators",
    "detectors": "Accuracy by generator",
    "baselines": "The baselines' thresholds",
    "audit": "Formatting audit",
}

router = APIRouter(prefix="/experiments/{experiment_id}")
Index = Annotated[int, Query(ge=0)]


@router.get("/results")
def results_page(
    visit: Visitor,
    experiment_id: Id,
    domain: str | None = None,
    shown: str = "",
    metric: MetricName = "gap",
    test: Test = "bootstrap",
    good: Points = None,
    poor: Points = None,
) -> Response:
    experiment = experiments.read(visit.service, experiment_id)
    domain = domain or next(iter(experiment.spec.domains))
    asked: dict[str, Any] = {
        "test": test,
        "good": None if good is None else [fraction(good)],
        "poor": fraction(poor),
    }
    options = AnalysisOptions(**{name: value for name, value in asked.items() if value is not None})
    with open_study(visit.service, experiment_id) as study:
        found = _domain_results(study, domain, options)
        matrix = _matrix(study, domain, shown, found, options)
    graphed = choose_baseline(found, matrix.found.baseline)
    return visit.page(
        "results.html",
        experiment=experiment,
        chosen={"domain": domain, "shown": shown, "metric": metric, "test": test, "good": good, "poor": poor},
        choices={
            "shown": _matrices(experiment.spec),
            "metric": METRIC_TITLES,
            "test": TEST_LABELS,
        },
        asked=asked,
        defaults=AnalysisOptions(),
        found=found,
        findings=sentences(found),
        matrix=matrix,
        heat=matrix.heat_map(metric),
        combined=combined_heat_map(found, metric),
        combined_title=combined_kinds(found).capitalize(),
        graph=graphed.graph if FIGURES["good-generalization"](domain, graphed) else None,
        has_pruning=bool(FIGURES["pruning"](domain, found)),
        tables=[
            (name, title, table) for name, title in TABLE_TITLES.items() if (table := TABLES[name](found)).rows
        ],
    )


@router.get("/cell")
def cell_page(
    visit: Visitor, experiment_id: Id, domain: str, row: Index, column: Index, shown: str = ""
) -> Response:
    options = AnalysisOptions()
    with open_study(visit.service, experiment_id) as study:
        found = _domain_results(study, domain, options)
        matrix = _matrix(study, domain, shown, found, options)
        cells, baseline = matrix.found, matrix.found.baseline
        if max(row, column) >= len(cells.names) or cells.accuracy[row][column] is None:
            raise NotFoundError("this cell has no result; open a finished one from the heat map")
        fit = found.baselines[baseline].fits[cells.generators[row]] if baseline else None
        wrong = mistakes(study, matrix, row, column, fit)
    return visit.page(
        "cell.html",
        experiment=experiments.read(visit.service, experiment_id),
        matrix=matrix,
        row=row,
        column=column,
        row_title=row_title(cells),
        metrics=METRICS_OF_ONE,
        test=TEST_LABELS[cells.test],
        mistakes=wrong,
    )


def _matrices(spec: Spec) -> dict[str, str]:
    across = {TRANSFER: "Across domains"} if spec.transfer else {}
    return {
        "": "Trained detectors",
        **across,
        **{BASELINE + name: f"Baseline {name}" for name in spec.baselines},
    }


def _domain_results(study: Study, domain: str, options: AnalysisOptions) -> DomainResults:
    return findings.domain_results(study, study.one_domain(domain), options)


def _matrix(study: Study, domain: str, shown: str, found: DomainResults, options: AnalysisOptions) -> Matrix:
    choose(_matrices(study.spec), shown, "matrix")
    across = findings.transfer_results(study, options) if shown == TRANSFER else None
    cells = across or choose_baseline(found, shown.removeprefix(BASELINE) or None).acc_gap
    return Matrix(study.summary.id, domain, cells)
