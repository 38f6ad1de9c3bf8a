import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from accgap.shared.errors import InputError, NotFoundError
from accgap.shared.report.formats import Table, to_csv, to_latex, to_markdown
from accgap.shared.report.tables import TABLES, matrix_csv, render_table
from tests.support.scores import analysed, results_of, synthetic_baseline, synthetic_scores, synthetic_study

NAMES = list("abcd")
awkward_names = st.text("a1 ,\"'|\\`*_[]()<>&$~^%#{}=+-@!", min_size=1).map(str.strip).filter(bool)


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture(scope="module")
def domain():
    return analysed(*synthetic_study(NAMES), ensembles=["vote"], baselines={"zero": synthetic_baseline(NAMES)})


@pytest.mark.parametrize("value", ["gap", "accuracy"])
def test_the_matrix_csv_holds_exact_fractions_and_empty_unfinished_cells(value):
    scores = synthetic_scores(NAMES)
    del scores.detectors["a"].machine["b"]
    scores.detectors["c"].machine["d"][:] = 1
    scores.detectors["c"].human[:] = -1
    found = analysed(scores).acc_gap
    header, *rows = rows_of(matrix_csv(found, value))
    assert header[1:] == [row[0] for row in rows] == NAMES
    assert [[float(cell) if cell else None for cell in row[1:]] for row in rows] == getattr(found, value)
    assert rows[0][2] == ""
    assert found.gap[2][3] < 0


def test_table_2_gives_each_change_with_its_interval(domain):
    results, pruned = results_of(news=domain), domain.detectors["no-large"]
    average, worst, *_, texts = csv.DictReader(io.StringIO(render_table(results, "detectors", "csv", None)))
    change = pruned.change.worst
    assert float(average["vote"]) == domain.detectors["vote"].average
    assert [float(worst[f"no-large change{end}"]) for end in ("", " low", " high")] == [*dict(change).values()]
    assert (texts["all"], texts["no-large"]) == ("200", "266")
    shown = f"| {100 * pruned.worst:.1f} | {100 * change.value:z.1f} [{100 * change.low:z.1f}, "
    markdown = render_table(results, "detectors", "md", None)
    assert shown in markdown
    assert "Intervals cover test sampling only." in markdown


@pytest.mark.parametrize("name", TABLES)
def test_every_table_stacks_its_domains_in_every_format(domain, name):
    results = results_of(news=domain, review=domain)
    one, both = (rows_of(render_table(results, name, "csv", key)) for key in ("news", None))
    assert both == [["Domain", *one[0]], *([key, *row] for key in results.domains for row in one[1:])]
    assert render_table(results, name, "md", None).count("\n| review | ") == len(one) - 1
    assert render_table(results, name, "tex", None).count("\nreview & ") == len(one) - 1


@pytest.mark.parametrize("format", ["csv", "md", "tex"])
@pytest.mark.parametrize("name", sorted(set(TABLES) - {"audit", "baselines"}))
def test_detectors_that_learned_nothing_are_marked(name, format):
    scores, facts, pairs = synthetic_study(NAMES)
    scores.detectors["b"].human[:] = scores.detectors["all"].human[:] = 1
    table = render_table(results_of(news=analysed(scores, facts, pairs)), name, format, None)
    assert ("all " if name == "detectors" else "b ") + (r"\dag{}" if format == "tex" else "†") in table


def test_recipes_are_marked_by_cell_unless_all_are_alike():
    scores, facts, _ = synthetic_study(NAMES)
    facts.generators["a"].recipe = {"top_k": 50}
    assert render_table(results_of(news=analysed(scores, facts)), "acc-gap", "md", None).count("‡ |") == 6
    for generator in facts.generators.values():
        generator.recipe = None
    table = render_table(results_of(news=analysed(scores, facts)), "acc-gap", "md", None)
    assert "?" not in table
    assert "unknown in every pair" in table


def test_what_does_not_exist_is_refused_with_the_choices(domain):
    results = results_of(news=domain, other=analysed(synthetic_scores(["x"])))
    with pytest.raises(NotFoundError, match="acc-gap, accuracy"):
        render_table(results, "table-9", "csv", None)
    with pytest.raises(NotFoundError, match="news, other"):
        render_table(results, "pairs", "csv", "wiki")
    with pytest.raises(NotFoundError, match="no data"):
        render_table(results, "pairs", "csv", "other")
    with pytest.raises(InputError, match="name one of: news, other"):
        render_table(results, "acc-gap", "csv", None)


@given(awkward_names)
def test_a_name_stays_text_in_csv_and_a_negative_number_stays_a_number(name):
    safe = f"'{name}" if name[0] in "=+-@" else name
    assert rows_of(to_csv(Table("", [name, "x"], [[name, -0.25]]))) == [[safe, "x"], [safe, "-0.25"]]


@given(awkward_names)
def test_a_name_stays_text_in_markdown(name):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(to_markdown(Table("Caption", [name, "x"], [[name, -0.25]])))
    cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.children]
    assert cells == [[("text", text)] for text in ("Caption", name, "x", name, "-25.0")]


def test_a_name_stays_text_in_latex():
    table = to_latex(Table("100%", ["a_b", "x"], [[r"[$x$] & \input{y} #~^", -0.25], ["*", None]]))
    assert r"\caption{100\%}" in table
    assert r"a\_b & x \\" in table
    escaped = r"{[}\$x\${]} \& \textbackslash{}input\{y\} \#\textasciitilde{}\textasciicircum{}"
    assert escaped + r" & $-$25.0 \\" in table
    assert r"{*} & -- \\" in table


def test_a_long_latex_table_keeps_every_row_on_a_page():
    latex = to_latex(Table("Long", ["Name", "Cue"], [[f"row{number}", "word " * 30] for number in range(100)]))
    floats = latex.split(r"\end{table}")[:-1]
    assert [part.count("\nrow") for part in floats] == [42, 42, 16]
    assert all(r"\resizebox" in part and "{lp{12cm}}" in part and "Name & Cue" in part for part in floats)
