"""The REST API, as methods."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from accgap.client import uploads, waiting
from accgap.client.detectors import Detectors
from accgap.client.discovery import FindEmbedded, open_transport, running_service
from accgap.client.exports import Exports
from accgap.client.local_spec import AnyPath, LocalSpec
from accgap.client.pool import Pool
from accgap.client.recommendations import ExperimentRecommendation
from accgap.client.references import Reference, id_of
from accgap.client.transport import route, without_none
from accgap.shared.importing.upload import ImportOptions
from accgap.shared.spec.experiment import Spec
from accgap.shared.spec.loading import validate
from accgap.shared.views import (
    CallerView,
    DatasetView,
    ExperimentSummary,
    ExperimentView,
    JobStatus,
    JobView,
    PlanView,
)

if TYPE_CHECKING:
    import pandas as pd

    from accgap.client.results import ExperimentResults

AnySpec = AnyPath | Mapping[str, Any] | Spec | LocalSpec


class Client:
    """With no arguments it uses ACCGAP_URL and ACCGAP_TOKEN, or else the embedded service that is running."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: int = 5,
        embedded: FindEmbedded = running_service,
    ) -> None:
        self._transport = open_transport(url, token, retries, embedded)
        self.detectors = Detectors(self._transport)
        self.pool = Pool(self._transport)

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def me(self) -> CallerView:
        return CallerView(**self._transport.json("GET", "/me"))

    def upload(self, data: "AnyPath | pd.DataFrame", **options: Any) -> DatasetView:
        """A file, a folder or a frame. `options` say how to read it, as `text_field` and `human_label` do."""
        checked = validate(ImportOptions, options)
        with uploads.as_path(data) as path:
            return uploads.upload(self._transport, path, checked)

    def datasets(self, limit: int | None = None) -> list[DatasetView]:
        """Newest first."""
        return [DatasetView(**found) for found in islice(self._transport.pages("/datasets"), limit)]

    def dataset(self, dataset: Reference) -> DatasetView:
        return DatasetView(**self._transport.json("GET", route("datasets", id_of(dataset))))

    def delete_dataset(self, dataset: Reference) -> None:
        self._transport.delete(route("datasets", id_of(dataset)))

    def plan(self, spec: AnySpec) -> PlanView:
        """Counts a spec's jobs, time and dollars. Nothing runs, though its `path`s are uploaded."""
        return PlanView(**self._transport.json("POST", "/experiments/plan", json=self._uploaded(spec)))

    def submit(self, spec: AnySpec, *, priority: int = 0, resume: bool = False) -> ExperimentView:
        """With `resume`, your unfinished experiment of the same spec goes on, if there is one."""
        query = {"priority": priority, "resume": resume}
        return ExperimentView(**self._transport.json("POST", "/experiments", query, json=self._uploaded(spec)))

    def experiments(self, limit: int | None = 20) -> list[ExperimentSummary]:
        """Newest first."""
        found = self._transport.pages("/experiments", {"limit": min(limit or 200, 200)})
        return [ExperimentSummary(**experiment) for experiment in islice(found, limit)]

    def experiment(self, experiment: Reference, *, wait: float = 0) -> ExperimentView:
        """The answer is held until the experiment is over, for up to `wait` seconds."""
        return ExperimentView(**self._transport.json("GET", _route(experiment), {"wait": wait or None}))

    def watch(self, experiment: Reference, timeout: float | None = None) -> Iterator[ExperimentView]:
        """Its state about once a second, until it is over or out of budget."""
        return waiting.polls(lambda wait: self.experiment(experiment, wait=wait), timeout)

    def wait(
        self, experiment: Reference, *, timeout: float | None = None, progress: bool = True
    ) -> ExperimentView:
        """Raises `ExperimentFailedError` unless it succeeds. An interrupt or a timeout leaves it running."""
        states = self.watch(experiment, timeout)
        [last] = deque(waiting.with_bar(states) if progress else states, maxlen=1)
        return waiting.require_success(last)

    def cancel(self, experiment: Reference) -> ExperimentView:
        return ExperimentView(**self._transport.json("POST", _route(experiment, "cancel")))

    def retry(self, experiment: Reference) -> ExperimentView:
        return ExperimentView(**self._transport.json("POST", _route(experiment, "retry")))

    def change(
        self, experiment: Reference, *, budget_usd: float | None = None, priority: int | None = None
    ) -> ExperimentView:
        changes = {"budget": None if budget_usd is None else {"usd": budget_usd}, "priority": priority}
        return ExperimentView(**self._transport.json("PATCH", _route(experiment), json=without_none(changes)))

    def delete(self, experiment: Reference) -> None:
        """With the texts, detectors and scores that no other experiment needs."""
        self._transport.delete(_route(experiment))

    def jobs(self, experiment: Reference, status: JobStatus | None = None) -> list[JobView]:
        return [JobView(**job) for job in self._transport.pages(_route(experiment, "jobs"), {"status": status})]

    def logs(self, job: int | JobView) -> str:
        job_id = job.id if isinstance(job, JobView) else job
        return self._transport.read("GET", route("jobs", job_id, "logs")).decode()

    def results(self, experiment: Reference, **options: Any) -> "ExperimentResults":
        """As they stand now. `options` are those of the analysis, such as `test` and `threshold`."""
        from accgap.client.results import ExperimentResults  # pandas is slow to import

        return ExperimentResults(self.exports(experiment, **options))

    def exports(self, experiment: Reference, **options: Any) -> Exports:
        return Exports(self._transport, id_of(experiment), options)

    def recommend(
        self, experiment: Reference, cost: Mapping[str, float] | None = None, **options: Any
    ) -> ExperimentRecommendation:
        """`options` are `domain`, `threshold` and `usd_per_gpu_hour`."""
        return ExperimentRecommendation(self._transport, id_of(experiment), options, cost or {})

    def _uploaded(self, spec: AnySpec) -> dict[str, Any]:
        def upload(path: Path, options: ImportOptions) -> str:
            return uploads.upload(self._transport, path, options).id

        return (spec if isinstance(spec, LocalSpec) else LocalSpec(spec)).with_uploads(upload)


def _route(experiment: Reference, *parts: str) -> str:
    return route("experiments", id_of(experiment), *parts)
