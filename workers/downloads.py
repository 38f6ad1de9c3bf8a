"""Bringing a pinned model's files to this host."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm.auto import tqdm

from accgap.shared.errors import InputError
from accgap.shared.model_safety import check_settings
from accgap.shared.models import WEIGHTS, allowed_folder, explain_hub_errors
from accgap.shared.plan.params import PinnedModel

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "*.codes"]


def model_folder(
    model: PinnedModel, roots: Sequence[Path], revision_of: Callable[[Path], str], alive: Callable[[], None]
) -> Path:
    """`alive` is called while bytes arrive, so that a long download is not taken for a hang."""
    if model.is_folder:
        folder = allowed_folder(model.name, roots)
        if revision_of(folder) != model.revision:
            raise InputError(f"the files in {model.name} changed after submission; submit the spec again")
        check_settings(folder)
        return folder

    class Reporting(tqdm):  # type: ignore[type-arg]
        def update(self, n: float | None = 1) -> Any:
            alive()

    for weights in WEIGHTS:
        with explain_hub_errors(model.name):
            snapshot = snapshot_download(
                model.name,
                revision=model.revision,
                allow_patterns=[*SMALL_FILES, weights],
                ignore_patterns="*/*",
                tqdm_class=Reporting,
            )
        if any(Path(snapshot).glob(weights)):
            check_settings(Path(snapshot))
            return Path(snapshot)
    raise InputError(f"`{model.name}` has no safetensors or PyTorch weights; name a model that has")
