"""The queue, driven as workers and the API drive it."""

from collections import Counter

from sqlalchemy import select

from accgap.db import experiments, pool, status, tokens, transitions
from accgap.db.models import Job
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.store import Artifact
from accgap.shared.spec.experiment import Spec
from tests.support.plans import pinned_spec, plan_of


class Queue:
    def __init__(self, database):
        self.database = database
        for user in ("ada", "bob", "cy"):
            self.do(tokens.create_token, user, "member")

    def do(self, action, *arguments, **options):
        with self.database.write() as transaction:
            return action(transaction, *arguments, **options)

    def submit(self, generators="ab", budget=0, user="ada", priority=0, workload=None, **overrides):
        values = pinned_spec(generators, **overrides)
        plan = plan_of(values)
        workloads = {key: workload(job.params) for key, job in plan.jobs.items()} if workload else {}
        submission = experiments.Submission(user, Spec(**values), plan, budget, None, priority, workloads)
        return self.do(lambda transaction: experiments.submit(transaction, submission).id)

    def steer(self, action, experiment):
        self.do(lambda transaction: action(transaction, experiments.get(transaction, experiment)))

    def claim(
        self, worker="w", lease=60, skills=("light", "compute", "provider:p"), loaded=None, gib=1, gpu=None
    ):
        return self.do(
            pool.claim, pool.Member(worker, list(skills), lease, pool.Device("card", gib * 2**30, gpu)), loaded
        )

    def end(self, claim, transition, *arguments, **options):
        """Returns whether the fence let it through."""
        with self.database.write() as transaction:
            if job := transitions.held(transaction, claim):
                transition(transaction, job, *arguments, **options)
            return job is not None

    def succeed(self, claim, content="same", seconds=0):
        return self.end(claim, transitions.succeed, output_of(claim, content, seconds))

    def drain(self, until=lambda claim: False):
        """The claims that it finished, or the one that it stopped at."""
        done = []
        while claim := self.claim():
            if until(claim):
                return claim
            assert self.succeed(claim)
            done.append(claim)
        return done

    def summary(self, experiment):
        with self.database.read() as session:
            return status.summarise(session, experiments.get(session, experiment))

    def statuses(self):
        with self.database.read() as session:
            return Counter(session.scalars(select(Job.status)))


def output_of(claim, content="same", seconds=0):
    artifact = Artifact(path=claim.artifact_path, files={"file": content})
    return Output(artifact=artifact, summary={}, provenance={}, seconds=seconds)


def of_kind(kind):
    return lambda claim: claim.params.kind == kind
