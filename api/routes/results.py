"""Results. Each route answers at any time, with null for whatever is unfinished."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import ConfigDict

from accgap.api import exports, findings
from accgap.api.files import export_file, file_of
from accgap.api.parameters import Id
from accgap.api.recommending import for_report
from accgap.api.service import Service, TheService
from accgap.api.study import Study, open_study
from accgap.shared.analysis.results import AccGap, AnalysisOptions, DomainResults, Graph, Results
from accgap.shared.report.figures import render_figure
from accgap.shared.report.html import render_report
from accgap.shared.report.selection import choose, choose_baseline
from accgap.shared.report.tables import WITH_EVERY_BASELINE, matrix_csv, render_table

router = APIRouter(prefix="/experiments/{experiment_id}", tags=["results"])


class ResultsQuery(AnalysisOptions):
    model_config = ConfigDict(defer_build=False, extra="forbid")

    domain: str | None = None
    """All of them unless set. The matrix and the graph need one, if there are several."""

    @property
    def options(self) -> AnalysisOptions:
        return AnalysisOptions(**self.model_dump(include=set(AnalysisOptions.model_fields)))


class BaselineQuery(ResultsQuery):
    baseline: str | None = None
    """Show this baseline, fitted on each generator in turn, in place of the trained detectors."""


class MatrixQuery(BaselineQuery):
    format: Literal["json", "csv"] = "json"
    value: Literal["gap", "accuracy"] = "gap"
    """What the CSV holds."""


Asked = Annotated[ResultsQuery, Query()]
AskedOfOne = Annotated[BaselineQuery, Query()]


@router.get("/results")
def read_results(service: TheService, experiment_id: Id, query: Asked) -> Results:
    with open_study(service, experiment_id) as study:
        return findings.results(study, query.options, query.domain)


@router.get("/acc-gap", response_model=AccGap)
def read_matrix(
    service: TheService, experiment_id: Id, query: Annotated[MatrixQuery, Query()]
) -> AccGap | Response:
    """Rows are the generators trained on, and columns those tested on."""
    acc_gap = _one_domain(service, experiment_id, query).acc_gap
    return acc_gap if query.format == "json" else file_of(matrix_csv(acc_gap, query.value), "csv")


@router.get("/graph")
def read_graph(service: TheService, experiment_id: Id, query: AskedOfOne) -> Graph:
    return _one_domain(service, experiment_id, query).graph


@router.get("/figures/{name}.{format}", response_class=Response)
def read_figure(
    service: TheService, experiment_id: Id, name: str, format: Literal["svg", "png", "pdf"], query: AskedOfOne
) -> Response:
    results = _results_for(service, experiment_id, name, query)
    return file_of(render_figure(results, name, format, query.domain, query.baseline), format)


@router.get("/tables/{name}.{format}", response_class=Response)
def read_table(
    service: TheService, experiment_id: Id, name: str, format: Literal["csv", "md", "tex"], query: AskedOfOne
) -> Response:
    results = _results_for(service, experiment_id, name, query)
    return file_of(render_table(results, name, format, query.domain, query.baseline), format)


@router.get("/report.html", response_class=HTMLResponse)
def read_report(service: TheService, experiment_id: Id, query: Asked) -> str:
    with open_study(service, experiment_id) as study:
        found = findings.results(study, query.options, query.domain)
        return render_report(found, for_report(service, study, query.domain))


@router.get("/texts", response_class=Response)
def read_texts(
    service: TheService, experiment_id: Id, domain: str | None = None, format: exports.Format = "parquet"
) -> Response:
    """Every text, as the detectors saw it."""
    with open_study(service, experiment_id) as study:
        return export_file(service, exports.text_tables(study, domain), exports.TEXT_SCHEMA, format)


@router.get("/scores", response_class=Response)
def read_scores(
    service: TheService, experiment_id: Id, domain: str | None = None, format: exports.Format = "parquet"
) -> Response:
    """Every detector's and baseline's score for every test text. Higher means machine."""
    with open_study(service, experiment_id) as study:
        return export_file(service, exports.score_tables(study, domain), exports.SCORE_SCHEMA, format)


def _one_domain(service: Service, experiment_id: str, query: BaselineQuery) -> DomainResults:
    with open_study(service, experiment_id) as study:
        asked = _asked_baseline(study, query)
        found = findings.domain_results(study, study.one_domain(query.domain), query.options, asked)
    return choose_baseline(found, query.baseline)


def _results_for(service: Service, experiment_id: str, name: str, query: BaselineQuery) -> Results:
    """Baselines and transfer take most of the time, so they are analysed only for what shows them."""
    with open_study(service, experiment_id) as study:
        baselines = None if name in WITH_EVERY_BASELINE else _asked_baseline(study, query)
        return findings.results(
            study, query.options, query.domain, baselines, with_transfer=name.startswith("transfer")
        )


def _asked_baseline(study: Study, query: BaselineQuery) -> list[str]:
    if query.baseline is None:
        return []
    choose(study.spec.baselines, query.baseline, "baseline")
    return [query.baseline]
