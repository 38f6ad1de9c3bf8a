"""Hashes of values and files: the names by which work and texts are recognised."""

import hashlib
import json
from pathlib import Path


def digest(value: object) -> str:
    """The SHA-256 of canonical JSON, so the order of a mapping's keys does not matter."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return bytes_digest(canonical.encode())


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_digest(text: str) -> str:
    """An id for a text that has none."""
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
