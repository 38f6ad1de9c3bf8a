"""From one domain's per-text scores to its results."""

from collections.abc import Mapping, Sequence

from accgap.shared.analysis import caveats
from accgap.shared.analysis.baseline_fit import BaselineScores
from accgap.shared.analysis.baselines import FittedBaseline
from accgap.shared.analysis.ensembles import with_ensembles
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.facts import DomainFacts
from accgap.shared.analysis.graph import graph
from accgap.shared.analysis.matrix import compare_pair, matrix
from accgap.shared.analysis.mixes import find_full_mix, summarise
from accgap.shared.analysis.results import AnalysisOptions, DomainResults
from accgap.shared.analysis.scores import DomainScores


def analyse(
    scores: DomainScores,
    facts: DomainFacts,
    pairs: Sequence[tuple[str, str]],
    ensembles: Sequence[str],
    options: AnalysisOptions,
    baselines: Mapping[str, BaselineScores] | None = None,
) -> DomainResults:
    evaluation = Evaluation(with_ensembles(scores, ensembles), facts, options)
    combined = [name for name, detector in evaluation.scores.detectors.items() if detector.kind != "generator"]
    found = DomainResults(
        **dict(facts),
        acc_gap=matrix(evaluation, options),
        graph=graph(evaluation, options, options.test),
        other_graph=graph(evaluation, options, "bootstrap" if options.test == "paper" else "paper"),
        pairs=[compare_pair(evaluation, *pair) for pair in pairs if set(pair) <= set(scores.generators)],
        detectors={name: summarise(evaluation, name, evaluation) for name in combined},
        full_mix=find_full_mix(evaluation),
        seeds=scores.seeds,
        warnings=list(caveats.warnings(evaluation, options)),
        notes=list(caveats.notes(evaluation, options)),
    )
    # One at a time, since each holds a series for every cell.
    for name, baseline in (baselines or {}).items():
        fitted = FittedBaseline(name, baseline, evaluation, options)
        found.baselines[name] = fitted.results()
        found.detectors[name] = summarise(fitted.evaluation, name, evaluation)
        found.warnings.extend(fitted.warnings())
    if baselines:
        found.notes.append("A baseline's intervals cover test sampling only, not the fitting of its threshold.")
    return found
