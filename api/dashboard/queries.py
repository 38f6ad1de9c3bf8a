"""The parameters that several pages share."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from accgap.api.dashboard.heat import METRICS

# A form sends an empty value for a box that was left empty.
Blank = BeforeValidator(lambda value: None if value == "" else value)
Points = Annotated[Annotated[float, Field(ge=0, le=100)] | None, Blank]


def _known_metric(name: str) -> str:
    if name not in METRICS:
        raise ValueError(f"choose one of: {', '.join(METRICS)}")
    return name


MetricName = Annotated[str, AfterValidator(_known_metric)]


def fraction(points: float | None) -> float | None:
    return None if points is None else round(points / 100, 12)
