"""Count baskets in or out: find every itemset of the trie, and every candidate, that lies in each.

For one basket, that is:

    def visit(siblings):                    # at first, the basket's frequent items
        for node in siblings:
            count[node] += change
            children = []
            for partner in the siblings before node:
                if the join of node and partner is in the trie:
                    children.append(that join)
                else:
                    counter[node, partner] += change
                    if it has reached the threshold: propose it for promotion
            visit(children)

A count can only rise when an arriving basket holds the itemset, so every candidate that has become frequent
is proposed here.

Written that way, most time would go to short loops and to waiting for memory. So the kernel takes a few
baskets at once and goes level by level, in long flat loops. A *visit* is one node in one basket. A node's
*slot* is its place among its siblings. See trie.py for *join* and *partner*, and negative_border.py for
*bucket* and *link*.
"""

from basketstream.index.arrays import IndexArrays
from basketstream.itemsets.negative_border import (
    UNHASHED,
    is_link,
    propose,
    report_overflow,
    search_bucket,
    target_of,
)
from basketstream.itemsets.trie import NO_SLOT, ROOT, Trie, child_of
from basketstream.itemsets.workspace import BASKETS_AT_ONCE, JOINS_AT_ONCE, Joins, Visits, Workspace
from basketstream.kernels.compiled import Array, inlined, int64, kernel, uint64
from basketstream.kernels.intrinsics import AHEAD, VECTOR_SIZE, copy_vector, prefetch

UNREACHABLE = 2**31 - 1  # more than any count


@kernel
def count_baskets(
    trie: Trie,
    index: IndexArrays,
    work: Workspace,
    arrived: Array,
    left: Array,
    counts: Array,
    with_border: bool,
    part: int,
    parts: int,
) -> int:
    """Bring `counts`, which has one for each node, and the negative border up to date.

    `arrived` and `left` are rows of the index. Returns how many joins it looked at, as a measure of the work.
    Without `with_border` it counts only the nodes that can be antecedents, as negative rules need.
    The work is split into one or two `parts`, a thread for each. Of two, one takes the items in even slots
    and one those in odd slots, each with all its descendants. So they never write to the same place.
    """
    visits, joins_met, longest = work.visits, 0, trie.state[0].max_length - (not with_border)
    for rows, change in (left, -1), (arrived, 1):
        proposes, border_change = with_border and change > 0, change * with_border
        for first in range(0, len(rows), BASKETS_AT_ONCE):
            baskets = rows[first : first + BASKETS_AT_ONCE]
            # The visits of this level are those from `start` to `stop`. The next level's follow them.
            start, stop = int64(0), _visit_items(trie, index, work, baskets, proposes and part == 0)
            for length in range(1, longest + 1):
                if length > 1 or part == 0:
                    for node in visits.node[start:stop]:
                        counts[node] += change
                if start == stop or length == longest:
                    break
                _sort_siblings(trie, visits, start, stop)
                propose_at = int64(trie.min_counts[length + 1]) if proposes else UNREACHABLE
                # The parts divide the items between them. Below those, each sees only its own visits.
                dealt_among, end = parts if length == 1 else 1, stop
                while start < stop:
                    start, joins = _list_joins(trie, visits, work.joins, start, stop, part, dealt_among)
                    unsettled = _count_joins(trie.counters, work.joins, joins, border_change, propose_at)
                    end = _follow_joins(trie, work, unsettled, end, border_change, propose_at)
                    joins_met += joins
                stop = end
    return joins_met


@inlined
def _visit_items(trie: Trie, index: IndexArrays, work: Workspace, rows: Array, proposes: bool) -> int:
    """The first level: a visit for each item that is in the trie. Returns how many there are."""
    visits, size, min_count = work.visits, uint64(0), trie.min_counts[1]
    for basket in range(len(rows)):
        for item in index.items[index.offsets[rows[basket]] : index.offsets[rows[basket] + 1]]:
            slot = trie.item_slot[item]
            visits.slot[size], visits.parent[size] = slot, basket
            size += uint64(slot != NO_SLOT)  # written in any case, and kept only then: it saves a branch
            # An item that has become frequent, and is not in the trie yet.
            if proposes and index.counts[item] * (slot == NO_SLOT) >= min_count:
                propose(work, int64(ROOT), int64(item))
    for visit in range(size):
        visits.node[visit] = child_of(trie, int64(ROOT), int64(visits.slot[visit]))
    return int64(size)


