"""Cost against worst gap: what each saving gives up."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

from accgap.shared.report.canvas import BLUE, FONT_SIZE, GREY, PALE, VERMILION, Area, Panel

_WIDTH, _HEIGHT = 5.0, 3.0
_LEFT, _BELOW, _ABOVE = 0.6, 0.5, 0.3
_LOG_FROM = 30  # the dearest set over the cheapest
_LABEL_ROOM = 14  # points between the centres of two labels


@dataclass(frozen=True)
class Frontier(Panel):
    costs: tuple[float, ...]  # rising
    gaps: tuple[float, ...]
    sizes: tuple[int, ...]  # empty where the cost is the size
    chosen: int
    threshold: float
    cost_title: str

    def size(self) -> tuple[float, float]:
        return _LEFT + _WIDTH + 0.1, _BELOW + _HEIGHT + _ABOVE

    def draw(self, area: Area) -> None:
        axes = area.axes(_LEFT, _BELOW, _WIDTH, _HEIGHT)
        gaps, threshold = 100 * np.array(self.gaps), 100 * self.threshold
        axes.plot(self.costs, gaps, "o-", drawstyle="steps-post", color=BLUE, lw=1, ms=4, label="Cheapest sets")
        axes.plot(self.costs[self.chosen], gaps[self.chosen], "D", color=VERMILION, ms=7, label="Recommended")
        axes.axhline(threshold, color=GREY, lw=0.8, ls="--", zorder=1.8, label=f"Threshold, {threshold:g}%")
        top = max(gaps[0], threshold, 1)
        axes.set(xlabel=self.cost_title, ylabel="Worst Acc-Gap (%)", ylim=(-0.04 * top, 1.1 * top))
        axes.set_axisbelow(True)
        axes.grid(color=PALE)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, borderaxespad=0)
        self._scale(axes)
        if self.sizes:
            self._label(axes, np.column_stack([self.costs, gaps]))

    def _scale(self, axes: Axes) -> None:
        cheapest, dearest = self.costs[0], self.costs[-1]
        if 0 < _LOG_FROM * cheapest < dearest:
            axes.set(xscale="log", xlabel=f"{self.cost_title}, log scale")
            axes.xaxis.set_major_locator(LogLocator(numticks=7))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.set_xlim(-0.02 * dearest, 1.06 * dearest or 1)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=not self.sizes, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.8g}"))

    def _label(self, axes: Axes, points: NDArray[np.float64]) -> None:
        """As many as fit, the recommended set's first."""
        axes.autoscale_view()
        places = axes.transData.transform(points) * 72 / axes.figure.dpi
        shown: list[int] = []
        for index in (self.chosen, *range(len(points))):
            if all(np.abs(places[index] - places[other]).max() >= _LABEL_ROOM for other in shown):
                shown.append(index)
                axes.annotate(
                    str(self.sizes[index]),
                    tuple(points[index]),
                    xytext=(3, 4),
                    textcoords="offset points",
                    size=FONT_SIZE - 1,
                    color=VERMILION if index == self.chosen else GREY,
                )
