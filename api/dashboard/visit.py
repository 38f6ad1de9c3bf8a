"""Who is looking at a page, and what they may do there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from accgap.api.dashboard import sessions
from accgap.api.dashboard.forms import csrf_token
from accgap.api.dashboard.rendering import render
from accgap.api.service import Service, TheService, require_admin, require_member, require_owner
from accgap.db.tokens import Caller
from accgap.shared.errors import ForbiddenError, UnauthorizedError


@dataclass(frozen=True)
class Visit:
    request: Request
    service: Service
    caller: Caller

    @property
    def csrf(self) -> str:
        return csrf_token(sessions.read_cookie(self.request))

    @property
    def is_member(self) -> bool:
        return self._passes(require_member)

    @property
    def is_admin(self) -> bool:
        return self._passes(require_admin)

    def may_change(self, owner: str) -> bool:
        return self._passes(lambda caller: require_owner(caller, owner))

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return render(template, status, visit=self, **values)

    def _passes(self, check: Callable[[Caller], object]) -> bool:
        try:
            check(self.caller)
        except ForbiddenError:
            return False
        return True


def require_session(request: Request, service: TheService) -> Visit:
    with service.database.read() as session:
        caller = sessions.signed_in(session, sessions.read_cookie(request))
    if caller is None:
        raise UnauthorizedError("sign in first")
    request.state.visit = visit = Visit(request, service, caller)  # for an error's page
    return visit


Visitor = Annotated[Visit, Depends(require_session)]


async def _member(visit: Visitor) -> Visit:
    require_member(visit.caller)
    return visit


async def _admin(visit: Visitor) -> Visit:
    require_admin(visit.caller)
    return visit


MemberVisitor = Annotated[Visit, Depends(_member)]
AdminVisitor = Annotated[Visit, Depends(_admin)]
