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
    count, x, y = frequent.counts[rules].astype(np.int64)
    counts = Counts(count, x, y, len(frequent.index))
    kept = np.ones(rules.shape[1], np.bool_)
    for passed in _tests(rules, counts, frequent, options, least):
        kept &= passed
    if options.drop_redundant:
        kept[kept] = ~_redundant(rules[:, kept], counts.confidence[kept], frequent)
    if options.top_k:
        kept[kept] = _ranks(rules[:, kept], counts.count[kept], frequent) < options.top_k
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


def _tests(
    rules: Array, counts: Counts, frequent: FrequentItemsets, options: MiningOptions, least: int
) -> Iterator[Mask]:
    if options.compact:
        yield of_kind(frequent, options.compact, least)[rules[ITEMSET]]
    if options.never_recommend:
        consequents = frequent.items_of(rules[CONSEQUENT])
        barred = frequent.index.vocabulary.numbers(options.never_recommend)
        yield consequents.without(barred).lengths == consequents.lengths
    yield from tests_of_measures(counts, options)


def tests_of_measures(counts: Measures[Floats], options: MiningOptions) -> Iterator[Mask]:
    if options.min_lift is not None:
        yield counts.lift >= options.min_lift
    if options.min_interest is not None:
        yield counts.interest >= options.min_interest
    if options.max_p:
        from basketstream.columns.fisher import significant

        yield significant(counts.p_value, options.max_p, options.p_adjust)


def _redundant(rules: Array, confidence: Floats, frequent: FrequentItemsets) -> Mask:
    """Is some rule with the same consequent and a part of the antecedent at least as confident?

    Going down, list each (antecedent, consequent) that some rule reaches by dropping items. Coming back
    up, hand each the best confidence below it. Every such pair is visited once.
    """
    keys = rules[ANTECEDENT].astype(np.int64) << 32 | rules[CONSEQUENT]
    lengths = frequent.members.lengths[rules[ANTECEDENT]]
    levels, reached = [], keys[:0]
    for length in range(lengths.max(initial=0), 0, -1):
        own = np.flatnonzero(lengths == length)
        pairs, places = np.unique(np.concatenate([keys[own], reached]), return_inverse=True)
        levels.append((len(pairs), own, places[: len(own)], places[len(own) :]))
        links = frequent.trie.offsets[pairs >> 32, None] + np.arange(length)
        reached = (frequent.trie.subsets[links].astype(np.int64) << 32 | pairs[:, None] & 0xFFFFFFFF).ravel()

    redundant, from_below = np.zeros(rules.shape[1], np.bool_), np.full(len(reached), -1.0)
    for size, own, own_places, reached_places in reversed(levels):
        best = from_below.reshape(size, -1).max(axis=1)
        redundant[own] = best[own_places] >= confidence[own]
        best[own_places] = np.maximum(best[own_places], confidence[own])
        from_below = best[reached_places]
    return redundant


def _ranks(rules: Array, count: Ints, frequent: FrequentItemsets) -> Ints:
    """Each rule's place among those with its antecedent: most confident first, then by consequent."""
    nodes, places = np.unique(rules[CONSEQUENT], return_inverse=True)
    by_name = np.argsort(row_order([*frequent.items_of(nodes).by_name().padded().T]))[places]
    order = np.lexsort([by_name, -count, rules[ANTECEDENT]])
    antecedents = rules[ANTECEDENT][order]
    ranks = np.empty(rules.shape[1], np.int64)
    ranks[order] = np.arange(rules.shape[1]) - np.searchsorted(antecedents, antecedents)
    return ranks
