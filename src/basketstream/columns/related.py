"""Each item's related items, and the score that ranks them.

The constants were chosen by hit rate, on baskets that the reported figures do not use:
see docs/evaluation.md.
"""

from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import pow, sqrt
from typing import Any, NamedTuple, TypeAlias

from basketstream.columns.measures import Measures
from basketstream.columns.rule import Rule

LEAST_COUNT = 2  # of a pair, with no threshold given
PADDING = 2  # a basket of n items weighs 1 / (n + PADDING): a long one says little about any of its pairs
CHANCE = 0.9  # of a pair's baskets, this many are put down to chance
DOUBT = 0.5  # the weight of imagined baskets with X alone, so that 5 of 5 is less sure than 500 of 500
CATEGORY_LIFT = 3  # a category's pair needs this lift, or half of the item's sales
CATEGORY_FACTOR = 1.4  # of the weight that a category's pair has beyond that
SUBSTITUTE_FACTOR = 0.7  # for the category's own products, so that they do not fill its list
OWN_DISCOUNT = 4  # divides the scores of a rare item's own pairs, beside its category's
SCORE_UNITS = 10**6  # scores are rounded to millionths
_USUAL_WEIGHT = 0.1


def strength(weight: Any, count: Any, chance: Any, antecedent_weight: Any, support: Any) -> Any:
    """What orders X's list. `weight` and `count` are those of the baskets with both X and Y.

    Y's support holds back best sellers. Every pair is tried, so the power is a whole one, which is quick.
    """
    confidence = weight * (count - chance) / (count * (antecedent_weight + DOUBT))
    return confidence**5 / support


def score(strength: float, stronger: int) -> float:
    """What a pair adds to a cart's ranking, if its list holds so many stronger ones."""
    return pow(strength, 0.3) / sqrt(stronger + 1)


@dataclass(frozen=True, slots=True)
class RelatedItem(Measures[float]):
    """An entry of X's list. Its counts and measures are those of the rule X → item."""

    item: str
    score: float
    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
    category: str | None  # X had too little history, so this category stands for X in the counts


class RelatedList(NamedTuple):
    """One item's list, best first, with the counts of the window in which it was published."""

    items: Sequence[str]
    scores: Sequence[float]
    counts: Sequence[int]
    consequent_counts: Sequence[int]
    antecedent_count: int
    baskets: int
    category: str | None = None
    never_recommend: bool = False  # the list's own item
    # In a category's list, the entries that are the item's own pairs, each with the item's count.
    own_pairs: Mapping[str, int] | None = None

    @staticmethod
    def of(entries: Iterable[tuple[str, float, int, int]], *rest: Any) -> "RelatedList":
        """From each entry's item, score and two counts, in any order. There must be at least one."""
        items, scores, counts, totals = zip(*sorted(entries, key=lambda one: (-one[1], one[0])), strict=True)
        return RelatedList(items, array("d", scores), array("i", counts), array("i", totals), *rest)

    @property
    def own_count(self) -> int:
        """Baskets with the list's own item, or 0 if the list is all its category's."""
        return max((self.own_pairs or {}).values(), default=0) if self.category else self.antecedent_count

    def entries(self) -> list[RelatedItem]:
        columns = self.items, self.scores, self.counts, self.consequent_counts, map(self.source, self.items)
        return [
            RelatedItem(item, score, count, antecedent_count, total, self.baskets, category)
            for item, score, count, total, (antecedent_count, category) in zip(*columns, strict=True)
        ]

    def source(self, item: str) -> tuple[int, str | None]:
        """The antecedent's count for this entry, and the category if that is the antecedent."""
        if self.own_pairs and item in self.own_pairs:
            return self.own_pairs[item], None
        return self.antecedent_count, self.category

    def rule(self, owner: str, item: str) -> Rule:
        """The rule that puts this item in the owner's list."""
        place, (antecedent_count, category) = self.items.index(item), self.source(item)
        counts = self.counts[place], antecedent_count, self.consequent_counts[place], self.baskets
        return Rule((category or owner,), (item,), False, *counts)

    def for_another_item(self) -> "RelatedList | None":
        """A category's list without the own pairs of the item that it was published for."""
        if not self.own_pairs:
            return self
        columns = zip(self.items, self.scores, self.counts, self.consequent_counts, strict=True)
        shared = [entry for entry in columns if entry[0] not in self.own_pairs]
        return RelatedList.of(shared, self.antecedent_count, self.baskets, self.category) if shared else None


Lists: TypeAlias = Mapping[str, RelatedList]


def lists_of_rules(rules: Iterable[Rule]) -> Lists:
    """For rules that came without their baskets, which are taken to be of a usual length."""
    by_item = defaultdict(list)
    for rule in rules:
        if len(rule.antecedent) == len(rule.consequent) == 1 and not rule.negative:
            by_item[rule.antecedent[0]].append(rule)

    def strength_of(rule: Rule) -> Any:
        both, antecedent = _USUAL_WEIGHT * rule.count, _USUAL_WEIGHT * rule.antecedent_count
        return strength(both, rule.count, CHANCE, antecedent, rule.consequent_count / rule.baskets)

    def list_of(pairs: list[Rule]) -> RelatedList:
        strengths = list(map(strength_of, pairs))
        ascending = sorted(strengths)
        entries = (
            (
                rule.consequent[0],
                score(its, len(pairs) - bisect(ascending, its)),
                rule.count,
                rule.consequent_count,
            )
            for rule, its in zip(pairs, strengths, strict=True)
        )
        return RelatedList.of(entries, pairs[0].antecedent_count, pairs[0].baskets)

    return {item: list_of(pairs) for item, pairs in by_item.items()}
