"""The runner: the long-lived subprocess in which jobs run, so that killing it always frees the device."""

import logging
import os
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from accgap import __version__
from accgap.db.database import Database
from accgap.db.transitions import Claim
from accgap.shared.artifacts.disk import disk_full
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.store import ArtifactLostError, ArtifactStore
from accgap.shared.errors import AccgapError, UnavailableError
from accgap.shared.settings import load_settings
from accgap.workers import messages
from accgap.workers.generators.openai_ledger import OutOfBudgetError
from accgap.workers.handlers.context import Context
from accgap.workers.handlers.table import handler_for
from accgap.workers.model_slot import DeviceTakenError, ModelSlot
from accgap.workers.preloading import preload

REPORT_SECONDS = 0.25

logger = logging.getLogger("accgap.runner")


def main(connection: Connection, scratch: Path, lane: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("accgap").setLevel(logging.INFO)
    claims: queue.SimpleQueue[Claim] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(connection, claims, scratch), daemon=True).start()
    settings = load_settings()
    database, store, slot = Database(settings), ArtifactStore.from_settings(settings), ModelSlot()
    preload(lane, claims.empty)
    while True:
        claim = claims.get()
        folder = scratch / f"{claim.job_id}.{claim.attempt}"
        ending = _run(Context(claim, settings, database, store, slot, folder, _reporter(connection)))
        shutil.rmtree(folder, ignore_errors=True)
        connection.send(ending)


def _receive(connection: Connection, claims: queue.SimpleQueue[Claim], scratch: Path) -> None:
    """Ends the whole process group when the worker goes, however it goes."""
    try:
        with suppress(EOFError, OSError):
            while True:
                claims.put(connection.recv())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _reporter(connection: Connection) -> Callable[[float], None]:
    lock, reported_at = threading.Lock(), 0.0

    def report(share: float) -> None:
        nonlocal reported_at
        with lock:
            if time.monotonic() - reported_at >= REPORT_SECONDS:
                reported_at = time.monotonic()
                connection.send(float(share))

    return report


def _run(context: Context) -> messages.Message:
    try:
        return messages.Succeeded(_produce(context))
    except DeviceTakenError:
        return messages.NeedsFreshRunner()
    except OutOfBudgetError as error:
        logger.info("paused: %s", error)
        return messages.OutOfBudget()
    except ArtifactLostError as error:
        logger.warning("%s; it will be made again", error)
        return messages.InputLost(error.artifact)
    except AccgapError as error:
        if full := error.__context__ and disk_full(error.__context__):  # a handler took it for bad input
            return messages.Failed(str(full), retryable=True)
        return messages.Failed(str(error), retryable=isinstance(error, UnavailableError))
    except Exception as error:
        logger.exception("the job raised an error")
        return messages.failure(error)


def _produce(context: Context) -> Output:
    claim, started = context.claim, time.monotonic()
    logger.info("started %s", claim.params.kind)
    context.output.mkdir(parents=True)
    result = handler_for(claim.params.kind)(claim.params, context)
    artifact = context.store_output()
    seconds = round(time.monotonic() - started, 3)
    logger.info("finished in %.1f s", seconds)
    provenance = {"accgap": __version__, **result.provenance}
    return Output(artifact=artifact, summary=result.summary, provenance=provenance, seconds=seconds)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), Path(sys.argv[2]), sys.argv[3])
