"""Deleting and gc through the API, on both databases, with the test in the workers' place."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, insert, select, update

from accgap.api.app import create_app
from accgap.db import experiments, payments, reclaiming, stored, tokens, transitions
from accgap.db.database import Database
from accgap.db.models import Dataset, Experiment, Job, Payment, Usage
from accgap.db.schema import migrate
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.store import ArtifactStore
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.settings import Settings
from tests.support.deployments import as_jsonl, human_rows
from tests.support.queue import Queue, of_kind

DATASET = "0" * 32
SIZE = 100
NOTHING = {"jobs": 0, "artifacts": 0, "bytes": 0}


class Lab(Queue):
    def __init__(self, settings, database, http):
        super().__init__(database)
        self.store, self.root = ArtifactStore.from_settings(settings), Path(settings.artifact_url)
        self._http = http
        roles = {"ada": "member", "bob": "member", "eve": "viewer", "root": "admin"}
        self._tokens = {user: self.do(tokens.create_token, user, role) for user, role in roles.items()}

    def call(self, method, path, user="ada", **options):
        headers = {"Authorization": f"Bearer {self._tokens[user]}"}
        return self._http.request(method, f"/v1{path}", headers=headers, **options)

    def delete(self, experiment, user="ada"):
        return self.call("DELETE", f"/experiments/{experiment}", user).status_code

    def gc(self):
        """Checks too that the preview removes nothing, and says what then happens."""
        before = self.paths(), self.statuses()
        preview = self.call("POST", "/gc", "root").json()
        assert preview.pop("dry_run")
        assert (self.paths(), self.statuses()) == before
        assert self.call("POST", "/gc?dry_run=false", "root").json() == {"dry_run": False, **preview}
        assert len(before[0] - self.paths()) == preview["artifacts"]
        return preview

    def put(self, path):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "file").write_bytes(bytes(SIZE))
            return self.store.put(Path(folder), path)

    def succeed(self, claim):
        output = Output(artifact=self.put(claim.artifact_path), summary={}, provenance={}, seconds=0)
        return self.end(claim, transitions.succeed, output)

    def paths(self):
        return {folder.relative_to(self.root).as_posix() for folder in self.root.glob("*/*")}

    def paths_of(self, experiment):
        with self.database.read() as session:
            return {output.artifact.path for output in stored.outputs(session, experiment).values()}

    def execute(self, statement):
        self.do(lambda transaction: transaction.execute(statement))

    def rows(self, *columns):
        with self.database.read() as session:
            return session.execute(select(*columns)).all()


@pytest.fixture(params=["sqlite", "postgres"])
def lab(request, tmp_path):
    is_postgres = request.param == "postgres"
    url = {"database_url": request.getfixturevalue("postgres").new_database()} if is_postgres else {}
    settings = Settings(home=tmp_path, **url)
    with closing(Database(settings)) as database:
        migrate(database)
        with TestClient(create_app(settings)) as http:
            yield Lab(settings, database, http)


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def test_deleting_frees_only_what_no_other_experiment_needs(lab):
    both, small, cancelled = lab.submit("ab"), lab.submit("a", user="bob"), lab.submit("c")
    lab.drain(until=lambda claim: lab.summary(small).status == "succeeded" and lab.summary(both).is_over)
    lab.steer(experiments.cancel, cancelled)
    kept = lab.paths_of(small) | lab.paths_of(cancelled)
    assert kept < lab.paths()
    assert [lab.delete(both, user) for user in ("bob", "eve", "ada", "ada")] == [403, 403, 204, 404]
    assert lab.paths() == kept
    assert lab.summary(small).status == "succeeded"
    assert lab.gc() == NOTHING
    assert [lab.delete(experiment, "root") for experiment in (small, cancelled)] == [204, 204]
    assert not lab.paths()
    assert not lab.statuses()


def test_a_shared_job_runs_on_when_one_experiment_is_deleted(lab):
    first, second = lab.submit("ab"), lab.submit("a", user="bob")
    claim = lab.drain(until=of_kind("corpus"))
    lab.put(claim.artifact_path)
    assert lab.delete(first) == 204
    assert lab.paths() == {claim.artifact_path}
    assert lab.succeed(claim)
    lab.drain()
    assert lab.summary(second).status == "succeeded"


def test_payments_and_usage_outlive_their_experiment(lab):
    experiment, claim = lab.submit(budget=1), lab.claim()
    payment = lab.do(payments.reserve, claim, "p", "request", 0.5)
    assert lab.delete(experiment) == 204
    lab.do(payments.settle, payment, 0.25, {"text": "paid for"})
    assert lab.rows(Payment.experiment_id, Payment.usd, Payment.answer) == [(None, 0.25, {"text": "paid for"})]
    assert lab.rows(func.sum(Usage.seconds))[0][0] > 0


def test_an_attempt_that_writes_on_after_the_delete_leaves_only_a_stray(lab):
    experiment, late = lab.submit(), lab.claim()
    assert lab.delete(experiment) == 204
    again, fresh = lab.submit(), lab.claim("other")
    assert (fresh.key, fresh.attempt) == (late.key, late.attempt)
    assert lab.succeed(fresh)
    assert not lab.succeed(late)
    assert lab.gc() == {"jobs": 0, "artifacts": 1, "bytes": SIZE}
    assert lab.paths() == lab.paths_of(again) == {fresh.artifact_path}


def test_a_submit_between_the_rows_and_the_files_keeps_its_files(lab):
    experiment = lab.submit()
    count = len(lab.drain())
    listed = lab.store.sizes()
    doomed = lab.do(lambda session: reclaiming.delete_experiment(session, experiments.get(session, experiment)))
    again = lab.submit()
    assert len(lab.drain()) == count
    assert set(lab.do(reclaiming.strays, listed)) == set(doomed)
    lab.store.remove_all(doomed)
    assert lab.paths() == lab.paths_of(again)
    assert len(lab.paths()) == count


def test_gc_takes_strays_and_spares_what_is_in_flight_or_not_ours(lab):
    lab.submit()
    lost = lab.claim()
    running = lab.claim()  # which ends the first attempt
    spared = {running.artifact_path, reclaiming.upload_path(DATASET), "train/my-own-run", "photos/2024-1.1"}
    for path in (lost.artifact_path, f"dataset/{DATASET}-{days_ago(1.1).timestamp():.0f}.1", *spared):
        lab.put(path)
    (lab.root / "notes.txt").touch()
    assert lab.call("POST", "/gc").status_code == 403
    assert lab.gc() == {"jobs": 0, "artifacts": 2, "bytes": 2 * SIZE}
    assert lab.paths() == spared
    assert (lab.root / "notes.txt").exists()


def test_gc_spares_an_input_that_was_made_again_while_a_job_reads_it(lab):
    lab.submit()
    reader = lab.drain(until=of_kind("generate"))
    [old] = [output.artifact for output in reader.inputs.values()]
    lab.do(transitions.remake, old)
    assert lab.succeed(lab.claim("other"))
    assert lab.gc() == NOTHING
    assert lab.succeed(reader)
    assert lab.gc()["artifacts"] == 1
    assert old.path not in lab.paths()


def test_gc_takes_detections_a_week_after_they_end(lab):
    study, detection = lab.submit("a"), lab.submit("ab")
    last = lab.drain(until=lambda claim: lab.statuses()["queued"] == 0)
    lab.execute(update(Experiment).values(created_at=days_ago(30)))
    lab.execute(update(Experiment).filter_by(id=detection).values(kind="detection"))
    lab.execute(update(Job).filter_by(status="succeeded").values(finished_at=days_ago(30)))
    assert lab.gc() == NOTHING
    lab.succeed(last)
    lab.execute(update(Job).filter_by(id=last.job_id).values(finished_at=days_ago(6.9)))
    assert lab.gc() == NOTHING
    lab.execute(update(Job).filter_by(id=last.job_id).values(finished_at=days_ago(7.1)))
    own = len(lab.paths() - lab.paths_of(study))
    assert own > 0
    assert lab.gc() == {"jobs": own, "artifacts": own, "bytes": own * SIZE}
    assert lab.rows(Experiment.id) == [(study,)]
    assert lab.paths() == lab.paths_of(study)


def test_gc_takes_sent_texts_that_no_job_names(lab):
    lab.submit()
    for digit, days in {"0": 30, "1": 30, "2": 0}.items():
        artifact = lab.put(f"dataset/{digit * 32}-1.1").model_dump()
        row = {"name": "sent", "owner": "ada", "summary": {"layout": reclaiming.SENT_LAYOUT}}
        lab.execute(insert(Dataset).values(id=digit * 32, artifact=artifact, created_at=days_ago(days), **row))
    assert lab.call("GET", "/datasets").json()["items"] == []
    assert lab.gc() == {"jobs": 0, "artifacts": 1, "bytes": SIZE}
    assert set(lab.rows(Dataset.id)) == {(DATASET,), ("2" * 32,)}


def test_a_nul_in_a_sample_or_a_columns_name_stops_neither_gc_nor_the_list(lab):
    lab.submit()
    claim = lab.claim()
    summary = {"samples": ["a\0b", r"a\u0000b"]}
    output = Output(artifact=lab.put(claim.artifact_path), summary=summary, provenance={}, seconds=0)
    assert lab.end(claim, transitions.succeed, output)
    found = DatasetSummary(kind="corpus", layout="table", rows=1, columns=["a\0b"], text_field=None, counts=[])
    row = {"summary": found.model_dump(), "artifact": lab.put(f"dataset/{DATASET}-1.1").model_dump()}
    lab.execute(insert(Dataset).values(id=DATASET, name="odd", owner="ada", created_at=days_ago(2), **row))
    assert [each["columns"] for each in lab.call("GET", "/datasets").json()["items"]] == [["a\0b"]]
    assert lab.gc() == NOTHING


def test_a_data_set_goes_only_after_the_experiments_that_need_it(lab):
    upload = {"files": {"files": ("corpus.jsonl", as_jsonl(human_rows(20)))}}
    free = lab.call("POST", "/datasets", **upload).json()
    summary = DatasetSummary.model_validate({name: free[name] for name in DatasetSummary.model_fields})
    artifact = lab.put(f"dataset/{DATASET}-1.1").model_dump()
    row = {"name": "old", "owner": "ada", "summary": summary.model_dump(), "artifact": artifact}
    lab.do(lambda transaction: transaction.add(Dataset(id=DATASET, created_at=days_ago(2), **row)))
    first = lab.call("GET", "/datasets?limit=1").json()
    second = lab.call("GET", f"/datasets?limit=1&cursor={first['next']}").json()
    assert (first["items"], second["items"][0]["id"], second["next"]) == ([free], DATASET, None)
    experiment = lab.submit(name="needy")
    assert lab.gc() == NOTHING

    refused = lab.call("DELETE", f"/datasets/{DATASET}")
    assert refused.status_code == 409
    assert f"{experiment} (needy)" in refused.json()["detail"]
    answers = [
        lab.call("DELETE", f"/datasets/{free['id']}", user).status_code for user in ("bob", "ada", "ada")
    ]
    assert answers == [403, 204, 404]
    assert lab.paths() == {artifact["path"]}
    lab.delete(experiment)
    assert lab.call("DELETE", f"/datasets/{DATASET}", "root").status_code == 204
    assert not lab.paths()
