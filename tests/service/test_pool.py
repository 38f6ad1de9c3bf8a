"""The pool's routes and workers, on real processes."""

import signal
from contextlib import ExitStack

import psutil
import pytest

from tests.support.deployments import Deployment, as_jsonl, environment, human_rows, is_gone, lab, tiny_spec
from tests.support.servers import wait_for

# Three cards, as torch would list them.
TORCH = """
import os
from types import SimpleNamespace as Space
seen = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2").split(",")
card = lambda n: Space(name=f"Card {seen[n]}", total_memory=(int(seen[n]) + 1) * 2**34, uuid=f"uuid-{seen[n]}")
cuda = Space(is_available=lambda: True, device_count=lambda: len(seen), get_device_properties=card)
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root, postgres, redis):
    with lab(environment(tmp_path_factory.mktemp("home"), model_root), postgres, redis) as deployment:
        deployment.admin = deployment.client_for("root", "admin")
        deployment.spec = tiny_spec(model_root, deployment.upload(as_jsonl(human_rows(150))), "a")
        wait_for(lambda: len(workers(deployment)) == 2)
        yield deployment


def workers(service):
    return service.get("/workers").json()["items"]


def compute_worker(service):
    return next(worker for worker in workers(service) if worker["lane"] == "compute")


def endless(service, seed):
    """An experiment that is training, and will be for minutes."""
    detector = service.spec["detector"] | {"epochs": 100, "batch_size": 1, "seeds": [seed]}
    experiment = service.submit(service.spec | {"detector": detector})
    wait_for(lambda: (job := compute_worker(service)["job"]) and job["kind"] == "train" and job["progress"])
    return experiment


def training_job(service, experiment):
    return next(job for job in service.jobs(experiment) if job["kind"] == "train")


def test_a_dry_run_is_timed_once_the_pool_has_measured_each_kind_of_job(service):
    def planned(epochs):
        spec = service.spec | {"detector": service.spec["detector"] | {"epochs": epochs}}
        return service.http.post("/experiments/plan", json=spec).json()

    assert (planned(6)["compute_seconds"], planned(6)["eta_seconds"]) == (None, None)
    job = training_job(service, service.finish(service.submit(service.spec))["id"])
    logged = float(service.get(f"/jobs/{job['id']}/logs").text.split("finished in ")[1].split()[0])
    assert planned(6)["compute_seconds"] == 0
    assert planned(72)["compute_seconds"] - planned(12)["compute_seconds"] == pytest.approx(
        10 * logged, abs=0.6
    )
    assert planned(72)["eta_seconds"] >= planned(72)["compute_seconds"]
    used = {user["name"]: user["compute_seconds"] for user in service.get("/usage").json()["users"]}
    assert used["ada"] > logged
    assert used["root"] == 0


def test_draining_frees_the_device_and_resuming_takes_the_job_up_again(service):
    experiment, name = endless(service, seed=1), compute_worker(service)["name"]
    [runner] = psutil.Process(service.workers[0].pid).children()
    assert service.view(experiment)["eta_seconds"] > 0
    assert service.admin.post(f"/workers/{name}/drain").json()["state"] == "draining"
    assert training_job(service, experiment)["status"] == "running"
    service.admin.post(f"/workers/{name}/drain", params={"at_once": True})
    wait_for(lambda: compute_worker(service)["state"] == "drained")
    assert is_gone(runner)
    assert service.view(experiment)["waits_for"] == "a drained worker to be resumed"

    urgent = service.submit(service.spec | {"detector": service.spec["detector"] | {"epochs": 1}})
    assert [entry["id"] for entry in service.get("/queue").json()["items"]] == [experiment, urgent]
    assert service.http.patch(f"/experiments/{urgent}", json={"priority": 5}).json()["priority"] == 5
    assert [entry["id"] for entry in service.get("/queue").json()["items"]] == [urgent, experiment]
    service.admin.post(f"/workers/{name}/resume")
    service.finish(urgent)
    wait_for(lambda: training_job(service, experiment)["attempt"] == 2)
    service.http.post(f"/experiments/{experiment}/cancel")


def test_an_idle_worker_has_its_libraries_loaded_and_a_drained_one_has_no_runner(service):
    def has_torch(worker):
        runners = psutil.Process(worker.pid).children()
        return any("libtorch" in region.path for runner in runners for region in runner.memory_maps())

    name = compute_worker(service)["name"]
    service.admin.post(f"/workers/{name}/drain", params={"at_once": True})
    wait_for(lambda: not psutil.Process(service.workers[0].pid).children())
    service.admin.post(f"/workers/{name}/resume")
    wait_for(lambda: has_torch(service.workers[0]), ignoring=psutil.NoSuchProcess)
    assert compute_worker(service)["job"] is None
    assert not has_torch(service.workers[1])


def test_an_admin_sets_a_weight_and_a_cap_apart(service):
    def change(**values):
        return service.admin.patch("/users/root", json=values)

    change(weight=2)
    assert change(max_workers=3).json() == {"name": "root", "weight": 2, "max_workers": 3}
    assert change(max_workers=None).json() == {"name": "root", "weight": 2, "max_workers": None}
    assert change(weight=0).status_code == 422
    assert service.admin.patch("/users/nobody", json={}).status_code == 404


def test_sigterm_hands_the_job_back_without_counting_a_loss(service):
    experiment = endless(service, seed=2)
    service.workers[0].send_signal(signal.SIGTERM)
    service.workers[0].wait()
    job = training_job(service, experiment)
    assert (job["status"], job["error"], job["waits_for"]) == ("queued", None, "a compute worker to start")
    assert [worker["lane"] for worker in workers(service)] == ["light"]


def test_per_gpu_starts_a_worker_on_each_visible_card(tmp_path, model_root):
    (tmp_path / "torch.py").write_text(TORCH)
    (tmp_path / "nvidia-smi").touch(mode=0o755)
    with ExitStack() as stack:
        service = Deployment(environment(tmp_path / "home", model_root), stack)
        service.listen("api")
        fake = {
            "PYTHONPATH": tmp_path,
            "PATH": f"{tmp_path}:{service.env['PATH']}",
            "CUDA_VISIBLE_DEVICES": "2,0",
        }
        service.start("worker", "--lane", "compute", "--per-gpu", **fake)
        wait_for(lambda: len(workers(service)) == 2)
        found = [(worker["name"][-4:], worker["device"], worker["memory_bytes"]) for worker in workers(service)]
    assert found == [("gpu0", "Card 0", 2**34), ("gpu2", "Card 2", 3 * 2**34)]
