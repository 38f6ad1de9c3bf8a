"""What the figures of good and poor generalization show."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from accgap.shared.analysis.results import TEST_LABELS, DomainResults, Edge, Graph
from accgap.shared.report.canvas import VERMILION, Panel, Shade
from accgap.shared.report.circle import Arrow, Circle
from accgap.shared.report.grids import EdgeGrid
from accgap.shared.report.marks import (
    failed_note,
    recipe_marks,
    row_title,
    short_labels,
    shorten,
    those_that_apply,
)

_MOST_ARROWS = 160  # all that the paper's 13 generators can have


def good_graph(title: str, domain: DomainResults, graph: Graph) -> list[Panel]:
    # One hue from dark and thick to light and thin, which also survives printing in grey.
    strengths = np.linspace(1, 0.42, len(graph.good_thresholds)).tolist()
    shades = {
        limit: Shade(f"gap < {100 * limit:g}%", to_hex(colormaps["Blues"](strength)), 0.4 + 1.2 * strength)
        for limit, strength in zip(graph.good_thresholds, strengths, strict=True)
    }
    return _panels(f"{shorten(title)}: good generalization", domain, graph, graph.good, shades)


def poor_graph(title: str, domain: DomainResults, graph: Graph) -> list[Panel]:
    shades = {graph.poor_threshold: Shade(f"gap > {100 * graph.poor_threshold:g}%", VERMILION, 0.7)}
    return _panels(f"{shorten(title)}: poor generalization", domain, graph, graph.poor, shades)


def _panels(
    title: str, domain: DomainResults, graph: Graph, edges: list[Edge], shades: dict[float, Shade]
) -> list[Panel]:
    gaps = domain.acc_gap.gap
    if all(gap is None for m, row in enumerate(gaps) for n, gap in enumerate(row) if m != n):
        return []
    notes = those_that_apply(
        {
            f"From trained-on to tested-on; p < 0.05 by the {TEST_LABELS[graph.test]}.": True,
            "No gap passes the test.": not edges,
            "Some cells are unfinished.": any(None in row for row in gaps),
        }
    )
    notes += failed_note(domain.acc_gap.learned_nothing)
    build = _circle if len(edges) <= _MOST_ARROWS else _edge_grid
    if graph.test == "paper":
        title += f" ({TEST_LABELS[graph.test]})"
    return [build(title, notes, domain, edges, shades)]


def _circle(
    title: str, notes: list[str], domain: DomainResults, edges: list[Edge], shades: dict[float, Shade]
) -> Panel:
    order, failed = _around_the_circle(domain), domain.acc_gap.learned_nothing
    place, limits = order.index, list(shades)
    recipes = {edge.recipes for edge in edges}
    key = {
        "Dotted boxes hold medium-large pairs.": bool(domain.pairs),
        "Dashed arrows join generators whose recipes differ.": "different" in recipes,
        "The recipe of imported texts is unknown.": "unknown" in recipes,
    }
    return Circle(
        title=title,
        notes=(*notes, *those_that_apply(key)),
        names=short_labels(order, failed),
        hollow=tuple(name in failed for name in order),
        boxes=tuple((place(pair.medium), place(pair.large)) for pair in domain.pairs),
        arrows=tuple(
            Arrow(place(e.source), place(e.target), limits.index(e.threshold), e.recipes == "different")
            for e in edges
        ),
        shades=tuple(shades.values()),
    )


def _around_the_circle(domain: DomainResults) -> list[str]:
    """Families together, and each large generator right after its medium one."""
    families: dict[str, list[str]] = {}
    for node in domain.graph.nodes:
        families.setdefault(node.family or node.name, []).append(node.name)
    order = [name for family in families.values() for name in family]
    for pair in domain.pairs:
        order.remove(pair.large)
        order.insert(order.index(pair.medium) + 1, pair.large)
    return order


def _edge_grid(
    title: str, notes: list[str], domain: DomainResults, edges: list[Edge], shades: dict[float, Shade]
) -> Panel:
    found = domain.acc_gap
    names = short_labels(found.generators, found.learned_nothing)
    place, limits = found.generators.index, list(shades)
    marks, recipe_notes = recipe_marks(found.recipes)
    return EdgeGrid(
        title=title,
        notes=(*notes, *recipe_notes),
        rows=names,
        columns=names,
        row_title=row_title(found),
        marks=tuple(map(tuple, marks)),
        hatched=tuple(map(place, found.learned_nothing)),
        edges=tuple((place(e.source), place(e.target), limits.index(e.threshold)) for e in edges),
        shades=tuple(shades.values()),
    )