@inlined
def _sort_siblings(trie: Trie, visits: Visits, start: int, stop: int) -> None:
    """Sort each run of siblings by node, and so by slot. A visit's partners are then those before it."""
    first = start
    for visit in range(start, stop):
        node, place = visits.node[uint64(visit)], visit
        prefetch(trie.nodes, node)
        first = first if visits.parent[uint64(visit)] == visits.parent[uint64(first)] else visit
        visits.first_sibling[uint64(visit)] = first
        while (place > first) & (visits.node[uint64(max(place - 1, 0))] > node):
            visits.node[uint64(place)] = visits.node[uint64(place - 1)]
            place -= 1
        visits.node[uint64(place)] = node
    for visit in range(start, stop):
        record = trie.nodes[visits.node[uint64(visit)]]
        visits.slot[uint64(visit)] = record.slot
        visits.is_hashed[uint64(visit)] = record.hash_mask != UNHASHED


@inlined
def _list_joins(
    trie: Trie, visits: Visits, joins: Joins, visit: int, stop: int, part: int, parts: int
) -> tuple[int, int]:
    """List the joins of some visits from this one on. Returns the next visit, and the number of joins."""
    size = int64(0)
    while visit < stop and size < JOINS_AT_ONCE:
        node, first = trie.nodes[visits.node[uint64(visit)]], int64(visits.first_sibling[uint64(visit)])
        is_ours = (node.slot ^ part) & (parts - 1) == 0
        partners, done = (visit - first) * is_ours, 0
        hash_mask, first_counter = node.hash_mask, node.first_counter
        while True:  # a whole vector at a time; the next visit writes over what lies beyond the last partner
            to, source = size + done, first + done
            # Each call writes `(slot & mask) + addend` for a vector of partners.
            copy_vector(joins.counter, to, visits.slot, source, hash_mask, first_counter)
            copy_vector(joins.partner, to, visits.slot, source, -1, 0)  # the slots as they are
            copy_vector(joins.visit, to, visits.slot, source, 0, visit)  # `visit` throughout
            done += VECTOR_SIZE
            if done >= partners:
                break
        size += partners
        visit += 1
    return visit, size


@inlined
def _count_joins(counters: Array, joins: Joins, size: int, change: int, propose_at: int) -> int:
    """Count each join whose counter holds a count. For most, that is all there is to do.

    The others, with a link or at the threshold, are listed as *unsettled*. Returns how many those are.
    """
    unsettled = uint64(0)
    for join in range(size):
        prefetch(counters, joins.counter[uint64(join + 4 * AHEAD)])
        counter = joins.counter[join]
        value = counters[counter]
        counters[counter] = value + change * (not is_link(value))
        joins.unsettled[unsettled], joins.unsettled_value[unsettled] = join, value
        unsettled += uint64(is_link(value) | (value >= propose_at - 1))
    return int64(unsettled)


@inlined
def _follow_joins(trie: Trie, work: Workspace, unsettled: int, end: int, change: int, propose_at: int) -> int:
    """Follow links, and propose joins at the threshold. Those in the trie become visits, from `end` on."""
    visits, joins, counters, size = work.visits, work.joins, trie.counters, uint64(end)
    for place in range(unsettled):
        join, value = joins.unsettled[place], joins.unsettled_value[place]  # the value before this basket
        visit = joins.visit[join]
        if visits.is_hashed[visit] | (not is_link(value)):  # else it links straight to a node
            node, partner = int64(visits.node[visit]), int64(joins.partner[join])
            is_own = not visits.is_hashed[visit]  # a count of this candidate alone, and not a bucket's sum
            if is_link(value):
                counter, is_own = search_bucket(counters, int64(joins.counter[join]), partner)
                value = counters[counter]
                counters[counter] += change * (not is_link(value))
            if is_own and value + 1 == propose_at:
                propose(work, node, partner)
            elif not is_own and value + 1 >= propose_at:
                report_overflow(trie, work, node, partner)
        visits.node[size], visits.parent[size] = target_of(value), visit
        size += uint64(is_link(value))
    return int64(size)
