"""Each command against one embedded service, as a user at a terminal meets it."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

import accgap
from accgap.cli.terminal import notices
from tests.support.commands import Shell
from tests.support.deployments import embedded, environment, human_rows, tiny_spec
from tests.support.fake_provider import MODEL, FakeProvider

NAME = "[bold]x[/] :smile: \x9b31m"
SHOWN_NAME = "[bold]x[/] :smile: ?31m"


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root):
    home = tmp_path_factory.mktemp("home")
    models = shutil.copytree(model_root, home / "models")
    with FakeProvider() as provider:
        (home / "providers.yaml").write_text(yaml.safe_dump({"fake": provider.config()}))
        with embedded(environment(home, models)) as deployment:
            deployment.models = models
            yield deployment


@pytest.fixture(scope="module")
def client(service):
    with accgap.Client(service.url, (service.home / "token").read_text()) as connected:
        yield connected


@pytest.fixture(scope="module")
def spec(service, client):
    return tiny_spec(service.models, {"dataset": client.upload(pd.DataFrame(human_rows(150))).id}, name=NAME)


@pytest.fixture(scope="module")
def finished(client, spec):
    return client.wait(client.submit(spec), progress=False).id


@pytest.fixture
def shell(service, monkeypatch, capsys, tmp_path):
    return Shell(monkeypatch, capsys, tmp_path, ACCGAP_HOME=service.home)


@pytest.fixture
def worker(client, finished):
    [name] = [found.name for found in client.pool.workers() if found.lane == "compute"]
    yield name
    client.pool.resume(name)


def written(spec):
    Path("spec.yaml").write_text(yaml.safe_dump(spec))
    return "spec.yaml"


def test_reading_an_experiment_keeps_its_name_as_text(shell, finished, spec):
    assert f"{SHOWN_NAME} ({finished}): succeeded" in shell("status", finished).out
    assert f"{finished} {SHOWN_NAME}" in shell("list").words
    assert shell.json("status", finished)["name"] == NAME
    assert "Nothing is left to run" in shell("plan", written(spec)).out
    [job, _] = [job for job in shell.json("jobs", finished, "--status", "succeeded") if job["kind"] == "train"]
    assert f"{job['id']} train" in shell("jobs", finished).words
    assert shell("logs", job["id"]).out.startswith("--- attempt 1")
    assert shell.json("logs", job["id"])["log"].startswith("--- attempt 1")


def test_results_figures_and_tables(shell, finished):
    gaps = shell.json("results", finished)["domains"]["salad"]["acc_gap"]["gap"]
    assert f"{100 * gaps[0][1]:z.1f}" in shell("results", finished).out
    assert list(Path().iterdir()) == []
    assert shell.json("table", finished, "acc-gap", "--out", "paper/gaps.csv") == {"saved": "paper/gaps.csv"}
    assert pd.read_csv("paper/gaps.csv", index_col=0).values[0, 1] == pytest.approx(gaps[0][1])
    shell("figure", finished, "heatmap", "--out", "heatmap.png")
    assert Path("heatmap.png").read_bytes().startswith(b"\x89PNG")
    assert "heatmap" in shell("figure", finished, "heat", "--out", "heat.png", status=6).err


def test_an_experiment_waits_for_a_drained_worker_and_can_be_steered(shell, worker, spec, monkeypatch):
    longer = written(spec | {"mixes": {"all": {"epochs": 1}}})
    assert "finished in about" in shell("plan", longer).out
    assert f"{worker} drain" in shell("drain", worker).words
    assert f"{worker} drain" in shell("workers").words
    assert "no ETA" in shell("plan", longer).out
    experiment = shell("submit", longer, "--priority", "2").out.strip()
    assert "waiting for" in shell("status", experiment).out
    assert f"{experiment} 1 {SHOWN_NAME}" in shell("queue").words
    changed = shell.json("set", experiment, "--priority", "-5", "--budget", "0")
    assert (changed["priority"], changed["budget_usd"]) == (-5, 0)
    assert "budget.usd" in shell("set", experiment, "--budget", "nan", status=2).err
    assert shell.json("cancel", experiment)["status"] == "cancelled"
    assert "was cancelled" in shell("watch", experiment, status=3).err
    shell("retry", experiment)
    shell("resume", worker)
    monkeypatch.setattr(notices, "_force_terminal", True)
    watched = shell("watch", experiment, "--json")
    assert json.loads(watched.out)["status"] == "succeeded"
    shell("cancel", experiment, status=7)


def test_running_out_of_budget_has_its_own_status(shell, spec):
    paid = spec | {"generators": {"paid": {"provider": "fake", "model": MODEL}}, "budget": {"usd": 0}}
    assert "--budget USD" in shell("run", written(paid), status=4).err
    shell("delete", shell.json("list", "--limit", "1")[0]["id"], "--yes")


def test_detecting_texts_standard_input_and_a_file(shell, client, finished):
    detector = shell.json("detectors", "list", "--experiment", finished)[0]["id"]
    assert detector in shell("detectors", "list").out
    assert "trained on a with seed 0" in shell("detectors", "show", detector).words
    assert shell.json("detectors", "show", detector, "--experiment", finished)["experiment"] == finished
    texts = client.results(finished).texts().query("split == 'test' and generator != 'b'")
    texts[["text", "generator"]].to_csv("texts.csv", sep=";", index=False, encoding="utf-8-sig")
    text = texts.text.iloc[0]

    def score(*arguments, **options):
        return shell.json("detect", detector, *arguments, **options)["results"]["items"][0]["score"]

    assert score(text, "") == pytest.approx(score(piped=text.encode()), abs=1e-4)
    assert "1 unanswered" in shell("detect", detector, text, "").out
    printed = shell("detect", detector, "--file", "texts.csv").words
    assert f"and {len(texts) - 50} more" in printed
    assert f"{100 * client.results(finished).accuracy().loc['a', 'a']:.1f}" in printed.partition("AUROC")[2]
    [tested] = shell.json("detect", detector, "--file", "texts.csv")["domains"].values()
    assert f"human {tested['humans']} - - {100 * tested['fpr']['value']:.1f}" in printed
    assert "not UTF-8" in shell("detect", detector, piped=b"\xff", status=2).err
    shell("detectors", "download", detector, "--out", "detector.tar")
    assert tarfile.is_tarfile("detector.tar")


def test_a_recommendation_can_be_submitted(shell, finished):
    options = [finished, "--threshold", "1", "--cost", "a=2", "--cost", "b=1"]
    found = shell.json("recommend", *options, "--submit")
    assert found["recommended"]["generators"] == ["b"]
    assert shell.json("watch", found["submitted"]["id"])["spec"]["mixes"]
    assert "covered by" in shell("recommend", *options, "--frontier", "frontier.svg").out
    assert "<svg" in Path("frontier.svg").read_text()
    shell("recommend", finished, "--cost", "a", status=2)


def test_nothing_is_removed_without_a_yes(shell, client, finished, spec):
    twin = client.submit(spec).id
    assert "add --yes" in shell("delete", twin, piped=b"y\n", status=2).err
    assert SHOWN_NAME in shell("delete", twin, typed=b"n\n", status=1).err
    assert shell.json("delete", twin, typed=b"y\n") == {"deleted": twin}
    shell("status", twin, status=6)

    pd.DataFrame(human_rows(12, seed=5)).to_csv("few.csv")
    dataset = shell.json("data", "add", "few.csv")["id"]
    assert f"{dataset} few.csv" in shell("data", "list").words
    assert "12 rows" in shell("data", "delete", dataset, status=2).err
    assert "12 rows" in shell("data", "show", dataset).out
    shell("data", "delete", dataset, "--yes")
    shell("data", "show", dataset, status=6)
    shell("data", "delete", spec["domains"]["salad"]["corpus"]["dataset"], "--yes", status=7)

    assert "Would remove" in shell("gc", status=2).err
    assert shell.json("gc", "--dry-run", "--yes")["dry_run"]
    assert "Removed" in shell("gc", typed=b"y\n").out


def test_only_an_admin_sets_a_users_share(shell, service):
    assert shell.json("user", "set", "ada", "--weight", "2", "--max-workers", "0")["max_workers"] == 0
    assert "ada 2 -" in shell("user", "set", "ada", "--no-cap").words
    assert "ada 0 s 0 s $0.00 0 2 -" in shell("usage", "--days", "1").words
    shell.export(ACCGAP_URL=service.url, ACCGAP_TOKEN=service.http.headers["Authorization"].split()[1])
    shell("user", "set", "ada", "--weight", "9", status=5)


def test_the_shell_completes_ids_and_names(shell, finished):
    for line, offered in {
        f"status {finished[:-1]}": finished,
        "init --example rev": "reviews",
        "wat": "watch",
    }.items():
        shell.export(
            _ACCGAP_COMPLETE="complete_bash", COMP_WORDS=f"accgap {line}", COMP_CWORD=len(line.split())
        )
        assert shell().out.split() == [offered]


def test_a_failed_job_is_named_with_its_error(shell, service, client, spec):
    weights = service.models / "c" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-64])
    broken = spec | {"generators": {"c": {"model": str(service.models / "c")}}}
    errors = shell("run", written(broken), status=3).err
    [experiment] = client.experiments(1)
    with pytest.raises(accgap.ExperimentFailedError) as failure:
        client.wait(experiment, progress=False)
    [job] = failure.value.experiment.failures
    assert job.error in str(failure.value)
    assert f"accgap logs {job.id}" in errors
