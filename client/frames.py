"""Results as pandas frames. Values are fractions, and whatever is unfinished is NaN."""

from itertools import product

import pandas as pd

from accgap.shared.analysis.results import AccGap, DetectorResults, DomainResults, Metrics, Transfer
from accgap.shared.report.selection import choose

METRICS = list(Metrics.model_fields)
CELL_NUMBERS = ["gap", "gap_low", "gap_high", "p_below", "p_above"]
AXES = ["trained_on", "tested_on"]


def matrix(found: AccGap, metric: str) -> pd.DataFrame:
    grids = {name: getattr(found, name) for name in (*CELL_NUMBERS, *METRICS)}
    rows, columns = (_axis(found, name) for name in AXES)
    return pd.DataFrame(choose(grids, metric, "metric"), index=rows, columns=columns, dtype=float)


def intervals(found: AccGap) -> pd.DataFrame:
    """A row for each cell."""
    names = found.generators
    cells = list(product(range(len(names)), repeat=2))
    columns = {key: [getattr(found, key)[m][n] for m, n in cells] for key in (*CELL_NUMBERS, "verdict")}
    columns["learned_nothing"] = [not {names[m], names[n]}.isdisjoint(found.learned_nothing) for m, n in cells]
    frame = pd.DataFrame(columns, index=pd.MultiIndex.from_product([names, names], names=AXES))
    return frame.astype(dict.fromkeys(CELL_NUMBERS, float))


def detectors(domain: DomainResults, metric: str, kinds: tuple[str, ...]) -> pd.DataFrame:
    """Laid out as the paper's Table 2: a column per detector, with the average and the worst case on top."""
    choose(dict.fromkeys(METRICS), metric, "metric")
    chosen = {name: found for name, found in domain.detectors.items() if found.kind in kinds}
    generators = domain.acc_gap.generators
    rows = ["Average", "Worst case", *generators] if metric == "accuracy" else generators
    columns = {name: _column(found, metric, generators) for name, found in chosen.items()}
    frame = pd.DataFrame(columns, index=pd.Index(rows, name="tested_on"), dtype=float)
    return frame.rename_axis(columns="detector")


def _column(found: DetectorResults, metric: str, generators: list[str]) -> list[float | None]:
    values = [getattr(found, metric)[name] for name in generators]
    return [found.average, found.worst, *values] if metric == "accuracy" else values


def _axis(found: AccGap, name: str) -> pd.Index:
    if isinstance(found, Transfer):
        return pd.MultiIndex.from_arrays([found.domains, found.generators], names=["domain", name])
    return pd.Index(found.generators, name=name)
