"""A seeded uniform sample of the usable documents, in memory proportional to the sample."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple, TypeVar

from accgap.shared.datasets.stored import Rounds, Row, UploadedCorpus
from accgap.shared.plan.params import Source
from accgap.shared.text.rule import TextRule
from accgap.shared.text.tokens import opening_key

Progress = Callable[[float], None]
T = TypeVar("T")

# An upload of up to this many rows is examined in full, so that its counts are exact.
FEWEST_EXAMINED = 10_000
PROGRESS_ROWS = 500


class Document(NamedTuple):
    id: str | None
    group: str | None
    text: str
    raw: str


@dataclass
class Sample:
    documents: list[Document] = field(default_factory=list)
    examined: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def describe(self, rule: TextRule) -> str:
        return (
            f"of {self.examined:,} rows examined, {self.left_out['too_short']:,} are shorter than "
            f"{rule.min_tokens} tokens and {self.left_out['repeated_opening']:,} repeat another's opening"
        )


def shuffle_key(*parts: object) -> bytes:
    """Sorting by it, with a seed among the parts, is a seeded shuffle."""
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=12).digest()


def reporting(items: Iterable[T], total: int, progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        if done % PROGRESS_ROWS == 0:
            progress(done / total)
        yield item


def group_name(value: str | None) -> str | None:
    """Prefixed, so that it differs from the id that names a group of one."""
    return value and f"group:{value}"


@dataclass
class Sampler:
    source: Source
    upload: Path | None
    rule: TextRule
    seed: int
    progress: Progress
    _done: float = 0

    def draw(self, wanted: int, skip: Callable[[Row], bool] = lambda _: False) -> Sample:
        """Up to `wanted` documents in random order. An opening has one chance, however many rows repeat it."""
        sample = Sample()
        seen: set[bytes] = set()
        kept: dict[bytes, Document] = {}
        for rows in self._rounds(wanted):
            for row in filterfalse(skip, rows):
                if sample.examined % PROGRESS_ROWS == 0:
                    self._report(len(seen) / wanted)
                sample.examined += 1
                if (text := self.rule.finish(row.raw)) is None:
                    sample.left_out["too_short"] += 1
                elif (rank := shuffle_key(self.seed, opening_key(text))) in seen:
                    sample.left_out["repeated_opening"] += 1
                else:
                    seen.add(rank)
                    kept[rank] = Document(row.id, row.group, text, self.rule.cut_only(row.raw))
                    if len(kept) > 2 * wanted:
                        kept = dict(sorted(kept.items())[:wanted])
            if len(kept) >= wanted:
                break
        sample.documents = [kept[rank] for rank in sorted(kept)[:wanted]]
        return sample

    def _rounds(self, wanted: int) -> Rounds:
        if self.upload is not None:
            return UploadedCorpus(self.source, self.upload).rounds(max(FEWEST_EXAMINED, 2 * wanted), self.seed)
        from accgap.shared.datasets.hub_rows import hub_rounds  # an upload needs no hub client

        return hub_rounds(self.source, wanted, self.seed, lambda done: self._report(0.7 * done))

    def _report(self, done: float) -> None:
        self._done = min(max(self._done, done), 1)
        self.progress(self._done)
