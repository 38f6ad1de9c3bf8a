"""The templates, and the words in which they give times and money."""

import re
from datetime import UTC, datetime
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from accgap import __version__
from accgap.api.dashboard.links import link
from accgap.shared.durations import duration
from accgap.shared.report.formats import show
from accgap.shared.report.marks import shorten


def ago(moment: datetime) -> str:
    """Needs no time zone, which only the browser knows."""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return "just now" if seconds < 90 else f"{duration(seconds)} ago" if seconds < 86_400 else f"{moment:%F}"


def dollars(usd: float) -> str:
    return "under $0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def message(text: str) -> Markup:
    """The service's messages put keys and commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_environment = Environment(
    loader=PackageLoader("accgap.api.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals.update(link=link, version=__version__)
_environment.filters.update(
    show=show,
    message=message,
    shorten=shorten,
    duration=duration,
    ago=ago,
    dollars=dollars,
    thousands="{:,}".format,
)


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    # YAML's escapes can spell half a character, which an error may then quote.
    return HTMLResponse(_environment.get_template(template).render(values).encode(errors="replace"), status)
