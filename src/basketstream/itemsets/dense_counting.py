"""Count a slide whose baskets each hold thousands of the trie's itemsets. The result is counting.py's.

This is Eclat on the slide alone. The items take turns, in the order of their slots. Each takes the baskets
that hold it, up to 64 at a time, so that any set of them is one word with a bit for each. An itemset is then
visited once for all of them:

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

That is three to five times as quick on long or dense baskets. On those of a supermarket, which have little in
common, it takes a fifth to three fifths longer.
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
from basketstream.itemsets.workspace import DenseSlide, Workspace
from basketstream.kernels.compiled import Array, inlined, int64, kernel, not_inlined, uint64
from basketstream.kernels.intrinsics import popcount, prefetch

END = 0  # of an item's chain of occurrences: a linked list of the slide's baskets that hold it
# Counting baskets together tries every pair of their partners, even a pair that is in none of them. So an
# item stops adding baskets to a word once those pairs are this many times the pairs within single baskets.
MOST_WASTE = 4


@kernel
def count_dense_baskets(
    trie: Trie,
    index: IndexArrays,
    work: Workspace,
    arrived: Array,
    left: Array,
    slide: DenseSlide,
    part: int,
    parts: int,
) -> int:
    """As `count_baskets` with the border, into the trie's own counts. `slide` is scratch space."""
    _chain_occurrences(trie, index, work, arrived, left, slide, part == 0)
    joins = 0
    for slot in range(trie.nodes[ROOT].child_count):
        occurrence, slide.first_occurrence[slot] = int64(slide.first_occurrence[slot]), END
        while occurrence != END and slot & (parts - 1) != part:  # the other part counts this item
            occurrence = _make_partner(slide, slot, occurrence)
        while occurrence != END:
            occurrence, arriving = _queue_item(trie, slide, slot, occurrence, len(left))
            joins += _visit_all(trie, work, slide, arriving)
    return joins


@inlined
def _chain_occurrences(
    trie: Trie,
    index: IndexArrays,
    work: Workspace,
    arrived: Array,
    left: Array,
    slide: DenseSlide,
    proposes: bool,
) -> None:
    """Chain each item's baskets together, those that leave first. Propose items that have become frequent."""
    occurrence = uint64(END + 1)
    for basket in range(len(left) + len(arrived) - 1, -1, -1):
        row = left[basket] if basket < len(left) else arrived[basket - len(left)]
        slide.start[basket] = slide.stop[basket] = occurrence
        for item in index.items[index.offsets[row] : index.offsets[row + 1]]:
            slot = trie.item_slot[item]
            if slot != NO_SLOT:
                slide.basket[occurrence], slide.next[occurrence] = basket, slide.first_occurrence[slot]
                slide.first_occurrence[slot] = occurrence
                occurrence += uint64(1)
            elif proposes and index.counts[item] >= trie.min_counts[1]:
                propose(work, int64(ROOT), int64(item))


@inlined
def _make_partner(slide: DenseSlide, slot: int, occurrence: int) -> int:
    """After its own turn, an item is a partner of the basket's later items. Returns its next occurrence."""
    basket = slide.basket[occurrence]
    slide.slots[slide.stop[basket]] = slot
    slide.stop[basket] += 1
    return int64(slide.next[occurrence])


@inlined
def _queue_item(trie: Trie, slide: DenseSlide, slot: int, occurrence: int, leaving: int) -> tuple[int, int]:
    """Begin the queue with an item in some of its baskets.

    `leaving` is how many baskets leave. They are numbered before those that arrive.
    Returns the first occurrence that it has not taken, and the bits that stand for arriving baskets.
    """
    distinct, bit, baskets, arriving, pairs = uint64(0), 1, 0, 0, 0
    while occurrence != END and bit != 0 and int64(distinct) ** 2 <= MOST_WASTE * pairs:
        basket = slide.basket[occurrence]
        partners = slide.slots[slide.start[basket] : slide.stop[basket]]
        for partner in partners:
            slide.partners[distinct].slot = partner  # kept only if it is new: that saves a branch
            distinct += uint64(slide.baskets_with[partner] == 0)
            slide.baskets_with[partner] |= bit
        baskets, arriving = baskets | bit, arriving | bit * (basket >= leaving)
        occurrence, bit, pairs = _make_partner(slide, slot, occurrence), bit << 1, pairs + len(partners) ** 2
    for partner in slide.partners[:distinct]:
        partner.baskets, slide.baskets_with[partner.slot] = slide.baskets_with[partner.slot], 0
    visit = slide.queue[0]
    visit.node, visit.length, visit.baskets = child_of(trie, int64(ROOT), slot), 1, baskets
    visit.start, visit.stop = 0, distinct
    return occurrence, arriving


