"""Uploads, and what was read from them."""

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from accgap.api.dashboard.forms import CSRF_FIELD, Fields, check_csrf, check_origin
from accgap.api.dashboard.links import go_to
from accgap.api.dashboard.visit import MemberVisitor, Visit, Visitor
from accgap.api.multipart import Form, receive_form
from accgap.api.paging import Cursor
from accgap.api.parameters import Id
from accgap.api.routes import datasets, storage
from accgap.shared.artifacts.scratch import scratch_folder
from accgap.shared.errors import InputError
from accgap.shared.importing.summary import Count

router = APIRouter(prefix="/datasets")


@router.get("")
def list_page(visit: Visitor, cursor: Cursor = None) -> Response:
    return _list(visit, cursor, None, {})


@router.post("")
async def upload(visit: MemberVisitor) -> Response:
    check_origin(visit.request)
    settings = visit.service.settings
    with scratch_folder(settings.folder("scratch")) as folder:
        form = await receive_form(visit.request, folder, settings.max_upload_bytes)
        check_csrf(visit.request, form.values.get(CSRF_FIELD, ""))
        del form.fields[CSRF_FIELD]
        return await run_in_threadpool(_import, visit, form)


@router.get("/{dataset_id}")
def dataset_page(visit: Visitor, dataset_id: Id) -> Response:
    dataset = datasets.read_dataset(visit.service, dataset_id)
    splits = list(dict.fromkeys(count.split for count in dataset.counts))
    return visit.page("dataset.html", dataset=dataset, splits=splits, counts=_by_split(dataset.counts))


@router.post("/{dataset_id}/delete")
def delete(visit: MemberVisitor, dataset_id: Id, _fields: Fields) -> Response:
    storage.delete_dataset(visit.service, visit.caller, dataset_id)
    return go_to("datasets")


def _import(visit: Visit, form: Form) -> Response:
    # A chooser that was left empty is sent as a file with no name.
    form.files[:] = [file for file in form.files if file.name]
    try:
        if not form.files:
            raise InputError("choose a file or a folder")
        return go_to("datasets", datasets.import_form(visit.service, visit.caller.name, form).id)
    except InputError as error:
        return _list(visit, None, error, form.values)


def _list(visit: Visit, cursor: str | None, error: InputError | None, values: dict[str, str]) -> Response:
    page = datasets.list_datasets(visit.service, cursor=cursor)
    return visit.page("datasets.html", error.status if error else 200, page=page, error=error, values=values)


def _by_split(counts: list[Count]) -> dict[tuple[str, str], dict[str, int]]:
    rows: dict[tuple[str, str], dict[str, int]] = {}
    for count in counts:
        rows.setdefault((count.domain, count.generator), {})[count.split] = count.rows
    return rows
