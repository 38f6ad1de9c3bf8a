"""One round of the fault suite: tiny studies with every kind of job, and what must hold when they end."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from sqlalchemy import select, update

from accgap.db.models import Attempt, Experiment, ExperimentJob, Job
from accgap.db.transitions import MAX_ERRORS, MAX_LOSSES
from accgap.shared.digests import file_digest
from accgap.shared.plan.detection import detector_id
from tests.support.chaos_faults import crash
from tests.support.deployments import as_jsonl, human_rows, is_gone, tiny_spec


class Rounds:
    def __init__(self, pool, models):
        self.pool, self.service = pool, pool.service
        self.admin = self.service.client_for("root", "admin")
        corpus = self.service.upload(as_jsonl(human_rows(100)))
        domain = {"corpus": corpus, "samples": 40, "split": [6, 1, 3]}
        detector = {"model": str(models / "encoder"), "learning_rate": 3e-3, "epochs": 1}
        self.plain = tiny_spec(models, corpus, "a", domains={"salad": domain}, detector=detector)
        tuned = {"model": str(models / "b"), "finetune": {"samples": 16}}
        self.wide = self.plain | {
            "generators": self.plain["generators"] | {"tuned": tuned},
            "ensembles": ["weight-avg"],
            "baselines": {
                "zero-shot": {"method": "log-rank", "model": str(models / "a")},
                "ready-made": {"method": "classifier", "model": str(models / "classifier"), "machine_label": 1},
            },
        }
        self.across = self.plain | {
            "domains": {"salad": domain, "other": domain | {"samples": 30}},
            "transfer": True,
        }

    def run(self, at_gate=lambda gate, job: None, *, with_crashing_job=False):
        """Returns the results, and leaves the pool empty."""
        studies = [self.service.submit(spec) for spec in (self.wide, self.across)]
        doomed = with_crashing_job and self.service.submit(self.plain | {"seed": 1})
        self._serve(at_gate, doomed)
        self._detect()
        self._serve(at_gate, doomed)
        if doomed:
            self._check_and_delete_doomed(doomed)
        self.gc()
        results = {
            "files": self._checked_files(),
            "matrices": [
                self.service.get(f"/experiments/{each}/acc-gap", domain="salad").json() for each in studies
            ],
        }
        self._check_processes()
        self.clear()
        return results

    def has_frail_job(self):
        """One that is running on its last tries, and that a fault aimed at another could hit too."""
        is_frail = (Job.losses >= MAX_LOSSES - 2) | (Job.errors >= MAX_ERRORS - 1)
        return bool(self._rows(select(Job.id).where(Job.status == "running", is_frail)))

    def gc(self):
        assert self.admin.post("/gc", params={"dry_run": False}).is_success

    def clear(self):
        long_ago = datetime.now(UTC) - timedelta(days=8)
        for experiment in self._rows(select(Experiment.id).filter_by(kind="study")):
            assert self.admin.delete(f"/experiments/{experiment}").status_code == 204
        with self.pool.database.write() as transaction:  # a detection goes only by growing old
            transaction.execute(update(Experiment).values(created_at=long_ago))
            transaction.execute(update(Job).values(finished_at=long_ago))
        self.gc()
        assert not self._rows(select(Job.id))
        assert [path.parent.name for path in self.pool.store.glob("*/*")] == ["dataset"]
        self.pool.damaged.clear()

    def _serve(self, at_gate, doomed):
        crashing = self._rows(select(ExperimentJob.job_id).filter_by(experiment_id=doomed or ""))
        for gate in self.pool.gates(until=self._is_over):
            if (job := self.pool.job_at(gate)) and job.id in crashing:
                crash(gate)
            elif job:
                at_gate(gate, job)
            gate.open()

    def _is_over(self):
        open_jobs = select(Job.id).where(Job.status.in_(["queued", "running"])).limit(1)
        return not (self.pool.awaits("thaw") or self._rows(open_jobs))

    def _detect(self):
        detector = detector_id(min(self._rows(select(Job.key).filter_by(kind="train", status="succeeded"))))
        request = {"texts": [row["text"] for row in human_rows(3, seed=5)], "wait": 0}
        response = self.service.http.post(f"/detectors/{detector}/detect", json=request)
        assert response.status_code == 202, response.text

    def _check_and_delete_doomed(self, doomed):
        [failure] = self.service.finish(doomed, "failed")["failures"]
        assert failure["attempt"] == MAX_LOSSES
        assert "died of SIGSEGV" in self.service.get(f"/jobs/{failure['id']}/logs").text
        assert {job["status"] for job in self.service.jobs(doomed)} == {"failed", "blocked"}
        assert self.service.http.delete(f"/experiments/{doomed}").status_code == 204

    def _checked_files(self):
        """Every job has one accepted result, or one more for each time that the test destroyed it."""
        jobs, files = self._rows(select(Job)), {}
        assert [(job.kind, job.status, job.error) for job in jobs if job.status != "succeeded"] == []
        assert not self._rows(select(Attempt).filter_by(outcome=None))
        accepted = self._rows(select(Attempt).filter_by(outcome="succeeded"))
        times = Counter(attempt.job_id for attempt in accepted)
        for job in jobs:
            assert 1 <= times[job.id] <= 1 + self.pool.damaged[job.key]
            last = max(attempt.number for attempt in accepted if attempt.job_id == job.id)
            folder = self.pool.store / job.kind / f"{job.key}-{job.id}.{last}"
            files[job.kind, job.key] = {file.name: file_digest(file) for file in folder.iterdir()}
            assert files[job.kind, job.key] == job.output["artifact"]["files"]
        return files

    def _check_processes(self):
        assert [worker.poll() for worker in self.pool.workers.values()] == [None] * 3
        parents = Counter(runner.ppid() for runner in self.pool.runners if not is_gone(runner))
        assert parents <= Counter(worker.pid for worker in self.pool.workers.values())

    def _rows(self, query):
        with self.pool.database.read() as session:
            return session.scalars(query).all()