@not_inlined
def _visit_all(trie: Trie, work: Workspace, slide: DenseSlide, arriving: int) -> int:
    """Visit each node in the queue, and queue its children in turn. Returns how many joins it looked at."""
    place, queued, joins, free = 0, 1, 0, int64(slide.queue[0].stop)
    while place < queued:
        visit = slide.queue[place]
        trie.counts[visit.node] += _change(visit.baskets, arriving)
        if visit.length < trie.state[0].max_length:
            joins += visit.stop - visit.start
            children = slide.partners[free : _count_joins(trie, work, slide, place, arriving, free)]
            if visit.length + 1 == trie.state[0].max_length:  # they have no joins, so they need not wait
                for child in children:
                    trie.counts[child.node] += _change(child.baskets, arriving)
            else:
                _sort_siblings(trie, children)
                for child in range(len(children)):
                    new = slide.queue[queued + child]
                    new.node, new.baskets = children[child].node, children[child].baskets
                    new.length, new.start, new.stop = visit.length + 1, free, free + child
                queued, free = queued + len(children), free + len(children)
        place += 1
    return joins


@inlined
def _count_joins(trie: Trie, work: Workspace, slide: DenseSlide, place: int, arriving: int, free: int) -> int:
    """Count a visit's joins. Those in the trie go to `partners`, from `free` on. Returns where they stop."""
    visit, counters, end = slide.queue[place], trie.counters, uint64(free)
    node, baskets, min_count = int64(visit.node), visit.baskets, trie.min_counts[visit.length + 1]
    first_counter, hash_mask = trie.nodes[node].first_counter, trie.nodes[node].hash_mask
    for partner in slide.partners[visit.start : visit.stop]:
        both, slot = baskets & partner.baskets, int64(partner.slot)
        counter, is_own = first_counter + (slot & hash_mask), hash_mask == UNHASHED
        if not is_own:
            counter, is_own = search_bucket(counters, counter, slot)
        value = counters[uint64(counter)]
        change = _change(both, arriving) * (not is_link(value))
        counters[uint64(counter)] = value + change
        if value + change >= min_count and change > 0:
            if not is_own:
                report_overflow(trie, work, node, slot)
            elif value < min_count:
                propose(work, node, slot)
        slide.partners[end].node, slide.partners[end].baskets = target_of(value), both
        end += uint64(is_link(value) & (both != 0))
    return int64(end)


@inlined
def _sort_siblings(trie: Trie, siblings: Array) -> None:
    """By node, and so by slot. Each one's partners are then those before it."""
    for unsorted in range(len(siblings)):
        node, baskets, place = siblings[unsorted].node, siblings[unsorted].baskets, unsorted
        prefetch(trie.nodes, node)
        while place > 0 and siblings[uint64(place - 1)].node > node:
            siblings[uint64(place)] = siblings[uint64(place - 1)]
            place -= 1
        siblings[place].node, siblings[place].baskets = node, baskets
    for sibling in siblings:
        sibling.slot = trie.nodes[sibling.node].slot
        prefetch(trie.counters, trie.nodes[sibling.node].first_counter)


@inlined
def _change(baskets: int, arriving: int) -> int:
    """How many of these baskets arrive, less how many leave."""
    return 2 * popcount(baskets & arriving) - popcount(baskets)
