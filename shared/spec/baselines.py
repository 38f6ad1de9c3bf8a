"""Detectors that a study does not train: zero-shot scores and ready-made classifiers."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from accgap.shared.spec.base import Dtype, Integer, Name, Samples, Strict

Method = Literal[
    "log-likelihood", "rank", "log-rank", "entropy", "lrr", "fast-detectgpt", "binoculars", "classifier"
]
TWO_MODEL_METHODS = ("fast-detectgpt", "binoculars")


class Baseline(Strict):
    method: Method
    model: Name
    """The scoring model, Binoculars' performer, or the classifier: on the hub, or under ACCGAP_MODEL_ROOTS."""
    revision: Name | None = None
    second_model: Name | None = None
    """Fast-DetectGPT's sampling model, which is `model` unless set, or Binoculars' observer."""
    second_revision: Name | None = None
    machine_label: Annotated[Integer, Field(ge=0)] | Name | None = None
    """A classifier's machine class, by number or by name. Needed unless its label names leave no doubt."""
    dtype: Dtype = "auto"
    fit_samples: Samples | None = None
    """Fit thresholds on only this many of the training documents, to score fewer texts."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.second_model and self.method not in TWO_MODEL_METHODS:
            raise ValueError(f"`{self.method}` uses one model; remove `second_model`")
        if self.second_revision and not self.second_model:
            raise ValueError("`second_revision` needs `second_model`; give it, or remove the revision")
        if self.method == "binoculars" and not self.second_model:
            raise ValueError("`binoculars` needs `second_model`, an observer with the vocabulary of `model`")
        if self.machine_label is not None and self.method != "classifier":
            raise ValueError(f"`machine_label` does not apply to `{self.method}`; remove it")
        return self
