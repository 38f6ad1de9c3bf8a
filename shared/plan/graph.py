"""`plan`: the pure function from a resolved spec to its jobs."""

from dataclasses import dataclass, field
from itertools import permutations
from typing import Literal

from accgap.shared.datasets.split_names import has_dev_split
from accgap.shared.errors import TooLargeError, at_field
from accgap.shared.plan.baselines import model_names, score_column, scoring_params
from accgap.shared.plan.generation import corpus_params, finetune_params, shard_params
from accgap.shared.plan.jobs import PlannedJob, job_key
from accgap.shared.plan.layout import BaselineLayout, DetectorLayout, DomainLayout, TransferLayout, label_of
from accgap.shared.plan.mixes import PlannedMix, expand_mixes
from accgap.shared.plan.names import check_names
from accgap.shared.plan.params import (
    AverageParams,
    CollectParams,
    EvaluateParams,
    OverlapParams,
    Params,
    PinnedModel,
    Source,
    TrainParams,
)
from accgap.shared.plan.resolved import Resolved
from accgap.shared.spec.base import Split
from accgap.shared.spec.baselines import Baseline
from accgap.shared.spec.detectors import TrainingSettings
from accgap.shared.spec.experiment import Spec

MAX_JOBS = 30_000


@dataclass
class Plan:
    jobs: dict[str, PlannedJob] = field(default_factory=dict)  # by key; inputs come before their readers
    domains: dict[str, DomainLayout] = field(default_factory=dict)

    def add(self, label: str, params: Params) -> str:
        key = job_key(params)
        self.jobs.setdefault(key, PlannedJob(key, label, params))
        if len(self.jobs) > MAX_JOBS:
            raise TooLargeError(
                f"this spec needs more than {MAX_JOBS:,} jobs; submit its domains or seeds separately"
            )
        return key


def plan(resolved: Resolved) -> Plan:
    spec = resolved.spec
    mixes = expand_mixes(spec)
    check_names(resolved, mixes)
    result = Plan()
    for name, domain in resolved.domains.items():
        documents = corpus_params(resolved, name)
        corpus = result.add(name, documents)
        texts = {member: _plan_texts(result, resolved, name, member, corpus) for member in domain.generators}
        result.domains[name] = DomainLayout(corpus=corpus, texts=texts, detectors={})
        planner = _DetectorPlanner(result, spec, name)
        planner.plan_all(mixes)
        with at_field(f"domains.{name}"):
            needs_dev = spec.recommend is not None and has_dev_split(documents, domain.summary)
        if needs_dev:
            planner.plan_dev_scores()
        _plan_baselines(result, spec, name)
    for trained, tested in permutations(resolved.domains, 2) if spec.transfer else ():
        _plan_transfer(result, resolved, trained, tested)
    return result


def _plan_texts(result: Plan, resolved: Resolved, domain: str, name: str, corpus: str) -> str:
    label = label_of(domain, name)
    imported = resolved.spec.generators[name].imported
    shards: tuple[str, ...] = ()
    if imported is None:
        tuning = finetune_params(resolved, domain, name, corpus)
        finetuned = result.add(label, tuning) if tuning else None
        shards = tuple(
            result.add(f"{label} / from text {shard.start + 1}", shard)
            for shard in shard_params(resolved, domain, name, corpus, finetuned)
        )
    return result.add(label, CollectParams(corpus=corpus, shards=shards, imported=imported))


def _plan_baselines(result: Plan, spec: Spec, domain: str) -> None:
    layout = result.domains[domain]

    def add(baseline: Baseline, tested: str, split: Split) -> str:
        params = scoring_params(
            baseline, spec.baselines.values(), layout.corpus, layout.all_texts[tested], split
        )
        return result.add(_scoring_label(label_of(domain, model_names(params)), tested, split), params)

    for name, baseline in spec.baselines.items():
        layout.baselines[name] = BaselineLayout(
            column=score_column(baseline),
            train={tested: add(baseline, tested, "train") for tested in layout.all_texts},
            test={tested: add(baseline, tested, "test") for tested in layout.all_texts},
        )


