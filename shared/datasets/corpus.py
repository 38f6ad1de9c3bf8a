"""A domain's human text: cleaned, sampled, split by group and prompted."""

from collections import Counter
from itertools import islice
from pathlib import Path

from accgap.shared.datasets.cuts import corpus_rule
from accgap.shared.datasets.imported import check_imported, prepare_imported
from accgap.shared.datasets.prepared import Prepared, Text, documents_table, summarize
from accgap.shared.datasets.sampling import Document, Progress, Sample, Sampler, group_name
from accgap.shared.datasets.sizes import wanted_documents
from accgap.shared.datasets.splitting import find_groups, split_groups
from accgap.shared.datasets.stored import UploadedCorpus
from accgap.shared.digests import short_digest
from accgap.shared.errors import InputError
from accgap.shared.plan.params import CorpusParams
from accgap.shared.text.rule import TextRule
from accgap.shared.text.tokens import opening_key

# A submission waits for the check, so what this many rows leave open is left to the job.
MOST_ROWS_CHECKED = 20_000


def prepare(params: CorpusParams, upload: Path | None, progress: Progress) -> Prepared:
    """`upload` is the stored Parquet file, or None for a hub source."""
    if params.imported and upload is not None:
        return prepare_imported(params, upload, progress)
    rule = corpus_rule(params.text)
    sample = _sample(params, upload, rule, lambda done: progress(0.9 * done))
    texts = _split(sample.documents, params)
    summary = summarize(texts, rule, sample.examined, sample.left_out)
    if upload is not None:
        summary["rows"] = len(UploadedCorpus(params.source, upload))
    progress(1.0)
    return Prepared(documents_table(texts, rule), {}, rule, summary, {})


def check(params: CorpusParams, upload: Path | None) -> None:
    """Raise what `prepare` would, where that can be known quickly."""
    if params.imported and upload is not None:
        check_imported(params, upload)
        return
    rule = corpus_rule(params.text)
    if upload is None:
        return
    corpus = UploadedCorpus(params.source, upload)
    if not _looks_enough(corpus, rule, wanted_documents(params)) and len(corpus) <= MOST_ROWS_CHECKED:
        prepare(params, upload, lambda _: None)


def _looks_enough(corpus: UploadedCorpus, rule: TextRule, wanted: int) -> bool:
    openings: set[str] = set()
    groups: set[object] = set()
    for position, row in enumerate(islice(corpus, MOST_ROWS_CHECKED)):
        if _looks_usable(row.raw, rule):
            openings.add(opening_key(row.raw))
            groups.add(row.group or row.id or position)
            if len(openings) >= wanted and len(groups) > 1:
                return True
    return False


def _looks_usable(raw: str, rule: TextRule) -> bool:
    # Counting spaces is far quicker than cleaning, and a word is at least one token.
    enough_words = len(raw.split(maxsplit=rule.min_tokens)) > rule.min_tokens
    return (rule.cut == "token" and enough_words) or rule.finish(raw) is not None


def _sample(params: CorpusParams, upload: Path | None, rule: TextRule, progress: Progress) -> Sample:
    wanted = wanted_documents(params)
    sample = Sampler(params.source, upload, rule, params.seed, progress).draw(wanted)
    if len(sample.documents) < wanted:
        raise InputError(
            f"{wanted:,} documents are asked for, but only {len(sample.documents):,} are usable: "
            f"{sample.describe(rule)}. Lower `samples` or `text.length_tokens`, or add documents",
            field="samples",
        )
    return sample


def _split(documents: list[Document], params: CorpusParams) -> list[Text]:
    # Rows that repeat an id are passages of one source document, unless a group says otherwise.
    keys = [group_name(row.group) or row.id for row in documents]
    groups = find_groups([document.text for document in documents], keys)
    if len(set(groups)) < 2:
        raise _one_group(len(documents), params.source.group_by)
    splits = split_groups(groups, params.split, params.seed)
    ids = _source_ids(documents)
    # Named by its key, so that two samples of one source agree on which groups they share.
    names = {first: keys[first] or ids[first] for first in groups}
    return [
        Text(source_id, split, names[group], document.text, document.raw)
        for source_id, split, group, document in zip(ids, splits, groups, documents, strict=True)
    ]


def _source_ids(documents: list[Document]) -> list[str]:
    uses = Counter(document.id for document in documents)
    return [
        row.id if row.id and uses[row.id] == 1 else short_digest(opening_key(row.text)) for row in documents
    ]


def _one_group(documents: int, group_by: str | None) -> InputError:
    problem = f"all {documents:,} sampled documents form one group, and train and test need one each"
    if group_by:
        return InputError(f"{problem}. Group by a finer column than {group_by!r}", field="corpus.group_by")
    return InputError(
        f"{problem}. They share an `id` or are near-duplicates: add unrelated documents", field="corpus"
    )
