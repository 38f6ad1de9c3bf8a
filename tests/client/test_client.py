"""The tutorial and the client's page as they are written, and the client's frames, on a real service."""

import os
import re
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

import accgap
from tests.support.commands import Shell
from tests.support.deployments import ACCGAP, embedded, environment, human_rows, tiny_spec
from tests.support.manual import ROOT, blocks

TINY_MODELS = {
    "distilbert/distilgpt2": "a",
    "openai-community/gpt2": "b",
    "sentence-transformers/all-MiniLM-L6-v2": "encoder",
}


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root):
    with embedded(environment(tmp_path_factory.mktemp("home"), model_root, HF_HUB_OFFLINE=1)) as deployment:
        yield deployment


@pytest.fixture
def desk(service, monkeypatch, capsys, tmp_path):
    """A folder with the file that the pages ask for, on the machine that runs the service."""
    Shell(monkeypatch, capsys, tmp_path, ACCGAP_HOME=service.home)
    pd.DataFrame(human_rows(300)).to_csv("reviews.csv", index=False)


@pytest.fixture(scope="module")
def client(service):
    with accgap.Client(service.url, (service.home / "token").read_text()) as connected:
        yield connected


@pytest.fixture(scope="module")
def experiment(client, model_root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spec")
    spec = tiny_spec(model_root, None, ensembles=["prob-avg"], transfer=True)
    spec["baselines"] = {"likely": {"method": "log-likelihood", "model": str(model_root / "a")}}
    spec["domains"] = {
        name: spec["domains"]["salad"] | {"corpus": {"path": f"{name}.csv"}} for name in ("salad", "soup")
    }
    for seed, name in enumerate(spec["domains"]):
        pd.DataFrame(human_rows(150, seed)).to_csv(folder / f"{name}.csv", index=False)
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    return client.wait(client.submit(folder / "spec.yaml", priority=3), progress=False)


def with_tiny_models(code, model_root):
    return re.sub("|".join(TINY_MODELS), lambda name: str(model_root / TINY_MODELS[name[0]]), code)


def test_the_tutorial_runs_as_written(service, desk, model_root):
    serve, *steps = blocks(ROOT / "docs" / "tutorial.md", "sh")
    assert serve == "accgap serve\n"  # as the fixture does, on a free port
    script = with_tiny_models("".join(steps), model_root).replace("http://127.0.0.1:8000", service.url)
    env = service.env | {"PATH": f"{Path(ACCGAP).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-euo", "pipefail", "-c", script], env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert '"status": "succeeded"' in ran.stdout
    assert re.search(r"\| distilgpt2.*\| +0\.0", ran.stdout)
    assert Path("heatmap.pdf").read_bytes().startswith(b"%PDF")
    assert "Worst case" in Path("table2.tex").read_text()


def test_the_clients_page_runs_as_written(desk, model_root, capsys):
    names = {}
    exec(with_tiny_models("".join(blocks(ROOT / "docs" / "client.md", "python")), model_root), names)
    with names["client"]:
        assert "<svg" in names["results"].heatmap()._repr_svg_()
    printed = capsys.readouterr()
    assert re.search(r"100% \|.*\| (\d+)/\1 jobs, succeeded", printed.err)
    assert "[('pairs" in printed.out
    assert names["detection"].frame().score.notna().tolist() == [True] * 3
    assert Path("heatmap.pdf").read_bytes().startswith(b"%PDF")
    with tarfile.open("detector.tar") as archive:
        assert any(name.endswith("/model.safetensors") for name in archive.getnames())


def test_the_frames_agree_with_the_scores(client, experiment):
    results = client.results(experiment)
    rows = results.scores().merge(results.texts(), left_on=["text_id", "domain"], right_on=["id", "domain"])

    def cell(detector, generator, trained_in="soup"):
        own = rows.query("detector == @detector and trained_domain == @trained_in and domain == 'soup'")
        sources = own.source_id[own.generator == generator]
        return own[own.generator.isin(["human", generator]) & own.source_id.isin(sources)]

    def accuracy(*where):
        return (cell(*where).prediction == (cell(*where).generator != "human")).mean()

    gap = accuracy("b", "b") - accuracy("a", "b")
    assert results.accuracy("soup").loc["a", "b"] == pytest.approx(accuracy("a", "b"))
    assert results.gap("soup").loc["a", "b"] == pytest.approx(gap)
    interval = results.intervals("soup").loc["a", "b"]
    assert interval.gap_low <= interval.gap == pytest.approx(gap)
    assert interval.gap <= interval.gap_high
    auroc = roc_auc_score(cell("b", "a").generator != "human", cell("b", "a").score)
    assert results.matrix("auroc", "soup").loc["b", "a"] == pytest.approx(auroc)
    assert results.transfer("accuracy").loc[("salad", "a"), ("soup", "b")] == pytest.approx(
        accuracy("a", "b", "salad")
    )
    likely = [accuracy("likely", generator) for generator in "ab"]
    assert results.baselines("soup")["likely"].tolist() == pytest.approx(
        [sum(likely) / 2, min(likely), *likely]
    )
    assert list(results.detectors("soup")) == ["prob-avg"]
    assert list(results.detectors("soup", metric="auroc").index) == ["a", "b"]
    assert results.matrix("gap", "soup", baseline="likely").shape == (2, 2)


def test_a_vague_or_wrong_request_names_the_choices(client, experiment):
    results = client.results(experiment)
    with pytest.raises(accgap.InputError, match="salad, soup"):
        results.gap()
    with pytest.raises(accgap.NotFoundError, match="auroc"):
        results.matrix("generators", "soup")
    with pytest.raises(accgap.InputError, match=r"\.svg, \.png, \.pdf"):
        results.save_figure("heatmap", "heatmap.jpg")


def test_results_of_one_domain_hold_no_other(client, experiment, tmp_path):
    results = client.results(experiment, domain="soup")
    assert "soup" in results.heatmap().svg
    assert "salad" not in results.heatmap().svg
    results.save(tmp_path)
    for frame in (results.texts(), results.scores(), pd.read_parquet(tmp_path / "scores.parquet")):
        assert set(frame.domain) == {"soup"}
    with pytest.raises(accgap.InputError, match="spans all the domains"):
        results.transfer()


def test_a_detector_keeps_the_names_of_the_experiment_it_was_found_in(client, experiment):
    spec = experiment.spec.model_dump(mode="json")
    spec["generators"] = {name.upper(): generator for name, generator in spec["generators"].items()}
    renamed = client.submit(spec)
    found = next(found for found in client.detectors.find(experiment) if found.name == "a")
    assert list(client.detectors.get(found).results) == ["a", "b"]
    assert list(client.detectors.get(found.id).results) == ["A", "B"]
    assert client.detectors.get(found, renamed).name == "A"


def test_a_job_stands_for_its_id(client, experiment):
    assert client.logs(client.jobs(experiment)[0]).startswith("--- attempt 1")


def test_a_resolved_spec_can_be_submitted_again(client, experiment):
    again = client.submit(experiment.spec)
    assert (experiment.priority, again.status, again.progress.cached) == (
        3,
        "succeeded",
        experiment.progress.total,
    )
