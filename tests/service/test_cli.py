"""`accgap run` on the embedded default, as a user at a terminal meets it."""

import json
import signal
import subprocess
from contextlib import ExitStack, closing

import psutil
import pytest
import yaml
from sqlalchemy import select

from accgap.cli.demo import PASSAGE_WORDS, demo_spec
from accgap.db.database import Database
from accgap.db.models import Job
from accgap.shared.settings import Settings
from tests.support.deployments import ACCGAP, as_jsonl, environment, human_rows, is_gone, tiny_spec
from tests.support.servers import wait_for


class Terminal:
    def __init__(self, folder, model_root, stack):
        self.folder, self._stack = folder, stack
        self._env = environment(folder / "home", model_root)
        self.spec = tiny_spec(model_root, {"path": "human.jsonl"})
        (folder / "human.jsonl").write_text(as_jsonl(human_rows(150)))

    def start(self, *arguments):
        (self.folder / "spec.yaml").write_text(yaml.safe_dump(self.spec, sort_keys=False))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = self._stack.enter_context(
            subprocess.Popen([ACCGAP, *arguments], cwd=self.folder, env=self._env, **pipes)
        )
        self._stack.callback(process.terminate)
        return process

    def run(self, *arguments, status=0):
        return finish(self.start(*arguments), status)

    def jobs(self, kind, status):
        if not (self.folder / "home" / "url").exists():
            return []
        with closing(Database(Settings(home=self.folder / "home"))) as database, database.read() as session:
            return session.scalars(select(Job.id).filter_by(kind=kind, status=status)).all()

    def start_until_training(self):
        self.spec["detector"] |= {"epochs": 12, "batch_size": 4}
        process = self.start("run", "spec.yaml")
        wait_for(lambda: self.jobs("train", "running") and len(self.jobs("collect", "succeeded")) == 2)
        return process, psutil.Process(process.pid).children(recursive=True)


def finish(process, status=0):
    output, errors = process.communicate(timeout=240)
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return output + errors


@pytest.fixture
def terminal(tmp_path, model_root):
    with ExitStack() as stack:
        yield Terminal(tmp_path, model_root, stack)


def test_ctrl_c_leaves_no_process_and_running_again_resumes(terminal):
    process, family = terminal.start_until_training()
    process.send_signal(signal.SIGINT)
    assert "resume" in finish(process, 130)
    assert len(family) == 5  # two workers, their runners, and the process that imported the upload
    assert all(map(is_gone, family))

    printed = terminal.run("run", "spec.yaml", "--out", "found")
    assert "5 of them done already" in printed
    results = json.loads((terminal.folder / "found" / "results.json").read_text())
    own = [100 * row[m] for m, row in enumerate(results["domains"]["salad"]["acc_gap"]["accuracy"])]
    assert f"own accuracy {own[0]:.1f} {own[1]:.1f}" in " ".join(printed.split())
    assert {file.name for file in (terminal.folder / "found").iterdir()} == {
        "results.json",
        "texts.parquet",
        "scores.parquet",
        "report.html",
    }
    assert [found["status"] for found in json.loads(terminal.run("list", "--json"))] == ["succeeded"]
    assert "succeeded" in terminal.run("status", results["id"])
    detector = json.loads(terminal.run("detectors", "list", "--json"))[0]["id"]
    assert "0 unanswered" in terminal.run("detect", detector, human_rows(1)[0]["text"])
    assert (terminal.folder / "home" / "token").stat().st_mode & 0o777 == 0o600


def test_a_second_run_joins_the_first_and_takes_over_when_it_is_killed(terminal):
    first, family = terminal.start_until_training()
    second = terminal.start("run", "spec.yaml", "--out", "second")
    while not second.stderr.readline().startswith("Experiment"):
        assert second.poll() is None
    assert psutil.Process(second.pid).children() == []
    first.kill()
    wait_for(lambda: all(map(is_gone, family)), seconds=30)
    assert "own accuracy" in finish(second)


def test_a_bad_spec_is_refused_before_anything_starts(terminal):
    terminal.spec["domains"]["salad"]["sample"] = 100
    assert "domains.salad.sample: unknown key; did you mean `samples`?" in terminal.run(
        "run", "spec.yaml", status=2
    )
    assert not (terminal.folder / "home").exists()


def test_a_folder_is_imported_and_planned(terminal):
    (terminal.folder / "notes").mkdir()
    for row in human_rows(130):
        (terminal.folder / "notes" / f"{row['id']}.txt").write_text(row["text"])
    assert "notes: 130 rows" in terminal.run("data", "add", "notes")
    terminal.spec["domains"]["salad"]["corpus"] = {"path": "notes"}
    assert "all 13 0 0 13" in " ".join(terminal.run("plan", "spec.yaml").split())
    assert "No service is running: `accgap watch" in terminal.run("submit", "spec.yaml")


def test_the_demo_cuts_speeches_into_passages(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCGAP_HOME", str(tmp_path))
    uploaded = []
    spec = demo_spec().with_uploads(lambda path, _options: uploaded.append(path) or "0" * 32)
    rows = [json.loads(line) for line in uploaded[0].read_text().splitlines()]
    assert spec["domains"]["speeches"]["corpus"]["group_by"] == "speech"
    assert len({row["speech"] for row in rows}) > 50
    assert min(len(row["text"].split()) for row in rows) >= PASSAGE_WORDS
