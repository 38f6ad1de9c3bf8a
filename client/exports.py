"""An experiment's results as the service writes them: JSON, Parquet, figures, tables and the report."""

from pathlib import Path
from typing import Any, Literal

from accgap.client.local_spec import AnyPath
from accgap.client.transport import Query, Transport, route, without_none
from accgap.shared.analysis.results import Results
from accgap.shared.errors import InputError

Kind = Literal["figures", "tables"]

FORMATS: dict[Kind, tuple[str, ...]] = {"figures": ("svg", "png", "pdf"), "tables": ("csv", "md", "tex")}
RESULTS_FILE = "results.json"
FILES = (RESULTS_FILE, "texts.parquet", "scores.parquet", "report.html")


class Exports:
    def __init__(self, transport: Transport, experiment_id: str, options: Query) -> None:
        """`options` are those of the analysis, such as `test`."""
        self._transport, self._id, self._options = transport, experiment_id, options
        self.domain: str | None = options.get("domain")

    def results(self) -> Results:
        return Results.model_validate(self._transport.json("GET", self._route("results"), self._options))

    def parquet(self, name: Literal["texts", "scores"], domain: str | None) -> bytes:
        return self._transport.read("GET", self._route(name), {"domain": domain or self.domain})

    def svg(self, name: str, **query: Any) -> str:
        path = self._route("figures", f"{name}.svg")
        return self._transport.read("GET", path, self._with_options(query)).decode()

    def save_figure(self, name: str, path: AnyPath, **query: Any) -> None:
        """As SVG, PNG or PDF, by the path's ending."""
        self._save("figures", name, path, query)

    def save_table(self, name: str, path: AnyPath, **query: Any) -> None:
        """As CSV, Markdown or LaTeX, by the path's ending."""
        self._save("tables", name, path, query)

    def save(self, folder: AnyPath) -> None:
        """The results, texts, scores and report."""
        for name in FILES:
            last = name if name.endswith(".html") else Path(name).stem
            query = {"domain": self.domain} if name.endswith(".parquet") else self._options
            self._transport.save(self._route(last), query, Path(folder, name))

    def _save(self, kind: Kind, name: str, path: AnyPath, query: Query) -> None:
        last = f"{name}.{format_of(path, kind)}"
        self._transport.save(self._route(kind, last), self._with_options(query), path)

    def _with_options(self, query: Query) -> Query:
        return {**self._options, **without_none(query)}

    def _route(self, *parts: str) -> str:
        return route("experiments", self._id, *parts)


def format_of(out: AnyPath, kind: Kind) -> str:
    path = Path(out)
    if (ending := path.suffix.lower().removeprefix(".")) not in FORMATS[kind]:
        raise InputError(f"{kind} cannot be saved as {path.name}; end the name in .{', .'.join(FORMATS[kind])}")
    return ending
