"""What the detector routes take and answer with."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from accgap.shared.analysis.results import Estimate, Metrics
from accgap.shared.spec.base import Name, Number, Strict
from accgap.shared.spec.detectors import TrainingSettings
from accgap.shared.views import MAX_WAIT_SECONDS, ExperimentStatus, JobStatus, Page, View

DEFAULT_FPR = 0.01
MAX_TEXTS = 10_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_REQUEST_BYTES = 8 * 2**20
MAX_DATASET_ROWS = 200_000

Fpr = Annotated[Number, Field(gt=0, lt=1)]
Id = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]


class DetectRequest(Strict):
    """Give `texts` or `dataset`."""

    texts: list[Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARACTERS)]] | None = Field(
        default=None, min_length=1, max_length=MAX_TEXTS
    )
    dataset: Id | None = None
    text_field: Name | None = None
    """The data set's column of text, where the upload found none."""
    fpr: Fpr = DEFAULT_FPR
    """The share of human texts that may be called machine."""
    wait: Annotated[Number, Field(ge=0, le=MAX_WAIT_SECONDS)] = 10
    """Seconds to wait for the results, before answering 202 with a detection to poll."""

    @field_validator("texts", mode="before")
    @classmethod
    def _not_too_many(cls, texts: Any) -> Any:
        if isinstance(texts, list) and len(texts) > MAX_TEXTS:
            raise ValueError(f"a request takes at most {MAX_TEXTS:,} texts; upload more as a data set")
        return texts

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.texts is None) == (self.dataset is None):
            raise ValueError("give either `texts` or `dataset`")
        if self.text_field and not self.dataset:
            raise ValueError("`text_field` names a column of a `dataset`; remove it")
        return self


class DetectionsRequest(Strict):
    """Test several detectors on one data set."""

    detectors: list[Id] = Field(min_length=1, max_length=100)
    dataset: Id
    text_field: Name | None = None
    fpr: Fpr = DEFAULT_FPR


class DetectorView(View):
    id: str
    """The same in every experiment that holds this detector."""
    experiment: str
    domain: str
    name: str
    kind: Literal["generator", "mix", "ensemble"]
    seed: int
    generators: list[str]
    """Those whose texts it was trained on."""
    model: str
    status: JobStatus
    """It can be used once this is `succeeded`."""


class Threshold(View):
    """Fitted on the human test texts of the detector's study, which it never trained on."""

    score: float
    """A text that scores above this is called machine."""
    fpr: float
    """As asked for."""
    achieved: Estimate
    """The share of those human texts that score above it, with an exact 95% interval."""
    humans: int
    warning: str | None
    """Set when they are too few to measure `fpr`."""


class DetectorDetail(DetectorView):
    revision: str
    """Of `model`."""
    training: TrainingSettings
    corpus: str | None
    """The data set that the human texts came from."""
    text: dict[str, Any]
    """How the domain's texts were cleaned and cut."""
    training_texts: dict[str, int]
    """Machine texts per generator. Each was set against a human text."""
    results: dict[str, Metrics[float | None]]
    """On each generator's test set that has been scored, for this seed alone."""
    learned_nothing: str | None
    """Why its study marks it so, for this seed or another."""
    threshold: Threshold | None
    """At the default false-positive rate. Null until the human test texts are scored."""


class Window(View):
    start: int
    end: int
    """Character offsets into the cleaned text."""
    score: float
    text: str | None
    """As the detector saw it. Null for a data set's rows."""


class ScoredText(View):
    row: int
    """Its place among the texts or the data set's rows, from 0."""
    id: str | None
    domain: str | None
    generator: str | None
    """The data set's own label."""
    score: float | None
    """The mean of the windows' logit margins; higher means machine. Null if there is no answer."""
    prediction: Literal["human", "machine"] | None
    """Whether `score` is above the threshold."""
    no_answer: str | None
    """Why the text has no score."""
    tokens: int | None
    """Words and punctuation marks, after cleaning. Null for a text that is too long to read."""
    short: bool
    """Much shorter than the training texts, so the false-positive rate is not known for it."""
    trained_on: bool
    """In the detector's train split. Checked for a data set's rows only."""
    windows: list[Window]


class GeneratorTest(View):
    """Against the domain's human texts; what needs them is null if it has none."""

    texts: int
    accuracy: float | None
    """The mean of the two recalls, so that the classes count equally."""
    auroc: float | None
    machine_recall: float
    """The share that scores above 0, as in the study's own tables."""
    tpr: Estimate
    """The share that scores above the threshold."""


class DomainTest(View):
    humans: int
    human_recall: float | None
    """The share that scores 0 or less, as in the study's own tables."""
    fpr: Estimate | None
    """The share of human texts above the threshold, with an exact 95% interval."""
    generators: dict[str, GeneratorTest]


class DetectionCounts(View):
    machine: int
    human: int
    no_answer: int
    short: int
    trained_on: int
    """These are scored, but left out of `domains`."""


class DetectionView(View):
    """From `threshold` on, the fields are null until it has succeeded."""

    id: str
    detector: str
    owner: str
    dataset: str | None
    texts: int
    status: ExperimentStatus
    progress: float
    waits_for: str | None
    error: str | None
    created_at: datetime
    threshold: Threshold | None = None
    learned_nothing: str | None = None
    """Why its study marks the detector as having learned nothing. The scores then mean nothing."""
    counts: DetectionCounts | None = None
    domains: dict[str, DomainTest] | None = None
    """For a data set, by its domains ("" if it names none). Rows without labels are taken for human."""
    results: Page[ScoredText] | None = None
    """The first page; `/results` has the rest."""

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")
