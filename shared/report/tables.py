"""The paper's tables, and the numbers behind them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Literal

from accgap.shared.analysis.facts import Cue
from accgap.shared.analysis.results import AccGap, DetectorResults, DomainResults, Results
from accgap.shared.errors import InputError, NotFoundError
from accgap.shared.report.formats import WRITERS, Cell, Score, Table, TableFormat, to_csv
from accgap.shared.report.marks import combined_kinds, failed_detectors, failed_note, label
from accgap.shared.report.matrix_tables import coverage, matrix_table, significance_table
from accgap.shared.report.selection import check_baseline, choose, choose_domains, choose_transfer

WITH_EVERY_BASELINE = ("detectors", "baselines", "metrics")
_OF_A_BASELINE = ("acc-gap", "accuracy", "significance")
_METRIC_TITLES = {
    "accuracy": "Accuracy",
    "accuracy_sd": "Seed SD",
    "auroc": "AUROC",
    "f1": "F1",
    "human_recall": "Human recall",
    "machine_recall": "Machine recall",
    "tpr": "TPR",
    "fpr": "FPR achieved",
}


def matrix_csv(acc_gap: AccGap, value: Literal["gap", "accuracy"]) -> str:
    return to_csv(matrix_table(acc_gap, value))


def render_table(
    results: Results, name: str, format: TableFormat, domain: str | None, baseline: str | None = None
) -> str:
    """With no domain named, the tables of all of them are stacked."""
    choose({**TABLES, **TRANSFER_TABLES}, name, "table")
    check_baseline(baseline, name, _OF_A_BASELINE)
    if name in TRANSFER_TABLES:
        return WRITERS[format](TRANSFER_TABLES[name](choose_transfer(results, domain)))
    tables = {key: TABLES[name](found) for key, found in choose_domains(results, domain, baseline).items()}
    filled = {key: table for key, table in tables.items() if table.rows}
    if not filled:
        raise NotFoundError(f"this experiment has no data for the table {name!r}")
    return WRITERS[format](_stack(filled) if len(tables) > 1 else next(iter(filled.values())))


def _stack(tables: dict[str, Table]) -> Table:
    first = next(iter(tables.values()))
    if any(table.header != first.header for table in tables.values()):
        raise InputError(f"the domains' columns differ; name one of: {', '.join(tables)}", field="domain")
    return replace(
        first,
        header=["Domain", *first.header],
        rows=[[domain, *row] for domain, table in tables.items() for row in table.rows],
        notes=list(dict.fromkeys(note for table in tables.values() for note in table.notes)),
        intervals=frozenset(column + 1 for column in first.intervals),
    )


def _pairs(domain: DomainResults) -> Table:
    rows: list[list[Cell]] = [
        [
            *(label(name, pair.learned_nothing) for name in (pair.medium, pair.large)),
            *(pair.medium_to_large, pair.large_to_medium, pair.difference, pair.recipes),
        ]
        for pair in domain.pairs
    ]
    return Table(
        "Acc-Gap (%) from the medium to the large generator and back, with 95% intervals. "
        "A positive difference favours training on the medium one.",
        ["Medium", "Large", "Medium to large", "Large to medium", "Difference", "Recipes"],
        rows,
        coverage(domain.acc_gap)
        + failed_note([name for pair in domain.pairs for name in pair.learned_nothing]),
        frozenset({2, 3, 4}),
    )


def _detectors(domain: DomainResults) -> Table:
    """Laid out as in the paper: a column per detector, then one for each mix's change from the full mix."""
    generators, failed = domain.acc_gap.generators, failed_detectors(domain)
    header, intervals = ["Tested on"], set()
    columns: list[list[Cell]] = [["Average", "Worst case", *generators, "Texts per generator"]]
    for name, found in domain.detectors.items():
        header.append(label(name, failed))
        columns.append([found.average, found.worst, *found.accuracy.values(), _texts_per_generator(found)])
        if found.change and found.kind == "mix":
            intervals.add(len(header))
            header.append(f"{name} change")
            columns.append([found.change.average, found.change.worst, *found.change.accuracy.values(), None])
    change_note = f"A change is from the full mix ({domain.full_mix}), with its 95% interval."
    notes = [change_note, *coverage(domain.acc_gap)] if intervals else []
    return Table(
        f"Accuracy (%) of the {combined_kinds(domain)}.",
        header,
        list(zip(*columns, strict=True)) if domain.detectors else [],
        notes + failed_note(failed & set(domain.detectors)),
        frozenset(intervals),
    )


