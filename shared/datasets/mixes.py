"""A detector's training texts, from one generator or a mix of several."""

import random
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from accgap.shared.artifacts.tables import in_split


@dataclass(frozen=True)
class TrainingSet:
    """`human[i]` is the counterpart of `machine[i]`."""

    human: list[str]
    machine: list[str]
    counts: dict[str, int]


def training_set(
    documents: pa.Table,
    machine: Mapping[str, pa.Table],
    shares: Mapping[str, float],
    split: str,
    pooled: bool,
    seed: int,
) -> TrainingSet:
    humans = _texts_by_id(documents, split)
    texts = {name: _texts_by_id(machine[name], split) for name in shares}
    pairs = training_pairs(humans, texts, shares, pooled, seed)
    counts = dict.fromkeys(sorted(shares), 0)
    for _, name in pairs:
        counts[name] += 1
    return TrainingSet(
        [humans[source] for source, _ in pairs], [texts[name][source] for source, name in pairs], counts
    )


def training_pairs(
    documents: Collection[str],
    continued: Mapping[str, Container[str]],
    shares: Mapping[str, float],
    pooled: bool,
    seed: int,
) -> list[tuple[str, str]]:
    """Each document with one generator that continued it, dealt by share; or if `pooled`, once with each."""
    names = sorted(continued)
    options = {source: [name for name in names if source in continued[name]] for source in documents}
    if not pooled:
        options = _deal(options, {name: shares[name] for name in names}, seed)
    return [(source, name) for source in documents for name in options.get(source, ())]


def _texts_by_id(table: pa.Table, split: str) -> dict[str, str]:
    rows = in_split(table.select(["source_id", "split", "text"]), split)
    return dict(zip(rows["source_id"].to_pylist(), rows["text"].to_pylist(), strict=True))


def _deal(options: dict[str, list[str]], shares: dict[str, float], seed: int) -> dict[str, list[str]]:
    sources = [source for source in options if options[source]]
    random.Random(seed).shuffle(sources)
    dealer = _Dealer(options, shares)
    for source in sources:
        dealer.deal(source)
    return {source: [name] for source, name in dealer.dealt.items()}


class _Dealer:
    """Gives each document to the generator furthest below its share.

    If that generator has no text for it, earlier documents change hands to make room.
    """

    def __init__(self, options: Mapping[str, Sequence[str]], shares: dict[str, float]) -> None:
        self.dealt: dict[str, str] = {}
        self._options = options
        self._shares = shares
        self._counts = dict.fromkeys(shares, 0)
        # The documents that one generator holds and another could take, as ordered sets.
        self._movable: dict[str, dict[str, dict[str, None]]] = {
            holder: {taker: {} for taker in shares} for holder in shares
        }

    def deal(self, source: str) -> None:
        givers = self._reachable(source)
        taker = min(givers, key=lambda name: (self._counts[name] + 0.5) / self._shares[name])
        self._counts[taker] += 1
        while (giver := givers[taker]) is not None:
            self._assign(next(reversed(self._movable[giver][taker])), taker)
            taker = giver
        self._assign(source, taker)

    def _reachable(self, source: str) -> dict[str, str | None]:
        """The generators that can gain a document, each with the one that it would take it from."""
        givers: dict[str, str | None] = dict.fromkeys(self._options[source])
        queue = list(givers)
        for giver in queue:
            if len(givers) == len(self._shares):
                break
            for taker, movable in self._movable[giver].items():
                if movable and taker not in givers:
                    givers[taker] = giver
                    queue.append(taker)
        return givers

    def _assign(self, source: str, holder: str) -> None:
        for taker in self._options[source]:
            if source in self.dealt:
                del self._movable[self.dealt[source]][taker][source]
            self._movable[holder][taker][source] = None
        self.dealt[source] = holder
