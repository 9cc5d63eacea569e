"""Rules without thresholds: which of them the window gives evidence for, and which moves are not chance.

A rule needs more evidence to enter than to stay, so chance alone seldom adds or removes one.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from basketstream.columns.items import Ints, Mask
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.itemsets.trie import ROOT, Trie, length_of
from basketstream.kernels.compiled import Array, inlined, int64, kernel
from basketstream.rules.candidate_rules import ANTECEDENT, CONSEQUENT, ITEMSET, NODES, CandidateRules
from basketstream.rules.diff import ROUNDING, counts_now, counts_published, measures_moved

MIN_COUNTS = (3, 5, 8)  # for a rule of two, three, or more items to stay
# In standard errors.
TO_ENTER, TO_STAY, TO_UPDATE = 2.0, 0.5, 2.0
TO_ENTER_LONGER = 2.5  # there are far more longer rules than pairs, so more of them meet by chance
_ABOVE_MIN_CONFIDENCE = 1.0  # to enter; to stay, a rule need only meet it


class _Test(NamedTuple):
    min_counts: Array  # for each length
    errors: float
    errors_of_longer: float
    min_confidence: float


def strong(table: CandidateRules, frequent: FrequentItemsets, rows: Ints, min_confidence: float) -> Mask:
    """Which of these rules may enter. Their count too must be well above the least."""
    counts = np.array([count + int(TO_ENTER * sqrt(count)) for count in frequent.trie.min_counts.tolist()])
    return _passes(table, frequent, rows, _Test(counts, TO_ENTER, TO_ENTER_LONGER, min_confidence))


def remaining(table: CandidateRules, frequent: FrequentItemsets, rows: Ints) -> Mask:
    """Which of these rules may stay."""
    return _passes(table, frequent, rows, _Test(frequent.trie.min_counts, TO_STAY, TO_STAY, 0.0))


def avoiding(table: CandidateRules, counts: Ints, baskets: int) -> Mask:
    """Which of a table's negative rules may stay or enter: their count is well under its expected value."""
    count, x, y = counts[table.nodes[:NODES, : table.size]].astype(np.float64)
    errors = np.where(np.arange(table.size) < table.published, TO_STAY, TO_ENTER_LONGER)
    holds: Mask = (x * y - count * baskets) ** 2 >= errors**2 * x * y * baskets
    return holds


def moved(table: CandidateRules, counts: Ints, baskets: int, rows: Ints, tolerance: float) -> Mask:
    """Which of these published rules have a measure that is off by more than its sampling error too."""
    found = np.empty(len(rows), np.bool_)
    _find_moved(table.nodes, table.published_counts, counts, baskets, rows, float(tolerance), found)
    return found


def _passes(table: CandidateRules, frequent: FrequentItemsets, rows: Ints, test: _Test) -> Mask:
    passes = np.empty(len(rows), np.bool_)
    _test_rules(frequent.trie, table.nodes, len(frequent.index), rows, test, passes)
    return passes


@kernel
def _test_rules(trie: Trie, nodes: Array, baskets: int, rows: Array, test: _Test, passes: Array) -> None:
    least = test.min_confidence - ROUNDING
    for place, row in enumerate(rows):
        itemset, antecedent = int64(nodes[ITEMSET, row]), int64(nodes[ANTECEDENT, row])
        count, passes[place] = trie.counts[itemset], False
        if count < test.min_counts[length_of(trie, itemset)]:
            continue
        x, y = trie.counts[antecedent], trie.counts[nodes[CONSEQUENT, row]]
        passes[place] = (
            count - _ABOVE_MIN_CONFIDENCE * sqrt(count * (1 - count / x)) >= least * x
            and _go_together(count, x, y, baskets, test.errors)
            and _each_item_matters(trie, itemset, antecedent, test.errors_of_longer)
        )


@inlined
def _each_item_matters(trie: Trie, itemset: int, antecedent: int, errors: float) -> bool:
    """Among the baskets with the rest of the antecedent, each of its items must go with the consequent."""
    counts = trie.counts
    for member in range(trie.offsets[antecedent], trie.offsets[antecedent + 1]):
        rest, place = trie.subsets[member], trie.offsets[itemset]
        while trie.members[place] != trie.members[member]:
            place += 1
        rest_and_consequent = trie.subsets[place]
        if rest != ROOT and not _go_together(
            counts[itemset], counts[antecedent], counts[rest_and_consequent], counts[rest], errors
        ):
            return False
    return True


@inlined
def _go_together(both: float, x: float, y: float, baskets: float, errors: float) -> bool:
    """Is the count of baskets with both over its expected value, by this many standard errors?

    The error is taken from that count, or from the count with neither, whichever is less sure.
    """
    both, x, y, baskets = float(both), float(x), float(y), float(baskets)
    excess, neither = both * baskets - x * y, baskets - x - y + both  # excess and variance are scaled alike
    variance = max(both * (baskets - x) * (baskets - y), neither * x * y)
    return excess > 0 and excess * excess >= errors * errors * variance


@kernel
def _find_moved(
    nodes: Array, published: Array, counts: Array, baskets: int, rows: Array, tolerance: float, found: Array
) -> None:
    for place, row in enumerate(rows):
        now, then = counts_now(nodes, counts, int64(row), baskets), counts_published(published, int64(row))
        # The errors are shares of the measure, as the tolerance is.
        of_count = TO_UPDATE / sqrt(max(now[ITEMSET], then[ITEMSET], 1.0))
        confidence = min(now[ITEMSET] / now[ANTECEDENT], then[ITEMSET] / then[ANTECEDENT])
        of_confidence = of_count * sqrt(1 - confidence)
        limits = max(of_count, tolerance) + ROUNDING, max(of_confidence, tolerance) + ROUNDING
        found[place] = measures_moved(now, then, *limits)
