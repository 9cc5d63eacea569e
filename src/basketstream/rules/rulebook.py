"""The rules of one trie, and how they differ from what was published."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, Mask, offsets_of
from basketstream.columns.rules import Rules
from basketstream.itemsets.budget import over_budget, rule_limit
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.kernels.compiled import Array, Full
from basketstream.kernels.cores import is_worth_splitting, side_by_side
from basketstream.options.mining import FeedOptions, exact
from basketstream.rules import filters
from basketstream.rules.derivation import ANTECEDENT, CONSEQUENT, SIDES, Bar, Derivation, clears
from basketstream.rules.ledger import Ledger, Review
from basketstream.rules.negative import NegativeRules
from basketstream.rules.published import Published
from basketstream.rules.verdicts import BASKETS, Policy

_NO_BAR = Bar(0, 0, 1)


class Rulebook:
    """For each window: `follow` (but not at first), `derive`, then `review`."""

    def __init__(self, frequent: FrequentItemsets, options: FeedOptions) -> None:
        self.frequent, self._options = frequent, options
        self._has_filters, self._limit = filters.has_filters(options), rule_limit(options)
        self._derivation = Derivation(options.max_consequent)
        self._baskets = len(frequent.store)
        self._policy = _policy(options, self._baskets, None)
        self._ledger = Ledger()
        # What `follow` found: watched rules that hold, and the verdicts on so many of the ledger's entries.
        self._cleared: list[Array] = []
        self._verdicts: list[Array] = []
        self._judged = 0
        # Negative rules are derived afresh for each window, so they have a ledger of their own.
        interest = options.negative_interest
        self._negatives = NegativeRules(frequent, interest) if interest else None
        self._negative_ledger, self._negative_counts = Ledger(), frequent.counts
        self._lost: list[Rules] = []  # published, but in no ledger

    def follow(self, arrived: Ints, left: Ints, threshold: int) -> None:
        suspects, counts = self.frequent.count(arrived, left, threshold), self.frequent.trie.counts
        if self._baskets != len(self.frequent.store):
            self._baskets = len(self.frequent.store)
            self._policy = _policy(self._options, self._baskets, self._policy)
        # The old rules' counts are final, so a second core can sweep them while new itemsets are found.
        watched = self._derivation.sweep(counts, self._policy.to_keep)
        steps = len(self._derivation) / 4 + len(self._ledger) / 2
        self._judged = len(self._ledger) if is_worth_splitting(steps) and not self._has_filters else 0
        judged = self._ledger.sweep(counts, self._baskets, self._policy, None) if self._judged else []
        jobs: list[Callable[[], Any]] = [partial(self.frequent.promote, suspects), *watched, *judged]
        _, *found = side_by_side(steps, jobs)
        self._cleared, self._verdicts = found[: len(watched)], found[len(watched) :]
        if self._negatives:
            self._negatives.follow(arrived, left)

    def derive(self) -> None:
        """Enter the rules that have become confident. If it raises, what is published is still known."""
        limit = self._limit
        try:
            room = limit - len(self._ledger)
            trie, bar = self.frequent.trie, self._policy.to_keep
            self._ledger.extend(self._derivation.new_rules(trie, bar, self._cleared, room))
            if len(self._derivation) > len(trie.subsets) + 2 * limit:  # longer consequents that do not hold
                raise Full
            if self._negatives:
                self._derive_negatives(self._negatives, limit - len(self._ledger))
        except Full:
            change = "raise min_count, min_support or min_confidence, lower max_length or max_consequent"
            raise over_budget(self._options, "rules", change) from None

    def take_over(self, published: Published) -> None:
        """Go on from the rules that were published from an earlier trie."""
        self._mark(self._ledger, published.only(~published.negative))
        self._mark(self._negative_ledger, published.only(published.negative))

    def hand_over(self) -> Published:
        return self._published(self._ledger, self._negative_ledger)

    def review(self) -> list[Rules]:
        """The rules added, updated and removed since the last review."""
        counts, baskets = self.frequent.trie.counts, self._baskets
        wanted = self._wanted() if self._has_filters else None
        jobs = self._ledger.sweep(counts, baskets, self._policy, wanted, self._judged)
        verdicts = self._verdicts + side_by_side((len(self._ledger) - self._judged) / 2, jobs)
        review = self._ledger.review(counts, baskets, verdicts)
        self._cleared, self._verdicts = [], []
        self._derivation.watch(review.dropped)
        changes = self._changes(review, negative=False)
        if self._negatives:
            policy = Policy(_NO_BAR, _NO_BAR, self._policy.tolerance)
            ledger, counts = self._negative_ledger, self._negative_counts
            verdicts = side_by_side(len(ledger), ledger.sweep(counts, baskets, policy, None))
            review = ledger.review(counts, baskets, verdicts)
            negatives = self._changes(review, negative=True)
            changes = list(map(Rules.concat, zip(changes, negatives, strict=True)))
        if self._lost:
            changes[-1], self._lost = Rules.concat([*self._lost, changes[-1]]), []
        return changes

    def current(self) -> Rules:
        """The published rules, with their counts in this window."""
        parts = []
        ledgers = (self._ledger, self.frequent.counts), (self._negative_ledger, self._negative_counts)
        for ledger, counts in ledgers:
            nodes = ledger.published()[:SIDES]
            left, right = map(self.frequent.items_of, nodes[ANTECEDENT:])
            negative = np.full(len(left), ledger is self._negative_ledger)
            baskets = np.full(len(left), self._baskets)
            count, x, y = counts[nodes].astype(np.int64)
            parts.append(Rules(left, right, negative, count, x, y, baskets))
        return Rules.concat(parts)

    @property
    def nbytes(self) -> int:
        return self.frequent.nbytes + self._ledger.entries.nbytes + self._negative_ledger.entries.nbytes

    def _changes(self, review: Review, negative: bool) -> list[Rules]:
        sides, (count, x, y, baskets) = self.frequent.items_of(review.sides), review.counts
        size = len(count)
        sign = (np.ones if negative else np.zeros)(size, np.bool_)
        return [
            Rules(
                sides.slice(a, b),
                sides.slice(size + a, size + b),
                sign[a:b],
                count[a:b],
                x[a:b],
                y[a:b],
                baskets[a:b],
            )
            for a, b in pairwise((0, *review.cuts, size))
        ]

    def _wanted(self) -> Mask:
        entries, policy = self._ledger.entries, self._policy
        count, x = self.frequent.counts[entries[:CONSEQUENT]].astype(np.int64)
        meets = clears.py_func  # type: ignore[attr-defined]
        retained = meets(policy.to_keep, count, x) & (entries[BASKETS] > 0)
        wanted: Mask = meets(policy.to_add, count, x) | retained
        rules = entries[:SIDES, wanted]
        wanted[wanted] = filters.wanted(rules, self.frequent, self._options, policy.to_add.count)
        return wanted

    def _derive_negatives(self, negatives: NegativeRules, room: int) -> None:
        rules, counts = negatives.derive(self._policy.to_add.count)
        if rules.shape[1] > room:
            raise Full
        published = self._published(Ledger(), self._negative_ledger)
        self._negative_ledger, self._negative_counts = Ledger(), counts
        self._negative_ledger.extend(rules)
        self._mark(self._negative_ledger, published)

    def _published(self, positive: Ledger, negative: Ledger) -> Published:
        entries = positive.published()
        positives = entries.shape[1]
        if len(negative):
            entries = np.concatenate([entries, negative.published()], axis=1)
        sides, used = entries[ANTECEDENT : CONSEQUENT + 1], np.zeros(len(self.frequent), np.bool_)
        used[sides] = True
        sides[:] = offsets_of(used).take(sides)
        return Published(
            self.frequent.items_of(used.nonzero()[0]), entries, np.arange(sides.shape[1]) >= positives
        )

    def _mark(self, ledger: Ledger, published: Published) -> None:
        if len(published.negative):
            lost = ledger.mark_published(published.entries, self.frequent.nodes_of(published.itemsets))
            self._lost.append(published.only(lost).rules())


def _policy(options: FeedOptions, baskets: int, last: Policy | None) -> Policy:
    counts = options.least_count(baskets), options.least_count(baskets, options.retain)
    if last and counts == (last.to_add.count, last.to_keep.count):
        return last
    confidence = exact(options.min_confidence)
    to_add, to_keep = map(Bar.of, counts, (confidence, confidence * exact(options.retain)))
    return Policy(to_add, to_keep, float(options.tolerance))
