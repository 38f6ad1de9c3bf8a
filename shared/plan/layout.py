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


class DomainLayout(BaseModel):
    corpus: str
    texts: dict[str, str]
    """Each generator's collect job."""
    detectors: dict[str, DetectorLayout]

    @property
    def all_texts(self) -> dict[str, str]:
        return {HUMAN: self.corpus, **self.texts}
