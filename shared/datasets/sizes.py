"""How many documents a domain asks for, known before any is read."""

from accgap.shared.datasets.split_names import own_splits
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.plan.params import CorpusParams
from accgap.shared.spec.base import HUMAN, MAX_SAMPLES, SPLITS, Split
from accgap.shared.spec.domains import DEFAULT_SAMPLES


def wanted_documents(params: CorpusParams) -> int:
    return params.samples or (MAX_SAMPLES if params.imported else DEFAULT_SAMPLES)


def most_documents(params: CorpusParams, summary: DatasetSummary | None) -> int:
    """An upper bound, for planning shards. A corpus has exactly this many documents, or its job fails."""
    if not params.imported or summary is None:
        return wanted_documents(params)
    return min(wanted_documents(params), summary.humans(params.source.domain))


def documents_in(split: Split | None, params: CorpusParams, summary: DatasetSummary | None) -> int:
    """In all the splits in use, for None. Roughly: cleaning has yet to leave some out."""
    documents, own = most_documents(params, summary), own_splits(params, summary)
    if not (own and summary):
        return round(documents * params.split[SPLITS.index(split)]) if split else documents
    humans = [n for n in summary.counts if n.generator == HUMAN and params.source.domain in (None, n.domain)]
    used = sum(n.rows for n in humans if n.split in own)
    held = sum(n.rows for n in humans if own.get(n.split) == split) if split else used
    return held * min(documents, used) // used
