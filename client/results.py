"""An experiment's results, for a notebook."""

import io
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from accgap.client import frames
from accgap.client.exports import Exports
from accgap.shared.analysis.results import AccGap, DomainResults
from accgap.shared.errors import InputError
from accgap.shared.report.selection import choose_baseline, choose_domains, choose_transfer


@dataclass(frozen=True)
class Figure:
    """Shows itself in a notebook."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


class ExperimentResults:
    """Rows are trained on, and columns tested on. `domain` is needed only where there are several."""

    def __init__(self, exports: Exports) -> None:
        self.raw = exports.results()
        self.save, self.save_figure, self.save_table = exports.save, exports.save_figure, exports.save_table
        self._exports = exports

    def __repr__(self) -> str:
        title = f"Results of {self.raw.name!r} ({self.raw.status}) in {', '.join(self.raw.domains)}"
        return "\n! ".join([title, *self.warnings])

    @property
    def warnings(self) -> list[str]:
        """Reasons to doubt some of the numbers."""
        own = [f"{name}: {text}" for name, domain in self.raw.domains.items() for text in domain.warnings]
        return own + (self.raw.transfer.warnings if self.raw.transfer else [])

    def accuracy(self, domain: str | None = None) -> pd.DataFrame:
        return self.matrix("accuracy", domain)

    def gap(self, domain: str | None = None) -> pd.DataFrame:
        return self.matrix("gap", domain)

    def matrix(self, metric: str, domain: str | None = None, *, baseline: str | None = None) -> pd.DataFrame:
        """Any metric, such as `auroc`. A baseline's rows are the generators that it was fitted on."""
        return frames.matrix(self._acc_gap(domain, baseline), metric)

    def intervals(self, domain: str | None = None, *, baseline: str | None = None) -> pd.DataFrame:
        """Each gap with its 95% interval, p-values and verdict."""
        return frames.intervals(self._acc_gap(domain, baseline))

    def detectors(self, domain: str | None = None, *, metric: str = "accuracy") -> pd.DataFrame:
        """The paper's Table 2: each ensemble and mix on each generator."""
        return frames.detectors(self._domain(domain), metric, ("ensemble", "mix"))

    def baselines(self, domain: str | None = None, *, metric: str = "accuracy") -> pd.DataFrame:
        return frames.detectors(self._domain(domain), metric, ("baseline",))

    def transfer(self, metric: str = "gap") -> pd.DataFrame:
        """The matrix across domains, indexed by domain and generator."""
        return frames.matrix(choose_transfer(self.raw, self._exports.domain), metric)

    def texts(self, domain: str | None = None) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self._exports.parquet("texts", domain)))

    def scores(self, domain: str | None = None) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self._exports.parquet("scores", domain)))

    def heatmap(self, domain: str | None = None) -> Figure:
        return self.figure("heatmap", domain)

    def figure(self, name: str, domain: str | None = None, **query: Any) -> Figure:
        return Figure(self._exports.svg(name, domain=domain, **query))

    def _acc_gap(self, domain: str | None, baseline: str | None) -> AccGap:
        return choose_baseline(self._domain(domain), baseline).acc_gap

    def _domain(self, name: str | None) -> DomainResults:
        first, *others = choose_domains(self.raw, name).values()
        if others:
            raise InputError(f"there are several; name one of: {', '.join(self.raw.domains)}", field="domain")
        return first
