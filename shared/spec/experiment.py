"""The whole spec. Unknown keys are errors, and the defaults are the paper's."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import ConfigDict, Field, model_validator

from accgap.shared.spec.base import HUMAN, Name, Number, Seed, Strict
from accgap.shared.spec.baselines import Baseline
from accgap.shared.spec.detectors import Detector, Ensemble, Mix
from accgap.shared.spec.domains import Domain, TextSettings
from accgap.shared.spec.generators import Generator, SamplingSettings

MAX_DOMAINS = 20
MAX_GENERATORS = 100
MAX_MIXES = 100
MAX_BASELINES = 30

EXAMPLES: list[Any] = [
    {
        "name": "reviews",
        "domains": {"review": {"corpus": {"preset": "imdb"}, "samples": 5000}},
        "generators": {
            "gpt2-medium": {"model": "openai-community/gpt2-medium"},
            "gpt2-large": {"model": "openai-community/gpt2-large"},
        },
        "pairs": [["gpt2-medium", "gpt2-large"]],
        "ensembles": ["vote", "prob-avg"],
        "mixes": {"all": {}},
    },
    {
        "name": "imported-texts",
        "domains": {"news": {"texts": {"dataset": "0123456789abcdef0123456789abcdef"}}},
        "detector": {"model": "sentence-transformers/all-MiniLM-L6-v2", "learning_rate": 1e-4, "epochs": 3},
    },
]


class Budget(Strict):
    usd: Annotated[Number, Field(ge=0, le=1_000_000)]
    """A hard stop on what providers are paid."""


class Recommend(Strict):
    """Choose the cheapest generators whose detectors cover all the others."""

    threshold: Annotated[Number, Field(ge=0, le=1)] = 0.02
    """The largest gap at which one generator covers another, as a fraction."""
    cost: dict[Name, Annotated[Number, Field(ge=0, le=1e100)]] | None = Field(
        default=None, max_length=MAX_GENERATORS
    )
    """Each generator's cost, in any one unit. Measured unless set."""
    usd_per_gpu_hour: Annotated[Number, Field(gt=0, le=1_000_000)] | None = None
    """Turns local generators' measured seconds into dollars, to compare them with providers'."""


class Spec(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": EXAMPLES})

    name: Name = "experiment"
    seed: Seed = 0
    """Seeds the sample, the split and the generated texts."""
    domains: Annotated[dict[Name, Domain], Field(min_length=1, max_length=MAX_DOMAINS)]
    text: TextSettings = Field(default_factory=TextSettings)
    sampling: SamplingSettings = Field(default_factory=SamplingSettings)
    generators: dict[Name, Generator] = Field(default_factory=dict, max_length=MAX_GENERATORS)
    """With none listed, all those in the domains' `texts`."""
    detector: Detector = Field(default_factory=Detector)
    pairs: tuple[tuple[Name, Name], ...] = Field(default=(), max_length=MAX_GENERATORS)
    """Each a medium and a large generator, compared in both directions."""
    ensembles: tuple[Ensemble, ...] = Field(default=(), max_length=3)
    mixes: dict[Name, Mix] = Field(default_factory=dict, max_length=MAX_MIXES)
    baselines: dict[Name, Baseline] = Field(default_factory=dict, max_length=MAX_BASELINES)
    """Detectors that are not trained here. Only their thresholds are fitted."""
    transfer: bool = False
    """Also test each generator's detector on the other domains."""
    recommend: Recommend | None = None
    """Also scores the dev split, so that the choice of what to train on is not made on test."""
    budget: Budget | None = None
    """The operator's default applies unless set."""

    @model_validator(mode="after")
    def _no_generator_called_human(self) -> Self:
        if any(name.lower() == HUMAN for name in self.generators):
            raise ValueError(f"generators: the name `{HUMAN}` marks human text; choose another")
        return self


Settings = TypeVar("Settings", TextSettings, SamplingSettings)


def overridden(base: Settings, override: Settings | None) -> Settings:
    """`base`, with the keys that `override` was given."""
    return base.model_copy(update=override.model_dump(exclude_unset=True)) if override else base
