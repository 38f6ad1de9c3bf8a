"""The trained detectors, under the names that their experiments gave them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.api.findings import domain_results, domain_scores
from accgap.api.service import Service
from accgap.api.study import Study, open_study
from accgap.db import detections, experiments, stored
from accgap.db.models import Experiment, Job
from accgap.shared.analysis.metrics import measure
from accgap.shared.analysis.results import AnalysisOptions, Metrics
from accgap.shared.analysis.thresholds import fit_threshold
from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.detector_views import DEFAULT_FPR, DetectorDetail, DetectorView
from accgap.shared.plan.detection import Lineage, detector_id
from accgap.shared.plan.layout import DomainLayout
from accgap.shared.views import Page


def list_page(
    session: Session, experiment_id: str | None, cursor: str | None, limit: int
) -> Page[DetectorView]:
    """A cursor is an experiment's id and a place among its detectors."""
    if experiment_id is not None:
        experiments.get(session, experiment_id)
    newest, _, place = (cursor or "").partition("-")
    studies = select(Experiment.id).where(Experiment.kind == "study").order_by(Experiment.id.desc())
    studies = studies.where(Experiment.id == experiment_id) if experiment_id else studies
    studies = studies.where(Experiment.id <= newest) if cursor else studies
    items: list[DetectorView] = []
    for study in session.scalars(studies.limit(limit + 2)).all():
        start = int(place) if study == newest else 0
        for number, view in enumerate(_views(session, experiments.get(session, study))[start:], start):
            if len(items) == limit:
                return Page(items=items, next=f"{study}-{number}")
            items.append(view)
    return Page(items=items, next=None)


def describe(service: Service, short_id: str, experiment_id: str | None) -> DetectorDetail:
    with service.database.read() as session:
        job = detections.find_detector(session, short_id)
        view = _view_of(session, job, experiment_id or detections.newest_study_of(session, job))
        lineage = detections.lineage(session, job)
    training = lineage.trainings[0]
    with open_study(service, view.experiment) as study:
        corpus = study.outputs.get(lineage.corpus)
        human = study.read(lineage.human_scores.key, ["score"], SCORES_FILE)
        return DetectorDetail(
            **dict(view),
            revision=training.model.revision,
            training=training.settings,
            corpus=corpus.provenance.get("dataset") if corpus else None,
            text=study.summary_of(lineage.corpus).get("rule", {}),
            training_texts=_training_texts(study, view, lineage),
            results=_results(study, view),
            learned_nothing=_learned_nothing(study, view),
            threshold=None if human is None else fit_threshold(np.asarray(human["score"]), DEFAULT_FPR),
        )


def _view_of(session: Session, job: Job, experiment_id: str | None) -> DetectorView:
    views = _views(session, experiments.get(session, experiment_id)) if experiment_id else []
    for view in views:
        if view.id == detector_id(job.key):
            return view
    raise detections.no_such_detector(detector_id(job.key))


def _views(session: Session, experiment: Experiment) -> list[DetectorView]:
    places = list(_places(experiment))
    statuses = stored.statuses(session, [key for key, _ in places])
    model = experiment.spec["detector"]["model"]
    return [
        DetectorView(id=detector_id(key), experiment=experiment.id, model=model, status=statuses[key], **names)
        for key, names in places
    ]


def _places(experiment: Experiment) -> Iterator[tuple[str, dict[str, object]]]:
    for domain, layout in experiment.layout.items():
        for name, detector in DomainLayout.model_validate(layout).detectors.items():
            names = {"domain": domain, "name": name, "kind": detector.kind, "generators": detector.generators}
            for seed, key in zip(experiment.spec["detector"]["seeds"], detector.made_by, strict=True):
                yield key, {**names, "seed": seed}


def _training_texts(study: Study, view: DetectorView, lineage: Lineage) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for key, job in lineage.jobs.items():
        if job.params.kind == "train":
            counts.update(study.summary_of(key).get("texts", {}))
    texts = study.domains[view.domain].texts
    return {name: counts[texts[name]] for name in view.generators if texts[name] in counts}


def _learned_nothing(study: Study, view: DetectorView) -> str | None:
    fewest = AnalysisOptions(resamples=100)  # the mark does not depend on them
    found = domain_results(study, view.domain, fewest, baselines=())
    if view.kind == "generator":
        return found.acc_gap.learned_nothing.get(view.name)
    return found.detectors[view.name].learned_nothing


def _results(study: Study, view: DetectorView) -> dict[str, Metrics[float | None]]:
    layout = study.domains[view.domain]
    alone = DomainLayout(
        corpus=layout.corpus, texts=layout.texts, detectors={view.name: layout.detectors[view.name]}
    )
    scores = domain_scores(study, alone, "test")
    found, seed = scores.detectors[view.name], [scores.seeds.index(view.seed)]
    if found.human is None:
        return {}
    return {
        name: measure(found.human[seed][:, scores.texts[name].counterparts], machine[seed], DEFAULT_FPR)
        for name, machine in found.machine.items()
    }
