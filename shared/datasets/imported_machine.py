"""Set each imported machine text against one human document, so that every generator's set is 1:1."""

from collections import Counter, defaultdict
from typing import NamedTuple

from accgap.shared.datasets.cuts import finish_import
from accgap.shared.datasets.imported_rows import ImportedDomain, ImportedRow
from accgap.shared.datasets.prepared import Text
from accgap.shared.datasets.sampling import Progress, reporting, shuffle_key
from accgap.shared.datasets.splitting import find_groups
from accgap.shared.spec.base import SPLITS
from accgap.shared.text.rule import TextRule


class _Candidate(NamedTuple):
    rank: bytes
    text: str
    row: ImportedRow


def pair_up(
    domain: ImportedDomain, documents: list[Text], rule: TextRule, seed: int, progress: Progress
) -> tuple[dict[str, list[Text]], dict[str, dict[str, int]]]:
    """Each generator's texts in the documents' order, and how many it lost by reason."""
    candidates = _Candidates(domain, documents, rule, seed)
    for row in reporting(domain.machine_rows(), domain.rows - sum(domain.humans.values()), progress):
        candidates.offer(row)
    sets = _Sets(domain, documents, candidates.left_out)
    sets.add_paired(list(candidates.paired.values()))
    sets.add_unpaired(candidates.unpaired())
    texts = {
        generator: [own[document.source_id] for document in documents if document.source_id in own]
        for generator, own in sets.texts.items()
    }
    return texts, {generator: dict(sorted((+lost).items())) for generator, lost in candidates.left_out.items()}


class _Candidates:
    """The usable machine texts, no more of them than there are documents; a seeded rank picks which."""

    def __init__(self, domain: ImportedDomain, documents: list[Text], rule: TextRule, seed: int) -> None:
        self.paired: dict[tuple[str, str], _Candidate] = {}
        self.left_out: dict[str, Counter[str]] = {generator: Counter() for generator in domain.generators}
        self._unpaired: dict[tuple[str, str], list[_Candidate]] = defaultdict(list)
        self._worst_kept: dict[tuple[str, str], bytes] = {}
        self._splits = {document.source_id: document.split for document in documents}
        self._domain, self._rule, self._seed = domain, rule, seed

    def offer(self, row: ImportedRow) -> None:
        if not self._domain.uses(row.split) and (row.split or row.source_id is None):
            self.left_out[row.generator]["unused_split"] += 1
        elif row.source_id is None:
            self._offer_unpaired(row)
        elif (split := self._splits.get(row.source_id)) is None:
            self.left_out[row.generator]["human_not_used"] += 1
        elif self._domain.splits.get(row.split, split) != split:
            self.left_out[row.generator]["in_two_splits"] += 1
        else:
            self._offer_paired((row.generator, row.source_id), row)

    def unpaired(self) -> list[_Candidate]:
        return [candidate for key in list(self._unpaired) for candidate in self._trim(key)]

    def _offer_paired(self, key: tuple[str, str], row: ImportedRow) -> None:
        rival = self.paired.get(key)
        if candidate := self._candidate(row, rival.rank if rival else None):
            self.paired[key] = candidate
            self.left_out[row.generator]["surplus"] += rival is not None

    def _offer_unpaired(self, row: ImportedRow) -> None:
        key = (row.generator, self._domain.splits.get(row.split, ""))
        if candidate := self._candidate(row, self._worst_kept.get(key)):
            self._unpaired[key].append(candidate)
            if len(self._unpaired[key]) > 2 * len(self._splits):
                self._worst_kept[key] = self._trim(key)[-1].rank

    def _candidate(self, row: ImportedRow, to_beat: bytes | None) -> _Candidate | None:
        rank = shuffle_key(self._seed, row.generator, row.text)
        if to_beat is not None and rank >= to_beat:
            self.left_out[row.generator]["surplus"] += 1
        elif (text := finish_import(row.text, self._rule)) is None:
            self.left_out[row.generator]["too_short"] += 1
        else:
            return _Candidate(rank, text, row)
        return None

    def _trim(self, key: tuple[str, str]) -> list[_Candidate]:
        kept = sorted(self._unpaired[key], key=lambda candidate: candidate.rank)[: len(self._splits)]
        self.left_out[key[0]]["surplus"] += len(self._unpaired[key]) - len(kept)
        self._unpaired[key] = kept
        return kept


class _Sets:
    """Each generator's texts by `source_id`. Test texts come first, so that train loses what is in both."""

    def __init__(
        self, domain: ImportedDomain, documents: list[Text], left_out: dict[str, Counter[str]]
    ) -> None:
        self.texts: dict[str, dict[str, Text]] = {generator: {} for generator in domain.generators}
        self._domain, self._left_out = domain, left_out
        self._documents = {document.source_id: document for document in documents}
        self._sizes = Counter(document.split for document in documents)
        self._split_of_text = {document.text: document.split for document in documents}

    def add_paired(self, candidates: list[_Candidate]) -> None:
        for split in reversed(SPLITS):
            for candidate in candidates:
                document = self._documents[str(candidate.row.source_id)]
                if document.split == split:
                    self._add(candidate, document, document.group)

    def add_unpaired(self, candidates: list[_Candidate]) -> None:
        if not candidates:
            return
        order = {name: -SPLITS.index(split) for name, split in self._domain.splits.items()}
        candidates.sort(key=lambda candidate: (order.get(candidate.row.split, 0), candidate.rank))
        groups, taken = self._group(candidates)
        free = {generator: self._free_documents(generator) for generator in self.texts}
        for candidate, group in zip(candidates, groups, strict=True):
            generator, spare = candidate.row.generator, free[candidate.row.generator]
            split = self._domain.splits.get(candidate.row.split) or min(taken[group] or [self._emptiest(spare)])
            if taken[group] - {split}:
                self._left_out[generator]["in_two_splits"] += 1
            elif not spare[split]:
                self._left_out[generator]["surplus"] += 1
            elif self._add(candidate, spare[split][-1], f"unpaired:{group}"):
                spare[split].pop()
                taken[group].add(split)

    def _group(self, candidates: list[_Candidate]) -> tuple[list[int], dict[int, set[str]]]:
        """Each candidate's group, and the splits of the human documents in each group."""
        documents = list(self._documents.values())
        keys = {
            row.source_id: row.group for row in self._domain.human_rows() if row.source_id in self._documents
        }
        groups = find_groups(
            [text.text for text in documents] + [candidate.text for candidate in candidates],
            [keys[text.source_id] for text in documents] + [candidate.row.group for candidate in candidates],
        )
        taken: dict[int, set[str]] = defaultdict(set)
        for document, group in zip(documents, groups, strict=False):
            taken[group].add(document.split)
        return groups[len(documents) :], taken

    def _free_documents(self, generator: str) -> dict[str, list[Text]]:
        free: dict[str, list[Text]] = defaultdict(list)
        for source_id, document in reversed(self._documents.items()):
            if source_id not in self.texts[generator]:
                free[document.split].append(document)
        return free

    def _emptiest(self, free: dict[str, list[Text]]) -> str:
        return max(self._sizes, key=lambda split: len(free[split]) / self._sizes[split])

    def _add(self, candidate: _Candidate, document: Text, group: str) -> bool:
        if self._split_of_text.setdefault(candidate.text, document.split) != document.split:
            self._left_out[candidate.row.generator]["in_two_splits"] += 1
            return False
        text = Text(document.source_id, document.split, group, candidate.text, candidate.row.text)
        self.texts[candidate.row.generator][document.source_id] = text
        return True
