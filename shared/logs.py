"""The logs of the API and the workers, on standard error. Uvicorn and Celery log through the same handler."""

import logging

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

from accgap.shared.settings import Settings

TEXT = "%(asctime)s %(levelname)s %(name)s: %(message)s"


def configure_logs(settings: Settings) -> None:
    """In JSON, each key of a record's `extra` is a field."""
    handler = logging.StreamHandler()
    handler.setFormatter(_json_formatter() if settings.log_format == "json" else logging.Formatter(TEXT))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("accgap").setLevel(logging.INFO)


def _json_formatter() -> logging.Formatter:
    names = {"levelname": "level", "name": "logger"}
    left_out = [*RESERVED_ATTRS, "color_message"]  # uvicorn's copy of a message, for terminals
    return JsonFormatter([*names, "message"], rename_fields=names, reserved_attrs=left_out, timestamp="time")
