"""The trained detectors, under the names that their experiments gave them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.api.facts import domain_facts
from accgap.api.findings import domain_scores
from accgap.api.service import Service
from accgap.api.study import Study, open_study
from accgap.db import detections, experiments, stored
from accgap.db.models import Experiment, Job
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.metrics import measure
from accgap.shared.analysis.results import AnalysisOptions, Metrics
from accgap.shared.analysis.scores import DomainScores
from accgap.shared.analysis.thresholds import fit_threshold
from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.detector_views import DEFAULT_FPR, DetectorDetail, DetectorView
from accgap.shared.errors import NotFoundError, UnavailableError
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
        corpus, scores = study.outputs.get(lineage.corpus), _own_scores(study, view)
        human = study.read(lineage.human_scores.key, ["score"], SCORES_FILE)
        return DetectorDetail(
            **dict(view),
            revision=training.model.revision,
            training=training.settings,
            corpus=corpus.provenance.get("dataset") if corpus else None,
            text=study.summary_of(lineage.corpus).get("rule", {}),
            training_texts=_training_texts(study, view, lineage),
            results=_results(view, scores),
            learned_nothing=_learned_nothing(study, view, scores),
            threshold=None if human is None else fit_threshold(np.asarray(human["score"]), DEFAULT_FPR),
        )


def learned_nothing(service: Service, short_id: str) -> str | None:
    """Its newest study's mark, which is kept once final, as every detection's answer carries it."""
    if short_id in service.marks:
        return service.marks[short_id]
    try:
        with service.database.read() as session:
            job = detections.find_detector(session, short_id)
            view = _view_of(session, job, detections.newest_study_of(session, job))
        with open_study(service, view.experiment) as study:
            mark = _learned_nothing(study, view, _own_scores(study, view))
    except (NotFoundError, UnavailableError):  # its study was deleted, or is being scored again
        return None
    tests = study.domains[view.domain].detectors[view.name].scores.values()
    if all(key in study.outputs for seeds in tests for key in seeds):
        service.marks[short_id] = mark
    return mark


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


def _learned_nothing(study: Study, view: DetectorView, scores: DomainScores) -> str | None:
    fewest = AnalysisOptions(resamples=100)  # the mark does not depend on them
    facts = domain_facts(study, study.domains[view.domain])
    return Evaluation(scores, facts, fewest).learned_nothing.get(view.name)


def _own_scores(study: Study, view: DetectorView) -> DomainScores:
    layout = study.domains[view.domain]
    alone = DomainLayout(
        corpus=layout.corpus, texts=layout.texts, detectors={view.name: layout.detectors[view.name]}
    )
    return domain_scores(study, alone, "test")


def _results(view: DetectorView, scores: DomainScores) -> dict[str, Metrics[float | None]]:
    found, seed = scores.detectors[view.name], [scores.seeds.index(view.seed)]
    if found.human is None:
        return {}
    return {
        name: measure(found.human[seed][:, scores.texts[name].counterparts], machine[seed], DEFAULT_FPR)
        for name, machine in found.machine.items()
    }
