"""Puts the pages on the application."""

from http import HTTPStatus

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from accgap.api.dashboard import (
    pages_compare,
    pages_datasets,
    pages_detectors,
    pages_experiments,
    pages_new,
    pages_pool,
    pages_recommendation,
    pages_results,
    pages_sign_in,
)
from accgap.api.dashboard.headers import with_page_headers
from accgap.api.dashboard.links import ROOT, go_to, link
from accgap.api.dashboard.rendering import render
from accgap.api.dashboard.visit import require_session
from accgap.api.problems import HANDLED, translate
from accgap.api.routes import detectors, recommendation, results
from accgap.shared.errors import UnauthorizedError

PAGES = (
    pages_sign_in,
    pages_experiments,
    pages_new,
    pages_results,
    pages_recommendation,
    pages_compare,
    pages_datasets,
    pages_detectors,
    pages_pool,
)


def add_dashboard(app: FastAPI) -> None:
    """An application of its own, so that its cookie, headers and error pages never touch the API."""
    dashboard = create_dashboard()
    dashboard.state = app.state
    app.mount(ROOT, with_page_headers(dashboard))
    app.add_route("/", _to_first_page, include_in_schema=False)


def create_dashboard() -> FastAPI:
    dashboard = FastAPI(openapi_url=None)
    for module in PAGES:
        dashboard.include_router(module.router)
    dashboard.include_router(_files())
    dashboard.mount("/static", StaticFiles(packages=[("accgap.api.dashboard", "static")]))
    for kind in HANDLED:
        dashboard.add_exception_handler(kind, _error_page)
    return dashboard


def _files() -> APIRouter:
    """The API's own figures and downloads, for a session in place of a token."""
    files = APIRouter(prefix="/files", dependencies=[Depends(require_session)])
    files.include_router(results.router)
    files.add_api_route("/experiments/{experiment_id}/frontier.{format}", recommendation.read_frontier)
    files.add_api_route("/detectors/{detector_id}", detectors.download_detector)
    return files


async def _to_first_page(_request: Request) -> Response:
    return RedirectResponse(link())


async def _error_page(request: Request, raised: Exception) -> Response:
    if isinstance(raised, UnauthorizedError):
        asked = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return go_to("sign-in", next=asked if request.method == "GET" and asked != link() else None)
    if isinstance(raised, HTTPException):
        status, detail = raised.status_code, "there is no such page; check the address"
    else:
        error = translate(raised)
        status, detail = error.status, str(error)
    visit = getattr(request.state, "visit", None)
    return render("error.html", status, visit=visit, title=HTTPStatus(status).phrase, detail=detail)
