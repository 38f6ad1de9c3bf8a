"""Which generators to train on."""

from collections.abc import Mapping

from accgap.client.exports import format_of
from accgap.client.local_spec import AnyPath
from accgap.client.transport import Query, Transport, route
from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.views import ExperimentView


class ExperimentRecommendation:
    """A recommendation, and what can be done with it."""

    def __init__(
        self, transport: Transport, experiment_id: str, options: Query, cost: Mapping[str, float]
    ) -> None:
        self._transport, self._route = transport, route("experiments", experiment_id, "recommendation")
        self._query = {**options, "cost": [f"{name}={number}" for name, number in cost.items()]}
        self.raw = Recommendation(**transport.json("GET", self._route, self._query))

    def __repr__(self) -> str:
        return "\n! ".join([self.raw.summary, *self.raw.warnings])

    def submit(self) -> ExperimentView:
        """The same study with the recommended mix and the full mix. All else is reused."""
        return ExperimentView(**self._transport.json("POST", self._route, self._query))

    def save_frontier(self, path: AnyPath) -> None:
        """Cost against worst gap: as SVG, PNG or PDF, by the path's ending."""
        self._transport.save(f"{self._route}/frontier.{format_of(path, 'figures')}", self._query, path)
