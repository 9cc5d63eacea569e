"""One trial: carts with an item hidden, and the recommenders that try to find it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import islice, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from basketstream.columns.items import Ints, ItemLists, Mask, offsets_of
from basketstream.columns.recommend import ModelLists, recommend
from basketstream.columns.related import Lists
from basketstream.related.miner import BEST_SELLERS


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
    rows: Ints  # of the future baskets that became carts

    @staticmethod
    def of(
        past: ItemLists, future: ItemLists, k: int, draw: np.random.Generator, barred: Collection[str] = ()
    ) -> "Trial":
        """Hide one item, chosen at random, of each future basket that has two or more."""
        future = future.take(rows := np.flatnonzero(future.lengths > 1))
        choices = draw.integers(future.lengths)
        fair = np.flatnonzero(~_among(future.names, barred)[future.items[future.offsets[:-1] + choices]])
        future = future.take(fair)
        places = future.offsets[:-1] + choices[fair]
        carts = ItemLists(offsets_of(future.lengths - 1), np.delete(future.items, places), future.names)
        hidden = [future.names[item] for item in future.items[places].tolist()]
        return Trial(past, carts, hidden, k, barred, rows[fair])

    def hits(self, answers: list[Answer]) -> Mask:
        return np.array(
            [item in answer.items for item, answer in zip(self.hidden, answers, strict=True)], bool
        )

    def by_lists(
        self,
        models: Mapping[str, ModelLists],
        segments: Sequence[str] | None = None,
        histories: Sequence[Sequence[str]] | None = None,
    ) -> list[Answer]:
        """As `recommend` answers, given each cart's own model and its customer's history, if any."""
        answers = []
        for place, cart in enumerate(self._named_carts):
            asked = [models[name] for name in (segments[place] if segments else "", "all") if name in models]
            found = recommend(asked, cart, self.k, history=histories[place] if histories else ())
            answers.append(Answer([one.item for one in found], any(one.score for one in found)))
        return answers

    def by_favourites(self, histories: Sequence[Sequence[str]]) -> list[Answer]:
        """What the customer has bought most often. Ties go to the better seller."""
        answers = []
        for cart, history in zip(self._named_carts, histories, strict=True):
            times = Counter(item for item in history if item not in cart and item not in self.barred)
            best = nlargest(self.k, times, lambda item: (times[item], self._sold.get(item, 0)))  # noqa: B023
            answers.append(self._filled(best, cart))
        return answers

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

    def products_and_listed(self, lists: Lists) -> tuple[int, int]:
        """How many products the past holds, and how many have a list that is not just best sellers."""
        found = filter(None, map(lists.get, self._sold))
        return len(self._sold), sum(not self.best_sellers.issuperset(one.items) for one in found)

    @cached_property
    def best_sellers(self) -> set[str]:
        best = np.argsort(-self._counts, kind="stable")[: min(BEST_SELLERS, np.count_nonzero(self._counts))]
        return {self.past.names[item] for item in best.tolist()}

    @cached_property
    def _sold(self) -> dict[str, int]:
        sold = np.flatnonzero(self._counts)
        return dict(
            zip(map(self.past.names.__getitem__, sold.tolist()), self._counts[sold].tolist(), strict=True)
        )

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
