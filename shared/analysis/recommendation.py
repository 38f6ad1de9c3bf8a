"""Which generators to train on: what is asked, and the answer. Gaps are fractions."""

from typing import Annotated, Literal

from pydantic import Field

from accgap.shared.analysis.results import Documented, Estimate

CostBasis = Literal["given", "seconds", "usd", "count"]


class Costs(Documented):
    basis: CostBasis
    """`given` in the user's own unit; measured as GPU `seconds` or `usd`; or a `count` of 1 for each."""
    unit: str
    """For labels, such as "GPU seconds"."""
    usd_per_gpu_hour: float | None
    """The rate at which seconds were turned into dollars, if any were."""
    generators: dict[str, float]
    """Each generator's cost, over all the domains in the answer."""
    total: float
    explanation: str


class Choice(Documented):
    """A set of generators to train on."""

    generators: list[str]
    cost: float
    worst_gap: Annotated[float, Field(ge=0)]
    """The largest gap from the set's best detector for a generator to that generator; 0 if none is above 0."""


class Coverage(Documented):
    """One generator in one domain, and the detectors that cover it."""

    domain: str
    generator: str
    by: str
    """The member of the recommended set with the smallest gap to it."""
    gap: Estimate
    candidates: list[str]
    """Every generator whose detector covers it, chosen or not."""


class Unjudged(Documented):
    """A generator whose own detector learned nothing: it covers nobody, and no gap to it means anything."""

    domain: str
    generator: str
    reason: str


class Recommendation(Documented):
    status: Literal["ready", "unfinished", "learned_nothing", "timed_out"]
    """Unless `ready`, `summary` says why there is no set."""
    summary: str
    domains: list[str]
    """The set covers in every one of them."""
    split: Literal["dev", "test"]
    """The split that the set was chosen on."""
    threshold: float
    costs: Costs | None = None
    recommended: Choice | None = None
    """The cheapest set that covers every generator within the threshold. It is always exact."""
    coverage: list[Coverage] = Field(default_factory=list)
    only_cover_themselves: list[str] = Field(default_factory=list)
    """Their detectors cover no other generator."""
    only_covered_by_themselves: list[str] = Field(default_factory=list)
    """No other detector covers them, so they are in every set."""
    unjudged: list[Unjudged] = Field(default_factory=list)
    frontier: list[Choice] = Field(default_factory=list)
    """Cheapest first: each set that no other beats on both cost and worst gap. Empty if it took too long."""
    warnings: list[str] = Field(default_factory=list)
