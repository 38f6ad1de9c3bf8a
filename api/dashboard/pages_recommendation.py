"""Which generators to train on, and the experiment that tests the answer."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Response

from accgap.api.dashboard.forms import Fields
from accgap.api.dashboard.links import go_to
from accgap.api.dashboard.queries import Blank, Points, fraction
from accgap.api.dashboard.visit import MemberVisitor, Visitor
from accgap.api.parameters import Id
from accgap.api.routes import experiments, recommendation
from accgap.shared.digests import digest
from accgap.shared.report.recommendation import coverage_table, frontier_table
from accgap.shared.spec.loading import validate

router = APIRouter(prefix="/experiments/{experiment_id}/recommendation")


@router.get("")
def recommendation_page(
    visit: Visitor,
    experiment_id: Id,
    domain: str = "",
    threshold: Points = None,
    usd_per_gpu_hour: Annotated[float | None, Blank] = None,
    costs: str = "",
) -> Response:
    asked = {
        "domain": domain or None,
        "threshold": fraction(threshold),
        "usd_per_gpu_hour": usd_per_gpu_hour,
        "cost": [line for line in costs.splitlines() if line.strip()],
    }
    query = validate(recommendation.RecommendationQuery, asked)
    found = recommendation.read_recommendation(visit.service, experiment_id, query)
    return visit.page(
        "recommendation.html",
        experiment=experiments.read(visit.service, experiment_id),
        asked=asked,
        found=found,
        tables=[table for table in (coverage_table(found), frontier_table(found)) if table.rows],
        key=secrets.token_hex(16),
    )


@router.post("")
def follow_up(visit: MemberVisitor, experiment_id: Id, query: recommendation.Asked, fields: Fields) -> Response:
    key = digest(fields["key"]) if "key" in fields else None
    submitted = recommendation.submit_follow_up(
        visit.service, visit.caller, experiment_id, query, Response(), key
    )
    return go_to("experiments", submitted.id)
