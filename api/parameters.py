"""The parameters that many routes and pages share."""

from typing import Annotated

from fastapi import Header, Path, Query

from accgap.shared.views import MAX_WAIT_SECONDS

_ID = r"^[\w-]{1,64}$"

Id = Annotated[str, Path(pattern=_ID)]
QueryId = Annotated[str | None, Query(pattern=_ID)]
IdempotencyKey = Annotated[str | None, Header(pattern=r"^[ -~]{1,200}$")]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for its end")]
