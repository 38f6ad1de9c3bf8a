"""From finished matrices and costs to a recommendation, with the reasons to doubt it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from accgap.shared.analysis.coverage import GapTable, only_cover_themselves, only_covered_by_themselves
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.frontier import SOLVER_SECONDS, CoverSearch
from accgap.shared.analysis.recommendation import Choice, Costs, Coverage, Recommendation

_ON_TEST = (
    "The set was chosen on the test split, since not every generator has dev scores. That flatters it: the "
    "choice favours gaps that are small there by luck, and its mix is then tested on the same texts. "
    "To choose on dev, give each domain a dev split and add `recommend: {}` to the spec."
)


@dataclass(frozen=True)
class Question:
    domains: list[str]
    split: Literal["dev", "test"]
    threshold: float

    def answer(self, status: str, summary: str, **found: Any) -> Recommendation:
        return Recommendation.model_validate({**vars(self), "status": status, "summary": summary, **found})


def recommend(
    question: Question, evaluations: Mapping[str, Evaluation], costs: Costs, *, with_frontier: bool = True
) -> Recommendation:
    table = GapTable(evaluations, list(costs.generators))
    known = {"costs": costs, "unjudged": table.unjudged}
    if not table.targets:
        summary = f"No detector beats chance on the {question.split} split; train longer, or on more texts."
        return question.answer("learned_nothing", summary, **known)
    search = CoverSearch(table.gaps, costs.generators)
    try:
        choice = search.cheapest(question.threshold)
    except TimeoutError:
        summary = (
            f"No set could be proved the cheapest in {SOLVER_SECONDS} s; "
            "try another threshold, one domain, or costs that differ."
        )
        return question.answer("timed_out", summary, **known)
    coverage = table.coverage(choice.generators, question.threshold)
    warnings, frontier = list(_warnings(question, table, coverage)), []
    try:
        frontier = search.frontier() if with_frontier else []
    except TimeoutError:
        warnings.append(f"The frontier took over {SOLVER_SECONDS} s and is left out. The set itself is exact.")
    return question.answer(
        "ready",
        _summary(question, choice, costs, table),
        **known,
        recommended=choice,
        coverage=coverage,
        only_cover_themselves=only_cover_themselves(coverage),
        only_covered_by_themselves=only_covered_by_themselves(coverage),
        frontier=frontier,
        warnings=warnings,
    )


def _summary(question: Question, choice: Choice, costs: Costs, table: GapTable) -> str:
    size = f"{len(choice.generators)} of {len(costs.generators)} generators"
    cost = "" if costs.basis == "count" else f", at {choice.cost:,.10g} of {costs.total:,.10g} ({costs.unit})"
    covered = "every generator that can be judged" if table.unjudged else "every generator"
    return (
        f"Train on {', '.join(choice.generators)}: {size}{cost}. On the {question.split} split, their "
        f"detectors cover {covered} within a gap of {100 * question.threshold:g}%. {costs.explanation}"
    )


def _warnings(question: Question, table: GapTable, coverage: list[Coverage]) -> Iterator[str]:
    if question.split == "test":
        yield _ON_TEST
    for failed in table.unjudged:
        yield (
            f"In {failed.domain}, the detector of {failed.generator} learned nothing ({failed.reason}). "
            "It covers nobody there, and whether the set covers it is unknown."
        )
    unsure = [
        target
        for target in coverage
        if target.by != target.generator and (target.gap.high is None or target.gap.high > question.threshold)
    ]
    if unsure:
        yield (
            f"The {question.split} split is too small to show that {len(unsure)} of the {len(coverage)} gaps "
            "are within the threshold: their 95% intervals reach past it. The follow-up tests the mix."
        )
