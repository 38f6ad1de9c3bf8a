"""A recommendation as a figure and tables."""

from accgap.shared.analysis.recommendation import Recommendation
from accgap.shared.report.canvas import Panel
from accgap.shared.report.formats import Table
from accgap.shared.report.frontier import Frontier
from accgap.shared.report.marks import shorten, those_that_apply


def frontier_panels(found: Recommendation) -> list[Panel]:
    """Empty while there is no frontier."""
    costs, chosen = found.costs, found.recommended
    if not (costs and chosen and found.frontier):
        return []
    weighed = costs.basis != "count"
    where = shorten(found.domains[0]) if len(found.domains) == 1 else f"{len(found.domains)} domains"
    everyone = f"The full set of {len(costs.generators)} costs {costs.total:,.10g}."
    notes = {
        f"Numbers give the generators in each set. {everyone}": weighed,
        f"Each of the {len(costs.generators)} generators counts as 1.": not weighed,
        "Chosen on the test split, which flatters these gaps.": found.split == "test",
        "Generators whose own detector learned nothing are left out.": bool(found.unjudged),
    }
    frontier = Frontier(
        title=f"{where}: cost against worst gap, on {found.split}",
        notes=tuple(those_that_apply(notes)),
        costs=tuple(choice.cost for choice in found.frontier),
        gaps=tuple(choice.worst_gap for choice in found.frontier),
        sizes=tuple(len(choice.generators) for choice in found.frontier if weighed),
        chosen=found.frontier.index(chosen),
        threshold=found.threshold,
        cost_title={"given": "Cost, as given", "count": "Generators"}.get(costs.basis, f"Cost ({costs.unit})"),
    )
    return [frontier]


def coverage_table(found: Recommendation) -> Table:
    alone = {
        "Cover only themselves": found.only_cover_themselves,
        "Covered only by themselves": found.only_covered_by_themselves,
    }
    return Table(
        caption=f"The recommended set's best detector for each generator, on the {found.split} split.",
        header=["Domain", "Generator", "Covered by", "Acc-Gap (%)", "All that cover it"],
        rows=[[t.domain, t.generator, t.by, t.gap, ", ".join(t.candidates)] for t in found.coverage],
        notes=[f"{title}: {', '.join(names)}." for title, names in alone.items() if names],
        intervals=frozenset({3}),
    )


def frontier_table(found: Recommendation) -> Table:
    return Table(
        caption="The cheapest set for each worst gap.",
        header=["Worst gap (%)", "Cost", "Generators"],
        rows=[
            [choice.worst_gap, f"{choice.cost:,.10g}", ", ".join(choice.generators)]
            for choice in found.frontier
        ],
    )
