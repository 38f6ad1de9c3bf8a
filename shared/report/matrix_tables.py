"""The tables of one Acc-Gap matrix: a domain's, a baseline's, or the one across domains."""

from itertools import permutations
from typing import Literal

from accgap.shared.analysis.results import TEST_LABELS, AccGap, Estimate
from accgap.shared.report.formats import Cell, Marked, PValue, Table
from accgap.shared.report.marks import failed_note, label, recipe_marks, row_title


def coverage(acc_gap: AccGap) -> list[str]:
    return [f"Intervals cover {acc_gap.intervals_cover}."]


def matrix_table(acc_gap: AccGap, value: Literal["gap", "accuracy"]) -> Table:
    names = [label(name, acc_gap.learned_nothing) for name in acc_gap.names]
    marks, notes = recipe_marks(acc_gap.recipes)
    rows: list[list[Cell]] = [
        [name, *map(Marked, cells, row_marks)]
        for name, cells, row_marks in zip(names, getattr(acc_gap, value), marks, strict=True)
    ]
    title = "Acc-Gap" if value == "gap" else "Accuracy"
    detector = (
        "the detector trained" if acc_gap.baseline is None else f"the baseline {acc_gap.baseline}, fitted"
    )
    return Table(
        f"{title} (%) of {detector} on each row's generator, tested on each column's.",
        [row_title(acc_gap), *names],
        rows,
        failed_note(acc_gap.learned_nothing) + notes,
    )


def significance_table(found: AccGap) -> Table:
    names = [label(name, found.learned_nothing) for name in found.names]
    rows: list[list[Cell]] = [
        [
            *(names[m], names[n], _gap_estimate(found, m, n), found.gap_mean[m][n]),
            *(
                PValue(found.p_below[m][n]),
                PValue(found.p_above[m][n]),
                found.verdict[m][n],
                found.recipes[m][n],
            ),
        ]
        for m, n in permutations(range(len(names)), 2)
    ]
    return Table(
        f"Each Acc-Gap (%) with its 95% interval, tested against {100 * found.threshold:g}% "
        f"by the {TEST_LABELS[found.test]}.",
        [row_title(found), "Tested on", "Gap", "Bootstrap mean", "p below", "p above", "Verdict", "Recipes"],
        rows,
        coverage(found) + failed_note(found.learned_nothing),
        frozenset({2}),
    )


def _gap_estimate(found: AccGap, m: int, n: int) -> Estimate | None:
    gap = found.gap[m][n]
    return None if gap is None else Estimate(value=gap, low=found.gap_low[m][n], high=found.gap_high[m][n])
