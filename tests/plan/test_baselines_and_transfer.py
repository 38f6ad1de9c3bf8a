from collections import Counter

import pytest

from accgap.shared.errors import InputError
from accgap.shared.spec.experiment import Spec
from accgap.shared.spec.loading import validate
from tests.support.plans import pinned_spec, plan_of

ONE_MODEL = ["log-likelihood", "rank", "log-rank", "entropy", "lrr"]
SECOND = {"second_model": "lab/small", "second_revision": "1"}


def baseline(method, **settings):
    return {"method": method, "model": "lab/large", "revision": "1", **settings}


def two_domains(**overrides):
    spec = pinned_spec(**overrides)
    spec["domains"]["e"] = spec["domains"]["d"] | {"samples": 50, "split": [1, 0, 1]}
    return spec


def added(before, after):
    old, new = plan_of(before).jobs, plan_of(after).jobs
    assert old.keys() <= new.keys()
    return [job.params for key, job in new.items() if key not in old]


@pytest.mark.parametrize(
    ("others", "passes"),
    [
        ({}, [None]),
        ({"fast": baseline("fast-detectgpt")}, [None]),
        (
            {"fast": baseline("fast-detectgpt", **SECOND), "two": baseline("binoculars", **SECOND)},
            ["lab/small"],
        ),
        ({"fast": baseline("fast-detectgpt"), "two": baseline("binoculars", **SECOND)}, [None, "lab/small"]),
    ],
)
def test_the_baselines_on_one_model_share_their_forward_passes(others, passes):
    spec = pinned_spec(baselines={method: baseline(method) for method in ONE_MODEL} | others)
    seconds = Counter(job.second_model and job.second_model.name for job in added(pinned_spec(), spec))
    assert seconds == dict.fromkeys(passes, 2 * 3)
    planned = plan_of(spec)
    for name, given in others.items():
        job = planned.jobs[planned.domains["d"].baselines[name].test["a"]].params
        assert (job.second_model and job.second_model.name) == given.get("second_model")


def test_fit_samples_limits_the_training_texts_alone():
    spec = pinned_spec(baselines={"c": baseline("classifier", machine_label=0, fit_samples=20)})
    found = {(job.kind, job.split, job.limit) for job in added(pinned_spec(), spec)}
    assert found == {("classify", "train", 20), ("classify", "test", None)}


def test_transfer_trains_nothing():
    kinds = Counter(job.kind for job in added(two_domains(), two_domains(transfer=True)))
    assert kinds == {"evaluate": 2 * 2 * 3, "overlap": 2}


def test_a_recommendation_scores_dev_where_there_is_one():
    spec = two_domains(recommend={}, mixes={"all": {}})
    assert [job.split for job in added(two_domains(mixes={"all": {}}), spec)] == ["dev"] * 2 * 3
    assert not plan_of(spec).domains["e"].detectors["a"].dev_scores


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"baselines": {"a": baseline("rank")}}, "another detector is called `a`"),
        ({"baselines": {"vote": baseline("rank")}, "ensembles": ["vote"]}, "called `vote`"),
        (
            {"baselines": {"m-without-a": baseline("rank")}, "mixes": {"m": {"leave_out": "generator"}}},
            "rename",
        ),
        ({"baselines": {"x": baseline("binoculars")}}, "baselines.x: `binoculars` needs `second_model`"),
        ({"baselines": {"x": baseline("rank", **SECOND)}}, "uses one model"),
        ({"baselines": {"x": baseline("rank", second_revision="1")}}, "needs `second_model`"),
        ({"baselines": {"x": baseline("rank", machine_label=1)}}, "does not apply"),
        ({"baselines": {"x": baseline("classifier", machine_label=True)}}, "not true or false"),
        ({"baselines": {"x": baseline("detectgpt")}}, "fast-detectgpt"),
        ({"transfer": True}, "transfer: .* only one"),
        ({"recommend": {"cost": {"z": 1}}}, "recommend.cost: `z` is no generator"),
        ({"recommend": {"cost": {"a": 1}}}, "`b` has no cost"),
    ],
)
def test_a_spec_that_cannot_work_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        plan_of(validate(Spec, pinned_spec(**changes)).model_dump())


def test_transfer_refuses_rows_of_one_name():
    spec = two_domains(generators=["a", "x / a"], transfer=True)
    spec["domains"]["d / x"] = spec["domains"].pop("e")
    with pytest.raises(InputError, match="two rows would be called `d / x / a`"):
        plan_of(spec)
