"""Which generators to train on."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Response
from pydantic import ConfigDict, Field

from accgap.api.service import Id, Member, TheService
from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.analysis.results import Documented
from accgap.shared.views import ExperimentView

router = APIRouter(prefix="/experiments/{experiment_id}/recommendation", tags=["results"])


class RecommendationQuery(Documented):
    model_config = ConfigDict(extra="forbid")

    domain: str | None = None
    """Unless set, one set has to cover in all of them."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """The largest gap that counts as covered. The spec's `recommend.threshold`, or 0.02, unless set."""
    cost: list[str] = Field(default_factory=list)
    """`GENERATOR=NUMBER`, once for each generator, in any one unit. It overrides the spec's `recommend.cost`."""
    usd_per_gpu_hour: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """Turns local generators' seconds into dollars, to compare them with providers'."""


Asked = Annotated[RecommendationQuery, Query()]


@router.get("")
def read_recommendation(service: TheService, experiment_id: Id, query: Asked) -> Recommendation:
    """The cheapest set of generators whose detectors cover all of them."""
    raise NotImplementedError


@router.post("", status_code=202)
def submit_follow_up(
    service: TheService,
    caller: Member,
    experiment_id: Id,
    query: Asked,
    response: Response,
    idempotency_key: Annotated[str | None, Header(pattern=r"^[ -~]{1,200}$")] = None,
) -> ExperimentView:
    """Submit the same spec with the recommended mix and the full mix. All else is reused."""
    raise NotImplementedError


@router.get("/frontier.{format}", response_class=Response)
def read_frontier(
    service: TheService, experiment_id: Id, format: Literal["svg", "png", "pdf"], query: Asked
) -> Response:
    """Cost against worst gap."""
    raise NotImplementedError
