"""The labels and footnote marks that tables and figures share."""

from collections.abc import Collection, Container, Iterable

from accgap.shared.analysis.results import AccGap, DomainResults, Recipes

FAILED = "†"
_LONGEST_NAME = 36
_RECIPE_MARKS: dict[Recipes, str] = {"same": "", "different": "‡", "unknown": "?"}
_RECIPE_NOTES: dict[Recipes, str] = {
    "different": "The recipes differ",
    "unknown": "A decoding recipe is unknown",
}


def label(name: str, failed: Container[str]) -> str:
    return f"{name} {FAILED}" if name in failed else name


def shorten(name: str) -> str:
    """For figures. The end is kept, since it holds a model's size and any mark."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def short_labels(names: Iterable[str], failed: Container[str] = ()) -> tuple[str, ...]:
    return tuple(shorten(label(name, failed)) for name in names)


def row_title(acc_gap: AccGap) -> str:
    return "Trained on" if acc_gap.baseline is None else "Fitted on"


def combined_kinds(domain: DomainResults) -> str:
    """What the paper's Table 2 holds here."""
    if not domain.baselines:
        return "ensembles and mixes"
    return (
        "baselines" if domain.detectors.keys() == domain.baselines.keys() else "ensembles, mixes and baselines"
    )


def failed_detectors(domain: DomainResults) -> set[str]:
    combined = {name for name, found in domain.detectors.items() if found.learned_nothing}
    return combined | set(domain.acc_gap.learned_nothing)


def those_that_apply(notes: dict[str, bool]) -> list[str]:
    return [note for note, applies in notes.items() if applies]


def failed_note(failed: Collection[str]) -> list[str]:
    return [f"{FAILED} This detector learned nothing."] if failed else []


def recipe_marks(recipes: list[list[Recipes]]) -> tuple[list[list[str]], list[str]]:
    """Each cell's mark, and the notes that explain them. A mark that every pair would bear is just a note."""
    kinds = {kind for m, row in enumerate(recipes) for n, kind in enumerate(row) if m != n}
    notes = {_RECIPE_MARKS[kind]: note for kind, note in _RECIPE_NOTES.items() if kind in kinds}
    if len(kinds) == 1:
        return [[""] * len(row) for row in recipes], [f"{note} in every pair." for note in notes.values()]
    marks = [[_RECIPE_MARKS[kind] for kind in row] for row in recipes]
    return marks, [f"{mark} {note} in this pair." for mark, note in notes.items()]
