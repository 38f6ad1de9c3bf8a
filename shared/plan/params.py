"""What each kind of job is told: all that changes its output, and nothing else.

Other jobs are named by their keys. No display name appears here, so renaming reruns nothing.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, TypeAdapter, model_serializer

from accgap.shared.spec.base import Dtype, Split, Strict
from accgap.shared.spec.detectors import TrainingSettings
from accgap.shared.spec.domains import TextSettings
from accgap.shared.spec.generators import Engine, FinetuneSettings, SamplingSettings

FOR_KEY = "key"


class PinnedModel(Strict):
    name: str
    """A hub name, or a folder's absolute path."""
    revision: str
    """The hub commit, or the SHA-256 of the folder's content."""

    @property
    def is_folder(self) -> bool:
        return self.name.startswith("/")

    @property
    def identity(self) -> str:
        """A folder is the same model wherever it lies."""
        return self.revision if self.is_folder else f"{self.name}@{self.revision}"

    @model_serializer(mode="wrap")
    def _serialize(self, fields: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return self.identity if info.context == FOR_KEY else fields(self)


class HubFiles(Strict):
    """A hub data set at one commit."""

    name: str
    revision: str
    files: tuple[str, ...]


class Source(Strict):
    """Human text: an upload or hub files."""

    dataset: str | None = None
    hub: HubFiles | None = None
    text_field: str | None = None
    group_by: str | None = None
    domain: str | None = None


class Chat(Strict):
    system: str | None
    instruction: str


class CorpusParams(Strict):
    """Clean, sample, split and prompt a domain's human text; with `imported`, its machine texts too."""

    version: ClassVar[int] = 1
    kind: Literal["corpus"] = "corpus"
    source: Source
    imported: bool
    samples: int | None
    split: tuple[float, float, float]
    splits: dict[Split, str] | None
    text: TextSettings
    seed: int


class FinetuneParams(Strict):
    version: ClassVar[int] = 1
    kind: Literal["finetune"] = "finetune"
    corpus: str
    """The study's documents, which the tuning text must not overlap."""
    source: Source
    model: PinnedModel
    dtype: Dtype
    settings: FinetuneSettings
    seed: int


class LocalModel(Strict):
    model: PinnedModel
    engine: Engine
    dtype: Dtype
    finetuned: str | None


class RemoteModel(Strict):
    provider: str
    model: str
    reasoning_effort: str | None


class GenerateParams(Strict):
    """Continue the prompts of one fixed run of a corpus's documents."""

    version: ClassVar[int] = 1
    kind: Literal["generate"] = "generate"
    corpus: str
    start: int
    stop: int
    writer: LocalModel | RemoteModel
    chat: Chat | None
    sampling: SamplingSettings
    seed: int


class CollectParams(Strict):
    """Gather one generator's texts in a domain, from its shards or the import, and audit them."""

    version: ClassVar[int] = 1
    kind: Literal["collect"] = "collect"
    corpus: str
    shards: tuple[str, ...]
    imported: str | None


class TrainParams(Strict):
    version: ClassVar[int] = 1
    kind: Literal["train"] = "train"
    corpus: str
    texts: dict[str, float]
    """Collect jobs and their shares: one for a generator's detector, several for a mix."""
    pooled: bool
    model: PinnedModel
    settings: TrainingSettings
    seed: int


class AverageParams(Strict):
    """The mean of several detectors' weights."""

    version: ClassVar[int] = 1
    kind: Literal["average"] = "average"
    detectors: tuple[str, ...]


class EvaluateParams(Strict):
    version: ClassVar[int] = 1
    kind: Literal["evaluate"] = "evaluate"
    detector: str
    texts: str
    """A corpus job for the human texts, or a collect job for a generator's."""
    split: Split
    dtype: Dtype


class BaselineParams(Strict):
    """What every job that scores texts with a ready-made model is told."""

    model: PinnedModel
    dtype: Dtype
    corpus: str
    texts: str
    """A corpus job for the human texts, or a collect job for a generator's."""
    split: Split
    limit: int | None
    """Only the texts of the corpus's first `limit` documents in the split."""


class ZeroShotParams(BaselineParams):
    """Every zero-shot score that the models give, one column for each method."""

    version: ClassVar[int] = 1
    kind: Literal["zero_shot"] = "zero_shot"
    second_model: PinnedModel | None
    """Fast-DetectGPT's sampling model and Binoculars' observer. The other methods read `model` alone."""


class ClassifyParams(BaselineParams):
    version: ClassVar[int] = 1
    kind: Literal["classify"] = "classify"
    machine_label: int


class OverlapParams(Strict):
    """Find one domain's test texts that another domain trains on."""

    version: ClassVar[int] = 1
    kind: Literal["overlap"] = "overlap"
    trained: str
    tested: str
    """Both are corpus jobs."""
    same_source: bool
    """Whether equal ids and groups in the two mean the same documents."""


class DetectParams(Strict):
    """Score new texts with one detector: a few short ones given here, or a run of an upload's rows."""

    version: ClassVar[int] = 1
    kind: Literal["detect"] = "detect"
    detector: str
    corpus: str
    """The training domain's, whose rule cleans and cuts the texts."""
    dtype: Dtype
    texts: tuple[str, ...] = ()
    source: Source | None = None
    start: int = 0
    stop: int = 0
    trained_on: tuple[str, ...] = ()
    """Corpus and collect jobs. Texts in their train split are marked."""


Params = Annotated[
    CorpusParams
    | FinetuneParams
    | GenerateParams
    | CollectParams
    | TrainParams
    | AverageParams
    | EvaluateParams
    | ZeroShotParams
    | ClassifyParams
    | OverlapParams
    | DetectParams,
    Field(discriminator="kind"),
]
PARAMS: TypeAdapter[Params] = TypeAdapter(Params)
