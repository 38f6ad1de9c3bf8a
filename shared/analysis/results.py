"""What an experiment found. Values are fractions, and whatever is unfinished is null."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from accgap.shared.analysis.facts import DomainFacts

Test = Literal["bootstrap", "paper"]
Verdict = Literal["below", "above", "undecided"]
Recipes = Literal["same", "different", "unknown"]
Threshold = Annotated[float, Field(ge=-1, le=1)]
Grid = list[list[float | None]]
Values = TypeVar("Values")

TEST_LABELS: dict[Test, str] = {"bootstrap": "paired bootstrap", "paper": "paper's t-test"}


class Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class AnalysisOptions(Documented):
    model_config = ConfigDict(frozen=True)

    test: Test = "bootstrap"
    """`paper` is the paper's t-test over 100 resamples, which finds significance far too often."""
    resamples: Annotated[int, Field(ge=100, le=10_000)] = 2000
    threshold: Threshold = 0.02
    """The gap that each cell's p-values and verdict are about, as a fraction. Graphs use `good` and `poor`."""
    good: Annotated[tuple[Threshold, ...], Field(min_length=1, max_length=5)] = (0.01, 0.02, 0.04)
    """The graph has a good edge where a gap is significantly below one of these."""
    poor: Threshold = 0.2
    """The graph has a poor edge where a gap is significantly above this."""
    fpr: Annotated[float, Field(gt=0, lt=1)] = 0.01
    """The false-positive rate at which `tpr` is measured."""


class Estimate(Documented):
    """A value and its 95% interval, which is null if the test set is a single group."""

    value: float
    low: float | None
    high: float | None


class Metrics(Documented, Generic[Values]):
    """Means over the training seeds, with machine as the positive class."""

    accuracy: Values
    accuracy_sd: Values
    """The standard deviation between training seeds; null with one seed."""
    auroc: Values
    f1: Values
    human_recall: Values
    machine_recall: Values
    tpr: Values
    """At the requested false-positive rate; null if there are too few human texts to measure it."""
    fpr: Values
    """The false-positive rate achieved for `tpr`, at most the requested one."""


class AccGap(Metrics[Grid]):
    """Rows are the generators trained on, and columns those tested on."""

    generators: list[str]
    gap: Grid
    gap_low: Grid
    gap_high: Grid
    intervals_cover: Literal["test sampling only", "test sampling and training seeds"]
    gap_mean: Grid
    """The mean over the test's resamples."""
    test: Test
    threshold: float
    p_below: Grid
    """The one-sided p-value for a gap below `threshold`."""
    p_above: Grid
    verdict: list[list[Verdict | None]]
    recipes: list[list[Recipes]]
    """Whether the two generators' texts were sampled in the same way."""
    learned_nothing: dict[str, str]
    """The detectors that failed, each with the reason. A gap in their column means nothing."""
    baseline: str | None = None
    """Set where each row is this baseline, with its threshold fitted on the row's generator."""

    @property
    def names(self) -> list[str]:
        """Of the rows and the columns."""
        return self.generators


class Edge(Documented):
    source: str
    """The generator trained on."""
    target: str
    gap: float
    threshold: float
    """The strictest threshold that the gap passes."""
    p_value: float
    recipes: Recipes


class Node(Documented):
    name: str
    family: str | None
    learned_nothing: bool


class Graph(Documented):
    test: Test
    good_thresholds: list[float]
    poor_threshold: float
    nodes: list[Node]
    good: list[Edge]
    poor: list[Edge]


class PairResults(Documented):
    """A row of the paper's Table 1."""

    medium: str
    large: str
    medium_to_large: Estimate | None
    large_to_medium: Estimate | None
    difference: Estimate | None
    """`large_to_medium` minus `medium_to_large`: positive where the medium one's detector carries better."""
    learned_nothing: list[str]
    recipes: Recipes


class Change(Documented):
    """A detector's accuracy minus the full mix's."""

    average: Estimate | None
    worst: Estimate | None
    accuracy: dict[str, Estimate | None]


class DetectorResults(Metrics[dict[str, float | None]]):
    """An ensemble, a mix or a baseline on each generator: a column of the paper's Table 2."""

    kind: Literal["mix", "ensemble", "baseline"]
    average: float | None
    average_sd: float | None
    worst: float | None
    worst_generator: str | None
    change: Change | None
    """Null for the full mix itself, and where there is none."""
    texts: dict[str, int]
    """A mix's machine training texts per generator."""
    learned_nothing: str | None


class Fit(Documented):
    """A baseline says machine where `direction` times its score is above `threshold`."""

    threshold: float
    direction: Literal[1, -1]
    """Fitted for entropy, and 1 for every other method."""
    pairs: int
    """The human-machine training pairs that it was fitted on."""


class BaselineResults(Documented):
    method: str
    acc_gap: AccGap
    """Rows are the generators on whose training texts the threshold was fitted."""
    graph: Graph
    fits: dict[str, Fit]
    """For each finished row of `acc_gap`."""
    fit: Fit | None
    """On the full mix's training set, as in `detectors` and the exported scores."""
    unscored: dict[str, int]
    """Each generator's test pairs that are left out, because one of the two texts has no score."""


class Transfer(AccGap):
    """Each row and column is one generator in one domain."""

    labels: list[str]
    """`domain / generator`, by which `learned_nothing` names a detector."""
    domains: list[str]
    """Each row's domain, as `generators` is each row's generator."""
    left_out: list[list[int | None]]
    """The test pairs that a cell leaves out, because the row's domain trains on their documents."""
    warnings: list[str]

    @property
    def names(self) -> list[str]:
        return self.labels


class DomainResults(DomainFacts, Documented):
    acc_gap: AccGap
    graph: Graph
    other_graph: Graph
    """The graph under the test that was not asked for."""
    pairs: list[PairResults]
    detectors: dict[str, DetectorResults]
    baselines: dict[str, BaselineResults] = Field(default_factory=dict)
    full_mix: str | None
    """The first mix that holds every generator."""
    seeds: list[int]
    warnings: list[str]
    """Reasons to doubt some of these numbers."""
    notes: list[str]
    """How to read them."""


class Spend(Documented):
    usd: float
    budget_usd: float | None


class Results(Documented):
    id: str
    name: str
    status: str
    spec: dict[str, Any]
    options: AnalysisOptions
    spend: Spend
    provenance: list[dict[str, str]]
    domains: dict[str, DomainResults]
    transfer: Transfer | None = None
    """Across all the domains, if the spec asks for it."""
