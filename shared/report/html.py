"""The report: one page with no script, which loads nothing from elsewhere."""

import base64
import json
import math
from functools import cache
from itertools import takewhile
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.analysis.results import AccGap, DomainResults, Results, Transfer
from accgap.shared.report.canvas import Panel, render
from accgap.shared.report.figures import FIGURES, transfer_heatmap
from accgap.shared.report.findings import findings, transfer_findings
from accgap.shared.report.formats import show
from accgap.shared.report.graphs import good_graph
from accgap.shared.report.marks import combined_kinds, failed_detectors, label
from accgap.shared.report.matrix_tables import matrix_table
from accgap.shared.report.recommendation import coverage_table, frontier_panels, frontier_table
from accgap.shared.report.tables import TABLES, TRANSFER_TABLES

_MOST_LISTED_GENERATORS = 20  # beyond this, the tables with a row per cell are left to their routes
_ROW_PER_CELL = ("significance", "metrics", "transfer-significance")
_CURVE_WIDTH, _CURVE_HEIGHT = 240, 40


def render_report(results: Results, recommendation: Recommendation | None = None) -> str:
    return _template().render(
        results=results,
        sections=[_section(name, domain) for name, domain in results.domains.items()],
        transfer=results.transfer and _transfer_section(results.transfer),
        advice=recommendation and _advice(recommendation),
        spec=yaml.safe_dump(results.spec, sort_keys=False, allow_unicode=True),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("accgap.shared.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(show=show, label=label, curve=_curve, plain=_plain)
    return environment.get_template("report.html.jinja")


def _section(name: str, domain: DomainResults) -> dict[str, Any]:
    panels = {key: build(name, domain) for key, build in FIGURES.items()}
    panels["other-test"] = good_graph(name, domain, domain.other_graph)
    left_out = _left_out(domain.acc_gap)
    return {
        "name": name,
        "domain": domain,
        "failed": failed_detectors(domain),
        "findings": findings(domain),
        "combined": combined_kinds(domain).capitalize(),
        "baseline_gaps": {key: matrix_table(found.acc_gap, "gap") for key, found in domain.baselines.items()},
        "figures": {key: _images(found) for key, found in panels.items()},
        "tables": {key: build(domain) for key, build in TABLES.items() if key not in left_out},
    }


def _transfer_section(found: Transfer) -> dict[str, Any]:
    return {
        "warnings": found.warnings,
        "findings": list(transfer_findings(found)),
        "figures": _images(transfer_heatmap(found)),
        "tables": {key: build(found) for key, build in TRANSFER_TABLES.items() if key not in _left_out(found)},
    }


def _advice(found: Recommendation) -> dict[str, Any]:
    return {
        "found": found,
        "figures": _images(frontier_panels(found)),
        "coverage": coverage_table(found),
        "frontier": frontier_table(found),
    }


def _left_out(found: AccGap) -> tuple[str, ...]:
    return _ROW_PER_CELL if len(found.generators) > _MOST_LISTED_GENERATORS else ()


def _images(panels: list[Panel]) -> list[tuple[str, str]]:
    return [(panel.title, _data_url(render((panel,), "svg"))) for panel in panels]


def _data_url(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _curve(losses: list[float]) -> str:
    """The points of an SVG polyline, from a loss of 0 at the bottom to the highest at the top."""
    last, losses = max(1, len(losses) - 1), list(takewhile(math.isfinite, losses))
    top = max(losses, default=0) or 1
    return " ".join(
        f"{_CURVE_WIDTH * step / last:.1f},{_CURVE_HEIGHT * (1 - loss / top):.1f}"
        for step, loss in enumerate(losses)
    )


def _plain(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key} {_plain_value(value)}" for key, value in settings.items())


def _plain_value(value: Any) -> str:
    return f"({_plain(value) or 'none'})" if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)
