import csv
import html
import io
from statistics import fmean
from xml.etree import ElementTree

import pytest

from accgap.shared.analysis.results import AnalysisOptions
from accgap.shared.analysis.transfer import transfer
from accgap.shared.errors import InputError, NotFoundError
from accgap.shared.report.figures import render_figure
from accgap.shared.report.findings import transfer_findings
from accgap.shared.report.html import render_report
from accgap.shared.report.tables import render_table
from tests.support.scores import analysed, results_of, synthetic_baseline, synthetic_transfer

BASELINE, DOMAIN, NAMES = r"=<script>$\x$_%", "=<i>$d$", ["a", "b"]


@pytest.fixture(scope="module")
def results():
    domains = synthetic_transfer({DOMAIN: NAMES, "wiki": NAMES})
    baselines = {BASELINE: synthetic_baseline(NAMES)}
    found = results_of(**{name: analysed(d.scores, baselines=baselines) for name, d in domains.items()})
    return found.model_copy(update={"transfer": transfer(domains, AnalysisOptions(resamples=200))})


def rows_of(*request):
    results, name, *chosen = request
    return list(csv.reader(io.StringIO(render_table(results, name, "csv", *chosen))))


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_the_tables_hold_the_baselines_numbers_and_keep_its_name_as_text(results):
    domain = results.domains["wiki"]
    found = domain.baselines[BASELINE]
    numbers = [found.fit.threshold, 1, 90, 0, *domain.detectors[BASELINE].auroc.values()]
    assert rows_of(results, "baselines", "wiki")[1] == [f"'{BASELINE}", "log-likelihood", *map(str, numbers)]
    assert rows_of(results, "detectors", "wiki")[0] == ["Tested on", f"'{BASELINE}"]
    header, first, _ = rows_of(results, "acc-gap", "wiki", BASELINE)
    assert (header[0], first[1:]) == ("Fitted on", list(map(str, found.acc_gap.gap[0])))
    assert f"{found.fit.threshold:.4g}" in render_table(results, "baselines", "md", None)
    for name, baseline in (("baselines", None), ("acc-gap", BASELINE)):
        assert r"\$\textbackslash{}x\$\_\%" in render_table(results, name, "tex", None, baseline)


def test_the_transfer_table_has_a_row_for_each_generator_in_each_domain(results):
    header, *rows = rows_of(results, "transfer", None)
    assert (
        header[1:] == [row[0] for row in rows] == [f"'{DOMAIN} / a", f"'{DOMAIN} / b", "wiki / a", "wiki / b"]
    )
    assert [list(map(float, row[1:])) for row in rows] == results.transfer.gap


def test_the_heat_maps_keep_names_as_text(results):
    assert texts_in(render_figure(results, "transfer", "svg", None)).count(f"{DOMAIN} / a") == 2
    texts = texts_in(render_figure(results, "heatmap", "svg", "wiki", BASELINE))
    assert {"Fitted on", f"wiki, {BASELINE}: Acc-Gap, bootstrap mean"} <= set(texts)


def test_the_report_shows_baselines_and_transfer(results):
    page = render_report(results)
    assert "<script" not in page
    assert "<i>" not in page
    assert f"Acc-Gap of the baseline {html.escape(BASELINE)}" in page
    gap = results.transfer.gap
    same_generator = fmean([gap[0][2], gap[1][3], gap[2][0], gap[3][1]])
    assert not results.transfer.learned_nothing
    assert f"same generator in another domain, the mean Acc-Gap is {100 * same_generator:z.1f} points" in page
    assert len(list(transfer_findings(results.transfer))) == 3


def test_what_does_not_apply_is_refused(results):
    with pytest.raises(InputError, match="baseline: this applies only to acc-gap"):
        render_table(results, "pairs", "csv", None, BASELINE)
    with pytest.raises(NotFoundError, match="no baseline called 'x'"):
        render_figure(results, "heatmap", "svg", None, "x")
    with pytest.raises(InputError, match="spans all the domains"):
        render_figure(results, "transfer", "svg", "wiki")
    with pytest.raises(NotFoundError, match="`transfer: true`"):
        render_table(results.model_copy(update={"transfer": None}), "transfer", "csv", None)
