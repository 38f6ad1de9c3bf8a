"""Writing a spec, its dry run, and submitting it."""

import secrets

from fastapi import APIRouter, Response

from accgap.api.dashboard import spec_text
from accgap.api.dashboard.forms import Fields
from accgap.api.dashboard.links import go_to
from accgap.api.dashboard.visit import MemberVisitor, Visit
from accgap.api.parameters import QueryId
from accgap.api.routes import datasets, experiments
from accgap.api.submitting import submit_spec
from accgap.shared.digests import digest
from accgap.shared.errors import AccgapError
from accgap.shared.report.selection import choose
from accgap.shared.spec.experiment import Spec
from accgap.shared.spec.loading import parse_document, validate
from accgap.shared.views import PlanView

DATASETS_SHOWN = 8

router = APIRouter(prefix="/new")


@router.get("")
def new_page(
    visit: MemberVisitor, example: str = "starter", copy: QueryId = None, dataset: QueryId = None
) -> Response:
    if copy:
        return _page(visit, spec_text.spec_yaml(experiments.read(visit.service, copy).spec))
    if dataset:
        return _page(visit, spec_text.study_of(datasets.read_dataset(visit.service, dataset)))
    return _page(visit, choose(spec_text.examples(), example, "example"))


@router.post("")
def check_or_submit(visit: MemberVisitor, fields: Fields) -> Response:
    """A spec is submitted only with the key of its own dry run, which also makes a second click harmless."""
    text, key = fields.get("spec", ""), fields.get("key", "")
    try:
        document = parse_document(text.encode(), is_json=False)
        if key != _key(text, key[:32]):
            return _page(visit, text, experiments.dry_run(visit.service, visit.caller, document))
        submitted = submit_spec(
            visit.service, visit.caller.name, validate(Spec, document), idempotency_key=digest(key)
        )
    except AccgapError as error:
        return _page(visit, text, error=error)
    return go_to("experiments", submitted)


def _key(text: str, nonce: str) -> str:
    return nonce + digest(text)


def _page(visit: Visit, text: str, plan: PlanView | None = None, error: AccgapError | None = None) -> Response:
    return visit.page(
        "new.html",
        error.status if error else 200,
        text=text,
        plan=plan,
        key=_key(text, secrets.token_hex(16)),
        faults=spec_text.faults(error, text) if error else [],
        examples=list(spec_text.examples()),
        datasets=datasets.list_datasets(visit.service, DATASETS_SHOWN).items,
    )
