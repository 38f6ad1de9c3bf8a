"""Synthetic scores with the shape of a real study."""

import numpy as np

from accgap.shared.analysis.baseline_fit import BaselineScores
from accgap.shared.analysis.domain import analyse
from accgap.shared.analysis.facts import Audit, Cue, DomainFacts, GeneratorFacts, Sample, TrainingFacts
from accgap.shared.analysis.results import AnalysisOptions, Results, Spend
from accgap.shared.analysis.scores import DetectorScores, DomainScores, MachineTexts
from accgap.shared.analysis.transfer import TransferDomain, Visitors

FAMILY_SIZE = 3


def synthetic_scores(names, pairs=200, seeds=1, paired=True, mixes=None, seed=0):
    """Each run of three generators is a family, and detectors do worse on families further from theirs."""
    random = np.random.default_rng(seed)
    rows = np.arange(pairs)
    difficulty = {name: random.normal(size=pairs) for name in ["", *names]}

    def margins(name, centre):
        return (centre + difficulty[name] + 0.5 * random.normal(size=(seeds, pairs))).astype(np.float32)

    def detector(kind, own):
        families = [names.index(name) // FAMILY_SIZE for name in own]
        distance = {n: min(abs(i // FAMILY_SIZE - f) for f in families) for i, n in enumerate(names)}
        centre = {n: 1.8 - 0.8 * min(distance[n], 4) - (n not in own) * 0.3 * random.random() for n in names}
        return DetectorScores(kind, margins("", -1.8), {name: margins(name, centre[name]) for name in names})

    return DomainScores(
        generators=list(names),
        seeds=list(range(seeds)),
        human_groups=rows,
        texts={n: MachineTexts(rows, rows if paired else rows + pairs * i) for i, n in enumerate(names, 1)},
        detectors={name: detector("generator", [name]) for name in names}
        | {name: detector("mix", held) for name, held in (mixes or {}).items()},
    )


def synthetic_facts(names, mixes=None):
    cues = [Cue(name="newline", human=0.0, machine=0.4)]
    trained = {name: [name] for name in names} | (mixes or {})
    return DomainFacts(
        corpus={"read": 1200, "sampled": 1000},
        generators={
            name: GeneratorFacts(
                family=f"family-{index // FAMILY_SIZE}",
                recipe={"top_p": 0.96},
                pairs={"train": 800, "dev": 100, "test": 100},
                counts={"dropped": 0},
            )
            for index, name in enumerate(names)
        },
        audit={n: Audit(raw=0.93, clean=0.52, raw_cues=cues, clean_cues=[], flagged=False) for n in names},
        mixes=mixes or {},
        training={
            name: [
                TrainingFacts(
                    seed=0,
                    loss_curve=[0.1 + 0.6 * 0.9**step for step in range(40)],
                    dev_accuracy=0.9,
                    texts=dict.fromkeys(held, 800 // len(held)),
                )
            ]
            for name, held in trained.items()
        },
        samples=[Sample(generator=n, source_id="1", text=f"A text by {n}.") for n in ["human", *names]],
    )


def synthetic_baseline(names, method="log-likelihood", pairs=200, train=90, sign=1):
    """Each generator's texts lie further from the human ones than the last's."""
    random = np.random.default_rng(1)
    centres = {"human": -4.0} | {name: -3 + number for number, name in enumerate(names)}
    fitted, tested = (
        {name: sign * random.normal(centre, size=size).astype(np.float32) for name, centre in centres.items()}
        for size in (train, pairs)
    )
    dealt = {name: np.arange(number, train, len(names)) for number, name in enumerate(names)}
    return BaselineScores(method, fitted, tested, dealt)


def synthetic_transfer(generators, **shape):
    """`generators` by domain. No domain trains on another's test texts."""
    everyone = list(dict.fromkeys(name for names in generators.values() for name in names))
    domains = {}
    for number, (domain, names) in enumerate(generators.items()):
        scores, visitors = synthetic_scores(names, seed=number, **shape), {}
        for place, (other, trained) in enumerate(generators.items()):
            if other != domain:
                rows = synthetic_scores(everyone, seed=100 + 10 * number + place, **shape).detectors
                unseen = {name: np.ones(len(scores.human_groups), bool) for name in names}
                visitors[other] = Visitors({name: rows[name] for name in trained}, unseen)
        domains[domain] = TransferDomain(scores, synthetic_facts(names), visitors)
    return domains


def analysed(scores, facts=None, pairs=(), ensembles=(), baselines=None, **options):
    facts = facts or synthetic_facts(scores.generators)
    return analyse(scores, facts, pairs, ensembles, AnalysisOptions(**{"resamples": 200} | options), baselines)


def synthetic_study(names, **shape):
    """The scores, facts and pairs of a study with a full and a pruned mix."""
    pairs = list(zip(names[1::FAMILY_SIZE], names[2::FAMILY_SIZE], strict=False))
    mixes = {"all": list(names), "no-large": [n for n in names if n not in {large for _, large in pairs}]}
    return synthetic_scores(names, mixes=mixes, **shape), synthetic_facts(names, mixes), pairs


def results_of(name="study", status="succeeded", **domains):
    return Results(
        id="0123",
        name=name,
        status=status,
        spec={"name": name, "seed": 0},
        options=AnalysisOptions(),
        spend=Spend(usd=1.25, budget_usd=50),
        provenance=[{"kind": "train", "device": "cpu"}, {"kind": "generate", "engine": "transformers"}],
        domains=domains,
    )
