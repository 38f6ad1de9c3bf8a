"""The Acc-Gap matrix, and the medium-large pairs of the paper's Table 1."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from accgap.shared.analysis import significance
from accgap.shared.analysis.bootstrap import estimate
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.results import AccGap, AnalysisOptions, Metrics, PairResults, Verdict

Value = TypeVar("Value")


class _GapCell(NamedTuple):
    gap: float | None = None
    gap_low: float | None = None
    gap_high: float | None = None
    gap_mean: float | None = None
    p_below: float | None = None
    p_above: float | None = None
    verdict: Verdict | None = None


GRIDS = (*Metrics.model_fields, *_GapCell._fields, "recipes")


def matrix(evaluation: Evaluation, options: AnalysisOptions, rows: list[str] | None = None) -> AccGap:
    """With `rows`, of those detectors in place of the generators' own."""
    names, one_seed = evaluation.generators, len(evaluation.scores.seeds) == 1

    def grid(cell: Callable[[str, str], Value]) -> list[list[Value]]:
        return [[cell(m, n) for n in names] for m in rows or names]

    gaps = grid(partial(_gap_cell, evaluation, options))
    return AccGap.model_validate(
        {
            **{key: grid(partial(evaluation.metric, key)) for key in Metrics.model_fields},
            **{key: [[getattr(cell, key) for cell in row] for row in gaps] for key in _GapCell._fields},
            "generators": names,
            "intervals_cover": "test sampling only" if one_seed else "test sampling and training seeds",
            "test": options.test,
            "threshold": options.threshold,
            "recipes": grid(evaluation.recipes),
            "learned_nothing": {n: why for n, why in evaluation.learned_nothing.items() if n in names},
        }
    )


def _gap_cell(evaluation: Evaluation, options: AnalysisOptions, m: str, n: str) -> _GapCell:
    series = evaluation.acc_gap(m, n)
    if series is None:
        return _GapCell()
    gap = estimate(series)
    mean = None if gap.low is None else float(significance.replicates(series, options.test).mean())
    if evaluation.testable_gap(m, n) is None:
        return _GapCell(gap.value, gap.low, gap.high, mean, verdict=None if m == n else "undecided")
    below = significance.p_below(series, options.threshold, options.test)
    above = significance.p_above(series, options.threshold, options.test)
    return _GapCell(gap.value, gap.low, gap.high, mean, below, above, significance.verdict(below, above))


def compare_pair(evaluation: Evaluation, medium: str, large: str) -> PairResults:
    up, down = evaluation.acc_gap(medium, large), evaluation.acc_gap(large, medium)
    return PairResults(
        medium=medium,
        large=large,
        medium_to_large=None if up is None else estimate(up),
        large_to_medium=None if down is None else estimate(down),
        difference=None if up is None or down is None else estimate(down - up),
        learned_nothing=[name for name in (medium, large) if name in evaluation.learned_nothing],
        recipes=evaluation.recipes(medium, large),
    )
