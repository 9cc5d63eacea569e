"""Suggestions for a cart: the sum of its items' lists, refined by the store and by the customer.

The constants were chosen as those of the lists were: see related.py.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heapify, heappop
from itertools import islice
from math import inf, sqrt
from operator import neg
from typing import Any, NamedTuple

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.columns.related import LEAST_COUNT, Lists, RelatedItem, RelatedList
from basketstream.columns.rule import Rule
from basketstream.errors import InputError, OptionError
from basketstream.spelling import tidy

STORE_DOUBT = 1  # imagined sales, both made and expected, so that a small store changes little
RECENT = 100  # a purchase counts half once the customer has bought this many items since
HABIT_FACTOR = 4  # each recent purchase adds this many times the item's score...
HABIT_SCORE, HABIT_POWER = 0.07, 1.25  # ...and gives it a score of its own


@dataclass(frozen=True, slots=True)
class Suggestion:
    item: str
    score: float  # 0 for an item that is merely popular
    rule: Rule | None  # the strongest rule behind it; None for an item that is only popular, or a habit
    model: str
    category: str | None = None  # the rule is this category's, on behalf of an item with too little history


@dataclass(frozen=True, eq=False)
class ModelLists:
    """All of one model that recommending needs."""

    lists: Lists
    popular: Sequence[tuple[str, int]] = ()  # the most bought items that may be recommended, best first
    model: str = "all"
    baskets: int = 0  # in its window

    def related(self, item: Any) -> list[RelatedItem]:
        found = filter(None, map(self.lists.get, _spellings([item], "item")))
        return next((one.entries() for one in found), [])

    def may_recommend(self, item: str) -> bool:
        """As far as the model tells: one that it does not know may be ignored, or no longer sold."""
        return not found.never_recommend if (found := self.lists.get(item)) else item in self._popular

    def local_scores(self, chains: RelatedList) -> list[float]:
        """The scores of a list of the chain's, each times the root of how much better its item sells here."""
        popular, unlisted, share = self._popular, self._unlisted_sales, self.baskets / chains.baskets
        # Looked up in a loop of their own, the lists are fetched from memory side by side.
        own_lists = list(map(self.lists.get, chains.items))
        counts = [own.antecedent_count if own else 0 for own in own_lists]
        scores = []
        for item, score, count, own in zip(
            chains.items, chains.scores, chains.consequent_counts, counts, strict=True
        ):
            expected = count * share
            sold = popular.get(item, own) or min(expected, unlisted)
            scores.append(score * sqrt((sold + STORE_DOUBT) / (expected + STORE_DOUBT)))
        return scores

    @cached_property
    def _popular(self) -> dict[str, int]:
        return dict(self.popular)

    @cached_property
    def _unlisted_sales(self) -> float:
        """A guess for an item without a list: none, unless a threshold keeps out all that sell little."""
        least = inf
        for one in self.lists.values():
            if (least := min(least, one.antecedent_count)) <= LEAST_COUNT:
                return 0
        return least - LEAST_COUNT


class _Part(NamedTuple):
    """What the list of one of the cart's items adds to the ranking."""

    scores: dict[str, float]
    model: str
    owner: str
    related: RelatedList


def recommend(
    models: Sequence[ModelLists],
    cart: Iterable[Any],
    k: int = 10,
    exclude: Iterable[Any] = (),
    history: Iterable[Any] = (),
) -> list[Suggestion]:
    return list(islice(ranked(models, cart, exclude, history), checked_k(k)))


def checked_k(k: int) -> int:
    if not isinstance(k, int | np.integer) or k < 0:
        raise OptionError(f"k must be a whole number, and not negative: it is {k!r}")
    return k


def ranked(
    models: Sequence[ModelLists],
    cart: Iterable[Any],
    exclude: Iterable[Any] = (),
    history: Iterable[Any] = (),
    weight: Callable[[str], float] | None = None,
    reserve: Iterable[str] = (),
) -> Iterator[Suggestion]:
    """Each item that is neither in the cart nor excluded: by score and name, and then by popularity.

    `models` is one model, or a store's and then the chain's. `history` is what the customer has bought,
    oldest first. `weight` gives a factor for each item's score. `reserve` follows the best sellers.
    """
    held = _spellings(cart, "cart")
    taken = {*held, *_spellings(exclude, "exclude")}
    parts = list(_parts(models, sorted(held)))
    scores: dict[str, float] = {}
    for part in parts:
        sums = {item: scores[item] + part.scores[item] for item in scores.keys() & part.scores.keys()}
        scores.update(part.scores)
        scores.update(sums)
    for item, habit in _habits(history).items():
        if item in scores or any(model.may_recommend(item) for model in models):
            scores[item] = scores.get(item, 0) * (1 + HABIT_FACTOR * habit) + HABIT_SCORE * habit**HABIT_POWER
    if weight:
        scores = {item: score * weight(item) for item, score in scores.items()}
    queue = list(zip(map(neg, scores.values()), scores, strict=True))
    heapify(queue)  # only the first few are wanted, as a rule

    def suggestions() -> Iterator[Suggestion]:
        while queue:
            negated, item = heappop(queue)
            if item in taken:
                continue
            if behind := [part for part in parts if item in part.scores]:
                _, source, owner, related = max(behind, key=lambda part: part.scores[item])
                yield Suggestion(item, -negated, related.rule(owner, item), source, related.source(item)[1])
            else:
                yield Suggestion(item, -negated, None, models[-1].model)
        taken.update(scores)
        for model in models:
            for item, _ in model.popular:
                if item not in taken:
                    taken.add(item)
                    yield Suggestion(item, 0.0, None, model.model)
        yield from (Suggestion(item, 0.0, None, models[-1].model) for item in reserve if item not in taken)

    return suggestions()


def _parts(models: Sequence[ModelLists], cart: Sequence[str]) -> Iterator[_Part]:
    for model in models:
        for owner in cart:
            if found := model.lists.get(owner):
                scores = found.scores if model is models[0] else models[0].local_scores(found)
                yield _Part(dict(zip(found.items, scores, strict=True)), model.model, owner, found)


def _habits(history: Iterable[Any]) -> dict[str, float]:
    """How often the customer bought each item, with older purchases counting for less."""
    habits: dict[str, float] = defaultdict(float)
    for since, item in enumerate(reversed(tidy(as_names(history, "history")))):
        habits[item] += RECENT / (RECENT + since)
    return habits


def _spellings(items: Iterable[Any], what: str) -> list[str]:
    """Each item as given, and as the daemon would have read it."""
    names = as_names(items, what)
    return list(dict.fromkeys([*names, *tidy(names)]))


def as_mined(items: Iterable[Any], what: str, stand_ins: Mapping[str, str]) -> list[str]:
    """A caller gives codes, where a catalog's names or categories may stand in for them in the lists."""
    given = as_names(items, what)
    return list(map(stand_ins.get, tidy(given), given)) if stand_ins else given


def as_names(items: Iterable[Any], what: str) -> list[str]:
    if isinstance(items, str | bytes):
        raise InputError(f"{what} must be a list of items, not one text")
    if items is None:
        raise InputError(f"{what} must be a list of items, not None")
    given = list(items)
    return given if set(map(type, given)) <= {str} else list(ItemLists.of([given]).to_tuples()[0])
