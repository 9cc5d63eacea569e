"""The rules of one trie, and how they differ from what was published."""

import numpy as np

from basketstream.changes.ledger import Ledger, Policy
from basketstream.items import Ints, Mask
from basketstream.mining import filters
from basketstream.mining.budget import over_budget, rule_limit
from basketstream.mining.compiled import Array, Full
from basketstream.mining.derivation import Bar, clears, new_rules
from basketstream.mining.frequent import FrequentItemsets
from basketstream.mining.negative import NegativeRules
from basketstream.options.mining import FeedOptions, exact
from basketstream.rules import COUNTS, Rules


class Rulebook:
    """For each window: `follow` (but not at first), `derive`, then `review`."""

    def __init__(self, frequent: FrequentItemsets, options: FeedOptions) -> None:
        self.frequent, self._options = frequent, options
        self._confidence = exact(options.min_confidence)
        self._retained_confidence = exact(float(self._confidence * exact(options.retain)))
        self._has_filters = filters.has_filters(options)
        self._before = np.zeros(len(frequent.trie.counts), np.int32)  # the counts one window ago
        self._policy = self._policy_for(0)
        self._ledger = Ledger()
        # Negative rules are derived afresh for each window, so they have a ledger of their own.
        self._negatives = (
            NegativeRules(frequent, options.negative_interest) if options.negative_interest else None
        )
        self._negative_ledger, self._negative_counts = Ledger(), frequent.counts
        self._lost: list[Rules] = []  # published, but in no ledger

    def follow(self, arrived: Ints, left: Ints, threshold: int) -> None:
        self.frequent.follow(arrived, left, threshold)
        if self._negatives:
            self._negatives.follow(arrived, left)

    def derive(self) -> None:
        """Enter the rules that have become confident. If it raises, what is published is still known."""
        frequent, options = self.frequent, self._options
        bar_before, self._policy = self._policy.to_keep, self._policy_for(len(frequent.store))
        room = rule_limit(options) - len(self._ledger)
        try:
            rules = new_rules(
                frequent.trie, self._before, self._policy.to_keep, bar_before, options.max_consequent, room
            )
            self._ledger.extend(rules)
            self._before[: len(frequent)] = frequent.counts
            if self._negatives:
                self._derive_negatives(self._negatives, room - len(rules))
        except Full:
            change = "raise min_count, min_support or min_confidence, lower max_length or max_consequent"
            raise over_budget(options, "rules", change) from None

    def mark_published(self, published: Rules) -> None:
        """Take over the rules that were published from an earlier trie."""
        for ledger, negative in (self._ledger, False), (self._negative_ledger, True):
            self._mark(ledger, published.take(np.flatnonzero(published.negative == negative)))

    def review(self) -> list[Rules]:
        """The rules added, updated and removed since the last review."""
        baskets = len(self.frequent.store)
        wanted = self._wanted() if self._has_filters else None
        changed = self._ledger.review(self.frequent.counts, baskets, self._policy, wanted)
        changes = [self._rules(entries, negative=False) for entries in changed]
        if self._negatives:
            policy = Policy(Bar(0, 0, 1), Bar(0, 0, 1), self._policy.tolerance, watches_interest=True)
            changed = self._negative_ledger.review(self._negative_counts, baskets, policy, None)
            negatives = [self._rules(entries, negative=True) for entries in changed]
            changes = list(map(Rules.concat, zip(changes, negatives, strict=True)))
        if self._lost:
            changes[-1], self._lost = Rules.concat([*self._lost, changes[-1]]), []
        return changes

    def published(self, *, current_counts: bool = False) -> Rules:
        """The published rules, with the counts that they were published with or with today's."""
        parts = []
        for ledger, counts in (
            (self._ledger, self.frequent.counts),
            (self._negative_ledger, self._negative_counts),
        ):
            entries = ledger.entries[ledger.entries["baskets"] > 0]
            if current_counts:
                for name, side in zip(COUNTS, ("itemset", "antecedent", "consequent"), strict=False):
                    entries[name] = counts[entries[side]]
                entries["baskets"] = self._baskets
            parts.append(self._rules(entries, negative=ledger is self._negative_ledger))
        return Rules.concat(parts)

    @property
    def nbytes(self) -> int:
        return self.frequent.nbytes + self._ledger.entries.nbytes + self._negative_ledger.entries.nbytes

    def _policy_for(self, baskets: int) -> Policy:
        options, self._baskets = self._options, baskets
        to_add = Bar.of(options.least_count(baskets), self._confidence)
        to_keep = Bar.of(options.least_count(baskets, options.retain), self._retained_confidence)
        return Policy(to_add, to_keep, float(options.tolerance), watches_interest=False)

    def _wanted(self) -> Mask:
        entries, counts, policy = self._ledger.entries, self.frequent.counts, self._policy
        count, x = (counts[entries[side]].astype(np.int64) for side in ("itemset", "antecedent"))
        meets = clears.py_func  # type: ignore[attr-defined]
        wanted: Mask = np.where(
            entries["baskets"], meets(policy.to_keep, count, x), meets(policy.to_add, count, x)
        )
        wanted[wanted] = filters.wanted(entries[wanted], self.frequent, self._options, policy.to_add.count)
        return wanted

    def _derive_negatives(self, negatives: NegativeRules, room: int) -> None:
        rules, counts = negatives.derive(self._policy.to_add.count)
        if len(rules) > room:
            raise Full
        published = self._rules(self._negative_ledger.entries, negative=True)
        self._negative_ledger, self._negative_counts = Ledger(), counts
        self._negative_ledger.extend(rules)
        self._mark(self._negative_ledger, published)

    def _mark(self, ledger: Ledger, published: Rules) -> None:
        if len(published):
            sides = map(self.frequent.nodes_of, (published.antecedents, published.consequents))
            known = ledger.mark_published(
                next(sides), next(sides), [getattr(published, name) for name in COUNTS]
            )
            self._lost.append(published.take(np.flatnonzero(~known)))

    def _rules(self, entries: Array, *, negative: bool) -> Rules:
        return Rules(
            self.frequent.items_of(entries["antecedent"]),
            self.frequent.items_of(entries["consequent"]),
            np.full(len(entries), negative),
            *(entries[name].astype(np.int64) for name in COUNTS),
        )
