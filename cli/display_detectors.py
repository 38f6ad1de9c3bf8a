"""Detectors, detections and recommendations, for a terminal."""

from rich.console import RenderableType

from accgap.cli.terminal import lines, percent, plain, table, warning_lines
from accgap.client.detectors import Detection
from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.detector_views import (
    DetectionView,
    DetectorDetail,
    DetectorView,
    DomainTest,
    ScoredText,
    Threshold,
)
from accgap.shared.spec.base import HUMAN

TEXTS_SHOWN = 50
OPENING_CHARACTERS = 40


def detectors(found: list[DetectorView]) -> RenderableType:
    rows = [(d.id, d.name, d.kind, d.domain, d.seed, d.status, d.experiment) for d in found]
    return table(("id", "name", "kind", "domain", "seed", "status", "experiment"), rows)


def detector(found: DetectorDetail) -> RenderableType:
    rows = [(name, percent(on.accuracy), percent(on.auroc)) for name, on in found.results.items()]
    return lines(
        plain(f"{found.name} in {found.domain} ({found.id}): {found.status}", "bold"),
        f"{found.model}, trained on {', '.join(found.generators)} with seed {found.seed}",
        table(("tested on", "accuracy", "AUROC"), rows),
        *_mark(found.learned_nothing),
        *_threshold(found.threshold),
    )


def detection(found: Detection, *, is_labelled: bool) -> RenderableType:
    texts, counts = found.results.items, found.counts
    rows = [(text.id or text.row, text.prediction, _score(text), _remark(text)) for text in texts[:TEXTS_SHOWN]]
    return lines(
        table(("text", "prediction", "score", ""), rows),
        f"and {len(texts) - len(rows):,} more, which --json prints" if len(texts) > len(rows) else None,
        f"{counts.machine:,} machine, {counts.human:,} human, {counts.no_answer:,} unanswered"
        if counts
        else None,
        _tests(found.domains) if is_labelled and found.domains else None,
        *_mark(found.learned_nothing),
        *_threshold(found.threshold),
    )


def waiting(state: DetectionView) -> RenderableType:
    return plain(
        f"Waiting for {state.waits_for}" if state.waits_for else f"{state.status}, {state.progress:.0%}"
    )


def _score(text: ScoredText) -> str | None:
    return None if text.score is None else f"{text.score:z.2f}"


def _remark(text: ScoredText) -> str:
    marks = [text.no_answer, text.short and "short, so less sure", text.trained_on and "in its training set"]
    opening = (text.windows[0].text or "") if text.windows else ""
    return "; ".join(mark for mark in [*marks, opening[:OPENING_CHARACTERS]] if mark)


def _tests(domains: dict[str, DomainTest]) -> RenderableType:
    rows: list[tuple[object, ...]] = []
    for domain, found in domains.items():
        for name, on in found.generators.items():
            rows.append((name, domain, on.texts, *map(percent, (on.accuracy, on.auroc, on.tpr.value))))
        if found.fpr:
            rows.append((HUMAN, domain, found.humans, None, None, percent(found.fpr.value)))
    return table(("generator", "domain", "texts", "accuracy", "AUROC", "above the threshold"), rows)


def _mark(why: str | None) -> list[RenderableType | None]:
    return [*warning_lines([why and f"This detector learned nothing: {why}."])]


def _threshold(found: Threshold | None) -> list[RenderableType | None]:
    if found is None:
        return []
    share = f"{percent(found.achieved.value)}% of its study's {found.humans:,} human test texts"
    return [
        f"Machine means a score above {found.score:z.2f}, which {share} have.",
        *warning_lines([found.warning]),
    ]


def recommendation(found: Recommendation) -> RenderableType:
    coverage = [(c.generator, c.domain, c.by, percent(c.gap.value)) for c in found.coverage]
    frontier = [(f"{c.cost:,.4g}", percent(c.worst_gap), ", ".join(c.generators)) for c in found.frontier]
    return lines(
        plain(found.summary, "bold"),
        table(("generator", "domain", "covered by", "gap"), coverage) if coverage else None,
        table(("cost", "worst gap", "train on"), frontier) if frontier else None,
        *warning_lines(found.warnings),
    )
