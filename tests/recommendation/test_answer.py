"""What a recommendation says, on studies whose accuracies are fixed."""

from xml.etree import ElementTree

import pytest

from accgap.shared.analysis.costs import Spent, given_costs, measured_costs
from accgap.shared.analysis.frontier import CoverSearch
from accgap.shared.errors import InputError
from accgap.shared.plan.follow_up import follow_up
from accgap.shared.report.canvas import render
from accgap.shared.report.formats import to_markdown
from accgap.shared.report.recommendation import coverage_table, frontier_panels, frontier_table
from accgap.shared.spec.detectors import Mix
from accgap.shared.spec.experiment import Recommend, Spec
from tests.support.coverings import families, recommended

REVIEWS = {
    "small": [95, 85, 80, 60],
    "medium": [96, 94, 91, 70],
    "large": [90, 93, 93, 65],
    "odd": [60, 60, 60, 99],
}
COSTS = {"small": 1, "medium": 3, "large": 10, "odd": 5}
GPU = Spent(seconds=1800, hardware=frozenset({"H100"}), on_gpu=True)


def test_the_cheapest_set_and_who_covers_whom():
    found = recommended({"reviews": REVIEWS}, COSTS)
    assert found.recommended.model_dump() == {"generators": ["medium", "odd"], "cost": 8, "worst_gap": 0.02}
    assert [(each.generator, each.by, each.gap.value, each.candidates) for each in found.coverage] == [
        ("small", "medium", -0.01, ["small", "medium"]),
        ("medium", "medium", 0, ["medium", "large"]),
        ("large", "medium", 0.02, ["medium", "large"]),
        ("odd", "odd", 0, ["odd"]),
    ]
    assert (found.only_cover_themselves, found.only_covered_by_themselves) == (["small", "odd"], ["odd"])
    assert [(each.cost, each.worst_gap) for each in found.frontier] == [
        (1, 0.39), (3, 0.29), (6, 0.13), (8, 0.02), (16, 0.01), (18, 0)
    ]  # fmt: skip
    assert ["1 of the 4 gaps" in warning for warning in found.warnings] == [True]
    assert "| reviews | large | medium | 2.0 [" in to_markdown(coverage_table(found))
    assert "| 2.0 | 8 | medium, odd |" in to_markdown(frontier_table(found))


def test_one_set_covers_in_every_domain():
    news = {"medium": [90, 70], "large": [70, 90]}
    found = recommended({"reviews": REVIEWS, "news": news}, COSTS)
    assert found.recommended.generators == ["medium", "large", "odd"]
    assert [(each.domain, each.by) for each in found.coverage][-2:] == [("news", "medium"), ("news", "large")]


def test_a_detector_that_learned_nothing_neither_covers_nor_is_called_covered():
    found = recommended({"reviews": {"lucky": [51, 95], "sound": [51, 95]}}, {"lucky": 1, "sound": 9})
    assert found.recommended.generators == ["sound"]
    assert [each.generator for each in found.coverage] == ["sound"]
    assert [each.generator for each in found.unjudged] == ["lucky"]
    assert "lucky learned nothing" in found.warnings[0]
    assert [each.generators for each in found.frontier] == [["sound"]]


def test_there_is_no_set_if_nothing_was_learned():
    found = recommended({"reviews": {"a": [51, 50], "b": [50, 51]}}, {"a": 1, "b": 1})
    assert (found.status, found.recommended, frontier_panels(found)) == ("learned_nothing", None, [])


def test_a_choice_on_test_says_so():
    assert "flatters" in recommended({"reviews": REVIEWS}, COSTS, split="test").warnings[0]


def test_running_out_of_time_gives_no_set(monkeypatch):
    monkeypatch.setattr("accgap.shared.analysis.frontier.SOLVER_SECONDS", 0)
    ring = {str(m): [90 if (n - m) % 9 in (0, 1, 3) else 60 for n in range(9)] for m in range(9)}
    found = recommended({"ring": ring}, dict.fromkeys(ring, 1))
    assert (found.status, found.recommended, found.frontier) == ("timed_out", None, [])


def test_a_slow_frontier_leaves_the_set_standing(monkeypatch):
    def too_slow(_search):
        raise TimeoutError

    monkeypatch.setattr(CoverSearch, "frontier", too_slow)
    found = recommended({"reviews": REVIEWS}, COSTS)
    assert (found.recommended.generators, found.frontier) == (["medium", "odd"], [])
    assert "frontier took over" in found.warnings[-1]


@pytest.mark.parametrize(
    ("other", "rate", "basis", "costs", "words"),
    [
        (GPU, None, "seconds", [1800, 1800], "GPU seconds"),
        (
            Spent(seconds=12.3456, hardware=frozenset({"x86"})),
            None,
            "seconds",
            [1800, 12.35],
            "unlike hardware",
        ),
        (Spent(usd=3), None, "count", [1, 1], "usd_per_gpu_hour"),
        (Spent(usd=3), 4, "usd", [2, 3], "$4 an hour"),
        (Spent(), 4, "count", [1, 1], "No cost is known for other"),
    ],
)
def test_costs_share_one_unit(other, rate, basis, costs, words):
    found = measured_costs({"local": GPU, "other": other}, rate)
    assert (found.basis, list(found.generators.values())) == (basis, costs)
    assert words in found.explanation


def test_providers_alone_need_no_rate():
    found = measured_costs({"a": Spent(usd=0.1), "b": Spent(usd=0.2)}, 4)
    assert (found.basis, found.total, found.usd_per_gpu_hour) == ("usd", 0.3, None)


def test_a_cost_that_is_not_given_is_not_zero():
    with pytest.raises(InputError, match="`b` has no cost"):
        given_costs({"a": 1}, ["a", "b"])


def spec_with(**keys):
    generators = {name: {"model": name} for name in "abc"}
    return Spec.model_validate(
        {"domains": {"d": {"corpus": {"preset": "imdb"}}}, "generators": generators} | keys
    )


def test_the_follow_up_adds_both_mixes_under_free_names():
    spec = follow_up(spec_with(mixes={"all": {"without": ["a"]}}), ["b"], Recommend())
    assert spec.mixes == {"all": Mix(without=("a",)), "all-2": Mix(), "recommended": Mix(only=("b",))}
    assert spec.recommend is None
    assert follow_up(spec, ["b"], Recommend()) == spec
    assert follow_up(spec, ["c"], Recommend()).mixes["recommended-2"] == Mix(only=("c",))


def test_the_follow_up_trains_its_mix_like_the_full_one():
    full = {"epochs": 5, "weights": {"a": 2, "b": 3}}
    spec = follow_up(
        spec_with(name="n" * 200, mixes={"full": full}, recommend={}), ["b", "c"], Recommend(threshold=0.1)
    )
    assert spec.mixes == {"full": Mix(**full), "recommended": Mix(only=("b", "c"), weights={"b": 3}, epochs=5)}
    assert spec.recommend.threshold == 0.1


@pytest.mark.parametrize("cost", [lambda _: 0, lambda index: 1 + index, lambda index: 10.0**index])
def test_the_figure_keeps_names_as_text(cost):
    accuracies = families(6)
    found = recommended({"<$a$>": accuracies}, {name: cost(index) for index, name in enumerate(accuracies)})
    texts = set(ElementTree.fromstring(render(tuple(frontier_panels(found)), "svg")).itertext())
    assert {"<$a$>: cost against worst gap, on dev", "Threshold, 2%"} <= texts
