"""The paper's questions, answered in sentences from a domain's numbers."""

from collections.abc import Iterator
from itertools import product
from statistics import fmean

from accgap.shared.analysis.results import TEST_LABELS, DomainResults, Estimate, Transfer
from accgap.shared.report.formats import percent, show
from accgap.shared.report.marks import combined_kinds, failed_detectors, label


def findings(domain: DomainResults) -> list[str]:
    sections = (_progress, _own_accuracy, _gaps, _edges, _pairs, _combined)
    return [sentence for section in sections for sentence in section(domain)]


def transfer_findings(found: Transfer) -> Iterator[str]:
    changes = {
        (False, True): "another generator in the same domain",
        (True, False): "the same generator in another domain",
        (True, True): "another generator in another domain",
    }
    gaps: dict[tuple[bool, bool], list[float]] = {change: [] for change in changes}
    learned = [row for row, name in enumerate(found.labels) if name not in found.learned_nothing]
    for m, n in product(learned, repeat=2):
        if m != n and (gap := found.gap[m][n]) is not None:
            gaps[found.domains[m] != found.domains[n], found.generators[m] != found.generators[n]].append(gap)
    scope = " between detectors that learned" if found.learned_nothing else ""
    for change, target in changes.items():
        if gaps[change]:
            yield f"To {target}, the mean Acc-Gap{scope} is {percent(fmean(gaps[change]))} points."


def _progress(domain: DomainResults) -> Iterator[str]:
    cells = [cell for row in domain.acc_gap.accuracy for cell in row]
    if None in cells:
        yield f"Only {len(cells) - cells.count(None)} of the {len(cells)} cells are scored."


def _own_accuracy(domain: DomainResults) -> Iterator[str]:
    own = [cell for n, row in enumerate(domain.acc_gap.accuracy) if (cell := row[n]) is not None]
    if own:
        span = f" on average ({percent(min(own))} to {percent(max(own))}%)" if len(own) > 1 else ""
        yield f"On its own generator a detector scores {percent(fmean(own))}%{span}."


def _meaningful_gaps(domain: DomainResults) -> dict[tuple[str, str], float]:
    found = domain.acc_gap
    return {
        (m, n): gap
        for m, row in zip(found.generators, found.gap, strict=True)
        for n, gap in zip(found.generators, row, strict=True)
        if gap is not None and m != n and not {m, n} & found.learned_nothing.keys()
    }


def _gaps(domain: DomainResults) -> Iterator[str]:
    if gaps := _meaningful_gaps(domain):
        m, n = max(gaps, key=gaps.__getitem__)
        scope = " between detectors that learned" if domain.acc_gap.learned_nothing else ""
        yield (
            f"The mean Acc-Gap{scope} is {percent(fmean(gaps.values()))} points. "
            f"The largest is {percent(gaps[m, n])}, from {m} to {n}."
        )


def _edges(domain: DomainResults) -> Iterator[str]:
    tested = sum(p is not None for row in domain.acc_gap.p_below for p in row)
    for graph in (domain.graph, domain.other_graph) if tested else ():
        good = (
            f"{sum(edge.threshold <= limit for edge in graph.good)} below {100 * limit:g}%"
            for limit in graph.good_thresholds
        )
        poor = f"{len(graph.poor)} above {100 * graph.poor_threshold:g}%"
        yield f"Of {tested} gaps, the {TEST_LABELS[graph.test]} puts {', '.join(good)} and {poor}."


def _pairs(domain: DomainResults) -> Iterator[str]:
    for pair in domain.pairs:
        if pair.difference and not pair.learned_nothing:
            yield (
                f"From {pair.medium} to {pair.large} the gap is {show(pair.medium_to_large)} points, "
                f"and back it is {show(pair.large_to_medium)}: {_direction(pair.difference)}."
            )


def _direction(difference: Estimate) -> str:
    if difference.low is not None and difference.low > 0:
        return "the medium generator's detector carries over better"
    if difference.high is not None and difference.high < 0:
        return "the large generator's detector carries over better"
    return "neither direction is shown to be better"


def _combined(domain: DomainResults) -> Iterator[str]:
    worst = {name: found.worst for name, found in domain.detectors.items() if found.worst is not None}
    if not worst:
        return
    best, weakest = max(worst, key=worst.__getitem__), min(worst, key=worst.__getitem__)
    ranks = {best: "highest", weakest: "lowest"} if best != weakest else {best: ""}
    for name, rank in ranks.items():
        found = domain.detectors[name]
        among = f", the {rank} worst case among the {combined_kinds(domain)}" if rank else ""
        yield (
            f"The {found.kind} “{label(name, failed_detectors(domain))}” averages {show(found.average)}% "
            f"and scores {show(found.worst)}% on {found.worst_generator}{among}."
        )
