"""Cursor paging: a cursor is the id of the last item seen."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Query

from accgap.shared.views import DatasetView, ExperimentSummary, JobView, Page

Item = TypeVar("Item", DatasetView, ExperimentSummary, JobView)
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9a-f]{1,64}$")]
JobCursor = Annotated[int, Query(ge=0, lt=2**31)]
DetectorCursor = Annotated[str | None, Query(pattern=r"^[0-9a-f]{1,64}-[0-9]{1,9}$")]


def page_of(items: Sequence[Item], limit: int) -> Page[Item]:
    """`items` were fetched with a limit of `limit + 1`, to tell whether more follow."""
    return Page(items=list(items[:limit]), next=str(items[limit - 1].id) if len(items) > limit else None)
