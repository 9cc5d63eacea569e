"""Eclat, for a new branch: count the joins of a newly frequent itemset in just the baskets that hold it.

Those that are frequent become its children, and are expanded in turn, depth first, on bitmaps over the
same baskets. Mining from scratch is nothing more than this, for each frequent item.
"""

from basketstream.index.arrays import IndexArrays, prefetch_rows
from basketstream.index.lookup import find_rows, has_own_bitmap
from basketstream.itemsets.negative_border import link_to_node, write_counters
from basketstream.itemsets.trie import (
    NO_SLOT,
    ROOT,
    Trie,
    add_node,
    child_of,
    length_of,
    members_of,
    min_count_of_joins,
    partner_item,
)
from basketstream.itemsets.workspace import Workspace
from basketstream.kernels.compiled import Array, Full, inlined, int64, not_inlined, uint64
from basketstream.kernels.intrinsics import popcount


@not_inlined
def expand(trie: Trie, index: IndexArrays, work: Workspace, node: int, rows_sorted: bool) -> None:
    if length_of(trie, node) == trie.state[0].max_length:
        return
    baskets, pairs, distinct = tally_joins(trie, index, work, node, rows_sorted)
    if not _add_children(trie, work, node, distinct):
        return

    # Word w of child c's bitmap lies at w * children + c, so that one child meets all others in one sweep.
    children, words = trie.nodes[node].child_count, (baskets + 63) // 64
    if children * words > len(work.bitmaps):
        raise Full
    for i in range(children * words):
        work.bitmaps[i] = 0
    for slot in range(children):
        work.tally[work.partners[slot]] = slot + 1
    for pair in range(pairs):
        column = work.tally[work.pair_partner[pair]]
        if column:
            basket = int64(work.pair_basket[pair])
            work.bitmaps[uint64((basket >> 6) * children + column - 1)] |= 1 << (basket & 63)
    for slot in range(children):
        work.tally[work.partners[slot]] = 0
    _descend(trie, work, node, words)


@not_inlined
def tally_joins(
    trie: Trie, index: IndexArrays, work: Workspace, node: int, rows_sorted: bool
) -> tuple[int, int, int]:
    """Count each partner in the node's baskets. Returns how many baskets, pairs and partners there are."""
    if trie.nodes[node].slot == 0:
        return 0, 0, 0
    rows = work.rows[: find_rows(index, members_of(trie, node), work.rows)]
    if _bitmaps_are_quicker(trie, index, node, rows):
        pairs = _pairs_from_bitmaps(trie, index, work, node, rows)
    else:
        pairs = _pairs_from_rows(trie, index, work, node, rows, rows_sorted)
    distinct = uint64(0)
    for partner in work.pair_partner[:pairs]:
        work.partners[distinct] = partner
        distinct += uint64(work.tally[partner] == 0)
        work.tally[partner] += 1
    return len(rows), pairs, int64(distinct)


@inlined
def _bitmaps_are_quicker(trie: Trie, index: IndexArrays, node: int, rows: Array) -> bool:
    """They are if each partner has one, and there are fewer partners than a row has items."""
    partners, entries = trie.nodes[node].slot, 0
    if trie.nodes[node].parent == ROOT:
        return False
    for partner in range(partners):
        if not has_own_bitmap(index, partner_item(trie, node, partner)):
            return False
    for row in rows:
        entries += index.offsets[row + 1] - index.offsets[row]
    return bool(partners * len(rows) < entries)


@inlined
def _pairs_from_bitmaps(trie: Trie, index: IndexArrays, work: Workspace, node: int, rows: Array) -> int:
    pairs = uint64(0)
    for partner in range(trie.nodes[node].slot):
        bitmap = index.bitmaps[partner_item(trie, node, partner)]
        for basket in range(len(rows)):
            work.pair_partner[pairs], work.pair_basket[pairs] = partner, basket
            pairs += uint64(bitmap[rows[basket] >> 6] >> int64(rows[basket] & 63) & 1)
    return int64(pairs)


@not_inlined
def _pairs_from_rows(
    trie: Trie, index: IndexArrays, work: Workspace, node: int, rows: Array, rows_sorted: bool
) -> int:
    own_slot, is_item, pairs = trie.nodes[node].slot, trie.nodes[node].parent == ROOT, uint64(0)
    slots = trie.item_slot if is_item else work.sibling_slot
    for partner in range(0 if is_item else own_slot):
        slots[partner_item(trie, node, partner)] = partner
    for basket in range(len(rows)):
        prefetch_rows(index, rows, basket)
        row = rows[basket]
        for item in index.items[index.offsets[row] : index.offsets[row + 1]]:
            if rows_sorted and item == own_slot:
                break
            slot = slots[item]
            work.pair_partner[pairs], work.pair_basket[pairs] = slot, basket
            pairs += uint64(slot < own_slot)
    for partner in range(0 if is_item else own_slot):
        slots[partner_item(trie, node, partner)] = NO_SLOT
    return int64(pairs)


@inlined
def _add_children(trie: Trie, work: Workspace, node: int, distinct: int) -> bool:
    """Turn the tally into children, whose partners it leaves in `work.partners`. Can they join in turn?"""
    state, partners, tally = trie.state[0], work.partners, work.tally
    if state.has_border:
        write_counters(trie, node, partners[:distinct], tally)
    children, min_count = 0, min_count_of_joins(trie, node)
    for partner in partners[:distinct]:
        if tally[partner] < min_count:
            tally[partner] = 0
            continue
        place = children  # in the partners' order, which is the most frequent first
        while place > 0 and partners[place - 1] > partner:
            partners[place] = partners[place - 1]
            place -= 1
        partners[place] = partner
        children += 1
    for partner in partners[:children]:
        item = partner_item(trie, node, int64(partner))
        child = add_node(trie, node, int64(partner), item, int64(tally[partner]))
        tally[partner] = 0
        if state.has_border:
            link_to_node(trie, child)
    return children > 1 and length_of(trie, node) + 1 < state.max_length


@inlined
def _descend(trie: Trie, work: Workspace, top: int, words: int) -> None:
    bitmaps, tally, frames = work.bitmaps, work.tally, work.frames
    frames[0].node, frames[0].start, frames[0].words, frames[0].next = top, 0, words, 1
    depth = 0
    while depth >= 0:
        frame = frames[depth]
        family, slot = trie.nodes[frame.node], frame.next
        if slot == family.child_count:
            depth -= 1
            continue
        frame.next += 1
        node, end = child_of(trie, frame.node, slot), frame.start + frame.words * family.child_count

        for start in range(frame.start, end, family.child_count):
            word = bitmaps[start + slot]
            if word:
                others = bitmaps[start : start + slot]
                for partner in range(len(others)):
                    tally[partner] += popcount(word & others[partner])
        distinct = 0
        for partner in range(slot):
            work.partners[distinct] = partner
            distinct += tally[partner] > 0
        if not _add_children(trie, work, node, distinct):
            continue

        children, kept = trie.nodes[node].child_count, 0
        if end + children * frame.words > len(bitmaps):
            raise Full
        for start in range(frame.start, end, family.child_count):
            word = bitmaps[start + slot]
            if word:  # words without the node are dropped
                for child in range(children):
                    bitmaps[end + kept * children + child] = word & bitmaps[start + work.partners[child]]
                kept += 1
        depth += 1
        frames[depth].node, frames[depth].start, frames[depth].words, frames[depth].next = node, end, kept, 1
