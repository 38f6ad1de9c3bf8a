"""Which of an upload's own splits serves as train, dev and test."""

from accgap.shared.errors import InputError
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.plan.params import CorpusParams
from accgap.shared.spec.base import DEV_NAMES, SPLITS, Split


def own_splits(params: CorpusParams, summary: DatasetSummary | None) -> dict[str, Split]:
    """Our split for each of the data's names that is used. Empty where splits must be made."""
    return (
        map_splits(summary.splits(params.source.domain), params.splits) if params.imported and summary else {}
    )


def has_dev_split(params: CorpusParams, summary: DatasetSummary | None) -> bool:
    own = own_splits(params, summary)
    return "dev" in own.values() if own else params.split[SPLITS.index("dev")] > 0


def map_splits(names: list[str], asked: dict[Split, str] | None) -> dict[str, Split]:
    if asked is not None:
        return _asked_splits(names, asked)
    if len(names) == 1:
        return {}
    splits = {name: split for split in SPLITS for name in _spellings(split) if name in names}
    if missing := [split for split in ("train", "test") if split not in splits]:
        raise InputError(
            f"the texts have no {' or '.join(missing)} split, only {listed(names)}; "
            "say which serves as which, as in {train: val, test: test}",
            field="splits",
        )
    return splits


def _asked_splits(names: list[str], asked: dict[Split, str]) -> dict[str, Split]:
    splits: dict[str, Split] = {}
    for ours, theirs in asked.items():
        name = next((name for name in _spellings(theirs.lower()) if name in names), None)
        if name is None:
            fix = f"name one of {listed(names)}" if any(names) else "it has none: give `split` instead"
            raise InputError(f"the data has no human text in a split {theirs!r}; {fix}", field=f"splits.{ours}")
        if name in splits:
            raise InputError(f"{name!r} serves as {splits[name]} already; use another", field=f"splits.{ours}")
        splits[name] = ours
    return splits


def _spellings(split: str) -> tuple[str, ...]:
    return (split, *DEV_NAMES) if split in DEV_NAMES else (split,)


def listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
