"""What a runner imports while it has no job, so that its first one does not wait seconds for the libraries."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from accgap.shared.plan.jobs import COMPUTE, LIGHT

MODULES = {
    LIGHT: ["handlers.corpus", "handlers.collect"],
    COMPUTE: ["handlers.train", "handlers.evaluate", "handlers.generate", "generators.transformers_engine"],
}


def preload(lane: str, is_idle: Callable[[], bool] = lambda: True) -> None:
    """Touches no device."""
    for module in MODULES[lane]:
        if is_idle():
            with suppress(Exception):  # the job that needs the module will report why
                import_module(f"accgap.workers.{module}")
