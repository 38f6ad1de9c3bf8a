"""The client behind a proxy that loses answers. No worker runs, so experiments stay queued."""

import json
import threading
from collections import deque
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest

import accgap
from tests.support.commands import Shell
from tests.support.deployments import Deployment, environment, human_rows, tiny_spec


class Proxy(ThreadingHTTPServer):
    """Passes each request on, and then does to its answer what `faults` says next."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.target = f"http://127.0.0.1:{self.server_port}", target
        self.faults, self.seen = deque(), []


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.target.request(self.command, self.path, headers=dict(self.headers), content=body)
        self.server.seen.append((self.command, self.headers["Idempotency-Key"], answer.status_code))
        fault = self.server.faults.popleft() if self.server.faults else None
        if fault == "drop":
            return
        status, content = (fault, b"Down") if isinstance(fault, int) else (answer.status_code, answer.content)
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root):
    with ExitStack() as stack:
        deployment = Deployment(environment(tmp_path_factory.mktemp("home"), model_root), stack)
        deployment.command("migrate")
        deployment.listen("api")
        deployment.token = deployment.http.headers["Authorization"].removeprefix("Bearer ")
        yield deployment


@pytest.fixture
def proxy(service):
    with httpx.Client(base_url=service.url, timeout=120) as target, Proxy(target) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(service, proxy):
    with accgap.Client(proxy.url, service.token, retries=2) as connected:
        yield connected


@pytest.fixture(scope="module")
def spec(service, model_root):
    with accgap.Client(service.url, service.token) as direct:
        return tiny_spec(model_root, {"dataset": direct.upload(pd.DataFrame(human_rows(150))).id})


@pytest.mark.parametrize("faults", [["drop"], ["cut"], [503, "drop"]])
def test_a_lost_answer_does_not_submit_twice(client, proxy, spec, faults):
    before = len(client.experiments(None))
    proxy.faults.extend(faults)
    first = client.submit(spec)
    tries = [(key, status) for method, key, status in proxy.seen if method == "POST"]
    assert tries == [(tries[0][0], 202)] * (len(faults) + 1)
    assert len(client.experiments(None)) == before + 1
    assert client.submit(spec).id != first.id


def test_an_upload_is_sent_again_whole(client, proxy):
    frame = pd.DataFrame(human_rows(40, seed=1))
    proxy.faults.extend([None, "drop"])
    assert client.upload(frame).rows == 40
    client.upload(frame)
    assert [status for _, _, status in proxy.seen] == [404, 201, 201, 200]


def test_a_delete_whose_answer_was_lost_has_succeeded(client, proxy, spec):
    experiment = client.submit(spec)
    proxy.faults.append("drop")
    client.delete(experiment)
    with pytest.raises(accgap.NotFoundError):
        client.delete(experiment)


def test_a_download_that_breaks_off_leaves_the_old_file(client, proxy, spec, tmp_path):
    exports, target = client.exports(client.submit(spec)), tmp_path / "gaps.csv"
    target.write_text("old")
    proxy.faults.extend(["cut"] * 3)
    with pytest.raises(accgap.UnreachableError):
        exports.save_table("acc-gap", target)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    proxy.faults.append("cut")
    exports.save_table("acc-gap", target)
    assert list(pd.read_csv(target)["Trained on"]) == ["a", "b"]


def test_waiting_outlasts_an_outage_and_can_time_out(client, proxy, spec, capsys):
    experiment = client.submit(spec)
    proxy.faults.extend([502] * 4)
    assert next(client.watch(experiment)).status == "queued"
    with pytest.raises(TimeoutError):
        client.wait(experiment, timeout=0)
    assert f"0/{experiment.progress.total} jobs, queued" in capsys.readouterr().err
    assert client.results(experiment).gap().isna().all(axis=None)
    client.cancel(experiment)
    with pytest.raises(accgap.ExperimentFailedError, match="was cancelled"):
        client.wait(experiment, progress=False)


def test_refusals_are_typed_and_not_retried(service, client, proxy, spec):
    with pytest.raises(accgap.InputError) as refused:
        client.submit(spec, priority=10**6)
    assert [field for field, _ in refused.value.faults] == ["query.priority"]
    with pytest.raises(accgap.ForbiddenError):
        client.pool.gc()
    with pytest.raises(accgap.NotFoundError, match="no experiment"):
        client.experiment("abc")
    with accgap.Client(proxy.url, "wrong") as stranger, pytest.raises(accgap.UnauthorizedError):
        stranger.me()
    assert len(proxy.seen) == 4
    with pytest.raises(accgap.InputError, match="one name and type"):
        client.upload(pd.DataFrame({"text": ["words", 1.5]}))


def test_a_page_from_another_server_is_an_error(client, proxy):
    proxy.faults.append(200)
    with pytest.raises(accgap.AccgapError, match="is an accgap service up there"):
        client.me()


@pytest.mark.parametrize("texts", [pd.DataFrame({"the text": ["a b"]}), {"the text": "a b"}, Path("a.csv")])
def test_the_names_of_columns_are_not_taken_for_texts(client, proxy, texts):
    with pytest.raises(accgap.InputError, match="a frame's column"):
        client.detectors.detect("abc", texts)
    assert proxy.seen == []


def test_a_file_is_saved_under_the_home_folder(client, spec, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "ada"))
    client.exports(client.submit(spec)).save_table("acc-gap", "~/gaps.csv")
    assert list(tmp_path.glob("*/*")) == [tmp_path / "ada" / "gaps.csv"]


def test_ctrl_c_says_when_it_could_not_cancel(service, proxy, spec, monkeypatch, capsys, tmp_path):
    def interrupted(*_):
        proxy.faults.extend([503] * 6)
        raise KeyboardInterrupt

    shell = Shell(monkeypatch, capsys, tmp_path, ACCGAP_URL=proxy.url, ACCGAP_TOKEN=service.token)
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr("accgap.cli.running.follow", interrupted)
    Path("spec.json").write_text(json.dumps(spec))
    errors = shell("run", "spec.json", status=130).err
    assert "may still be running" in errors
    assert "Stopped" not in errors


@pytest.mark.parametrize("name", ["..", "../me", "", "x?y"])
def test_an_id_cannot_name_another_route(client, name):
    with pytest.raises((accgap.InputError, accgap.NotFoundError)):
        client.experiment(name)


def test_the_command_says_when_the_service_stays_down(service, proxy, monkeypatch, capsys, tmp_path):
    shell = Shell(monkeypatch, capsys, tmp_path, ACCGAP_URL=proxy.url, ACCGAP_TOKEN=service.token)
    pauses = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=pauses.append))
    proxy.faults.extend([503] * 6)
    assert "503" in shell("list", status=8).err
    assert pauses == [0.25, 0.5, 1, 2, 4]
