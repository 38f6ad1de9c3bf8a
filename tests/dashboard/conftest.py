"""One embedded service for all the dashboard's tests."""

from contextlib import ExitStack, closing

import pytest

from accgap.db.database import Database
from accgap.shared.settings import Settings
from tests.support.browser import DOMAINS, GENERATORS, MARKUP, Site, labelled_texts
from tests.support.deployments import embedded, environment


@pytest.fixture(scope="session")
def site(tmp_path_factory, model_root):
    with ExitStack() as stack:
        service = stack.enter_context(embedded(environment(tmp_path_factory.mktemp("home"), model_root)))
        database = stack.enter_context(closing(Database(Settings(home=service.home))))
        yield Site(service, database, stack)


@pytest.fixture(scope="session")
def upload(site):
    texts = labelled_texts(DOMAINS, GENERATORS, 100, prefix=f"{MARKUP} ")
    return site.service.upload(texts, name="<img src=x onerror=alert(1)>.jsonl")


@pytest.fixture(scope="session")
def spec(upload, model_root):
    """Every name and text in it holds markup."""
    return {
        "name": f"{MARKUP} study",
        "domains": {name: {"texts": upload | {"domain": name}, "split": [5, 1, 4]} for name in DOMAINS},
        "text": {"clean": False},
        "detector": {"model": str(model_root / "encoder"), "learning_rate": 3e-3, "epochs": 18},
        "pairs": [GENERATORS],
        "ensembles": ["vote"],
        "baselines": {f"{MARKUP} likely": {"method": "log-likelihood", "model": str(model_root / "a")}},
        "transfer": True,
    }


@pytest.fixture(scope="session")
def study(site, spec):
    return site.service.finish(site.service.submit(spec))["id"]


@pytest.fixture(scope="session")
def pages(site, study, upload):
    """An address for each page."""
    service, experiment = site.service, f"/ui/experiments/{study}"
    detector = service.get("/detectors", experiment=study).json()["items"][0]["id"]
    asked = {"texts": [f"{MARKUP} {'the of and ' * 12}"], "wait": 60}
    detection = service.http.post(f"/detectors/{detector}/detect", json=asked).json()["id"]
    return {
        "experiments": "/ui/",
        "new": f"/ui/new?copy={study}",
        "progress": experiment,
        "results": f"{experiment}/results",
        "transfer": f"{experiment}/results?shown=transfer",
        "baseline": site.address(f"{experiment}/results", shown=f"baseline:{MARKUP} likely"),
        "cell": site.address(f"{experiment}/cell", domain=DOMAINS[0], row=0, column=1),
        "recommendation": f"{experiment}/recommendation",
        "compare": site.address(f"{experiment}/compare", other=f"{study}/{DOMAINS[1]}"),
        "jobs": f"{experiment}/jobs",
        "job": f"{experiment}/jobs/{service.jobs(study)[-1]['id']}",
        "spec": f"{experiment}/spec",
        "datasets": "/ui/datasets",
        "dataset": f"/ui/datasets/{upload['dataset']}",
        "detectors": "/ui/detectors",
        "detector": f"/ui/detectors/{detector}",
        "detection": f"/ui/detections/{detection}",
        "pool": "/ui/pool",
    }