def _baselines(domain: DomainResults) -> Table:
    generators, failed = domain.acc_gap.generators, failed_detectors(domain)
    rows: list[list[Cell]] = [
        [
            *(label(name, failed), found.method),
            *((Score(fit.threshold), fit.direction, fit.pairs) if (fit := found.fit) else (None,) * 3),
            sum(found.unscored.values()),
            *domain.detectors[name].auroc.values(),
        ]
        for name, found in domain.baselines.items()
    ]
    return Table(
        "Each baseline's threshold from the full mix's training set, and its AUROC (%) on each generator.",
        ["Baseline", "Method", "Threshold", "Direction", "Pairs fitted on", "Test pairs unscored", *generators],
        rows,
        [
            "A baseline says machine where its score times the direction is above the threshold.",
            *failed_note(failed & set(domain.baselines)),
        ],
    )


def _texts_per_generator(detector: DetectorResults) -> Cell:
    if not detector.texts:
        return None
    fewest, most = min(detector.texts.values()), max(detector.texts.values())
    return fewest if fewest == most else f"{fewest} to {most}"


def _metrics(domain: DomainResults) -> Table:
    generators, failed = domain.acc_gap.generators, failed_detectors(domain)
    single: list[list[Cell]] = [
        [label(trained, failed), tested, *(getattr(domain.acc_gap, key)[m][n] for key in _METRIC_TITLES)]
        for (m, trained), (n, tested) in product(enumerate(generators), repeat=2)
    ]
    combined: list[list[Cell]] = [
        [label(name, failed), tested, *(getattr(found, key)[tested] for key in _METRIC_TITLES)]
        for (name, found), tested in product(domain.detectors.items(), generators)
    ]
    return Table(
        "Every detector on every generator (%), with machine as the positive class.",
        ["Detector", "Tested on", *_METRIC_TITLES.values()],
        single + combined,
        ["TPR is missing where the test set is too small for the requested FPR.", *failed_note(failed)],
    )


def _audit(domain: DomainResults) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            found.raw,
            found.clean,
            "yes" if found.flagged else "no",
            *map(_cues, (found.raw_cues, found.clean_cues)),
        ]
        for name, found in domain.audit.items()
    ]
    return Table(
        "Accuracy (%) of a classifier that sees only formatting and length. Chance is 50.",
        ["Generator", "Raw", "As detectors see it", "Flagged", "Raw cues", "Remaining cues"],
        rows,
    )


def _cues(cues: list[Cue]) -> str:
    return "; ".join(f"{cue.name} (human {cue.human:.3g}, machine {cue.machine:.3g})" for cue in cues)


TABLES: dict[str, Callable[[DomainResults], Table]] = {
    "acc-gap": lambda domain: matrix_table(domain.acc_gap, "gap"),
    "accuracy": lambda domain: matrix_table(domain.acc_gap, "accuracy"),
    "pairs": _pairs,
    "detectors": _detectors,
    "baselines": _baselines,
    "significance": lambda domain: significance_table(domain.acc_gap),
    "metrics": _metrics,
    "audit": _audit,
}
TRANSFER_TABLES: dict[str, Callable[[AccGap], Table]] = {
    "transfer": lambda found: matrix_table(found, "gap"),
    "transfer-accuracy": lambda found: matrix_table(found, "accuracy"),
    "transfer-significance": significance_table,
}
