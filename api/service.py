"""What every route works with, and who is calling."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from accgap.api.forecasts import Forecasts
from accgap.api.import_process import Importers
from accgap.api.tallies import Tallies
from accgap.db import transitions
from accgap.db.database import Database
from accgap.db.dispatcher import Dispatcher
from accgap.db.tokens import Caller, find_caller
from accgap.shared.artifacts.store import Artifact, ArtifactStore
from accgap.shared.errors import ForbiddenError, UnauthorizedError
from accgap.shared.settings import Settings


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    store: ArtifactStore
    dispatcher: Dispatcher
    forecasts: Forecasts
    tallies: Tallies
    importers: Importers = field(default_factory=Importers)
    marks: dict[str, str | None] = field(default_factory=dict)  # by detector: why it learned nothing

    def remake(self, lost: Artifact) -> None:
        with self.database.write() as transaction:
            transitions.remake(transaction, lost)
        self.dispatcher.wake_workers()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def authenticate(service: TheService, bearer: Bearer) -> Caller:
    if bearer is None:
        raise UnauthorizedError("send `Authorization: Bearer TOKEN`; `accgap token create USER` makes a token")
    with service.database.read() as session:
        caller = find_caller(session, bearer.credentials)
    if caller is None:
        raise UnauthorizedError("this token is unknown or revoked; `accgap token create USER` makes a new one")
    return caller


Anyone = Annotated[Caller, Depends(authenticate)]


def require_member(caller: Caller) -> Caller:
    if caller.role == "viewer":
        raise ForbiddenError("a viewer's token can only read; ask for a member's token")
    return caller


def require_admin(caller: Caller) -> Caller:
    if caller.role != "admin":
        raise ForbiddenError("only an admin can do this; ask one, or use an admin's token")
    return caller


def require_owner(caller: Caller, owner: str) -> None:
    if require_member(caller).role != "admin" and caller.name != owner:
        raise ForbiddenError(f"only its owner, {owner}, or an admin can change this")


async def _member(caller: Anyone) -> Caller:
    return require_member(caller)


async def _admin(caller: Anyone) -> Caller:
    return require_admin(caller)


Member = Annotated[Caller, Depends(_member)]
Admin = Annotated[Caller, Depends(_admin)]
