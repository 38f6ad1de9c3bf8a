"""Users and their tokens. Only a token's hash is stored."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from accgap.db.database import Transaction
from accgap.db.models import Token, User
from accgap.shared.digests import digest
from accgap.shared.errors import InputError, NotFoundError
from accgap.shared.views import Role

ID_LENGTH = 8


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


@dataclass(frozen=True)
class TokenEntry:
    id: str  # the start of its hash
    user: str
    role: Role
    created_at: datetime


def create_token(transaction: Transaction, user: str, role: Role) -> str:
    if not (0 < len(user) <= 100 and user.isprintable()):
        raise InputError("a user's name has 1 to 100 printable characters")
    if transaction.get(User, user) is None:
        transaction.add(User(name=user, created_at=transaction.now))
        transaction.flush()
    token = f"accgap_{secrets.token_urlsafe(32)}"
    transaction.add(Token(digest=digest(token), user=user, role=role, created_at=transaction.now))
    return token


def list_tokens(session: Session) -> list[TokenEntry]:
    rows = session.scalars(select(Token).order_by(Token.user, Token.created_at))
    return [TokenEntry(row.digest[:ID_LENGTH], row.user, row.role, row.created_at) for row in rows]


def revoke_tokens(transaction: Transaction, user: str, token_id: str | None = None) -> None:
    """All of the user's, or the one with that id."""
    if transaction.get(User, user) is None:
        raise NotFoundError(f"there is no user `{user}`; check the name")
    held = transaction.scalars(select(Token.digest).where(Token.user == user))
    chosen = [full for full in held if token_id in (None, full[:ID_LENGTH])]
    if token_id is not None and not chosen:
        raise NotFoundError(f"`{user}` has no token `{token_id}`; `accgap token list` shows the ids")
    transaction.execute(delete(Token).where(Token.digest.in_(chosen)))


def find_caller(session: Session, token: str) -> Caller | None:
    row = session.get(Token, digest(token))
    return Caller(row.user, row.role) if row else None
