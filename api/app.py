"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib import import_module

from fastapi import APIRouter, Depends, FastAPI
from huggingface_hub.utils.tqdm import disable_progress_bars
from prometheus_client import CollectorRegistry

from accgap import __version__
from accgap.api.dashboard.app import add_dashboard
from accgap.api.forecasts import Forecasts
from accgap.api.metrics import PoolMetrics, TimeRequests, request_histogram
from accgap.api.problems import REFUSALS, answer_errors_as_problems
from accgap.api.readiness import Readiness
from accgap.api.routes import (
    datasets,
    detections,
    detectors,
    experiments,
    jobs,
    monitoring,
    pool,
    recommendation,
    results,
    storage,
)
from accgap.api.service import Service, authenticate
from accgap.api.tallies import Tallies
from accgap.db.database import Database
from accgap.db.dispatcher import Dispatcher
from accgap.shared.artifacts.store import ArtifactStore
from accgap.shared.settings import Settings


def create_app(settings: Settings, *, preload: bool = False) -> FastAPI:
    """With `preload`, what the first upload and the first results would wait for is loaded at the start."""
    disable_progress_bars()
    metrics = CollectorRegistry()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Database(settings)) as database, Dispatcher(settings, database) as dispatcher:
            store = ArtifactStore.from_settings(settings)
            service = Service(settings, database, store, dispatcher, Forecasts(database), Tallies(database))
            metrics.register(PoolMetrics(service))
            app.state.service, app.state.metrics, app.state.readiness = service, metrics, Readiness(service)
            with closing(service.importers):
                if preload:
                    service.importers.start_spare()
                    import_module("pandas")  # Arrow would at its first array
                yield

    app = FastAPI(
        title="accgap",
        summary="Submit one spec; get Acc-Gap matrices, ensembles, mixes and figures.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        separate_input_output_schemas=False,
    )
    answer_errors_as_problems(app)
    app.add_middleware(TimeRequests, histogram=request_histogram(metrics))
    versioned = APIRouter(prefix="/v1", dependencies=[Depends(authenticate)], responses=REFUSALS)
    for module in (experiments, jobs, results, recommendation, datasets, detectors, detections, pool, storage):
        versioned.include_router(module.router)
    app.include_router(versioned)
    app.include_router(monitoring.router)
    add_dashboard(app)
    return app
