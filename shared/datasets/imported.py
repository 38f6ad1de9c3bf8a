"""A domain of human and machine texts made elsewhere. This half chooses and splits the human ones."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from accgap.shared.datasets.cuts import finish_import, import_rule
from accgap.shared.datasets.imported_machine import pair_up
from accgap.shared.datasets.imported_rows import ImportedDomain, ImportedRow
from accgap.shared.datasets.prepared import Prepared, Text, documents_table, summarize, texts_table
from accgap.shared.datasets.sampling import FEWEST_EXAMINED, Progress, reporting, shuffle_key
from accgap.shared.datasets.sizes import wanted_documents
from accgap.shared.datasets.splitting import find_groups, split_groups
from accgap.shared.errors import InputError
from accgap.shared.plan.params import CorpusParams
from accgap.shared.spec.base import SPLITS
from accgap.shared.text.rule import TextRule

# A submission waits for the check, so only an upload this small is prepared in full.
MOST_ROWS_TRIED = 500


class _Human(NamedTuple):
    id: str
    row: ImportedRow
    text: str


def prepare_imported(params: CorpusParams, upload: Path, progress: Progress) -> Prepared:
    domain = _open(params, upload)
    rule = import_rule(params.text, _measured_texts(domain))
    read = sum(domain.humans.values())
    left_out = Counter(unused_split=read - domain.humans_in_use)
    documents = _sample(domain, params, rule, left_out, lambda done: progress(0.3 * done))
    _require_enough(documents, params, rule, left_out)
    machine, unused = pair_up(domain, documents, rule, params.seed, lambda done: progress(0.3 + 0.7 * done))
    summary = summarize(documents, rule, read, left_out) | {"rows": read, "own_splits": bool(domain.splits)}
    tables = {generator: texts_table(texts) for generator, texts in machine.items()}
    progress(1.0)
    return Prepared(documents_table(documents, rule), tables, rule, summary, unused)


def check_imported(params: CorpusParams, upload: Path) -> None:
    if _open(params, upload).rows <= MOST_ROWS_TRIED:
        prepare_imported(params, upload, lambda _: None)
    elif params.text.length_tokens:
        import_rule(params.text, ())


def _open(params: CorpusParams, upload: Path) -> ImportedDomain:
    domain = ImportedDomain(params, upload)
    if params.samples and params.samples > (held := domain.humans_in_use):
        raise InputError(
            f"{params.samples:,} documents are asked for, but the splits in use hold {held:,} human texts; "
            "lower it, or leave it out to use them all",
            field="samples",
        )
    return domain


def _measured_texts(domain: ImportedDomain) -> Iterator[str]:
    """The same texts whatever the sample, so that one upload has one cut."""
    for row in heapq.nsmallest(
        FEWEST_EXAMINED, domain.human_rows(), key=lambda row: shuffle_key(row.source_id)
    ):
        yield row.text


def _sample(
    domain: ImportedDomain, params: CorpusParams, rule: TextRule, left_out: Counter[str], progress: Progress
) -> list[Text]:
    """Examines more rows than are wanted, to choose among, and twice as many while too few are usable."""
    wanted = wanted_documents(params)
    most = max(FEWEST_EXAMINED // 2, 2 * wanted)
    while True:
        rows = (row for row in domain.human_rows() if domain.uses(row.split))
        drawn = heapq.nsmallest(most, rows, key=lambda row: shuffle_key(params.seed, row.source_id))
        humans = [
            _Human(str(row.source_id), row, text)
            for row in reporting(drawn, len(drawn), progress)
            if (text := finish_import(row.text, rule)) is not None
        ]
        left_out["too_short"] = len(drawn) - len(humans)
        documents = _documents(humans, domain, params, left_out)
        if len(documents) == wanted or most >= domain.humans_in_use:
            return documents
        most *= 2


def _documents(
    humans: list[_Human], domain: ImportedDomain, params: CorpusParams, left_out: Counter[str]
) -> list[Text]:
    groups = find_groups([human.text for human in humans], [human.row.group for human in humans])
    texts = [
        Text(human.id, domain.splits.get(human.row.split, ""), humans[group].id, human.text, human.row.text)
        for human, group in zip(humans, groups, strict=True)
    ]
    if domain.splits:
        texts = _in_one_split(texts)
        left_out["in_two_splits"] = len(humans) - len(texts)
    texts = _most_paired(texts, domain, wanted_documents(params))
    if domain.splits or len({text.group for text in texts}) < 2:
        return texts
    splits = split_groups([text.group for text in texts], params.split, params.seed)
    return [text._replace(split=split) for text, split in zip(texts, splits, strict=True)]


def _in_one_split(texts: list[Text]) -> list[Text]:
    """A group that spans splits keeps only its texts in the last of train, dev and test."""
    last = {text.group: split for split in SPLITS for text in texts if text.split == split}
    return [text for text in texts if text.split == last[text.group]]


def _most_paired(texts: list[Text], domain: ImportedDomain, wanted: int) -> list[Text]:
    """`wanted` texts, from each split in proportion, with the generators choosing theirs in turn."""
    if len(texts) <= wanted:
        return texts
    generators: dict[str, set[str]] = {text.source_id: set() for text in texts}
    for generator, source_id in domain.pairs():
        if source_id in generators:
            generators[source_id].add(generator)
    places: dict[str, float] = {}
    for split in {text.split for text in texts}:
        ids = _in_turn([text.source_id for text in texts if text.split == split], generators)
        places |= {source_id: place / len(ids) for place, source_id in enumerate(ids)}
    chosen = set(heapq.nsmallest(wanted, generators, key=places.__getitem__))
    return [text for text in texts if text.source_id in chosen]


def _in_turn(ids: list[str], generators: dict[str, set[str]]) -> list[str]:
    """Every generator's first human text, then every generator's second, and so on; unpaired ones last."""
    taken: dict[str, int] = defaultdict(int)
    turns = {}
    for source_id in ids:
        for generator in generators[source_id]:
            taken[generator] += 1
        turns[source_id] = min((taken[name] for name in generators[source_id]), default=len(ids) + 1)
    return sorted(ids, key=turns.__getitem__)


def _require_enough(texts: list[Text], params: CorpusParams, rule: TextRule, left_out: Counter[str]) -> None:
    reasons = (
        f"{left_out['too_short']:,} are shorter than {rule.min_tokens} tokens, "
        f"and {left_out['in_two_splits']:,} repeat or share a group with a text in a later split"
    )
    if params.samples and len(texts) < params.samples:
        raise InputError(
            f"{params.samples:,} documents are asked for, but only {len(texts):,} human texts are usable: "
            f"{reasons}. Lower it, or leave it out to use them all",
            field="samples",
        )
    if not {"train", "test"} <= {text.split for text in texts}:
        raise InputError(
            f"train and test each need a group of human texts, but the {len(texts):,} usable ones, in "
            f"{len({text.group for text in texts}):,} groups, leave one empty; {reasons}. "
            "Add unrelated texts, or lower `text.min_tokens`",
            field="texts",
        )
