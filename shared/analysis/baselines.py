"""A baseline as a set of detectors: one fitted on each generator, and one on the full mix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from accgap.shared.analysis.baseline_fit import BaselineScores, fit_on_full_mix, fit_on_generator, margins
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.graph import graph
from accgap.shared.analysis.matrix import matrix
from accgap.shared.analysis.results import AnalysisOptions, BaselineResults, Fit
from accgap.shared.analysis.scores import DetectorScores, DomainScores, keep_pairs
from accgap.shared.spec.base import HUMAN


class FittedBaseline:
    def __init__(
        self, name: str, scores: BaselineScores, trained: Evaluation, options: AnalysisOptions
    ) -> None:
        self._name, self._scores, self._options = name, scores, options
        self._fits = {m: fit for m in trained.generators if (fit := fit_on_generator(scores, m))}
        self._fit = fit_on_full_mix(scores)
        self._scored = {
            n: np.isfinite(scores.test[n]) & np.isfinite(scores.test[HUMAN][texts.counterparts])
            for n, texts in trained.scores.texts.items()
            if {HUMAN, n} <= scores.test.keys()
        }
        self.evaluation = Evaluation(self._as_detectors(trained.scores), trained.facts, options)

    def results(self) -> BaselineResults:
        return BaselineResults(
            method=self._scores.method,
            acc_gap=matrix(self.evaluation, self._options).model_copy(update={"baseline": self._name}),
            graph=graph(self.evaluation, self._options, self._options.test),
            fits=self._fits,
            fit=self._fit,
            unscored=self._unscored(),
        )

    def warnings(self) -> Iterator[str]:
        if why := self.evaluation.learned_nothing.get(self._name):
            yield f"The baseline {self._name} does not tell the classes apart: {why}."
        if unscored := sum(self._unscored().values()):
            yield (
                f"The baseline {self._name} leaves out {unscored:,} of the test pairs, in which a text "
                "has no score, such as one of a single token."
            )
        finished = self._scores.train.keys() - {HUMAN} if HUMAN in self._scores.train else set()
        if unfitted := sorted(finished - self._fits.keys()):
            yield f"The baseline {self._name} has no scored training pair for {', '.join(unfitted)}."

    def _unscored(self) -> dict[str, int]:
        return {name: int((~scored).sum()) for name, scored in self._scored.items()}

    def _as_detectors(self, domain: DomainScores) -> DomainScores:
        fits = {m: self._fits.get(m) for m in domain.generators} | {self._name: self._fit}
        detectors = {name: self._detector(fit) for name, fit in fits.items()}
        return keep_pairs(replace(domain, seeds=domain.seeds[:1], detectors=detectors), self._scored)

    def _detector(self, fit: Fit | None) -> DetectorScores:
        found = {name: margins(fit, scores)[None] for name, scores in self._scores.test.items()} if fit else {}
        return DetectorScores("baseline", found.pop(HUMAN, None), found)
