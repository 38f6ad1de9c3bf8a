"""How many parameters a model has, from the size of its files."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import DryRunError

from accgap.api.pinning import ModelFiles
from accgap.api.service import Service
from accgap.db.stored import pinned
from accgap.shared.errors import AccgapError
from accgap.shared.models import WEIGHTS, explain_hub_errors
from accgap.shared.plan.params import PinnedModel


def parameter_count(service: Service, model: PinnedModel) -> int | None:
    """None if the hub will not say, which costs a forecast and must not stop the study."""
    with suppress(AccgapError, DryRunError, OSError):
        size = pinned(service.database, ["size", model.identity], lambda: {"parameters": _count(model)})
        return int(size["parameters"]) or None
    return None


def _count(model: PinnedModel) -> int:
    stored_bytes = next(filter(None, (_bytes_of(model, pattern) for pattern in WEIGHTS)), 0)
    config = ModelFiles(model).config()
    is_halved = str(config.dtype or config.torch_dtype).endswith("float16")
    return stored_bytes // (2 if is_halved else 4)


def _bytes_of(model: PinnedModel, pattern: str) -> int:
    if model.is_folder:
        return sum(file.stat().st_size for file in Path(model.name).glob(pattern))
    with explain_hub_errors(model.name):
        # The hub's `*` matches a slash too, and no worker loads weights from a subfolder.
        files = snapshot_download(
            model.name, revision=model.revision, allow_patterns=pattern, ignore_patterns="*/*", dry_run=True
        )
    return sum(file.file_size or 0 for file in files)
