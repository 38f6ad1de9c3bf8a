"""Wherever the client takes an id, it also takes the answer that holds it."""

from typing import Protocol


class Identified(Protocol):
    id: str


Reference = str | Identified


def id_of(reference: Reference) -> str:
    return reference if isinstance(reference, str) else reference.id