def _plan_transfer(result: Plan, resolved: Resolved, trained: str, tested: str) -> None:
    source, target = result.domains[trained], result.domains[tested]
    same_source = _origin(resolved.domains[trained].source) == _origin(resolved.domains[tested].source)
    overlap = OverlapParams(trained=source.corpus, tested=target.corpus, same_source=same_source)
    planner = _DetectorPlanner(result, resolved.spec, trained)
    target.transfer[trained] = TransferLayout(
        overlap=result.add(f"{trained} and {tested}", overlap),
        scores={name: planner.evaluate(name, source.detectors[name].made_by, tested) for name in source.texts},
    )


def _origin(source: Source) -> tuple[object, ...]:
    return source.dataset, source.hub, source.domain


def _scoring_label(scorer: str, tested: str, split: Split) -> str:
    return f"{scorer} on {tested}" + ("" if split == "test" else f" ({split})")


class _DetectorPlanner:
    """Adds one domain's detectors, each with its row of scores."""

    def __init__(self, result: Plan, spec: Spec, domain: str) -> None:
        self._plan, self._spec, self._domain = result, spec, domain
        self._layout = result.domains[domain]

    def plan_all(self, mixes: dict[str, PlannedMix]) -> None:
        generators = list(self._layout.texts)
        for name in generators:
            self._add(name, "generator", [name], self._train(name, {name: 1.0}, self._spec.detector.epochs))
        if "weight-avg" in self._spec.ensembles:
            self._add("weight-avg", "ensemble", generators, self._average(generators))
        for name, mix in mixes.items():
            if shares := {member: share for member, share in mix.shares.items() if member in generators}:
                trained = self._train(name, shares, mix.settings.epochs, pooled=mix.settings.size == "pooled")
                self._add(name, "mix", list(shares), trained)

    def plan_dev_scores(self) -> None:
        for name in self._layout.texts:
            detector = self._layout.detectors[name]
            detector.dev_scores = self.evaluate(name, detector.made_by, self._domain, "dev")

    def _train(self, name: str, shares: dict[str, float], epochs: int, *, pooled: bool = False) -> list[str]:
        detector = self._spec.detector
        settings = detector.model_dump(include=set(TrainingSettings.model_fields)) | {"epochs": epochs}
        return [
            self._plan.add(
                self._label(name, seed),
                TrainParams(
                    corpus=self._layout.corpus,
                    texts={self._layout.texts[member]: share for member, share in shares.items()},
                    pooled=pooled,
                    model=PinnedModel(name=detector.model, revision=detector.revision),
                    settings=TrainingSettings(**settings),
                    seed=seed,
                ),
            )
            for seed in detector.seeds
        ]

    def _average(self, generators: list[str]) -> list[str]:
        by_seed = zip(*(self._layout.detectors[name].made_by for name in generators), strict=True)
        return [
            self._plan.add(self._label("weight-avg", seed), AverageParams(detectors=tuple(sorted(members))))
            for seed, members in zip(self._spec.detector.seeds, by_seed, strict=True)
        ]

    def _add(
        self,
        name: str,
        kind: Literal["generator", "mix", "ensemble"],
        generators: list[str],
        made_by: list[str],
    ) -> None:
        self._layout.detectors[name] = DetectorLayout(
            kind=kind, generators=generators, made_by=made_by, scores=self.evaluate(name, made_by, self._domain)
        )

    def evaluate(
        self, name: str, made_by: list[str], domain: str, split: Split = "test"
    ) -> dict[str, list[str]]:
        settings = self._spec.detector
        return {
            tested: [
                self._plan.add(
                    _scoring_label(
                        self._label(name, seed),
                        tested if domain == self._domain else label_of(domain, tested),
                        split,
                    ),
                    EvaluateParams(detector=detector, texts=texts, split=split, dtype=settings.dtype),
                )
                for seed, detector in zip(settings.seeds, made_by, strict=True)
            ]
            for tested, texts in self._plan.domains[domain].all_texts.items()
        }

    def _label(self, name: str, seed: int) -> str:
        return label_of(self._domain, name) + (f" (seed {seed})" if len(self._spec.detector.seeds) > 1 else "")
