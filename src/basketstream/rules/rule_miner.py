"""The rules of one trie, and how they differ from what was published."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from basketstream.columns.items import Ints, end_to_end, offsets_of
from basketstream.columns.rules import Rules
from basketstream.errors import OverBudgetError
from basketstream.itemsets.budget import Budget
from basketstream.itemsets.frequent import FrequentItemsets
from basketstream.kernels.compiled import Array
from basketstream.kernels.cores import is_worth_splitting, side_by_side, span_jobs
from basketstream.options.mining import FeedOptions
from basketstream.rules import diff, evidence, filters
from basketstream.rules.candidate_rules import ANTECEDENT, CONSEQUENT, ITEMSET, NODES, CandidateRules
from basketstream.rules.derivation import add_longer_consequents, add_rules_of_itemsets
from basketstream.rules.negative import NegativeRules
from basketstream.rules.published import Published
from basketstream.rules.thresholds import NO_THRESHOLDS, Thresholds, meets, thresholds_of


class TooManyRulesError(OverBudgetError):
    """More than `max_rules` would be published."""


class RuleMiner:
    """Make one for a new trie, and `update` it after each slide. After either, `publish` gives the changes.

    Both raise `OverBudgetError` if the rules do not fit. What is published is still known then.
    """

    def __init__(
        self, frequent: FrequentItemsets, options: FeedOptions, budget: Budget, published: Published | None
    ) -> None:
        self.frequent, self._options, self._budget = frequent, options, budget
        self._has_filters, self._by_evidence = filters.has_filters(options), options.by_evidence
        self._baskets, self._tolerance = -1, float(options.tolerance)
        self._table = CandidateRules()
        self._itemsets = 0  # so many of the trie's have their rules in the table
        self._lost: list[Rules] = []  # published, but in no table
        # Negative rules are derived afresh for each window, into a table of their own.
        interest = options.negative_interest
        self._negatives = NegativeRules(frequent, interest) if interest else None
        self._negative_table, self._negative_counts = CandidateRules(), frequent.counts

        self._add_rules_of_itemsets()
        self._test_table()
        self._test_new_rules()
        if published and self._resume(self._table, self._passing, published.only(~published.negative)):
            self._test_table()
        self._conclude(published)

    def update(self, arrived: Ints, left: Ints, budget: Budget, meanwhile: Callable[[], None]) -> None:
        """Call it once the slide is counted. `meanwhile` runs beside the tests, and may add itemsets."""
        self._budget = budget

        def grow() -> None:
            meanwhile()
            self._add_rules_of_itemsets()

        self._test_table(grow)
        self._test_new_rules()
        if self._negatives:
            self._negatives.count(arrived, left)
        self._conclude(self._detach(self._negative_table) if self._negatives else None)

    def publish(self) -> list[Rules]:
        """The rules added, updated and removed since the last call."""
        changes = self._changes(self._table, self.frequent.trie.counts, *self._selected)
        if self._negatives:
            table, counts = self._negative_table, self._negative_counts
            passing, moved, failing = self._test(table, counts, NO_THRESHOLDS)
            if self._by_evidence:
                holds = evidence.avoiding(table, counts, self._baskets)
                beyond_chance = evidence.moved(table, counts, self._baskets, moved, self._options.tolerance)
                passing, moved = passing[holds[passing]], moved[holds[moved] & beyond_chance]
                failing = np.flatnonzero(~holds[: table.published]).astype(np.int32)
            negatives = self._changes(table, counts, passing, moved, failing)
            changes = list(map(Rules.concat, zip(changes, negatives, strict=True)))
        if self._lost:
            changes[-1], self._lost = Rules.concat([*self._lost, changes[-1]]), []
        return changes

    def current(self) -> Rules:
        """The published rules, with their counts in this window."""
        parts = []
        for table, counts in (
            (self._table, self.frequent.counts),
            (self._negative_table, self._negative_counts),
        ):
            nodes = table.nodes[:NODES, : table.published]
            four = np.vstack([counts[nodes], np.full(table.published, self._baskets, np.int64)])
            parts += self._as_rules(table, nodes[ANTECEDENT:], four, [0, table.published])
        return Rules.concat(parts) if len(parts[-1]) else parts[0]

    def detached(self) -> Published:
        """The published rules, for the miner of the next trie."""
        return self._detach(self._table, self._negative_table)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + self._negative_table.nbytes

    def _test_table(self, *meanwhile: Callable[[], None]) -> None:
        options, baskets = self._options, len(self.frequent.index)
        if baskets != self._baskets:
            self._baskets = baskets
            self._to_enter = self._thresholds(1)
            self._to_stay = self._to_enter if options.retain == 1 else self._thresholds(options.retain)
        table = self._table
        if not is_worth_splitting(_steps(table)):  # then one test can cover the new rules too
            for job in meanwhile:
                job()
            meanwhile = ()
        self._tested = table.size
        found = self._test(table, self.frequent.trie.counts, self._to_stay, *meanwhile)
        self._passing, self._moved, self._failing = found

    def _thresholds(self, share: float) -> Thresholds:
        least = max(self._options.least_count(self._baskets, share), self.frequent.lengths.min_counts[0])
        return thresholds_of(least, self._options.min_confidence, share)

    def _test(
        self, table: CandidateRules, counts: Ints, thresholds: Thresholds, *meanwhile: Callable[[], None]
    ) -> tuple[Ints, Ints, Ints]:
        """The passing, the moved and the failing rows."""
        test = partial(diff.test_rows, table, counts, self._baskets, thresholds, self._tolerance)
        if not is_worth_splitting(steps := _steps(table)):
            return test(0, table.size)
        jobs: list[Callable[[], Any]] = [*meanwhile, *span_jobs(0, table.size, test)]
        found = side_by_side(steps, jobs)[len(meanwhile) :]
        passing, moved, failing = (end_to_end([part[kind] for part in found], np.int32) for kind in range(3))
        return passing, moved, failing

    def _add_rules_of_itemsets(self) -> None:
        """They go after the rows that may be under test."""
        if (itemsets := len(self.frequent)) > self._itemsets:
            add_rules_of_itemsets(self._table, self.frequent.trie, self._itemsets, itemsets)
            self._itemsets = itemsets

    def _test_new_rules(self) -> None:
        """Test the rules that came during the tests, and add ever longer consequents of those that pass."""
        table, trie, max_consequent = self._table, self.frequent.trie, self._options.max_consequent
        extended = 0
        while True:
            if table.size > self._tested:
                limits = self._baskets, self._to_stay, self._tolerance
                new, _, _ = diff.test_rows(table, trie.counts, *limits, self._tested, table.size)
                self._passing, self._tested = np.concatenate([self._passing, new]), table.size
            self._check_budget(0)
            if max_consequent == 1 or extended == len(self._passing):
                return
            add_longer_consequents(table, trie, self._passing[extended:], max_consequent)
            extended = len(self._passing)

    def _conclude(self, published: Published | None) -> None:
        """Derive the negative rules, and select the changes. The old ones go only once nothing can fail."""
        table, counts = self._negative_table, self._negative_counts
        if self._negatives:
            table, counts = self._negatives.derive(self._to_enter.min_count, self._budget)
            self._check_budget(table.size)
        self._select(table.size)
        self._negative_table, self._negative_counts = table, counts
        if published:
            self._resume(table, np.arange(table.size, dtype=np.int32), published.only(published.negative))

    def _check_budget(self, negative_rules: int) -> None:
        rules = self._table.published + len(self._passing)
        most_rows = self._budget.trie.members + 2 * self._budget.rules  # only longer consequents pass it
        fits = rules + negative_rules <= self._budget.rules and self._table.size <= most_rows
        if not (fits and self.frequent.is_within(self._budget)):
            change = "raise min_count, min_support or min_confidence, lower max_length or max_consequent"
            raise self._budget.passed_by("rules", change)

    def _select(self, negative_rules: int) -> None:
        """From the rules that meet the common thresholds, choose those to add, update and remove."""
        table, frequent, options = self._table, self.frequent, self._options
        added, updated, removed = self._passing, self._moved, self._failing
        if self._to_enter != self._to_stay:
            counts = frequent.counts[table.nodes[:CONSEQUENT, added]].astype(np.int64)
            added = added[meets(self._to_enter, *counts)]
        if self._by_evidence or len(frequent.lengths.min_counts) > 1:
            if self._by_evidence:
                stays = evidence.remaining(table, frequent, np.arange(table.published, dtype=np.int32))
                added = added[evidence.strong(table, frequent, added, options.min_confidence)]
                updated = updated[
                    evidence.moved(table, frequent.trie.counts, self._baskets, updated, options.tolerance)
                ]
            else:
                enough, itemsets = frequent.meeting(self._to_stay.min_count), table.nodes[ITEMSET]
                stays, added = enough[itemsets[: table.published]], added[enough[itemsets[added]]]
            stays[removed] = False
            updated, removed = updated[stays[updated]], np.flatnonzero(~stays).astype(np.int32)
        if self._has_filters:
            added, updated, removed = self._filtered(added, updated, removed)
        rules = table.published + len(added) - len(removed) + negative_rules
        if self._by_evidence and rules > options.max_rules:
            raise TooManyRulesError
        self._selected = added, updated, removed

    def _filtered(self, added: Ints, updated: Ints, removed: Ints) -> tuple[Ints, Ints, Ints]:
        """The filters compare rules with each other, so they see all that meet the thresholds."""
        table = self._table
        stays = np.ones(table.published, np.bool_)
        stays[removed] = False
        rules = np.hstack(
            [
                table.nodes[:NODES, : table.published].compress(stays, axis=1),
                table.nodes[:NODES].take(added, axis=1),
            ]
        )
        wanted = filters.wanted(rules, self.frequent, self._options, self._to_enter.min_count)
        stays[stays], enters = np.split(wanted, [len(wanted) - len(added)])
        return added[enters], updated[stays[updated]], np.flatnonzero(~stays).astype(np.int32)

    def _changes(
        self, table: CandidateRules, counts: Ints, added: Ints, updated: Ints, removed: Ints
    ) -> list[Rules]:
        sides, published = table.publish(added, updated, removed, counts, self._baskets)
        return self._as_rules(
            table, sides, published, [0, len(added), len(added) + len(updated), sides.shape[1]]
        )

    def _as_rules(self, table: CandidateRules, sides: Array, counts: Array, bounds: list[int]) -> list[Rules]:
        """The rules between each two bounds. One look-up of items serves them all."""
        lists, size, (count, x, y, baskets) = self.frequent.items_of(sides.ravel()), bounds[-1], counts
        negative = (np.ones if table is self._negative_table else np.zeros)(size, np.bool_)
        return [
            Rules(
                lists.slice(a, b),
                lists.slice(size + a, size + b),
                negative[a:b],
                count[a:b],
                x[a:b],
                y[a:b],
                baskets[a:b],
            )
            for a, b in pairwise(bounds)
        ]

    def _detach(self, *tables: CandidateRules) -> Published:
        sides = np.hstack([table.nodes[ANTECEDENT : CONSEQUENT + 1, : table.published] for table in tables])
        counts = np.hstack([table.published_counts[:, : table.published] for table in tables])
        negative = np.arange(sides.shape[1]) >= sides.shape[1] - self._negative_table.published
        used = np.zeros(len(self.frequent), np.bool_)
        used[sides] = True
        places = offsets_of(used).astype(np.int32)[sides]
        return Published(self.frequent.items_of(used.nonzero()[0]), places, counts, negative)

    def _resume(self, table: CandidateRules, rows: Ints, published: Published) -> int:
        """Returns how many of these rules the table has among `rows`."""
        if len(published.negative):
            antecedents, consequents = self.frequent.nodes_of(published.itemsets).take(published.sides)
            lost = table.resume(rows, antecedents, consequents, np.ascontiguousarray(published.counts))
            self._lost.append(published.only(lost).rules())
        return table.published


def _steps(table: CandidateRules) -> float:
    """What testing it costs: a published rule twice as much as another."""
    return (table.size + table.published) / 4
