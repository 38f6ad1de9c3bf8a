"""Schemathesis against a lab's API that holds a finished study. ACCGAP_TEST_EXAMPLES makes it longer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployments import as_jsonl, environment, human_rows, lab, tiny_spec

EXAMPLES = os.environ.get("ACCGAP_TEST_EXAMPLES")
SEED = os.environ.get("ACCGAP_TEST_SEED", "0")
NAMES = """
[[operations]]
include-path-regex = "/figures/"
parameters = { "path.name" = "good-generalization" }
[[operations]]
include-path-regex = "/tables/"
parameters = { "path.name" = "significance" }
"""

pytestmark = pytest.mark.timeout(0 if EXAMPLES else 900)


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root, postgres, redis):
    """Offline, and left without workers, so that nothing that is made up here reaches out or runs."""
    home = tmp_path_factory.mktemp("home")
    with lab(environment(home, model_root, HF_HUB_OFFLINE=1, HF_HOME=home / "hub"), postgres, redis) as service:
        corpus = service.upload(as_jsonl(human_rows(120)))
        experiment = service.submit(tiny_spec(model_root, corpus, pairs=[["a", "b"]], ensembles=["vote"]))
        service.finish(experiment)
        detector = service.get("/detectors").json()["items"][0]["id"]
        detection = service.http.post(
            f"/detectors/{detector}/detect", json={"texts": ["the house"], "wait": 60}
        )
        for worker in service.workers:
            worker.terminate()
            worker.wait()
        service.ids = {
            "experiment_id": experiment,
            "dataset_id": corpus["dataset"],
            "job_id": service.jobs(experiment)[0]["id"],
            "detector_id": detector,
            "detection_id": detection.json()["id"],
        }
        service.admin = service.client_for("root", "admin").headers["Authorization"]
        yield service


def fuzz(service, folder, parameters, *options):
    lines = [f'"path.{name}" = {json.dumps(value)}' for name, value in parameters.items()]
    (folder / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines, NAMES if parameters else ""]))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{service.url}/openapi.json", "--header", f"Authorization: {service.admin}"),
        *("--checks", "not_a_server_error", "--seed", SEED, "--max-examples", EXAMPLES or "4"),
        *("--phases", "examples,fuzzing"),
        *("--generation-database", "none", "--suppress-health-check", "all", "--no-shrink"),
        *("--request-timeout", "120", "--max-redirects", "0", "--exclude-path", "/readyz", *options),
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0, service.log.read_text()[-5000:]


def test_no_request_about_real_things_gives_a_server_error(service, tmp_path):
    real = "|".join(service.ids)
    fuzz(
        service,
        tmp_path,
        service.ids,
        "--include-path-regex",
        real,
        "--exclude-method",
        "DELETE",
    )


def test_no_made_up_request_gives_a_server_error(service, tmp_path):
    fuzz(service, tmp_path, {})
