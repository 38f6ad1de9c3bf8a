"""Which generators to train on."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import ConfigDict, Field

from accgap.api.files import file_of
from accgap.api.parameters import Id, IdempotencyKey
from accgap.api.recommending import recommendation
from accgap.api.routes import experiments
from accgap.api.service import Member, TheService
from accgap.api.study import open_study
from accgap.api.submitting import submit_spec
from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.analysis.results import Documented
from accgap.shared.errors import ConflictError, InputError, NotFoundError
from accgap.shared.plan.follow_up import follow_up
from accgap.shared.plan.mixes import check_generator_names
from accgap.shared.report.canvas import render
from accgap.shared.report.recommendation import frontier_panels
from accgap.shared.spec.experiment import MAX_GENERATORS, Recommend, Spec
from accgap.shared.spec.loading import validate
from accgap.shared.views import ExperimentView

router = APIRouter(prefix="/experiments/{experiment_id}/recommendation", tags=["results"])


class RecommendationQuery(Documented):
    model_config = ConfigDict(extra="forbid")

    domain: str | None = None
    """Unless set, one set has to cover in all of them."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """The largest gap that counts as covered. The spec's `recommend.threshold`, or 0.02, unless set."""
    cost: list[str] = Field(default_factory=list, max_length=MAX_GENERATORS)
    """`GENERATOR=NUMBER`, once for each generator, in any one unit. It overrides `recommend.cost`."""
    usd_per_gpu_hour: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """Turns local generators' seconds into dollars, to compare them with providers'."""

    def settings(self, spec: Spec) -> Recommend:
        """The spec's `recommend`, with whatever the request gives in its place."""
        values: dict[str, Any] = (spec.recommend or Recommend()).model_dump()
        values |= self.model_dump(include={"threshold", "usd_per_gpu_hour"}, exclude_none=True)
        if self.cost:
            values["cost"] = (values["cost"] or {}) | self._costs(spec)
        return validate(Recommend, values)

    def _costs(self, spec: Spec) -> dict[str, str]:
        costs = {name: number for name, _, number in (entry.rpartition("=") for entry in self.cost)}
        if "" in costs or len(costs) < len(self.cost):
            raise InputError("give `GENERATOR=NUMBER`, once for each generator", field="cost")
        check_generator_names(spec, costs, "cost")
        return costs


Asked = Annotated[RecommendationQuery, Query()]


@router.get("")
def read_recommendation(service: TheService, experiment_id: Id, query: Asked) -> Recommendation:
    """The cheapest set of generators whose detectors cover all of them."""
    with open_study(service, experiment_id) as study:
        return recommendation(service, study, query.settings(study.spec), query.domain)


@router.post("", status_code=202)
def submit_follow_up(
    service: TheService,
    caller: Member,
    experiment_id: Id,
    query: Asked,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> ExperimentView:
    """Submit the same spec with the recommended mix and the full mix. All else is reused."""
    with open_study(service, experiment_id) as study:
        asked = query.settings(study.spec)
        found = recommendation(service, study, asked, query.domain, with_frontier=False)
    if found.recommended is None:
        raise ConflictError(f"there is no recommended set to test. {found.summary}")
    spec = follow_up(study.spec, found.recommended.generators, asked)
    submitted = submit_spec(service, caller.name, spec, idempotency_key=idempotency_key)
    response.headers["Location"] = f"/v1/experiments/{submitted}"
    return experiments.read(service, submitted)


@router.get("/frontier.{format}", response_class=Response)
def read_frontier(
    service: TheService, experiment_id: Id, format: Literal["svg", "png", "pdf"], query: Asked
) -> Response:
    """Cost against worst gap."""
    found = read_recommendation(service, experiment_id, query)
    if not (panels := frontier_panels(found)):
        reason = "It could not be solved exactly in time." if found.recommended else found.summary
        raise NotFoundError(f"there is no frontier to draw. {reason}")
    return file_of(render(tuple(panels), format), format)
