"""The table of rules: every rule that the trie's itemsets could give, and which of them are published.

A rule is a row number. The published rules are the first rows, and only they have published counts. To
publish or withdraw a rule is to swap it across that boundary.
"""

import numpy as np

from basketstream.columns.items import Ints, Mask
from basketstream.kernels.compiled import Array, inlined, int64, kernel, uint64, with_room
from basketstream.kernels.hash_table import ABSENT, positions, table_of

# The columns of `nodes`. EXTENDED is 1 once the rule's longer consequents are in the table too.
ITEMSET, ANTECEDENT, CONSEQUENT, EXTENDED = range(4)
NODES = 3  # the first three
# `published_counts` has the counts of those nodes, and then that of all baskets.
BASKETS = 3
COLUMNS = 4


class CandidateRules:
    def __init__(self) -> None:
        self.nodes = np.empty((COLUMNS, 0), np.int32)  # indexed by column, then by row
        self.published_counts = np.empty((COLUMNS, 0), np.int32)
        self.size = self.published = 0

    @property
    def nbytes(self) -> int:
        return self.nodes[:, : self.size].nbytes + self.published_counts[:, : self.published].nbytes

    def make_room(self, more: int) -> None:
        self.nodes = with_room(self.nodes, self.size, self.size + more)

    def resume(self, rows: Ints, antecedents: Ints, consequents: Ints, counts: Array) -> Mask:
        """Give a new table the published rules, which it looks for among `rows`. Marks those it lacks."""
        keys = rule_keys(self.nodes[ANTECEDENT].take(rows), self.nodes[CONSEQUENT].take(rows))
        places = positions(table_of(keys, len(keys)), keys, rule_keys(antecedents, consequents))
        rule_at = np.full(len(rows), ABSENT, np.int32)
        self.published_counts = np.empty((COLUMNS, len(rows)), np.int32)
        self.published = _resume(self.nodes, self.published_counts, rows, places, rule_at, counts)
        return np.equal(places, ABSENT)

    def publish(
        self, added: Ints, updated: Ints, removed: Ints, counts: Ints, baskets: int
    ) -> tuple[Array, Array]:
        """Carry out these changes, each a list of ascending rows. Returns the rules' sides and counts."""
        self.published_counts = with_room(self.published_counts, self.published, self.published + len(added))
        size = len(added) + len(updated) + len(removed)
        changes = np.empty((2, size), np.int32), np.empty((COLUMNS, size), np.int64)
        table = self.nodes, self.published_counts, self.published
        _publish(*table, added, updated, removed, counts, baskets, *changes)
        self.published += len(added) - len(removed)
        return changes


def rule_keys(antecedents: Ints, consequents: Ints) -> Ints:
    """One number for each rule."""
    return antecedents.astype(np.int64) << 32 | consequents


@kernel
def _resume(
    nodes: Array, published_counts: Array, rows: Array, places: Array, rule_at: Array, counts: Array
) -> int:
    for rule in range(len(places)):
        if places[rule] != ABSENT:
            rule_at[places[rule]] = rule
    published = int64(0)
    for place in range(len(rows)):
        if rule_at[place] != ABSENT:
            _swap(nodes, int64(rows[place]), published)
            for column in range(COLUMNS):
                published_counts[column, published] = counts[column, rule_at[place]]
            published += 1
    return published


@kernel
def _publish(
    nodes: Array,
    published_counts: Array,
    published: int,
    added: Array,
    updated: Array,
    removed: Array,
    counts: Array,
    baskets: int,
    changed_sides: Array,
    changed_counts: Array,
) -> None:
    change = uint64(0)
    for rows, is_added, is_removed in (added, True, False), (updated, False, False), (removed, False, True):
        for place in range(len(rows)):
            row = uint64(published if is_added else int64(rows[place]))
            if is_added:
                _swap(nodes, int64(rows[place]), published)
                published += 1
            if not is_removed:  # a removed rule keeps the counts that it was published with
                for column in range(NODES):
                    published_counts[column, row] = counts[np.uint32(nodes[column, row])]
                published_counts[BASKETS, row] = baskets
            changed_sides[0, change], changed_sides[1, change] = (
                nodes[ANTECEDENT, row],
                nodes[CONSEQUENT, row],
            )
            for column in range(COLUMNS):
                changed_counts[column, change] = published_counts[column, row]
            change += uint64(1)
    for gap in removed[::-1]:  # backwards, so that the rule which fills a gap is one that stays
        published -= 1
        _swap(nodes, int64(gap), published)
        _swap(published_counts, int64(gap), published)


@inlined
def _swap(columns: Array, one: int, other: int) -> None:
    first, second = uint64(one), uint64(other)
    for column in range(COLUMNS):
        columns[column, first], columns[column, second] = columns[column, second], columns[column, first]
