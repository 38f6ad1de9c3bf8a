"""The unversioned routes, for probes and Prometheus."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from accgap import __version__
from accgap.api.problems import REFUSALS
from accgap.api.readiness import Readiness, ReadinessView
from accgap.api.service import authenticate

router = APIRouter(tags=["service"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok", "version": __version__}


@router.get("/readyz", responses={503: {"model": ReadinessView, "description": "The API's log says why"}})
async def ready(request: Request, response: Response) -> ReadinessView:
    """The database, its schema and the artifact store work. Studies finish without the broker."""
    readiness: Readiness = request.app.state.readiness
    view = await readiness.view()
    response.status_code = 200 if view.ready else 503
    return view


@router.get(
    "/metrics", dependencies=[Depends(authenticate)], response_class=PlainTextResponse, responses=REFUSALS
)
def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)
