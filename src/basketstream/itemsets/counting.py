"""Count a slide: find every itemset of the trie, and every candidate, that lies in its baskets.

This is Eclat on the slide alone. Each item takes the baskets that hold it, up to 64 at a time, so that any
set of them is one word with a bit for each. Then:

    def visit(node, baskets, partners):     # at first an item, with the earlier items of its baskets
        count[node] += change(baskets)      # how many of them arrive, less how many leave
        children = []
        for partner in partners:
            both = baskets & the partner's baskets
            if the join of node and partner is in the trie:
                children.append(that join, both)
            else:
                counter[node, partner] += change(both)
                if it has reached the threshold: propose it for promotion
        for child in children:
            visit(child, its baskets, the children before it)

A count can only rise when an arriving basket holds the itemset, so every candidate that has become frequent
is proposed here.

Written that way, most time would go to waiting for memory. So the kernel lists the visits of several items,
and goes down level by level. A node's *slot* is its place among its siblings.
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
from basketstream.itemsets.workspace import JOINS_AT_ONCE, Slide, Workspace
from basketstream.kernels.compiled import Array, inlined, int64, kernel, not_inlined, uint64
from basketstream.kernels.intrinsics import popcount, prefetch

END = 0  # of an item's chain of occurrences
# Baskets that have little in common make many pairs of partners that share none of them. So a visit takes no
# further basket once it has so many times the pairs that its baskets hold one by one.
MOST_WASTE = 4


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
    """Bring `counts`, which has one for each node, and the negative border up to date. Returns the joins met.

    Without `with_border` it counts only the nodes that can be antecedents, as negative rules need.
    Of two parts, one takes the items in even slots and one those in odd slots, each with all its
    descendants. So they never write to the same place.
    """
    _chain_occurrences(trie, index, work, arrived, left, with_border and part == 0)
    visits, partners, joins = int64(0), int64(0), 0
    for slot in range(trie.nodes[ROOT].child_count):
        occurrence = int64(work.slide.first_occurrence[slot])
        while occurrence != END and slot & (parts - 1) == part:
            occurrence, partners = _list_visit(trie, work, slot, occurrence, len(left), visits, partners)
            visits += 1
            if occurrence != END or partners >= JOINS_AT_ONCE:  # there is room to list each node just once
                joins += _descend(trie, work, counts, with_border, visits)
                visits, partners = int64(0), int64(0)
        _make_partner(work.slide, slot)
    return joins + _descend(trie, work, counts, with_border, visits)


@inlined
def _chain_occurrences(
    trie: Trie, index: IndexArrays, work: Workspace, arrived: Array, left: Array, proposes: bool
) -> None:
    """Chain each item's baskets together, those that leave first. Propose items that have become frequent."""
    slide, occurrence, min_count = work.slide, uint64(END + 1), trie.min_counts[1]
    for basket in range(len(left) + len(arrived) - 1, -1, -1):
        row = left[basket] if basket < len(left) else arrived[basket - len(left)]
        slide.start[basket] = slide.stop[basket] = occurrence
        for item in index.items[index.offsets[row] : index.offsets[row + 1]]:
            if trie.item_slot[item] != NO_SLOT:
                slot = uint64(trie.item_slot[item])
                slide.basket[occurrence], slide.next[occurrence] = basket, slide.first_occurrence[slot]
                slide.first_occurrence[slot] = occurrence
                occurrence += uint64(1)
            elif proposes and index.counts[item] >= min_count:
                propose(work, int64(ROOT), int64(item))


@inlined
def _make_partner(slide: Slide, slot: int) -> None:
    """After its own turn, an item is a partner of the later items in its baskets."""
    occurrence, slide.first_occurrence[slot] = slide.first_occurrence[slot], END
    while occurrence != END:
        basket = slide.basket[occurrence]
        slide.slots[slide.stop[basket]] = slot
        slide.stop[basket] += 1
        occurrence = slide.next[occurrence]


@inlined
def _list_visit(
    trie: Trie, work: Workspace, slot: int, occurrence: int, leaving: int, place: int, start: int
) -> tuple[int, int]:
    """List a visit to an item at `place`, and its partners from `start` on.

    Returns the first occurrence that it has not taken, and where its partners stop.
    """
    slide, slots, visit = work.slide, work.partner_slots, work.visits[place]
    node = child_of(trie, int64(ROOT), slot)
    first_counter, hash_mask = trie.nodes[node].first_counter, trie.nodes[node].hash_mask
    stop, bit, baskets, arriving, pairs = uint64(start), 1, 0, 0, 0
    while occurrence != END and bit != 0 and (int64(stop) - start) ** 2 <= MOST_WASTE * pairs:
        basket = slide.basket[uint64(occurrence)]
        partners = slide.slots[slide.start[basket] : slide.stop[basket]]
        for partner in partners:
            prefetch(trie.counters, first_counter + (partner & hash_mask))
            slots[stop] = partner  # written in any case, and kept only if it is new: that saves a branch
            stop += uint64(slide.baskets_with[partner] == 0)
            slide.baskets_with[partner] |= bit
        baskets, arriving = baskets | bit, arriving | bit * (basket >= leaving)
        occurrence, bit, pairs = int64(slide.next[uint64(occurrence)]), bit << 1, pairs + len(partners) ** 2
    for i in range(uint64(start), stop):
        work.partner_baskets[i], slide.baskets_with[slots[i]] = slide.baskets_with[slots[i]], 0
    visit.node, visit.baskets, visit.arriving, visit.start, visit.stop = node, baskets, arriving, start, stop
    return occurrence, int64(stop)


