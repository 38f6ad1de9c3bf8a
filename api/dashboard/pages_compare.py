"""Two experiments, or two domains of one, side by side."""

import difflib
from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import select

from accgap.api.dashboard.heat import METRIC_TITLES
from accgap.api.dashboard.matrices import difference, quick_matrix
from accgap.api.dashboard.queries import MetricName
from accgap.api.dashboard.spec_text import spec_yaml
from accgap.api.dashboard.visit import Visitor
from accgap.api.parameters import Id
from accgap.api.routes import experiments
from accgap.api.service import Service
from accgap.db.models import Experiment
from accgap.shared.report.marks import shorten
from accgap.shared.spec.experiment import Spec

MOST_OFFERED = 100

router = APIRouter()


@router.get("/experiments/{experiment_id}/compare")
def compare_page(
    visit: Visitor,
    experiment_id: Id,
    domain: str | None = None,
    other: Annotated[str, Query(pattern=r"^([\w-]{1,64}/.+)?$", description="ID/DOMAIN")] = "",
    metric: MetricName = "gap",
) -> Response:
    experiment = experiments.read(visit.service, experiment_id)
    domain = domain or next(iter(experiment.spec.domains))
    page = {
        "experiment": experiment,
        "chosen": {"domain": domain, "other": other, "metric": metric},
        "metrics": METRIC_TITLES,
        "offered": {"": "Choose an experiment"} | _offered(visit.service),
    }
    if not other:
        return visit.page("compare.html", **page, sides=[])
    other_id, _, other_domain = other.partition("/")
    second = experiments.read(visit.service, other_id)
    a, b = (
        quick_matrix(visit.service, experiment_id, domain),
        quick_matrix(visit.service, other_id, other_domain),
    )
    return visit.page(
        "compare.html",
        **page,
        sides=[("A", experiment, a), ("B", second, b)],
        difference=difference(a.found, b.found, metric),
        changes=_changes(experiment.spec, second.spec),
    )


def _offered(service: Service) -> dict[str, str]:
    newest = select(Experiment).filter_by(kind="study").order_by(Experiment.id.desc()).limit(MOST_OFFERED)
    with service.database.read() as session:
        return {
            f"{found.id}/{domain}": f"{shorten(found.name)} / {domain} ({found.owner}, …{found.id[-6:]})"
            for found in session.scalars(newest)
            for domain in found.spec["domains"]
        }


def _changes(first: Spec, second: Spec) -> list[str]:
    """A unified diff, without its two lines of file names."""
    lines = difflib.unified_diff(
        spec_yaml(first).splitlines(), spec_yaml(second).splitlines(), lineterm="", n=2
    )
    return ["…" if line.startswith("@@") else line for line in lines][3:]
