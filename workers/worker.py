"""The work loop: claim a job, watch the runner do it, record how it ended."""

import logging
import threading
import time
from contextlib import suppress
from typing import assert_never

from sqlalchemy.exc import OperationalError
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from accgap.db import pool, transitions
from accgap.db.database import Database, Transaction
from accgap.db.dispatcher import Dispatcher
from accgap.db.models import Job
from accgap.db.transitions import Claim
from accgap.shared.artifacts.store import ArtifactStore
from accgap.shared.errors import UnavailableError
from accgap.shared.plan.jobs import loaded_model
from accgap.shared.settings import Settings
from accgap.workers import messages
from accgap.workers.runner_process import RunnerProcess

HEARTBEAT_SECONDS = 1.0
POLL_SECONDS = 0.25

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, database: Database, member: pool.Member) -> None:
        self._settings, self._database, self._member = settings, database, member
        self._store = ArtifactStore.from_settings(settings)
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._runner: RunnerProcess | None = None
        self._model: str | None = None

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """`run` hands its job back and returns."""
        self._stopping.set()
        self._woken.set()

    def run(self) -> None:
        with Dispatcher(self._settings, self._database) as dispatcher:
            while not self._stopping.is_set():
                self._woken.clear()
                if self._work_once(dispatcher):
                    dispatcher.wake_workers()
                elif not self._stopping.is_set():
                    # Looking again unasked makes a lost wake-up, or a dead broker, cost only seconds.
                    self._woken.wait(self._settings.sweep_seconds)
        self._kill_runner()
        with self._database.write() as transaction:
            pool.leave(transaction, self._member.name)

    def _work_once(self, dispatcher: Dispatcher) -> bool:
        """Returns whether anything changed that other workers may care about."""
        try:
            with self._database.write() as transaction:
                claim = pool.claim(transaction, self._member, self._model)
                is_drained = not claim and pool.is_drained(transaction, self._member)
            must_leave = is_drained and self._runner
            if claim:
                if self._model not in (None, loaded_model(claim.params)):
                    dispatcher.wake_workers()  # the scores that were left to this worker are anyone's now
                self._work_on(claim)
            elif must_leave:
                self._kill_runner()
            elif not is_drained:
                with suppress(OSError):  # a job would report it
                    self._live_runner()  # which preloads its libraries meanwhile
        except Exception:
            # A job that was claimed is counted as lost at the next claim, so this cannot repeat for ever.
            logger.exception("could not claim or run a job")
            self._kill_runner()
            return False
        return bool(claim or must_leave)

    def _work_on(self, claim: Claim) -> None:
        about = {"job": claim.job_id, "attempt": claim.attempt, "worker": self._member.name}
        logger.info("job %d (%s), attempt %d", claim.job_id, claim.params.kind, claim.attempt, extra=about)
        ending = self._attempt(claim)
        log = self._runner.read_log() if self._runner else ""
        if not isinstance(ending, messages.Succeeded):
            # An error can leave CUDA unusable, and a kill frees the device at once.
            self._kill_runner()
        logger.info("job %d: %s", claim.job_id, type(ending).__name__, extra=about)
        # Finished work is worth waiting for the database.
        patiently = Retrying(
            retry=retry_if_exception_type(OperationalError),
            wait=wait_fixed(1),
            stop=lambda _state: self._stopping.is_set(),
        )
        if not (patiently(self._record, claim, ending, log) and isinstance(ending, messages.Succeeded)):
            with suppress(UnavailableError):  # gc takes what is left
                self._store.remove(claim.artifact_path)

    def _attempt(self, claim: Claim) -> messages.Ending:
        while True:
            try:
                runner = self._live_runner()
            except OSError as error:  # such as a full disk
                return messages.failure(error)
            if not isinstance(ending := self._watch(claim, runner), messages.NeedsFreshRunner):
                return ending
            self._kill_runner()

    def _watch(self, claim: Claim, runner: RunnerProcess) -> messages.Ending | messages.NeedsFreshRunner:
        self._model = loaded_model(claim.params)
        runner.send(claim)
        progress, heard_at, renewed_at = 0.0, time.monotonic(), time.monotonic()
        while not self._stopping.is_set():
            message = runner.receive(POLL_SECONDS)
            if isinstance(message, float):
                progress, heard_at = message, time.monotonic()
            elif message is not None:
                return message
            elif time.monotonic() - heard_at > self._settings.stall_seconds:
                return messages.Lost(f"it made no progress for {self._settings.stall_seconds:g} s")
            if time.monotonic() - renewed_at >= min(HEARTBEAT_SECONDS, self._settings.sweep_seconds):
                if not self._heartbeat(claim, progress, runner):
                    break
                renewed_at = time.monotonic()
        return messages.Interrupted()

    def _heartbeat(self, claim: Claim, progress: float, runner: RunnerProcess) -> bool:
        """Returns whether the job is still this worker's."""
        try:
            with self._database.write() as transaction:
                pool.check_in(transaction, self._member, self._model)
                if job := transitions.held(transaction, claim):
                    transitions.renew(transaction, job, progress, self._member.lease_seconds)
                    transitions.append_log(transaction, job, runner.read_log())
                return job is not None
        except OperationalError as error:
            logger.warning("the database is out of reach, and the job goes on: %s", error.orig)
            return True

    def _record(self, claim: Claim, ending: messages.Ending, log: str) -> bool:
        """Returns whether this attempt's ending stands."""
        with self._database.write() as transaction:
            if job := transitions.held(transaction, claim):
                transitions.append_log(transaction, job, log)
                _apply(transaction, job, ending)
                return True
            # An earlier try may have been committed, with only its answer lost.
            return transitions.was_accepted(transaction, claim)

    def _live_runner(self) -> RunnerProcess:
        if self._runner is None or not self._runner.is_alive:
            self._kill_runner()
            self._runner = RunnerProcess(self._settings.folder("scratch"), self._member.lane)
        return self._runner

    def _kill_runner(self) -> None:
        if self._runner:
            self._runner.kill()
        self._runner = self._model = None


def _apply(transaction: Transaction, job: Job, ending: messages.Ending) -> None:
    match ending:
        case messages.Succeeded(output):
            transitions.succeed(transaction, job, output)
        case messages.Failed(error, retryable):
            transitions.fail(transaction, job, error, retryable=retryable)
        case messages.Lost(error):
            transitions.lose(transaction, job, error)
        case messages.InputLost(artifact):
            transitions.lose(transaction, job, f"its input {artifact.path} was missing or damaged")
            transitions.remake(transaction, artifact)
        case messages.OutOfBudget():
            transitions.pause(transaction, job)
        case messages.Interrupted():
            transitions.hand_back(transaction, job)
        case _:
            assert_never(ending)