@not_inlined
def _descend(trie: Trie, work: Workspace, counts: Array, with_border: bool, stop: int) -> int:
    """Make the first `stop` visits, and all that follow from them. Returns the joins met."""
    start, joins, longest = int64(0), 0, trie.state[0].max_length - (not with_border)
    for length in range(1, longest + 1):  # this level's visits are `start` to `stop`; the next level's follow
        for visit in work.visits[start:stop]:
            counts[visit.node] += _change(visit.baskets, visit.arriving)
        if start == stop or length == longest:
            break
        if length > 1:
            _list_partners(trie, work, work.visits[start:stop])
        min_count, end = int64(trie.min_counts[length + 1]), stop
        while start < stop:
            unsettled = int64(0)
            while start < stop and unsettled < JOINS_AT_ONCE:
                unsettled = _count_joins(trie, work, start, with_border, min_count, unsettled)
                joins += work.visits[uint64(start)].stop - work.visits[uint64(start)].start
                start += 1
            end = _follow_joins(trie, work, unsettled, with_border, min_count, end)
        stop = end
    return joins


@inlined
def _list_partners(trie: Trie, work: Workspace, visits: Array) -> None:
    """Sort each run of siblings by node, and so by slot. A visit's partners are then those before it."""
    first = 0
    for unsorted in range(len(visits)):
        visit, place = visits[unsorted], unsorted
        node, baskets = visit.node, visit.baskets
        prefetch(trie.nodes, node)
        first = first if visit.parent == visits[uint64(first)].parent else unsorted
        visit.start, visit.stop = first, unsorted
        while (place > first) & (visits[uint64(max(place - 1, 0))].node > node):
            before = visits[uint64(place - 1)]
            visits[uint64(place)].node, visits[uint64(place)].baskets = before.node, before.baskets
            place -= 1
        visits[uint64(place)].node, visits[uint64(place)].baskets = node, baskets
    for place in range(len(visits)):
        record = trie.nodes[visits[place].node]
        prefetch(trie.counters, record.first_counter)
        work.partner_slots[place], work.partner_baskets[place] = record.slot, visits[place].baskets


@inlined
def _count_joins(
    trie: Trie, work: Workspace, place: int, with_border: bool, min_count: int, size: int
) -> int:
    """Count each of a visit's joins whose counter holds a count. For most, that is all there is to do.

    The others, with a link or at the threshold, are added to the `size` *unsettled* ones. Returns how many
    those then are.
    """
    counters, visit, unsettled = trie.counters, work.visits[uint64(place)], uint64(size)
    first_counter, hash_mask = trie.nodes[visit.node].first_counter, trie.nodes[visit.node].hash_mask
    baskets, arriving = visit.baskets, visit.arriving
    for partner in range(uint64(visit.start), uint64(visit.stop)):
        both = baskets & work.partner_baskets[partner]
        counter = uint64(first_counter + (work.partner_slots[partner] & hash_mask))
        value = counters[counter]
        counters[counter] = after = value + _change(both, arriving) * (with_border & (not is_link(value)))
        join = work.unsettled[unsettled]
        join.visit, join.partner, join.value = place, partner, value
        unsettled += uint64((both != 0) & (is_link(value) | (after >= min_count)))
    return int64(unsettled)


@inlined
def _follow_joins(trie: Trie, work: Workspace, size: int, with_border: bool, min_count: int, end: int) -> int:
    """Follow links, and propose joins at the threshold. Those in the trie become visits, from `end` on."""
    counters, place = trie.counters, uint64(end)
    for join in work.unsettled[:size]:
        visit, value = work.visits[join.visit], join.value
        both, record = visit.baskets & work.partner_baskets[join.partner], trie.nodes[visit.node]
        is_own = record.hash_mask == UNHASHED  # the counter is this candidate's alone, and not a bucket
        if not (is_own & is_link(value)):  # else it links straight to a node
            node, partner = int64(visit.node), int64(work.partner_slots[join.partner])
            change = _change(both, visit.arriving) * with_border
            if is_link(value):
                bucket = record.first_counter + (partner & record.hash_mask)
                counter, is_own = search_bucket(counters, bucket, partner)
                value = counters[uint64(counter)]
                counters[uint64(counter)] += change * (not is_link(value))
            if (value + change >= min_count) & (change > 0) & (not is_link(value)):
                if not is_own:
                    report_overflow(trie, work, node, partner)
                elif value < min_count:
                    propose(work, node, partner)
        new = work.visits[place]
        new.node, new.parent, new.baskets, new.arriving = target_of(value), join.visit, both, visit.arriving
        place += uint64(is_link(value))
    return int64(place)


@inlined
def _change(baskets: int, arriving: int) -> int:
    return 2 * popcount(baskets & arriving) - popcount(baskets)
