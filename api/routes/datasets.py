"""Uploads."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select, tuple_

from accgap.api.multipart import Form, receive_form
from accgap.api.paging import Cursor, Limit, page_of
from accgap.api.parameters import Id
from accgap.api.service import Member, Service, TheService
from accgap.db import reclaiming, stored
from accgap.db.models import Dataset
from accgap.shared.artifacts.outputs import DATASET_FILE
from accgap.shared.artifacts.scratch import scratch_folder
from accgap.shared.artifacts.store import Artifact
from accgap.shared.errors import NotFoundError
from accgap.shared.importing.upload import ImportOptions, dataset_id
from accgap.shared.spec.loading import validate
from accgap.shared.views import DatasetView, Page

router = APIRouter(prefix="/datasets", tags=["data sets"])


def _form_schema() -> dict[str, Any]:
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    properties = {"files": files, **ImportOptions.model_json_schema()["properties"]}
    schema = {"type": "object", "required": ["files"], "properties": properties}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@router.post("", status_code=201, openapi_extra=_form_schema())
async def upload(service: TheService, caller: Member, request: Request, response: Response) -> DatasetView:
    """Import a file, or a folder's files, and say what was read. The same upload gets the same id."""
    with scratch_folder(service.settings.folder("scratch")) as folder:
        form = await receive_form(request, folder, service.settings.max_upload_bytes)
        view = await run_in_threadpool(import_form, service, caller.name, form)
    response.headers["Location"] = f"/v1/datasets/{view.id}"
    return view


@router.get("")
def list_datasets(
    service: TheService,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[DatasetView]:
    """Newest first."""
    uploads = select(Dataset).where(~reclaiming.holds_sent_texts())
    query = uploads.order_by(Dataset.created_at.desc(), Dataset.id.desc()).limit(limit + 1)
    with service.database.read() as session:
        if cursor:
            last = stored.dataset(session, cursor)
            query = query.where(tuple_(Dataset.created_at, Dataset.id) < (last.created_at, last.id))
        return page_of([_view(row) for row in session.scalars(query)], limit)


@router.get("/{dataset_id}")
def read_dataset(service: TheService, dataset_id: Id) -> DatasetView:
    with service.database.read() as session:
        row = stored.dataset(session, dataset_id)
    if not service.store.has(Artifact.model_validate(row.artifact)):
        raise NotFoundError("this data set's stored file is missing; upload it again")
    return _view(row)


def import_form(service: Service, owner: str, form: Form) -> DatasetView:
    options = validate(ImportOptions, form.values)
    files = sorted(form.files, key=lambda file: file.name)
    new_id = dataset_id(files, options)
    with suppress(NotFoundError):
        return read_dataset(service, new_id)
    imported = form.folder / "imported"
    imported.mkdir()
    summary = service.importers.run(files, options, imported / DATASET_FILE, service.settings.max_dataset_bytes)
    artifact = service.store.put(imported, reclaiming.upload_path(new_id))
    with service.database.write() as transaction:
        row = transaction.get(Dataset, new_id)  # one whose file was lost keeps its owner
        if row is None:
            name = files[0].name.partition("/")[0]
            transaction.add(row := Dataset(id=new_id, name=name, owner=owner, created_at=transaction.now))
        row.summary, row.artifact = summary.model_dump(), artifact.model_dump()
        return _view(row)


def _view(row: Dataset) -> DatasetView:
    return DatasetView(id=row.id, name=row.name, owner=row.owner, created_at=row.created_at, **row.summary)
