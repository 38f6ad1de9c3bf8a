import hashlib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.errors import InputError, TooLargeError
from accgap.shared.plan.jobs import input_keys, job_key
from accgap.shared.plan.params import PARAMS
from tests.support.plans import pinned_spec, plan_of

NAMES = st.lists(st.sampled_from("abcdef"), min_size=1, unique=True)


def changed_kinds(before, after):
    return {job.params.kind for key, job in plan_of(after).jobs.items() if key not in plan_of(before).jobs}


def test_a_key_is_the_hash_of_kind_version_and_settings():
    canonical = (
        '{"kind":"corpus","settings":{"imported":false,"samples":100,"seed":0,"source":{"dataset":"'
        + "0" * 32
        + '"},'
        '"split":[0.8,0.1,0.1],"splits":null,"text":{"length_tokens":120}},"version":1}'
    )
    assert plan_of(pinned_spec()).domains["d"].corpus == hashlib.sha256(canonical.encode()).hexdigest()


def test_keys_stay_the_same_from_release_to_release():
    """If this fails, stored work is no longer found. A changed default needs its kind's version raised."""
    assert plan_of(pinned_spec()).domains["d"].detectors["a"].scores["b"] == [
        "4089a3317f673c95484a34e96e8aeeddb8bb103bac7e31acdd1162c6cb3884ea"
    ]


@pytest.mark.parametrize(("samples", "sizes"), [(600, [256, 256, 88]), (2500, [1024, 1024, 452])])
def test_a_large_studys_shards_fill_a_gpu(samples, sizes):
    jobs = plan_of(pinned_spec("a", samples)).jobs.values()
    assert [job.params.stop - job.params.start for job in jobs if job.params.kind == "generate"] == sizes


@given(NAMES, st.integers(10, 3000), st.integers(1, 3))
def test_the_graph_has_the_studys_shape(names, samples, seeds):
    jobs = plan_of(pinned_spec(names, samples, detector={"revision": "1", "seeds": list(range(seeds))})).jobs
    n = len(names)
    shards = [job.params for job in jobs.values() if job.params.kind == "generate"]
    assert Counter(row for shard in shards for row in range(shard.start, shard.stop)) == dict.fromkeys(
        range(samples), n
    )
    kinds = Counter(job.params.kind for job in jobs.values())
    assert (kinds["corpus"], kinds["train"], kinds["evaluate"]) == (1, n * seeds, n * (n + 1) * seeds)
    seen = set()
    for key, job in jobs.items():
        assert input_keys(job.params) <= seen
        assert job_key(PARAMS.validate_json(job.params.model_dump_json())) == key
        seen.add(key)


@given(NAMES, st.randoms())
def test_names_and_order_are_in_no_key(names, rng):
    spec = pinned_spec(names, ensembles=["weight-avg"], mixes={"all": {}})
    renamed = {f"new {name}": spec["generators"][name] for name in rng.sample(names, len(names))}
    other = spec | {
        "name": "other",
        "generators": renamed,
        "domains": {"e": spec["domains"]["d"]},
        "mixes": {"m": {}},
    }
    assert plan_of(other).jobs.keys() == plan_of(spec).jobs.keys()


@pytest.mark.parametrize(
    ("change", "first_kinds"),
    [
        (lambda spec: spec.update(seed=1), {"corpus", "generate", "collect", "train", "evaluate"}),
        (
            lambda spec: spec["generators"]["a"].update(revision="2"),
            {"generate", "collect", "train", "evaluate"},
        ),
        (
            lambda spec: spec["generators"]["a"].update(dtype="float32"),
            {"generate", "collect", "train", "evaluate"},
        ),
        (lambda spec: spec["detector"].update(learning_rate=1e-5), {"train", "evaluate"}),
        (lambda spec: spec["detector"].update(learning_rate=5e-6), set()),
        (lambda spec: spec["domains"]["d"].update(split=[0.8, 0.1, 0.1]), set()),
        (lambda spec: spec.update(ensembles=["vote"], pairs=[["a", "b"]], budget={"usd": 1}), set()),
    ],
)
def test_a_change_reruns_what_it_touches(change, first_kinds):
    spec = pinned_spec()
    change(spec)
    assert changed_kinds(pinned_spec(), spec) == first_kinds


def test_a_folder_is_keyed_by_its_content():
    def keys(folder, content):
        return plan_of(pinned_spec(detector={"model": folder, "revision": content})).jobs.keys()

    assert keys("/here", "1") == keys("/there", "1") != keys("/here", "2")


def test_leaving_out_makes_one_mix_per_family():
    spec = pinned_spec("abc", mixes={"mix": {"leave_out": "family"}})
    for name in "ab":
        spec["generators"][name]["family"] = "gpt"
    detectors = plan_of(spec).domains["d"].detectors
    mixes = {name: detector.generators for name, detector in detectors.items() if detector.kind == "mix"}
    assert mixes == {"mix-without-gpt": ["c"], "mix-without-c": ["a", "b"]}


@pytest.mark.parametrize(
    ("mixes", "cause"),
    [
        ({"a": {}}, "rename"),
        ({"m": {"without": ["a", "b"]}}, "no generator"),
        ({"m": {"only": ["a"], "weights": {"b": 2}}}, "weight"),
    ],
)
def test_a_mix_that_makes_no_sense_is_refused(mixes, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(pinned_spec(mixes=mixes))


def test_too_many_jobs_are_refused():
    with pytest.raises(TooLargeError, match="30,000 jobs"):
        plan_of(pinned_spec([f"g{n}" for n in range(100)], detector={"revision": "1", "seeds": [0, 1, 2, 3]}))
