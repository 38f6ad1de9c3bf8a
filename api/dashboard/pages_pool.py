"""The workers, the queue and usage."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from accgap.api.dashboard.forms import Fields
from accgap.api.dashboard.links import go_to
from accgap.api.dashboard.visit import AdminVisitor, Visitor
from accgap.api.routes import pool

router = APIRouter(prefix="/pool")
Worker = Annotated[str, Query(pattern=pool.NAME_PATTERN)]


@router.get("")
def pool_page(visit: Visitor, days: pool.Days = 30) -> Response:
    return visit.page(
        "pool.html",
        workers=pool.list_workers(visit.service).items,
        queue=pool.read_queue(visit.service).items,
        usage=pool.read_usage(visit.service, days),
    )


@router.post("/drain")
def drain(visit: AdminVisitor, _fields: Fields, worker: Worker, at_once: bool = False) -> Response:
    pool.drain_worker(visit.service, visit.caller, worker, at_once)
    return go_to("pool")


@router.post("/resume")
def resume(visit: AdminVisitor, _fields: Fields, worker: Worker) -> Response:
    pool.resume_worker(visit.service, visit.caller, worker)
    return go_to("pool")
