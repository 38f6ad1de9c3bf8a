"""Heat maps as tables. The colours' steps are fixed, so they hold still as cells arrive."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from accgap.shared.analysis.results import AnalysisOptions
from accgap.shared.report.formats import UNFINISHED

MOST_WIDE_COLUMNS = 16  # beyond this, cells shrink and show whole points
MOST_LEVEL_CHARACTERS = 56


@dataclass(frozen=True)
class Scale:
    """Red is worse and blue is better."""

    edges: tuple[int, ...]  # in points
    shades: tuple[str, ...]

    def shade(self, fraction: float) -> str:
        return self.shades[bisect_right(self.edges, round(100 * fraction, 1))]


_BLUES = tuple(f"blue-{step}" for step in range(1, 6))
_REDS = tuple(f"red-{step}" for step in range(1, 6))
LOSS = Scale((-30, -20, -10, -5, -2, 2, 5, 10, 20, 30), (*reversed(_BLUES), "even", *_REDS))
GAIN = Scale(LOSS.edges, LOSS.shades[::-1])
ABOVE_CHANCE = Scale((60, 70, 80, 90, 95), ("even", *_BLUES))
RATE = Scale((20, 40, 60, 80, 90), ("even", *_BLUES))


@dataclass(frozen=True)
class Metric:
    title: str
    scale: Scale
    meaning: str

    @property
    def caption(self) -> str:
        return f"{self.title} (%): {self.meaning}."


METRICS = {
    "gap": Metric(
        "Acc-Gap", LOSS, "the accuracy lost on a column's generator by using the row's detector for it"
    ),
    "accuracy": Metric("Accuracy", ABOVE_CHANCE, "the texts called correctly, where chance is 50"),
    "auroc": Metric("AUROC", ABOVE_CHANCE, "how often a machine text scores above a human one"),
    "f1": Metric("F1", RATE, "with machine as the positive class"),
    "machine_recall": Metric("Machine recall", RATE, "the machine texts called machine"),
    "human_recall": Metric("Human recall", RATE, "the human texts called human"),
    "tpr": Metric(
        "TPR",
        RATE,
        f"the machine texts caught at {AnalysisOptions().fpr:.0%} false positives, given enough texts",
    ),
}
METRIC_TITLES = {name: metric.title for name, metric in METRICS.items()}
METRICS_OF_ONE = {name: title for name, title in METRIC_TITLES.items() if name != "gap"}  # a gap takes two


@dataclass(frozen=True)
class Cell:
    value: float | None
    link: str | None = None
    mark: str = ""
    is_own: bool = False  # the detector on its own generator


@dataclass(frozen=True)
class HeatMap:
    caption: str
    row_title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[Cell]]
    scale: Scale
    notes: Sequence[str] = ()
    void_columns: Collection[int] = ()  # their numbers mean nothing, and get no colour

    @property
    def is_dense(self) -> bool:
        return len(self.columns) > MOST_WIDE_COLUMNS

    @property
    def is_crowded(self) -> bool:
        """Whether the columns' names have to stand upright."""
        return sum(max(len(name), 7) for name in self.columns) > MOST_LEVEL_CHARACTERS

    @property
    def has_links(self) -> bool:
        return any(cell.link and cell.value is not None for row in self.cells for cell in row)

    def text(self, cell: Cell) -> str:
        if cell.value is None:
            return UNFINISHED
        return f"{100 * cell.value:z.{0 if self.is_dense else 1}f}".replace("-", "−")
