"""Apriori's candidate generation, for just the candidates that a slide may have made frequent.

Level by level: join, prune, count, promote. Afterwards every itemset that meets the threshold is in the trie.
"""

from basketstream.index.arrays import IndexArrays
from basketstream.index.lookup import find_rows
from basketstream.itemsets.expansion import expand, tally_joins
from basketstream.itemsets.negative_border import (
    ALL_PARTNERS,
    OWN,
    PARTNER,
    REST,
    UNHASHED,
    add_entry,
    counter_of,
    is_link,
    link_to_node,
    propose,
    target_of,
    write_counters,
)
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
    min_count_of_joins,
    node_with,
    partner_item,
)
from basketstream.itemsets.workspace import Workspace
from basketstream.kernels.compiled import Array, inlined, int64, kernel, returns_view, uint64
from basketstream.kernels.hash_table import ABSENT


@kernel
def promote_candidates(
    trie: Trie,
    index: IndexArrays,
    work: Workspace,
    candidates: Array,
    from_scratch: bool,
    part: int,
    parts: int,
) -> None:
    """Promote the items that have become frequent, then the candidates that prove to be, shortest first.

    Of two parts, each expands every other item, in a trie of its own.
    """
    state = trie.state[0]
    first = state.nodes
    for i in range(len(candidates)):
        node, partner = int64(candidates[i, 0]), int64(candidates[i, 1])
        if node != ROOT:
            propose(work, node, partner)
        elif trie.item_slot[partner] == NO_SLOT:
            node = add_node(trie, node, partner, partner, int64(index.counts[partner]))
            trie.item_slot[partner] = trie.nodes[node].slot
    for node in range(first + part, state.nodes, parts):
        expand(trie, index, work, node, from_scratch)

    for length in range(1, state.max_length if work.to_promote_size[0] else 0):
        index_new_nodes(trie)  # the prune needs every frequent itemset of this length
        done = 0
        while done < work.to_promote_size[0]:
            node, partner = int64(work.to_promote[done, 0]), int64(work.to_promote[done, 1])
            done += 1
            if length_of(trie, node) != length:
                continue
            if partner == ALL_PARTNERS:
                _recount_joins(trie, index, work, node, from_scratch)
                continue
            count = _count_if_frequent(trie, index, work, node, partner)
            if count:
                child = add_node(trie, node, partner, partner_item(trie, node, partner), count)
                link_to_node(trie, child)
                expand(trie, index, work, child, from_scratch)
    work.to_promote_size[0] = 0


@kernel
def propose_whole_border(trie: Trie, index: IndexArrays, work: Workspace) -> None:
    """After the threshold has fallen, any item or candidate may meet it, though no basket brought it."""
    state, counters = trie.state[0], trie.counters
    for item in range(min(len(trie.item_slot), len(index.counts))):
        if index.counts[item] >= trie.min_counts[1] and trie.item_slot[item] == NO_SLOT:
            propose(work, int64(ROOT), int64(item))
    for node in range(ROOT + 1, state.nodes):
        record, min_count = trie.nodes[node], min_count_of_joins(trie, node)
        has_joins = record.slot > 0 and length_of(trie, node) < state.max_length
        if not has_joins or trie.counts[node] < min_count:
            continue
        if record.hash_mask == UNHASHED:
            for partner in range(record.slot):
                if counters[uint64(record.first_counter + partner)] >= min_count:
                    propose(work, node, int64(partner))
            continue
        overflows = False
        for bucket in range(record.hash_mask + 1):
            value = counters[uint64(record.first_counter + bucket)]
            while is_link(value):
                entry = target_of(value)
                if counters[entry + OWN] >= min_count:
                    propose(work, node, int64(counters[entry + PARTNER]))
                value = counters[entry + REST]
            overflows |= value >= min_count
        if overflows:
            propose(work, node, int64(ALL_PARTNERS))


@returns_view
def join(trie: Trie, node: int, partner: int, itemset: Array) -> Array:
    """The candidate that a node makes with an earlier sibling: they differ only in their last items."""
    members = members_of(trie, node)
    for i in range(len(members)):
        itemset[i] = members[i]
    itemset[len(members)] = partner_item(trie, node, partner)
    return itemset[: len(members) + 1]


@inlined
def prune(trie: Trie, candidate: Array) -> bool:
    """Does the candidate have a subset that is not frequent? Then it is not, and need not be counted."""
    key = 0
    for item in candidate:
        key += item_key(trie, int64(item))
    for item in candidate:
        subset = node_with(trie, key - item_key(trie, int64(item)))
        if subset == ABSENT or trie.counts[subset] < trie.min_counts[len(candidate)]:
            return True
    return False


@inlined
def _count_if_frequent(trie: Trie, index: IndexArrays, work: Workspace, node: int, partner: int) -> int:
    threshold = min_count_of_joins(trie, node)
    counter, is_own = counter_of(trie, node, partner)
    if not is_own and trie.counters[counter] >= threshold:  # only a bound
        candidate = join(trie, node, partner, work.itemset)
        if prune(trie, candidate):
            return 0
        count = find_rows(index, candidate, work.rows)
        trie.counters[counter] -= count
        counter = add_entry(trie, counter, partner, count)
    return int64(trie.counters[counter]) if trie.counters[counter] >= threshold else 0


@inlined
def _recount_joins(trie: Trie, index: IndexArrays, work: Workspace, node: int, rows_sorted: bool) -> None:
    """Give a node whose buckets overflow new counters, to fit its baskets as they are now."""
    partners = work.partners[: tally_joins(trie, index, work, node, rows_sorted)[2]]
    write_counters(trie, node, partners, work.tally)
    for slot in range(trie.nodes[node].child_count):
        child = child_of(trie, node, int64(slot))
        link_to_node(trie, child)
        work.tally[trie.nodes[child].partner] = 0
    for partner in partners:
        if work.tally[partner] >= min_count_of_joins(trie, node):
            propose(work, node, int64(partner))
        work.tally[partner] = 0


@kernel
def any_join_is_frequent(trie: Trie, index: IndexArrays, work: Workspace, nodes: Array) -> bool:
    for node in nodes:
        most = 0
        for partner in work.partners[: tally_joins(trie, index, work, node, False)[2]]:
            most = max(most, work.tally[partner])
            work.tally[partner] = 0
        if most >= min_count_of_joins(trie, node):
            return True
    return False
