"""One trial: carts with an item hidden, and the recommenders that try to find it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from basketstream.columns.items import Ints, ItemLists, Mask, offsets_of
from basketstream.columns.rules import Rules


class Answer(NamedTuple):
    items: list[str]
    informed: bool  # by the cart: not just the most popular items


class Knn(NamedTuple):
    """Item-kNN's settings. Similarity is baskets(x, y) / (sqrt(baskets(x) * baskets(y)) + shrink)."""

    shrink: int
    neighbours: int


KNN_GRID = [Knn(*settings) for settings in product((0, 10, 30, 100, 300, 1000), (5, 20, 200))]


def as_sets(baskets: ItemLists, ignore: Collection[str] = ()) -> ItemLists:
    """Each item once in its basket, and without the ignored ones."""
    return baskets.without(baskets.numbers(ignore)).as_sets()


@dataclass(frozen=True)
class Trial:
    past: ItemLists  # all that the baselines may learn from
    carts: ItemLists
    hidden: list[str]
    k: int
    barred: Collection[str]

    @staticmethod
    def of(
        past: ItemLists, future: ItemLists, k: int, draw: np.random.Generator, barred: Collection[str] = ()
    ) -> "Trial":
        """Hide one item, chosen at random, of each future basket that has two or more."""
        future = future.take(np.flatnonzero(future.lengths > 1))
        choices = draw.integers(future.lengths)
        fair = np.flatnonzero(~_among(future.names, barred)[future.items[future.offsets[:-1] + choices]])
        future = future.take(fair)
        places = future.offsets[:-1] + choices[fair]
        carts = ItemLists(offsets_of(future.lengths - 1), np.delete(future.items, places), future.names)
        return Trial(past, carts, [future.names[item] for item in future.items[places].tolist()], k, barred)

    def hits(self, answers: list[Answer]) -> Mask:
        return np.array(
            [item in answer.items for item, answer in zip(self.hidden, answers, strict=True)], bool
        )

    def by_rules(self, rules: Rules) -> list[Answer]:
        found = (rules.recommend(cart, self.k) for cart in self._named_carts)
        return [Answer([one.item for one in some], any(one.rule for one in some)) for some in found]

    def by_popularity(self) -> list[Answer]:
        return [self._filled([], cart) for cart in self._named_carts]

    def by_knn(self, settings: Knn) -> list[Answer]:
        """Each item of the cart adds its similarity to its nearest neighbours' scores."""
        together, used = self._together
        norms = np.sqrt(self._counts)
        own_norms = np.repeat(norms[used], np.diff(together.indptr))
        similar = together.copy()
        similar.data = together.data / (own_norms * norms[together.indices] + settings.shrink)
        for start, stop in pairwise(similar.indptr.tolist()):
            if (surplus := stop - start - settings.neighbours) > 0:
                row = similar.data[start:stop]
                row[np.argpartition(row, surplus)[:surplus]] = 0
        similar.eliminate_zeros()
        scores = _matrix(self.carts)[:, used] @ similar
        return [
            self._filled(list(self._best(scores.indices[start:stop], scores.data[start:stop], cart)), cart)
            for cart, (start, stop) in zip(self._named_carts, pairwise(scores.indptr.tolist()), strict=True)
        ]

    def best_knn(self) -> Knn:
        return max(KNN_GRID, key=lambda settings: int(self.hits(self.by_knn(settings)).sum()))

    @cached_property
    def popular(self) -> list[str]:
        counts = np.where(self._is_barred, 0, self._counts)
        enough = min(self.k + int(self.carts.lengths.max(initial=0)), int(np.count_nonzero(counts)))
        return [self.past.names[item] for item in np.argsort(-counts, kind="stable")[:enough].tolist()]

    @cached_property
    def _named_carts(self) -> list[set[str]]:
        return list(map(set, self.carts.to_tuples()))

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.past.items, minlength=len(self.past.names))

    @cached_property
    def _is_barred(self) -> Mask:
        return _among(self.past.names, self.barred)

    @cached_property
    def _together(self) -> tuple[Any, Ints]:
        """For each item in some cart, how many past baskets it shares with each other item."""
        used, past = np.unique(self.carts.items), _matrix(self.past)
        together = past[:, used].T.tocsr() @ past
        itself = np.repeat(used, np.diff(together.indptr)) == together.indices
        together.data[itself | self._is_barred[together.indices]] = 0
        together.eliminate_zeros()
        return together, used

    def _best(self, items: Ints, scores: Any, cart: set[str]) -> Iterator[str]:
        enough = self.k + len(cart)
        top = np.argpartition(-scores, enough)[:enough] if len(items) > enough else np.arange(len(items))
        ranked = items[top[np.lexsort([-self._counts[items[top]], -scores[top]])]]
        names = map(self.past.names.__getitem__, ranked.tolist())
        return islice((name for name in names if name not in cart), self.k)

    def _filled(self, found: list[str], cart: set[str]) -> Answer:
        rest = (item for item in self.popular if item not in cart and item not in found)
        return Answer([*found, *islice(rest, self.k - len(found))], bool(found))


def _among(names: Collection[str], some: Collection[str]) -> Mask:
    if not some:
        return np.zeros(len(names), np.bool_)
    return np.fromiter(map(set(some).__contains__, names), np.bool_, len(names))


def _matrix(lists: ItemLists) -> Any:
    parts = np.ones(len(lists.items)), lists.items, lists.offsets
    return sparse.csr_array(parts, shape=(len(lists), len(lists.names)))
