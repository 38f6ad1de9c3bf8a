"""Which job holds each part of an experiment: the one place where its names meet the jobs' keys."""

from typing import Literal

from pydantic import BaseModel, Field

from accgap.shared.spec.base import HUMAN


class DetectorLayout(BaseModel):
    """Each list has one job per training seed."""

    kind: Literal["generator", "mix", "ensemble"]
    generators: list[str]
    made_by: list[str]
    scores: dict[str, list[str]]
    """The evaluate jobs for `human` and for each generator."""
    dev_scores: dict[str, list[str]] = Field(default_factory=dict)
    """The same on the dev split, for a generator's detector in a study that asks for a recommendation."""


class BaselineLayout(BaseModel):
    column: str
    """Where its jobs, which other baselines may share, hold its scores."""
    train: dict[str, str]
    test: dict[str, str]
    """The jobs that score `human` and each generator."""


class TransferLayout(BaseModel):
    """Another domain's detectors on this domain's test texts."""

    overlap: str
    scores: dict[str, dict[str, list[str]]]
    """By the generator trained on, each shaped like a detector's `scores`."""


class DomainLayout(BaseModel):
    corpus: str
    texts: dict[str, str]
    """Each generator's collect job."""
    detectors: dict[str, DetectorLayout]
    baselines: dict[str, BaselineLayout] = Field(default_factory=dict)
    transfer: dict[str, TransferLayout] = Field(default_factory=dict)
    """By the domain trained in."""

    @property
    def all_texts(self) -> dict[str, str]:
        return {HUMAN: self.corpus, **self.texts}


def label_of(domain: str, name: str) -> str:
    """Of a generator or a detector, among those of every domain."""
    return f"{domain} / {name}"
