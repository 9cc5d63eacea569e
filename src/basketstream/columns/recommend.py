"""Suggestions for a cart: the sum of its items' lists, refined by the store and by the customer.

The constants were chosen as those of the lists were: see related.py.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import sqrt
from typing import Any

import numpy as np

from basketstream.columns.items import ItemLists
from basketstream.columns.related import Lists, RelatedItem, RelatedList
from basketstream.columns.rule import Rule
from basketstream.errors import InputError, OptionError
from basketstream.spelling import tidy

STORE_LISTS = 2  # what a score of the store's own lists is worth beside one of the chain's
STORE_DOUBT = 3  # imagined sales, both made and expected, so that a small store changes little
RECENT = 100  # a purchase counts half once the customer has bought this many items since
HABIT_FACTOR = 4  # each recent purchase adds this many times the item's score...
HABIT_SCORE, HABIT_POWER = 0.03, 1.25  # ...and gives it a score of its own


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
        sales, unlisted, share = self._sales, self._unlisted_sales, self.baskets / chains.baskets
        scores = []
        for item, score, count in zip(chains.items, chains.scores, chains.consequent_counts, strict=True):
            expected = count * share
            sold = sales.get(item) or (expected if expected < unlisted else unlisted)
            scores.append(score * sqrt((sold + STORE_DOUBT) / (expected + STORE_DOUBT)))
        return scores

    @cached_property
    def _sales(self) -> dict[str, int]:
        return {item: one.antecedent_count for item, one in self.lists.items()} | self._popular

    @cached_property
    def _popular(self) -> dict[str, int]:
        return dict(self.popular)

    @cached_property
    def _unlisted_sales(self) -> float:
        """A guess for an item without a list: none, unless a threshold keeps out all that sell little."""
        return max(min((one.antecedent_count for one in self.lists.values()), default=np.inf) - 2, 0)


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
) -> Iterator[Suggestion]:
    """Each item that is neither in the cart nor excluded: by score and name, and then by popularity.

    `models` is one model, or a store's and then the chain's. `history` is what the customer has bought,
    oldest first. `weight` gives a factor for each item's score.
    """
    held = _spellings(cart, "cart")
    taken = {*held, *_spellings(exclude, "exclude")}
    scores, reasons = _summed(models, sorted(held))
    for item, habit in _habits(history).items():
        if item in scores or any(model.may_recommend(item) for model in models):
            scores[item] += scores[item] * HABIT_FACTOR * habit + HABIT_SCORE * habit**HABIT_POWER
    order = sorted(
        (-(score * weight(item) if weight else score), item)
        for item, score in scores.items()
        if item not in taken
    )

    def suggestions() -> Iterator[Suggestion]:
        for negated, item in order:
            if item in reasons:
                _, model, owner = reasons[item]
                found = model.lists[owner]
                yield Suggestion(item, -negated, found.rule(owner, item), model.model, found.category)
            else:
                yield Suggestion(item, -negated, None, models[-1].model)
        taken.update(scores)
        for model in models:
            for item, _ in model.popular:
                if item not in taken:
                    taken.add(item)
                    yield Suggestion(item, 0.0, None, model.model)

    return suggestions()


def _summed(
    models: Sequence[ModelLists], cart: Sequence[str]
) -> tuple[dict[str, float], dict[str, tuple[float, ModelLists, str]]]:
    """Each item's score. And its largest part, with the model and the cart's item whose list gave that."""
    scores: dict[str, float] = defaultdict(float)
    reasons: dict[str, tuple[float, ModelLists, str]] = {}
    store = models[0] if len(models) > 1 else None
    for model in models:
        for owner in cart:
            if not (found := model.lists.get(owner)):
                continue
            parts = found.scores
            if store:
                parts = (
                    [STORE_LISTS * part for part in parts] if model is store else store.local_scores(found)
                )
            for item, score in zip(found.items, parts, strict=True):
                scores[item] += score
                if item not in reasons or score > reasons[item][0]:
                    reasons[item] = score, model, owner
    return scores, reasons


def _habits(history: Iterable[Any]) -> dict[str, float]:
    """How often the customer bought each item, with older purchases counting for less."""
    if not len((bought := as_list(history, "history")).items):
        return {}
    weights = RECENT / (RECENT + np.arange(len(bought.items))[::-1])
    habits: dict[str, float] = defaultdict(float)
    for item, habit in zip(tidy(bought.names), np.bincount(bought.items, weights).tolist(), strict=True):
        habits[item] += habit
    return habits


def _spellings(items: Iterable[Any], what: str) -> list[str]:
    """Each item as given, and as the daemon would have read it."""
    names = as_list(items, what).names
    return list(dict.fromkeys([*names, *tidy(names)]))


def as_list(items: Iterable[Any], what: str) -> ItemLists:
    if isinstance(items, str | bytes):
        raise InputError(f"{what} must be a list of items, not one text")
    return ItemLists.of([list(items)])
