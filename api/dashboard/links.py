"""The pages' addresses."""

from urllib.parse import urlencode

from fastapi.responses import RedirectResponse

ROOT = "/ui"


def link(*parts: str | int, **query: object) -> str:
    """Users' names belong in `query`, which is escaped. Its None values are left out."""
    given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
    return f"{ROOT}/{'/'.join(map(str, parts))}{'?' if given else ''}{given}"


def go_to(*parts: str | int, **query: object) -> RedirectResponse:
    return RedirectResponse(link(*parts, **query), 303)
