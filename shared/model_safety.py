"""Refusing a model whose files would make the libraries read other files or fetch code.

Anyone can publish a model. Transformers runs none of its Python, but takes its settings at their word:
a tokenizer's `vocab` may be any path, and that file would then be saved with the detector.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from accgap.shared.errors import InputError

SETTINGS_FILES = ("*config*.json", "*.index.json", "special_tokens_map.json")
KERNEL_KEYS = ("attn_implementation", "experts_implementation")


def check_revision(revision: str | None) -> None:
    """The hub's client joins a revision to a path in its cache, and opens that."""
    if revision is not None and any(part in ("", ".", "..") for part in revision.split("/")):
        raise InputError("this is no `revision`; give a branch, tag or commit")


def check_links(folder: Path, roots: Sequence[Path]) -> None:
    allowed = [root.resolve() for root in roots]
    for link in filter(Path.is_symlink, folder.rglob("*")):
        target = Path(os.path.realpath(link))
        # What a linked folder holds is not walked, so it could hide another link.
        if target.is_dir() or not any(map(target.is_relative_to, allowed)):
            raise InputError(
                f"`{link}` is a link, but not to a file under ACCGAP_MODEL_ROOTS; replace it with a copy"
            )


def check_settings(folder: Path) -> None:
    for file in (file for pattern in SETTINGS_FILES for file in folder.glob(pattern)):
        for key, value in _strings(file):
            if fault := _fault(folder, key, value):
                raise InputError(f"`{key}` in this model's {file.name} {fault}; use a copy without that key")


def _fault(folder: Path, key: str, value: str) -> str | None:
    if key.endswith(KERNEL_KEYS) and "/" in value:
        return "names code to download"
    if key == "base_model_name_or_path":
        return "names another model to load"
    # Many models carry stale paths from their author's machine, so only one that exists here counts.
    for path in (Path.cwd() / value, folder / value):
        if path.parent != folder and os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (never raises)
            return "names a file outside the model's folder"
    return None


def _strings(file: Path) -> Iterator[tuple[str, str]]:
    """Every string in it, with the nearest key. A kernel may be named per part of the model."""
    try:
        pending = [("", json.loads(file.read_bytes()))]
    except (ValueError, RecursionError):
        raise InputError(f"this model's {file.name} is not valid JSON; save the model again") from None
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending.extend((key if key.endswith(KERNEL_KEYS) else name, part) for name, part in value.items())
        elif isinstance(value, list):
            pending.extend((key, part) for part in value)
        elif isinstance(value, str):
            yield key, value
