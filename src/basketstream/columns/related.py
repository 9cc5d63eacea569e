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
CATEGORY_DISCOUNT = 1.5  # divides the weights of a category's pairs, which say less than an item's own
SUBSTITUTE_DISCOUNT = 3  # does so for the category's own products, so that they do not fill its list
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

    @staticmethod
    def of(entries: Iterable[tuple[str, float, int, int]], *rest: Any) -> "RelatedList":
        """From each entry's item, score and two counts, in any order. There must be at least one."""
        items, scores, counts, totals = zip(*sorted(entries, key=lambda one: (-one[1], one[0])), strict=True)
        return RelatedList(items, array("d", scores), array("i", counts), array("i", totals), *rest)

    def entries(self) -> list[RelatedItem]:
        columns = zip(self.items, self.scores, self.counts, self.consequent_counts, strict=True)
        return [
            RelatedItem(item, score, count, self.antecedent_count, total, self.baskets, self.category)
            for item, score, count, total in columns
        ]

    def rule(self, owner: str, item: str) -> Rule:
        """The rule that puts this item in the owner's list."""
        place = self.items.index(item)
        counts = self.counts[place], self.antecedent_count, self.consequent_counts[place], self.baskets
        return Rule((self.category or owner,), (item,), False, *counts)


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
