"""What the names of files and folders say about their rows."""

import re

from accgap.shared.errors import InputError
from accgap.shared.importing.entries import generator_of
from accgap.shared.importing.readers import format_of, plain_name
from accgap.shared.spec.base import DEV_NAMES, HUMAN

_SPLIT = re.compile(rf"(?<![a-z])(?:train|{'|'.join(DEV_NAMES)}|test)(?![a-z])")


def splits_in_names(files: list[str]) -> dict[str, str]:
    """Only where every name tells a split and they differ: a lone `test.csv` is just a file."""
    found = {file: _SPLIT.findall("/".join(_name_parts(file)).lower()) for file in files}
    splits = {file: words[-1] for file, words in found.items() if words}
    return splits if len(splits) == len(files) and len(set(splits.values())) > 1 else {}


def generators_in_names(files: list[str]) -> dict[str, str] | None:
    """For a folder or table named `human` beside others, the name that each file has in its place."""
    parts = {file: _name_parts(file) for file in files}
    depths = {depth for names in parts.values() for depth, name in enumerate(names) if name == HUMAN}
    for depth in sorted(depths):
        generators = {file: names[depth] if depth < len(names) else None for file, names in parts.items()}
        if set(generators.values()) - {HUMAN, None}:
            if stray := next((file for file, name in generators.items() if name is None), None):
                raise InputError(f"{stray}: neither in `human` nor in a generator's folder. Move or remove it")
            return {file: names[depth] for file, names in parts.items()}
    return None


def _name_parts(file: str) -> list[str]:
    path = plain_name(file)
    # A text's file name is its id, and an article may well be called "human".
    parts = path.parent.parts if format_of(file) == ".txt" else path.with_suffix("").parts
    return [generator_of(part) for part in parts]
