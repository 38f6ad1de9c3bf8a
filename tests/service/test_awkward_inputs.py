"""Files and parts that are damaged, odd or busy. No worker runs, so a model needs only its config."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import close_session, constants
from sqlalchemy import exc

from accgap.api.sizing import parameter_count
from accgap.db import stored
from accgap.shared.artifacts.store import StoreDownError
from accgap.shared.errors import InputError
from accgap.shared.models import folder_digest
from accgap.shared.plan.params import PinnedModel
from accgap.shared.settings import Settings
from accgap.workers.handlers.context import Context
from tests.support.api_thread import api_thread, detail, upload
from tests.support.browser import Site
from tests.support.deployments import as_jsonl, human_rows, tiny_spec

COMMIT = "a" * 40
CORPUS = as_jsonl(human_rows(200))


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"), model_roots=(tmp_path_factory.getbasetemp(),))
    with api_thread(settings) as api:
        yield api


@pytest.fixture(scope="module")
def ada(api):
    return api.client_for("ada")


@pytest.fixture(scope="module")
def corpus(ada):
    return upload(ada, CORPUS)


@pytest.fixture
def spec(corpus, tmp_path):
    for name in ("a", "b", "encoder"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text("{}")
    return tiny_spec(tmp_path, corpus)


def plan(client, spec):
    return client.post("/v1/experiments/plan", json=spec)


def failing(error):
    def fail(*_arguments):
        raise error

    return fail


def test_a_damaged_upload_is_named_and_can_be_sent_again(api, ada, spec):
    [file] = api.settings.home.glob(f"artifacts/dataset/{upload(ada, CORPUS)['dataset']}-*/*")
    file.write_bytes(b"not Parquet")
    assert "upload it again" in detail(plan(ada, spec), 422)
    upload(ada, CORPUS)
    assert plan(ada, spec).status_code == 200


def test_a_study_without_providers_does_not_read_their_file(api, ada, spec):
    api.settings.providers.write_text("[")
    try:
        assert plan(ada, spec).json()["estimated_usd"] == 0
    finally:
        api.settings.providers.unlink()


@pytest.mark.parametrize("config", ["{", "[1]", '{"architectures": [1]}', '{"id2label": {"x": "y"}}'])
def test_a_damaged_config_is_no_error_of_the_services(ada, spec, tmp_path, config):
    (tmp_path / "encoder" / "config.json").write_text(config)
    assert plan(ada, spec).status_code == 200  # it is only sized here, and its job says what is wrong
    (tmp_path / "a" / "config.json").write_text(config)
    assert "save the model again" in detail(plan(ada, spec), 422)


def test_weights_that_only_their_owner_can_read_are_refused(ada, spec, monkeypatch):
    monkeypatch.setattr("accgap.db.stored.folder_digest", failing(PermissionError()))  # root reads anything
    assert "chmod" in detail(plan(ada, spec), 422)


def test_a_name_may_hold_any_scripts_spaces_but_no_control_character(ada):
    name = "avis\u00a0\u3000نامه\u200cها.csv"
    assert ada.post("/v1/datasets", files={"files": (name, b"text\none two\n")}).json()["name"] == name
    refused = ada.post("/v1/datasets", files={"files": ("\u202evsc.csv", b"text\none two\n")})
    assert "control character" in detail(refused, 422)


def test_running_out_of_connections_is_a_reason_to_try_again(api, ada, monkeypatch):
    monkeypatch.setattr("accgap.api.service.find_caller", failing(exc.TimeoutError()))
    assert "busy" in detail(ada.get("/v1/me"), 503)


def test_the_progress_page_says_why_it_has_no_matrix(api, ada, spec, monkeypatch):
    experiment = ada.post("/v1/experiments", json=spec).json()["id"]
    down = failing(StoreDownError(OSError("refused")))
    monkeypatch.setattr("accgap.api.dashboard.pages_experiments.quick_matrix", down)
    with ExitStack() as stack:
        site = Site(SimpleNamespace(url=f"http://127.0.0.1:{api.port}"), api.database, stack)
        page = site.signed_in("ada").get(f"/ui/experiments/{experiment}")
    assert (page.status_code, "the artifact store cannot be used" in page.text) == (200, True)


class Hub(BaseHTTPRequestHandler):
    """One model, with a second copy of its weights in a subfolder."""

    def do_HEAD(self):
        files = {
            "config.json": b"{}",
            "model.safetensors": bytes(400),
            "model_old/model.safetensors": bytes(400),
        }
        listing = [
            {"type": "file", "path": path, "oid": "0", "size": len(data)} for path, data in files.items()
        ]
        body = files.get(self.path.partition(f"/resolve/{COMMIT}/")[2]) or json.dumps(listing).encode()
        self.send_response(200)
        for name, value in {
            "X-Repo-Commit": COMMIT,
            "ETag": f'"{len(body)}"',
            "Content-Length": len(body),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def test_a_hub_model_is_sized_quietly_by_the_weights_that_are_loaded(api, tmp_path, monkeypatch, capfd):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        url = f"http://127.0.0.1:{hub.server_port}"
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert parameter_count(api.app.state.service, PinnedModel(name="lab/m", revision=COMMIT)) == 100
        finally:
            close_session()
            hub.shutdown()
    assert "Fetching" not in capfd.readouterr().err


def test_a_folder_is_hashed_once_until_a_file_changes(api, ada, spec, tmp_path, monkeypatch):
    hashed = []
    monkeypatch.setattr(stored, "folder_digest", lambda folder: hashed.append(folder) or folder_digest(folder))
    spec["generators"]["b"]["model"] = spec["generators"]["a"]["model"]
    revision = plan(ada, spec).json()["spec"]["generators"]["b"]["revision"]
    model = PinnedModel(name=str(tmp_path / "a"), revision=revision)
    worker = Context(None, api.settings, api.database, None, None, tmp_path, print)
    assert worker.model(model) == tmp_path / "a"
    assert sorted(folder.name for folder in hashed) == ["a", "encoder"]
    (tmp_path / "a" / "config.json").write_text("[]")
    with pytest.raises(InputError, match="changed after submission"):
        worker.model(model)


def test_a_worker_hashes_a_folder_itself_while_the_database_is_away(api, spec, tmp_path):
    away = SimpleNamespace(read=failing(exc.OperationalError("", None, OSError())))
    model = PinnedModel(name=str(tmp_path / "a"), revision=folder_digest(tmp_path / "a"))
    assert Context(None, api.settings, away, None, None, tmp_path, print).model(model) == tmp_path / "a"


def test_a_status_request_can_wait_for_the_end(ada, spec):
    path = ada.post("/v1/experiments", json=spec).headers["Location"]
    assert ada.get(path, params={"wait": 0.1}).json()["status"] == "queued"
    with ThreadPoolExecutor() as threads:
        held = threads.submit(ada.get, path, params={"wait": 60})
        assert not wait([held], timeout=0.3).done
        ada.post(f"{path}/cancel")
        assert held.result(timeout=30).json()["status"] == "cancelled"
    assert "wait" in detail(ada.get(path, params={"wait": 61}), 422)
    assert "no experiment" in detail(ada.get("/v1/experiments/none", params={"wait": 60}), 404)


def test_an_unused_split_adds_nothing_to_the_estimate(ada, spec):
    def estimate(*splits):
        rows = [
            row | {"generator": "human", "split": splits[n // 100]}
            for n, row in enumerate(human_rows(100 * len(splits)))
        ]
        domain = {"texts": upload(ada, as_jsonl(rows)), "splits": {"train": "one", "test": "two"}}
        paid = {"paid": {"provider": "openai", "model": "gpt-6-luna"}}
        return plan(ada, spec | {"domains": {"salad": domain}, "generators": paid}).json()["estimated_usd"]

    assert estimate("one", "two", "spare", "spare") == pytest.approx(estimate("one", "two"))
    assert estimate("one", "two", "one", "two") == pytest.approx(2 * estimate("one", "two"))
    assert estimate("one", "two") > 0
