"""Which of the rules that meet support and confidence are wanted. The filters apply in the order written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from basketstream.columns.items import Floats, Ints, Mask, row_order
from basketstream.columns.measures import Measures
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.kernels.compiled import Array
from basketstream.options.mining import MiningOptions
from basketstream.rules.candidate_rules import ANTECEDENT, CONSEQUENT, ITEMSET
from basketstream.rules.redundancy import redundant


@dataclass
class Counts(Measures[Floats]):
    count: Ints
    antecedent_count: Ints
    consequent_count: Ints
    baskets: int


def has_filters(options: MiningOptions) -> bool:
    switches = options.compact, options.never_recommend, options.max_p, options.drop_redundant, options.top_k
    return any(switches) or options.min_lift is not None or options.min_interest is not None


def wanted(rules: Array, frequent: FrequentItemsets, options: MiningOptions, least: int) -> Mask:
    """`rules` has the nodes of each rule's itemset, antecedent and consequent."""
    kept = np.ones(rules.shape[1], np.bool_)
    for passed in _tests(rules, frequent, options, least):
        kept &= passed
    if options.drop_redundant:
        kept[kept] = ~redundant(_only(rules, kept), frequent)
    if options.top_k:
        kept[kept] = _among_top(_only(rules, kept), frequent, options.top_k)
    return kept


def of_kind(frequent: FrequentItemsets, kind: str, least: int) -> Mask:
    """Which nodes are frequent, closed (no superset has their count) or maximal (none is frequent)."""
    counts, members = frequent.counts, frequent.members
    result = frequent.meeting(least)
    if kind != "frequent":
        subsets = frequent.trie.subsets[: len(members.items)]
        superset_counts = np.repeat(counts * result, members.lengths)
        result[subsets[superset_counts >= (counts[subsets] if kind == "closed" else 1)]] = False
    return result


def _only(rules: Array, kept: Mask) -> Array:
    return rules if kept.all() else rules.compress(kept, axis=1)


def _tests(rules: Array, frequent: FrequentItemsets, options: MiningOptions, least: int) -> Iterator[Mask]:
    if options.compact:
        yield of_kind(frequent, options.compact, least).take(rules[ITEMSET])
    if options.never_recommend:
        consequents = frequent.items_of(rules[CONSEQUENT])
        barred = frequent.index.vocabulary.numbers(options.never_recommend)
        yield consequents.without(barred).lengths == consequents.lengths
    if options.max_p or options.min_lift is not None or options.min_interest is not None:
        count, x, y = frequent.counts.astype(np.int64).take(rules)
        yield from tests_of_measures(Counts(count, x, y, len(frequent.index)), options)


def tests_of_measures(counts: Measures[Floats], options: MiningOptions) -> Iterator[Mask]:
    if options.min_lift is not None:
        yield counts.lift >= options.min_lift
    if options.min_interest is not None:
        yield counts.interest >= options.min_interest
    if options.max_p:
        from basketstream.columns.fisher import significant_counts

        four = counts.count, counts.antecedent_count, counts.consequent_count, counts.baskets
        yield significant_counts(*four, options.max_p, options.p_adjust)


def _among_top(rules: Array, frequent: FrequentItemsets, k: int) -> Mask:
    """Which rules are among the k most confident of their antecedent. Ties go by the consequent's name."""
    top, sizes = np.ones(rules.shape[1], np.bool_), np.bincount(rules[ANTECEDENT])
    k = min(k, len(top))
    crowded = np.flatnonzero((sizes > k).take(rules[ANTECEDENT]))
    antecedents = rules[ANTECEDENT].take(crowded).astype(np.int64)
    keys = antecedents << 32 | frequent.counts.take(rules[ITEMSET].take(crowded))
    ranked, ends = np.sort(keys), np.cumsum(sizes * (sizes > k)).take(antecedents)
    worst_in, best_out = ranked.take(ends - k), ranked.take(ends - k - 1)
    top[crowded] = keys > best_out
    # Sorting names is slow, so it is done only for the antecedents that have a tie for the last place.
    tied = crowded[(worst_in == best_out) & (keys >= worst_in)]
    top[tied] = _ranks(rules.take(tied, axis=1), frequent) < k
    return top


def _ranks(rules: Array, frequent: FrequentItemsets) -> Ints:
    """Each rule's place among those with its antecedent: most confident first, then by consequent."""
    nodes, places = np.unique(rules[CONSEQUENT], return_inverse=True)
    by_name = np.argsort(row_order([*frequent.items_of(nodes).by_name().padded().T]))[places]
    count = frequent.counts.take(rules[ITEMSET])
    order = row_order([rules[ANTECEDENT], count.max(initial=0) - count, by_name])
    antecedents = rules[ANTECEDENT][order]
    ranks = np.empty(rules.shape[1], np.int64)
    ranks[order] = np.arange(rules.shape[1]) - np.searchsorted(antecedents, antecedents)
    return ranks
