"""Suggestions for a cart, from mined rules and from a live table alike.

Every rule whose antecedent is in the cart votes for its consequent, and the votes add up. The constants
were chosen by hit rate, on baskets that the reported figures do not use: see docs/evaluation.md.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from basketstream.columns.items import Floats, Ints, ItemLists, offsets_of
from basketstream.errors import InputError, OptionError
from basketstream.spelling import tidy

if TYPE_CHECKING:
    from basketstream.columns.rules import Rule, Rules

DOUBT = 10  # imagined baskets with X and without Y, so that 5 of 5 is less sure than 500 of 500
POPULARITY = 0.4  # the power of Y's support that divides a vote: best sellers collect many weak ones
LONGER = 0.2  # what each further item on the left leaves of a vote: shorter rules count its baskets too


@dataclass(frozen=True, slots=True)
class Suggestion:
    item: str
    score: float  # comparable within one model; 0 for an item that is merely popular
    rule: "Rule | None"  # the strongest rule behind it; None for an item that is merely popular
    model: str


def votes(rules: "Rules") -> Floats:
    confidence = rules.count / (rules.antecedent_count + DOUBT)
    support = rules.consequent_count / rules.baskets
    vote: Floats = confidence**2 / support**POPULARITY * LONGER ** (rules.antecedents.lengths - 1)
    return vote


class RuleIndex:
    """One model's rules, arranged so that a cart meets only those that it can fire."""

    def __init__(self, rules: "Rules", model: str = "all") -> None:
        self.model = model
        self.rules = rules = rules.sorted  # so that equal rules give equal sums, whatever their order
        self._names = names = rules.antecedents.names
        self.numbers = {name: number for number, name in enumerate(names)}
        self.popular = list(dict.fromkeys(chain((item for item, _ in rules.popular), _most_bought(rules))))

        # Rules with one antecedent are neighbours. Such a group is filed under its least used item.
        sides = rules.antecedents.padded()
        opens_group = np.ones(len(rules), np.bool_)
        opens_group[1:] = (sides[1:] != sides[:-1]).any(axis=1)
        self._antecedents = sides = sides[opens_group]
        uses = np.append(np.bincount(sides[sides >= 0], minlength=len(names)), len(sides) + 1)
        filed = sides[np.arange(len(sides)), uses[sides].argmin(axis=1)]
        self._groups_of_item = _positions_by(filed, len(names))

        # A ballot is a vote for one item. Where consequents overlap, a group votes by its shortest.
        rule = np.repeat(np.arange(len(rules)), rules.consequents.lengths)
        item, vote, group = rules.consequents.items, votes(rules)[rule], (opens_group.cumsum() - 1)[rule]
        cast = np.flatnonzero(~rules.negative[rule])
        if len(rule) > len(rules):
            cast = cast[np.argsort(rules.consequents.lengths[rule[cast]], kind="stable")]
            cast = cast[np.unique(group[cast] * len(names) + item[cast], return_index=True)[1]]
        self._rule, self._item, self._vote = rule[cast], item[cast].astype(np.intp), vote[cast]
        self._ballots_of_group = _positions_by(group[cast], len(sides))

    def suggest(self, cart: Iterable[str], k: int, barred: Iterable[str]) -> list[Suggestion]:
        """The k items with the most votes. Ties go by name."""
        held = self._known(cart)
        in_cart = np.zeros(len(self._names) + 1, np.bool_)
        in_cart[held] = in_cart[-1] = True  # -1 pads the antecedents
        groups = self._groups_of_item.take(held).items
        fired = groups[in_cart[self._antecedents[groups]].all(axis=1)]
        ballots = self._ballots_of_group.take(fired).items
        items, cast = self._item[ballots], self._vote[ballots]

        scores = np.bincount(items, cast, len(self._names))
        scores[self._known(barred)] = 0
        best = np.flatnonzero(scores > 0)
        if len(best) > k:
            best = best[scores[best] >= np.partition(scores[best], -k)[-k]]
        best = best[np.argsort(-scores[best], kind="stable")[:k]]

        strongest, reason = np.zeros(len(scores)), np.empty(len(scores), np.intp)
        np.maximum.at(strongest, items, cast)
        winning = ballots[cast == strongest[items]]
        reason[self._item[winning]] = self._rule[winning]
        return [
            Suggestion(self._names[item], score, rule, self.model)
            for item, score, rule in zip(
                best.tolist(), scores[best].tolist(), self.rules.at(reason[best]), strict=True
            )
        ]

    def _known(self, items: Iterable[str]) -> Ints:
        return np.array(sorted({self.numbers[item] for item in items if item in self.numbers}), np.intp)


def recommend(
    indexes: Sequence[RuleIndex], cart: Iterable[Any], k: int = 10, exclude: Iterable[Any] = ()
) -> list[Suggestion]:
    """Up to k items that are neither in the cart nor excluded: by each model's rules, then by popularity."""
    if not isinstance(k, int | np.integer) or k < 0:
        raise OptionError(f"k must be a whole number, and not negative: it is {k!r}")
    held = _spellings(cart, "cart")
    taken = held | _spellings(exclude, "exclude")
    found: list[Suggestion] = []
    for index in indexes:
        if len(found) < k:
            found += index.suggest(held, k - len(found), taken)
            taken.update(suggestion.item for suggestion in found)
    for index in indexes:
        for item in index.popular:
            if len(found) == k:
                return found
            if item not in taken:
                taken.add(item)
                found.append(Suggestion(item, 0.0, None, index.model))
    return found


def _spellings(items: Iterable[Any], what: str) -> set[str]:
    """Each item as given, and as the daemon would have read it."""
    if isinstance(items, str | bytes):
        raise InputError(f"{what} must be a list of items, not one text")
    names = ItemLists.of([list(items)]).names
    return {*names, *tidy(names)}


def _positions_by(keys: Ints, size: int) -> ItemLists:
    """List `i` holds the positions at which `keys` is `i`."""
    return ItemLists(offsets_of(np.bincount(keys, minlength=size)), np.argsort(keys, kind="stable"), ())


def _most_bought(rules: "Rules") -> list[str]:
    """As far as the rules tell. An item on the right of a rule is one that may be recommended."""
    rows = np.flatnonzero((rules.consequents.lengths == 1) & ~rules.negative)
    counts = np.zeros(len(rules.consequents.names), np.int64)
    np.maximum.at(counts, rules.consequents.take(rows).items, rules.consequent_count[rows])
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return [rules.consequents.names[item] for item in order.tolist()]
