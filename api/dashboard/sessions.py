"""Browser sessions. A cookie reaches every port of its host, so it never holds the token itself."""

import secrets
from datetime import timedelta

from fastapi import Request, Response
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from accgap.api.dashboard.links import ROOT
from accgap.db.database import Transaction, database_time
from accgap.db.models import SignIn, Token
from accgap.db.tokens import Caller
from accgap.shared.digests import digest

LIFETIME = timedelta(days=7)


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def start(transaction: Transaction, token: str) -> str:
    transaction.execute(delete(SignIn).where(SignIn.expires_at < transaction.now))
    secret = new_secret()
    transaction.add(SignIn(digest=digest(secret), token=digest(token), expires_at=transaction.now + LIFETIME))
    return secret


def end(transaction: Transaction, secret: str) -> None:
    transaction.execute(delete(SignIn).where(SignIn.digest == digest(secret)))


def signed_in(session: Session, secret: str) -> Caller | None:
    is_live = (SignIn.digest == digest(secret)) & (SignIn.expires_at > database_time(session))
    token = session.scalar(select(Token).join(SignIn).where(is_live))
    return Caller(token.user, token.role) if token else None


def read_cookie(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")


def set_cookie(request: Request, response: Response, secret: str) -> None:
    response.set_cookie(
        _cookie_name(request),
        secret,
        max_age=int(LIFETIME.total_seconds()),
        path=ROOT,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )


def _cookie_name(request: Request) -> str:
    """Named for the port, so that two services behind tunnels to localhost do not sign each other out."""
    return f"accgap_{request.url.port or request.url.scheme}"
