from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import pytest

from accgap.shared.errors import NotFoundError
from accgap.shared.report.canvas import render
from accgap.shared.report.circle import Circle
from accgap.shared.report.figures import FIGURES, render_figure
from accgap.shared.report.grids import EdgeGrid
from tests.support.scores import analysed, results_of, synthetic_facts, synthetic_scores, synthetic_study

NAMES = ["<b>&amp;", r"$\frac$", "a_b|c", "_hidden"]


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.fixture(scope="module")
def results():
    return results_of(**{"$news$": analysed(*synthetic_study(NAMES))})


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_comes_in_every_format_with_names_as_text(results, name):
    texts = texts_in(render_figure(results, name, "svg", None))
    assert set(NAMES) <= set(texts)
    assert any(text.startswith("$news$: ") for text in texts)
    assert render_figure(results, name, "png", "$news$").startswith(b"\x89PNG")
    pdf = render_figure(results, name, "pdf", None)
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_threads_draw_the_same_bytes_and_leave_matplotlibs_settings_alone(results):
    requests = [("heatmap", "svg"), ("heatmap", "pdf"), ("good-generalization", "svg"), ("pruning", "png")]
    settings = matplotlib.rcParams["text.parse_math"], matplotlib.rcParams["svg.hashsalt"]
    alone = [render_figure(results, *request, None) for request in requests]
    render.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda request: render_figure(results, *request, None), requests)) == alone
    assert (matplotlib.rcParams["text.parse_math"], matplotlib.rcParams["svg.hashsalt"]) == settings


def test_equal_data_is_drawn_once_whatever_the_experiment(results):
    rerun = results.model_copy(update={"id": "another"}, deep=True)
    first = render_figure(results, "heatmap", "svg", None)
    assert render_figure(rerun, "heatmap", "svg", None) is first
    rerun.domains["$news$"].acc_gap.gap_mean[0][1] = -0.123
    assert "−12.3" in texts_in(render_figure(rerun, "heatmap", "svg", None))


def test_unfinished_cells_and_failed_detectors_are_marked():
    scores, facts, pairs = synthetic_study(list("abc"))
    facts.generators["a"].recipe = None
    del scores.detectors["a"].machine["c"], scores.detectors["no-large"].machine["c"]
    scores.detectors["b"].human[:] = scores.detectors["no-large"].human[:] = 1
    results = results_of(news=analysed(scores, facts, pairs))
    heatmap, good, pruning = (
        texts_in(render_figure(results, name, "svg", None))
        for name in ("heatmap", "good-generalization", "pruning")
    )
    assert (heatmap.count("–"), heatmap.count("b †")) == (1, 2)
    assert {"b †", "Some cells are unfinished."} <= set(good)
    assert {"news: no-large † against all", "–"} <= set(pruning)


def test_the_circle_keeps_families_and_pairs_together_and_draws_each_edge():
    names = list("abcde")
    facts = synthetic_facts(names)
    for name, family in zip(names, "xyxyx", strict=True):
        facts.generators[name].family = family
    domain = analysed(synthetic_scores(names), facts, [("a", "e")], good=(0.05, 0.2))
    (circle,) = FIGURES["good-generalization"]("news", domain)
    assert isinstance(circle, Circle)
    assert (circle.names, circle.boxes) == (tuple("aecbd"), ((0, 1),))
    drawn = [(circle.names[a.source], circle.names[a.target], (0.05, 0.2)[a.shade]) for a in circle.arrows]
    assert drawn == [(edge.source, edge.target, edge.threshold) for edge in domain.graph.good] != []


def test_a_graph_too_dense_for_arrows_is_a_grid():
    domain = analysed(synthetic_scores([f"g{index}" for index in range(21)]))
    (grid,) = FIGURES["poor-generalization"]("news", domain)
    assert isinstance(grid, EdgeGrid)
    drawn = [(grid.rows[row], grid.columns[column]) for row, column, _ in grid.edges]
    assert drawn == [(edge.source, edge.target) for edge in domain.graph.poor]
    assert "gap > 20%" in texts_in(render((grid,), "svg"))
    domain.acc_gap.baseline = "rank"
    (fitted,) = FIGURES["poor-generalization"]("news", domain)
    assert (grid.row_title, fitted.row_title) == ("Trained on", "Fitted on")


def test_many_mixes_share_one_heat_map():
    names = list("abcdefg")
    mixes = {"all": names} | {f"no-{out}": [name for name in names if name != out] for out in names}
    domain = analysed(synthetic_scores(names, mixes=mixes), synthetic_facts(names, mixes))
    texts = texts_in(render_figure(results_of(news=domain), "pruning", "svg", None))
    assert {"news: change in accuracy from all", "no-a", "no-g"} <= set(texts)


def test_with_no_domain_named_each_gets_a_panel():
    domain = analysed(synthetic_scores(["a", "b"]))
    texts = texts_in(render_figure(results_of(news=domain, wiki=domain), "good-generalization", "svg", None))
    assert {"news: good generalization", "wiki: good generalization"} <= set(texts)


@pytest.mark.parametrize(
    ("name", "message"),
    [("figure-9", "pruning, heatmap"), ("pruning", "another mix"), ("poor-generalization", "two generators")],
)
def test_a_figure_that_does_not_exist_says_why(name, message):
    with pytest.raises(NotFoundError, match=message):
        render_figure(results_of(news=analysed(synthetic_scores(["a"]))), name, "svg", None)
