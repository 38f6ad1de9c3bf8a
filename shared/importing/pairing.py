"""Stores each human text once and finds each machine text's counterpart, on disk so that any size fits."""

import operator
import sqlite3
from collections import Counter
from collections.abc import Generator, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from accgap.shared.digests import short_digest
from accgap.shared.importing.entries import Entry
from accgap.shared.spec.base import DEV_NAMES, HUMAN

REPEATED = "repeated human text"
REPEATED_ACROSS_SPLITS = "human text also in another split"
COUNTERPART_ELSEWHERE = "its human text is kept in another split"

SHORTEST_OPENING = 20
MAX_CANDIDATES = 50

# A text in two splits stays in the one where it is tested, so that test sets remain whole.
_SPLIT_RANK = {"": 0, **dict.fromkeys(DEV_NAMES, 2), "test": 3}
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE human (n INTEGER PRIMARY KEY, domain TEXT, digest TEXT, id TEXT, split TEXT, grp TEXT, text TEXT,
    UNIQUE (domain, digest));
CREATE UNIQUE INDEX human_id ON human (domain, id) WHERE id IS NOT NULL;
CREATE TABLE link (domain TEXT, link TEXT, split TEXT, file INTEGER, human INTEGER,
    PRIMARY KEY (domain, link, split, file, human)) WITHOUT ROWID;
CREATE TABLE machine (file INTEGER, text TEXT, generator TEXT, domain TEXT, split TEXT, link TEXT,
    link_is_opening INTEGER, grp TEXT);
"""
_LINKED = "SELECT DISTINCT human FROM link WHERE domain = ? AND link = ?"

StoredText = tuple[str, str, str, str, str | None, str | None]
"""In the order of TEXT_COLUMNS."""


class _Human(NamedTuple):
    id: str
    split: str
    group: str


class Pairing:
    def __init__(self, scratch: Path) -> None:
        self._db = sqlite3.connect(scratch)
        self._db.executescript(_SCHEMA)
        self.left_out: Counter[str] = Counter()
        self.paired = 0
        self.moved = 0

    def close(self) -> None:
        self._db.close()

    def add(self, entry: Entry, file: int) -> None:
        if entry.generator != HUMAN:
            names = (entry.generator, entry.domain, entry.split)
            row = (file, entry.text, *names, entry.link, entry.link_is_opening, entry.group)
            self._db.execute("INSERT INTO machine VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            return
        human = self._add_human(entry)
        # A machine text may name either its counterpart's id or a key that the two share.
        for link in {entry.link, entry.id if entry.link else ""} - {""}:
            linked = (entry.domain, link, entry.split, file, human)
            self._db.execute("INSERT OR IGNORE INTO link VALUES (?, ?, ?, ?, ?)", linked)

    def texts(self) -> Generator[StoredText, None, None]:
        """Human texts first. The counts are complete once it is exhausted."""
        yield from self._db.execute(
            "SELECT text, ?, domain, split, coalesce(id, digest), nullif(grp, '') FROM human ORDER BY n",
            [HUMAN],
        )
        for file, text, generator, domain, split, link, is_opening, group in self._db.execute(
            "SELECT * FROM machine"
        ):
            entry = Entry(text, generator, domain, split, link=link, link_is_opening=is_opening, group=group)
            yield from self._with_counterpart(entry, file)

    def _add_human(self, entry: Entry) -> int | None:
        digest = short_digest((entry.identity or entry.text).strip())
        if added := self._insert_human(entry, digest, entry.id or None):
            return added
        query = "SELECT n, split FROM human WHERE domain = ? AND digest = ?"
        if (same := self._db.execute(query, (entry.domain, digest)).fetchone()) is None:
            return self._insert_human(entry, digest, f"{entry.id}#{digest}")  # another text has its id
        human, split = same
        self.left_out[REPEATED if split == entry.split else REPEATED_ACROSS_SPLITS] += 1
        if _SPLIT_RANK.get(entry.split, 1) > _SPLIT_RANK.get(split, 1):
            self._db.execute("UPDATE human SET split = ? WHERE n = ?", (entry.split, human))
        return int(human)

    def _insert_human(self, entry: Entry, digest: str, own_id: str | None) -> int | None:
        row = (entry.domain, digest, own_id, entry.split, entry.group, entry.text)
        cursor = self._db.execute("INSERT OR IGNORE INTO human VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        return cursor.lastrowid if cursor.rowcount else None

    def _with_counterpart(self, entry: Entry, file: int) -> Iterator[StoredText]:
        found = self._by_opening(entry) if entry.link_is_opening else self._by_link(entry, file)
        if found is None:
            yield entry.text, entry.generator, entry.domain, entry.split, None, entry.group or None
            return
        query = "SELECT coalesce(id, digest), split, grp FROM human WHERE n = ?"
        human = _Human(*self._db.execute(query, [found]).fetchone())
        if human.split != entry.split and entry.split and self._was_in_split(found, entry):
            self.left_out[COUNTERPART_ELSEWHERE] += 1
            return
        self.paired += 1
        self.moved += bool(entry.split) and human.split != entry.split
        yield (
            entry.text,
            entry.generator,
            entry.domain,
            human.split,
            human.id,
            human.group or entry.group or None,
        )

    def _was_in_split(self, human: int, entry: Entry) -> bool:
        query = f"{_LINKED} AND split = ? AND human = ?"
        return entry.link_is_opening or bool(self._humans(query, entry.domain, entry.link, entry.split, human))

    def _by_link(self, entry: Entry, file: int) -> int | None:
        """The nearest match counts, as ids may start again in each file or split."""
        if not entry.link:
            return None
        key = (entry.domain, entry.link)
        humans = (
            self._humans(f"{_LINKED} AND split = ? AND file = ? LIMIT 2", *key, entry.split, file)
            or self._humans(f"{_LINKED} AND split = ? LIMIT 2", *key, entry.split)
            or self._humans(f"{_LINKED} LIMIT 2", *key)
        )
        return humans[0] if len(humans) == 1 else None

    def _by_opening(self, entry: Entry) -> int | None:
        """A short prompt shares only part of the key, and different human texts may share all of it."""
        if len(entry.link) < SHORTEST_OPENING:
            return None
        start = entry.link[:SHORTEST_OPENING]
        similar = "SELECT DISTINCT human FROM link WHERE domain = ? AND link BETWEEN ? AND ? AND split = ?"
        for first, last in ((entry.link, entry.link), (start, start + chr(0x10FFFF))):
            if humans := self._humans(
                f"{similar} LIMIT {MAX_CANDIDATES}", entry.domain, first, last, entry.split
            ):
                return humans[0] if len(humans) == 1 else self._closest(entry.text, humans)
        return None

    def _closest(self, text: str, humans: list[int]) -> int | None:
        if len(humans) == MAX_CANDIDATES:
            return None  # a template, which tells nothing
        letters = _first_letters(text)

        def shared_letters(human: int) -> int:
            (other,) = self._db.execute("SELECT text FROM human WHERE n = ?", [human]).fetchone()
            return sum(takewhile(bool, map(operator.eq, letters, _first_letters(other))))

        return max(humans, key=shared_letters)

    def _humans(self, query: str, *parameters: object) -> list[int]:
        return [human for (human,) in self._db.execute(query, parameters)]


def _first_letters(text: str) -> str:
    return "".join(filter(str.isalnum, text[:500])).casefold()
