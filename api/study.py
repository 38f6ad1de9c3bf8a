"""An experiment's finished jobs, under the names in its spec."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from accgap.api.service import Service
from accgap.db import experiments, status, stored
from accgap.shared.artifacts.outputs import SCORES_FILE, TEXTS_FILE, Output
from accgap.shared.artifacts.store import ArtifactLostError, ArtifactStore
from accgap.shared.artifacts.tables import in_split, read_table
from accgap.shared.errors import AccgapError, InputError, NotFoundError, UnavailableError
from accgap.shared.plan.layout import DomainLayout
from accgap.shared.spec.base import Split
from accgap.shared.spec.experiment import Spec
from accgap.shared.views import ExperimentSummary


@dataclass(frozen=True)
class Study:
    summary: ExperimentSummary
    spec: Spec
    domains: dict[str, DomainLayout]
    outputs: dict[str, Output]
    store: ArtifactStore

    def read(self, key: str, columns: list[str] | None, name: str = TEXTS_FILE) -> pa.Table | None:
        """None while the job is unfinished."""
        output = self.outputs.get(key)
        return read_table(self.store, output.artifact, name, columns) if output else None

    def scores_of(self, key: str, texts: pa.Table) -> pa.Table:
        """A finished job's scores, a row for each of `texts`."""
        scores = self.read(key, None, SCORES_FILE)
        if scores is None or not scores["source_id"].equals(texts["source_id"]):
            raise AccgapError(f"the scores of job {key} are not those of its texts")
        return scores

    def texts_in(self, layout: DomainLayout, split: Split) -> dict[str, pa.Table]:
        """The ids and groups of the texts that exist so far, by `human` and generator."""
        if layout.corpus not in self.outputs:
            return {}
        return {
            name: in_split(texts, split)
            for name, key in layout.all_texts.items()
            if (texts := self.read(key, ["source_id", "split", "group"])) is not None
        }

    def summary_of(self, key: str) -> dict[str, Any]:
        """Empty while the job is unfinished."""
        return self.outputs[key].summary if key in self.outputs else {}

    def domains_named(self, domain: str | None) -> dict[str, DomainLayout]:
        """All of them for None."""
        if domain is not None and domain not in self.domains:
            raise NotFoundError(f"there is no domain `{domain}`; choose from {', '.join(self.domains)}")
        return self.domains if domain is None else {domain: self.domains[domain]}

    def one_domain(self, domain: str | None) -> str:
        names = list(self.domains_named(domain))
        if len(names) > 1:
            raise InputError(f"the experiment has several; choose from {', '.join(names)}", field="domain")
        return names[0]


@contextmanager
def open_study(service: Service, experiment_id: str) -> Iterator[Study]:
    with service.database.read() as session:
        experiment = experiments.get(session, experiment_id)
        summary = status.summarise(session, experiment)
        domains = {name: DomainLayout.model_validate(layout) for name, layout in experiment.layout.items()}
        outputs = stored.outputs(session, experiment_id)
        study = Study(summary, Spec.model_validate(experiment.spec), domains, outputs, service.store)
    try:
        yield study
    except ArtifactLostError as error:
        service.remake(error.artifact)
        raise UnavailableError(
            f"{error}, and is being made again; ask again when the experiment is done"
        ) from None
