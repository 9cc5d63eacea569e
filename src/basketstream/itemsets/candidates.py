"""Apriori's candidate generation, for just the candidates that a slide may have made frequent.

Level by level: join, prune, count, promote. Afterwards every itemset that meets the threshold is in the trie.
"""

from basketstream.index.shelves import Shelves, find_rows
from basketstream.itemsets.border import OWN, PARTNER, REST, UNFOLDED, cell_of, lay_row, point_to, separate
from basketstream.itemsets.counting import WHOLE_ROW, suspect
from basketstream.itemsets.expansion import expand, tally_joins
from basketstream.itemsets.trie import (
    NO_SLOT,
    ROOT,
    Trie,
    add_node,
    child_of,
    index_new_nodes,
    item_key,
    length_of,
    members_of,
    node_with,
    partner_item,
)
from basketstream.itemsets.workspace import Workspace
from basketstream.kernels.compiled import Array, int64, kernel, step, uint64, view
from basketstream.kernels.hash_table import ABSENT


@kernel
def generate(
    trie: Trie, shelves: Shelves, work: Workspace, suspects: Array, from_scratch: bool, part: int, parts: int
) -> None:
    """Promote the items that have become frequent, then the suspects that prove to be, shortest first.

    Of two parts, each expands every other item, in a trie of its own.
    """
    state = trie.state[0]
    first = state.nodes
    for i in range(len(suspects)):
        node, partner = int64(suspects[i, 0]), int64(suspects[i, 1])
        if node != ROOT:
            suspect(work.noted, work.suspects, node, partner)
        elif trie.item_slot[partner] == NO_SLOT:
            node = add_node(trie, node, partner, partner, int64(shelves.counts[partner]))
            trie.item_slot[partner] = trie.nodes[node].slot
    for node in range(first + part, state.nodes, parts):
        expand(trie, shelves, work, node, from_scratch)

    for length in range(1, state.max_length if work.noted[0] else 0):
        index_new_nodes(trie)  # the prune needs every frequent itemset of this length
        done = 0
        while done < work.noted[0]:
            node, partner = int64(work.suspects[done, 0]), int64(work.suspects[done, 1])
            done += 1
            if length_of(trie, node) != length:
                continue
            if partner == WHOLE_ROW:
                _recount_row(trie, shelves, work, node, from_scratch)
                continue
            count = _count_if_frequent(trie, shelves, work, node, partner)
            if count:
                child = add_node(trie, node, partner, partner_item(trie, node, partner), count)
                point_to(trie, child)
                expand(trie, shelves, work, child, from_scratch)
    work.noted[0] = 0


@kernel
def note_border(trie: Trie, shelves: Shelves, work: Workspace) -> None:
    """After the threshold has fallen, any item or candidate may meet it, though no basket brought it."""
    state, cells = trie.state[0], trie.cells
    for item in range(min(len(trie.item_slot), len(shelves.counts))):
        if shelves.counts[item] >= state.threshold and trie.item_slot[item] == NO_SLOT:
            suspect(work.noted, work.suspects, int64(ROOT), int64(item))
    for node in range(ROOT + 1, state.nodes):
        record = trie.nodes[node]
        has_row = record.slot > 0 and length_of(trie, node) < state.max_length
        if not has_row or trie.counts[node] < state.threshold:
            continue
        crowded = False
        for column in range(record.slot if record.fold == UNFOLDED else record.fold + 1):
            value = cells[uint64(record.row + column)]
            if record.fold == UNFOLDED:
                if value >= state.threshold:
                    suspect(work.noted, work.suspects, node, column)
                continue
            while value < 0:
                if cells[~value + OWN] >= state.threshold:
                    suspect(work.noted, work.suspects, node, int64(cells[~value + PARTNER]))
                value = cells[~value + REST]
            crowded |= value >= state.threshold
        if crowded:
            suspect(work.noted, work.suspects, node, int64(WHOLE_ROW))


@view
def join(trie: Trie, node: int, partner: int, itemset: Array) -> Array:
    """The candidate that a node makes with an earlier sibling: they differ only in their last items."""
    members = members_of(trie, node)
    for i in range(len(members)):
        itemset[i] = members[i]
    itemset[len(members)] = partner_item(trie, node, partner)
    return itemset[: len(members) + 1]


@step
def prune(trie: Trie, candidate: Array) -> bool:
    """Does the candidate have a subset that is not frequent? Then it is not, and need not be counted."""
    key = 0
    for item in candidate:
        key += item_key(trie, int64(item))
    for item in candidate:
        subset = node_with(trie, key - item_key(trie, int64(item)))
        if subset == ABSENT or trie.counts[subset] < trie.state[0].threshold:
            return True
    return False


@step
def _count_if_frequent(trie: Trie, shelves: Shelves, work: Workspace, node: int, partner: int) -> int:
    threshold = trie.state[0].threshold
    cell, own = cell_of(trie, node, partner)
    if not own and trie.cells[cell] >= threshold:  # only a bound
        candidate = join(trie, node, partner, work.itemset)
        if prune(trie, candidate):
            return 0
        count = find_rows(shelves, candidate, work.rows)
        trie.cells[cell] -= count
        cell = separate(trie.cells, trie.state, cell, partner, count)
    return int64(trie.cells[cell]) if trie.cells[cell] >= threshold else 0


@step
def _recount_row(trie: Trie, shelves: Shelves, work: Workspace, node: int, rows_sorted: bool) -> None:
    """Lay a row that has grown too crowded out again, to fit the node's baskets as they are now."""
    partners = work.partners[: tally_joins(trie, shelves, work, node, rows_sorted)[2]]
    lay_row(trie, node, partners, work.tally)
    for slot in range(trie.nodes[node].child_count):
        child = child_of(trie, node, int64(slot))
        point_to(trie, child)
        work.tally[trie.nodes[child].partner] = 0
    for partner in partners:
        if work.tally[partner] >= trie.state[0].threshold:
            suspect(work.noted, work.suspects, node, int64(partner))
        work.tally[partner] = 0


@kernel
def any_join_is_frequent(trie: Trie, shelves: Shelves, work: Workspace, nodes: Array) -> bool:
    for node in nodes:
        most = 0
        for partner in work.partners[: tally_joins(trie, shelves, work, node, False)[2]]:
            most = max(most, work.tally[partner])
            work.tally[partner] = 0
        if most >= trie.state[0].threshold:
            return True
    return False
