"""How many parameters a model has, from the size of its files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import DryRunError
from tqdm import tqdm

from accgap.api.service import Service
from accgap.db.stored import pinned
from accgap.shared.errors import AccgapError
from accgap.shared.models import WEIGHTS, explain_hub_errors
from accgap.shared.plan.params import PinnedModel


class _Silent(tqdm):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": True})


def parameter_count(service: Service, model: PinnedModel) -> int | None:
    """None if the hub will not say, which costs a forecast and must not stop the study."""
    with suppress(AccgapError, DryRunError, OSError):
        size = pinned(service.database, ["size", model.identity], lambda: {"parameters": _count(model)})
        return int(size["parameters"]) or None
    return None


def _count(model: PinnedModel) -> int:
    with explain_hub_errors(model.name):
        stored_bytes = next(filter(None, (_bytes_of(model, pattern) for pattern in WEIGHTS)), 0)
        config = json.loads(_config_file(model).read_bytes())
    is_halved = str(config.get("dtype") or config.get("torch_dtype")).endswith("float16")
    return stored_bytes // (2 if is_halved else 4)


def _bytes_of(model: PinnedModel, pattern: str) -> int:
    if model.is_folder:
        return sum(file.stat().st_size for file in Path(model.name).glob(pattern))
    files = snapshot_download(
        model.name, revision=model.revision, allow_patterns=pattern, dry_run=True, tqdm_class=_Silent
    )
    return sum(file.file_size or 0 for file in files)


def _config_file(model: PinnedModel) -> Path:
    if model.is_folder:
        return Path(model.name, "config.json")
    return Path(hf_hub_download(model.name, "config.json", revision=model.revision))
