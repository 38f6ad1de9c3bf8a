"""Gathering the scores and costs that a recommendation is made from."""

from collections.abc import Collection
from typing import Literal

from accgap.api.facts import domain_facts
from accgap.api.findings import domain_scores
from accgap.api.service import Service
from accgap.api.spending import spent_on
from accgap.api.study import Study
from accgap.shared.analysis.costs import given_costs, measured_costs
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.analysis.recommending import Question, recommend
from accgap.shared.analysis.results import AnalysisOptions
from accgap.shared.plan.layout import DomainLayout
from accgap.shared.spec.experiment import Recommend

Split = Literal["dev", "test"]


def recommendation(
    service: Service, study: Study, asked: Recommend, domain: str | None, *, with_frontier: bool = True
) -> Recommendation:
    layouts = {name: _generators_only(layout) for name, layout in study.domains_named(domain).items()}
    names = [name for name in study.spec.generators if any(name in each.texts for each in layouts.values())]
    given = None if asked.cost is None else given_costs(asked.cost, names)
    split: Split = "dev" if all(_has_dev(study, layout) for layout in layouts.values()) else "test"
    question = Question(list(layouts), split, asked.threshold)
    jobs = _jobs_needed(layouts.values(), split)
    if left := len(jobs - study.outputs.keys()):
        summary = (
            f"The {split} matrix is unfinished: {left:,} of its {len(jobs):,} jobs have no result. "
            f"The experiment's status is {study.summary.status}."
        )
        return question.answer("unfinished", summary)
    costs = given or measured_costs(
        {name: spent_on(service, study, layouts.values(), name) for name in names}, asked.usd_per_gpu_hour
    )
    evaluations = {
        name: Evaluation(domain_scores(study, layout, split), domain_facts(study, layout), AnalysisOptions())
        for name, layout in layouts.items()
    }
    return recommend(question, evaluations, costs, with_frontier=with_frontier)


def for_report(service: Service, study: Study, domain: str | None) -> Recommendation | None:
    asked = study.spec.recommend
    return recommendation(service, study, asked, domain) if asked else None


def _generators_only(layout: DomainLayout) -> DomainLayout:
    """Mixes and baselines play no part, so the answer need not wait for them."""
    detectors = {name: layout.detectors[name] for name in layout.texts}
    return DomainLayout(corpus=layout.corpus, texts=layout.texts, detectors=detectors)


def _has_dev(study: Study, layout: DomainLayout) -> bool:
    planned = all(detector.dev_scores for detector in layout.detectors.values())
    collected = [summary for key in layout.texts.values() if (summary := study.summary_of(key))]
    return planned and all(summary["pairs"]["dev"] for summary in collected)


def _jobs_needed(layouts: Collection[DomainLayout], split: Split) -> set[str]:
    texts = {key for layout in layouts for key in layout.all_texts.values()}
    return texts | {
        key
        for layout in layouts
        for detector in layout.detectors.values()
        for keys in (detector.dev_scores if split == "dev" else detector.scores).values()
        for key in keys
    }
