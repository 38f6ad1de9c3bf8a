import pytest

from accgap.shared.datasets.sizes import documents_in
from accgap.shared.importing.summary import Count, DatasetSummary
from accgap.shared.plan.workload import ASSUMED_PARAMETERS, Workloads
from accgap.shared.spec.base import SPLITS
from tests.support.corpora import params
from tests.support.plans import pinned_spec, plan_of

SIZE = 1000  # every model's parameters
TOKENS = 120


def workloads(spec, size=SIZE):
    """By each job's kind and label."""
    planned = plan_of(spec)
    summaries = {layout.corpus: None for layout in planned.domains.values()}
    found = Workloads(planned.jobs, summaries, lambda _: size)
    return {(job.params.kind, job.label): found.of(key) for key, job in planned.jobs.items()}


def test_model_work_is_tokens_times_parameters():
    spec = pinned_spec(
        ensembles=["weight-avg"],
        mixes={"all": {}, "pooled": {"size": "pooled"}},
        baselines={"rank": {"method": "rank", "model": "lab/m", "revision": "1", "fit_samples": 20}},
    )
    texts = {
        ("generate", "d / a / from text 1"): 100,
        ("train", "d / a"): 2 * 80,
        ("train", "d / all"): 2 * 80 * 3,
        ("train", "d / pooled"): 2 * 2 * 80 * 3,
        ("evaluate", "d / weight-avg on human"): 10,
        ("zero_shot", "d / m on a (train)"): 20,
        ("zero_shot", "d / m on a"): 10,
    }
    found = workloads(spec)
    assert {job: found[job].work / (TOKENS * SIZE) for job in texts} == texts
    assert found["train", "d / a"].memory_bytes > found["evaluate", "d / a on a"].memory_bytes > 4 * SIZE


def test_a_model_of_unknown_size_has_work_but_fits_any_worker():
    found = workloads(pinned_spec(), size=None)["generate", "d / a / from text 1"]
    assert (found.work, found.memory_bytes) == (100 * TOKENS * ASSUMED_PARAMETERS, 0)


def test_light_work_is_the_documents_read():
    spec = pinned_spec(transfer=True)
    spec["domains"]["e"] = spec["domains"]["d"] | {"samples": 50}
    documents = {
        ("corpus", "d"): 100,
        ("collect", "e / a"): 50,
        ("overlap", "d and e"): 80 + 5,
        ("overlap", "e and d"): 40 + 10,
    }
    found = workloads(spec)
    assert {job: found[job].work for job in documents} == documents


@pytest.mark.parametrize(
    ("rows", "changes", "sizes"),
    [
        ({"train": 60, "val": 30, "test": 10}, {}, [60, 30, 10]),
        ({"train": 60, "val": 30, "test": 10, "ood": 900}, {"samples": 50}, [30, 15, 5]),
        ({"train": 60, "val": 30, "test": 10}, {"splits": {"train": "Dev", "test": "test"}}, [30, 0, 10]),
        ({"test": 100}, {}, [80, 10, 10]),
    ],
)
def test_an_imports_splits_are_sized_as_the_corpus_job_will_use_them(rows, changes, sizes):
    counts = [Count(domain="", generator="human", split=split, rows=n) for split, n in rows.items()]
    summary = DatasetSummary(kind="texts", layout="own", rows=0, columns=[], text_field="text", counts=counts)
    asked = params(imported=True, split=(0.8, 0.1, 0.1), **changes)
    assert [documents_in(split, asked, summary) for split in SPLITS] == sizes
