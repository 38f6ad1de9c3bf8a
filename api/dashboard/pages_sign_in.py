"""Signing in and out."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from accgap.api.dashboard import sessions
from accgap.api.dashboard.forms import Fields, csrf_token
from accgap.api.dashboard.links import ROOT, go_to, link
from accgap.api.dashboard.rendering import render
from accgap.api.dashboard.visit import Visitor
from accgap.api.service import TheService
from accgap.db.tokens import find_caller

OWN_PAGE = re.compile(rf"{ROOT}/[\w/-]*(\.\w+)?(\?[!-~]*)?", re.ASCII)

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = "") -> Response:
    return _page(request, next, is_refused=False)


@router.post("/sign-in")
def sign_in(request: Request, service: TheService, fields: Fields) -> Response:
    token, next = fields.get("token", "").strip(), fields.get("next", "")
    with service.database.read() as session:
        if find_caller(session, token) is None:
            return _page(request, next, is_refused=True)
    with service.database.write() as transaction:
        sessions.end(transaction, sessions.read_cookie(request))
        secret = sessions.start(transaction, token)
    response = RedirectResponse(next if OWN_PAGE.fullmatch(next) else link(), 303)
    sessions.set_cookie(request, response, secret)
    return response


@router.post("/sign-out")
def sign_out(visit: Visitor, _fields: Fields) -> Response:
    with visit.service.database.write() as transaction:
        sessions.end(transaction, sessions.read_cookie(visit.request))
    return go_to("sign-in")


def _page(request: Request, next: str, *, is_refused: bool) -> Response:
    """Until the visitor signs in, the cookie only ties this form to their browser."""
    secret = sessions.read_cookie(request) or sessions.new_secret()
    status = 403 if is_refused else 200
    response = render(
        "sign_in.html", status, visit=None, csrf=csrf_token(secret), next=next, is_refused=is_refused
    )
    if not sessions.read_cookie(request):
        sessions.set_cookie(request, response, secret)
    return response
