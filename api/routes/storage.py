"""Deleting experiments and data sets, and freeing the disk."""

import logging
from typing import Annotated

from fastapi import APIRouter, Query

from accgap.api.parameters import Id
from accgap.api.service import Admin, Member, Service, TheService, require_owner
from accgap.db import experiments, reclaiming, stored
from accgap.shared.artifacts.scratch import clear_abandoned
from accgap.shared.artifacts.store import StoreDownError
from accgap.shared.views import GcView

router = APIRouter(tags=["storage"])

logger = logging.getLogger(__name__)


@router.delete("/experiments/{experiment_id}", status_code=204)
def delete_experiment(service: TheService, caller: Member, experiment_id: Id) -> None:
    """Cancel it, and remove it with the jobs and artifacts that no other experiment needs."""
    with service.database.write() as transaction:
        experiment = experiments.get(transaction, experiment_id)
        require_owner(caller, experiment.owner)
        paths = reclaiming.delete_experiment(transaction, experiment)
    _remove_or_leave_to_gc(service, paths)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(service: TheService, caller: Member, dataset_id: Id) -> None:
    """Remove an upload that no experiment needs."""
    with service.database.write() as transaction:
        dataset = stored.dataset(transaction, dataset_id)
        require_owner(caller, dataset.owner)
        paths = reclaiming.delete_dataset(transaction, dataset)
    _remove_or_leave_to_gc(service, paths)


@router.post("/gc")
def collect_garbage(
    service: TheService,
    _caller: Admin,
    dry_run: Annotated[bool, Query(description="Only count what would be removed")] = True,
) -> GcView:
    """Remove detections that ended over 7 days ago, and whatever failed attempts and uploads left behind."""
    sizes = service.store.sizes()
    if not dry_run:
        with service.database.write() as transaction:
            jobs = reclaiming.forget_garbage(transaction)
    with service.database.read() as session:
        if dry_run:
            jobs = reclaiming.count_garbage(session)
        paths = reclaiming.strays(session, sizes, after_gc=dry_run)
    if not dry_run:
        service.store.remove_all(paths)
        clear_abandoned(service.settings.folder("scratch"))
    return GcView(dry_run=dry_run, jobs=jobs, artifacts=len(paths), bytes=sum(sizes[path] for path in paths))


def _remove_or_leave_to_gc(service: Service, paths: list[str]) -> None:
    """The rows are gone, so the request has succeeded whatever the store says."""
    try:
        service.store.remove_all(paths)
    except StoreDownError as error:
        logger.warning("left files for `accgap gc`: %s", error)
