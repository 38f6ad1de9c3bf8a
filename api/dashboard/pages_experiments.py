"""Listing, following and steering experiments."""

from fastapi import APIRouter, Response
from rich.text import Text

from accgap.api.dashboard.forms import Fields
from accgap.api.dashboard.heat import METRIC_TITLES
from accgap.api.dashboard.links import go_to
from accgap.api.dashboard.matrices import quick_matrix
from accgap.api.dashboard.queries import MetricName
from accgap.api.dashboard.spec_text import spec_yaml
from accgap.api.dashboard.stages import STAGES, stage_grid
from accgap.api.dashboard.visit import MemberVisitor, Visitor
from accgap.api.paging import Cursor, JobCursor
from accgap.api.parameters import Id
from accgap.api.routes import experiments, jobs, storage
from accgap.api.study import open_study
from accgap.shared.errors import UnavailableError
from accgap.shared.views import JobStatus

router = APIRouter()


@router.get("/")
def list_page(visit: Visitor, cursor: Cursor = None) -> Response:
    return visit.page("experiments.html", page=experiments.list_experiments(visit.service, cursor=cursor))


@router.get("/experiments/{experiment_id}")
def progress_page(
    visit: Visitor, experiment_id: Id, domain: str | None = None, metric: MetricName = "gap"
) -> Response:
    # Read before the rest, so that a page which says that it is over is complete.
    experiment = experiments.read(visit.service, experiment_id)
    domain = domain or next(iter(experiment.spec.domains))
    with open_study(visit.service, experiment_id) as study, visit.service.database.read() as session:
        grid = stage_grid(session, experiment_id, study.domains_named(domain)[domain])
    try:
        heat, fault = quick_matrix(visit.service, experiment_id, domain).heat_map(metric), None
    except UnavailableError as error:  # which is when the rest of the page is needed most
        heat, fault = None, str(error)
    return visit.page(
        "progress.html",
        experiment=experiment,
        domain=domain,
        stages=[stage for stage in STAGES if any(stage in row for row in grid.values())],
        grid=grid,
        heat=heat,
        fault=fault,
        metric=metric,
        metrics=METRIC_TITLES,
        max_priority=experiments.MAX_PRIORITY,
    )


@router.get("/experiments/{experiment_id}/spec")
def spec_page(visit: Visitor, experiment_id: Id) -> Response:
    experiment = experiments.read(visit.service, experiment_id)
    return visit.page("spec.html", experiment=experiment, text=spec_yaml(experiment.spec))


@router.get("/experiments/{experiment_id}/jobs")
def jobs_page(
    visit: Visitor,
    experiment_id: Id,
    status: JobStatus | None = None,
    cursor: JobCursor = 0,
) -> Response:
    experiment = experiments.read(visit.service, experiment_id)
    page = jobs.list_jobs(visit.service, experiment_id, status, cursor=cursor)
    return visit.page("jobs.html", experiment=experiment, page=page, status=status)


@router.get("/experiments/{experiment_id}/jobs/{job_id}")
def job_page(visit: Visitor, experiment_id: Id, job_id: jobs.JobId) -> Response:
    return visit.page(
        "job.html",
        experiment=experiments.read(visit.service, experiment_id),
        job=jobs.read_job(visit.service, job_id),
        log=Text.from_ansi(jobs.read_logs(visit.service, job_id)).plain,
    )


@router.post("/experiments/{experiment_id}/cancel")
def cancel(visit: MemberVisitor, experiment_id: Id, _fields: Fields) -> Response:
    experiments.cancel(visit.service, visit.caller, experiment_id)
    return go_to("experiments", experiment_id)


@router.post("/experiments/{experiment_id}/retry")
def retry(visit: MemberVisitor, experiment_id: Id, _fields: Fields) -> Response:
    experiments.retry(visit.service, visit.caller, experiment_id)
    return go_to("experiments", experiment_id)


@router.post("/experiments/{experiment_id}/change")
def change(visit: MemberVisitor, experiment_id: Id, fields: Fields) -> Response:
    asked = {"budget": {"usd": fields["usd"]} if "usd" in fields else None, "priority": fields.get("priority")}
    experiments.change(visit.service, visit.caller, experiment_id, asked)
    return go_to("experiments", experiment_id)


@router.post("/experiments/{experiment_id}/delete")
def delete(visit: MemberVisitor, experiment_id: Id, _fields: Fields) -> Response:
    storage.delete_experiment(visit.service, visit.caller, experiment_id)
    return go_to()
