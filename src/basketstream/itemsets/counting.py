"""Count baskets in or out: walk each down the trie, and touch every join inside it.

An itemset's count can only rise when an arriving basket holds it. So a candidate that has become frequent
is always seen here, with its cell at the threshold. It is noted as a *suspect*, for candidates.py: a node and
its partner, or ROOT and an item.

The walk goes level by level, for a few baskets at once. A *visit* is a node that lies in a basket. Siblings
stand together, in slot order, so a visit's partners are the visits just before it. Each level is a few long,
flat loops, because short loops and waiting for memory would otherwise take most of the time.
"""

import numpy as np

from basketstream.index.shelves import Shelves
from basketstream.itemsets.border import UNFOLDED, follow_chain
from basketstream.itemsets.trie import NO_SLOT, ROOT, Trie, child_of
from basketstream.itemsets.workspace import BASKETS_AT_ONCE, PAIRS_AT_ONCE, Workspace, scratch
from basketstream.kernels.compiled import Array, Full, int64, kernel, step, uint64
from basketstream.kernels.cores import in_parts
from basketstream.kernels.intrinsics import AHEAD, LANES, copy_lanes, prefetch

OWN_CELL = -(2**31)  # added to a partner whose cell is known to be its own
WHOLE_ROW = -1  # in place of a partner: the row has raised so many alarms that it is best counted afresh


def count_slide(
    trie: Trie, shelves: Shelves, arrived: Array, left: Array, expected_joins: float
) -> tuple[int, Array]:
    """Returns the number of joins that it touched, and the suspects."""

    def count_part(part: int, parts: int) -> tuple[int, Array]:
        with scratch(shelves, len(trie.nodes)) as work:
            joins = count_baskets(trie, shelves, work, arrived, left, trie.counts, True, part, parts)
            return joins, work.take_suspects()

    (joins, suspects), *others = in_parts(expected_joins, count_part)
    for more_joins, more_suspects in others:
        joins, suspects = joins + more_joins, np.concatenate([suspects, more_suspects])
    return joins, suspects


@kernel
def count_baskets(
    trie: Trie,
    shelves: Shelves,
    work: Workspace,
    arrived: Array,
    left: Array,
    counts: Array,
    with_border: bool,
    part: int,
    parts: int,
) -> int:
    """Bring `counts`, which has one for each node, up to date, and each candidate's cell.

    Without `with_border` it counts only the nodes that can be antecedents, as negative rules need.
    Of two parts, each takes the branches under every other item, so they never write to the same place.
    """
    joins, longest = 0, trie.state[0].max_length - (not with_border)
    for change in range(-1, 2, 2):
        rows = arrived if change > 0 else left
        for start in range(0, len(rows), BASKETS_AT_ONCE):
            baskets = rows[start : start + BASKETS_AT_ONCE]
            notes_items = with_border and change > 0 and part == 0
            head, end = int64(0), _visit_items(trie, shelves, work, baskets, notes_items)
            for length in range(1, longest + 1):
                for node in work.visit_node[head : end if length > 1 or part == 0 else head]:
                    counts[node] += change
                if head == end or length == longest:
                    break
                _line_up(trie, work, head, end)
                tail = end
                while head < end:
                    head, pairs = _pair_up(trie, work, head, end, part, parts - 1 if length == 1 else 0)
                    tail = _count_pairs(trie, work, pairs, tail, change * with_border)
                    joins += pairs
                end = tail
    return joins


@step
def _visit_items(trie: Trie, shelves: Shelves, work: Workspace, rows: Array, notes_items: bool) -> int:
    nodes, size, threshold = work.visit_node, uint64(0), trie.state[0].threshold
    for basket in range(len(rows)):
        for item in shelves.items[shelves.offsets[rows[basket]] : shelves.offsets[rows[basket] + 1]]:
            nodes[size], work.visit_family[size] = trie.item_slot[item], basket
            size += uint64(trie.item_slot[item] != NO_SLOT)
            if notes_items and shelves.counts[item] * (trie.item_slot[item] == NO_SLOT) >= threshold:
                suspect(work.noted, work.suspects, int64(ROOT), int64(item))
    for visit in range(int64(size)):
        nodes[visit] = child_of(trie, int64(ROOT), int64(nodes[visit]))
    return int64(size)


@step
def _line_up(trie: Trie, work: Workspace, start: int, stop: int) -> None:
    """Sort siblings by node, which is also by slot. Each one's `family` becomes the place of the first."""
    visited, family, first, current = work.visit_node, work.visit_family, start, -1
    for visit in range(start, stop):
        node, place = visited[uint64(visit)], visit
        prefetch(trie.nodes, node)
        first = first if family[uint64(visit)] == current else visit
        current, family[uint64(visit)] = family[uint64(visit)], first
        while (place - first) * (visited[uint64(max(place - 1, 0))] > node):
            visited[uint64(place)] = visited[uint64(place - 1)]
            place -= 1
        visited[uint64(place)] = node
    for visit in range(start, stop):
        work.visit_slot[uint64(visit)] = trie.nodes[visited[uint64(visit)]].slot


@step
def _pair_up(trie: Trie, work: Workspace, visit: int, stop: int, part: int, split: int) -> tuple[int, int]:
    """List some visits' joins. Returns the next visit, and how many joins there are."""
    pairs = int64(0)
    while visit < stop and pairs < PAIRS_AT_ONCE:
        node, first = trie.nodes[work.visit_node[uint64(visit)]], int64(work.visit_family[uint64(visit)])
        row, fold, own = node.row, node.fold, OWN_CELL * (node.fold == UNFOLDED)
        partners, done = (visit - first) * ((node.slot ^ part) & split == 0), 0
        while True:  # what lies beyond the last partner is written over by the next visit
            copy_lanes(work.pair_cell, pairs + done, work.visit_slot, first + done, fold, row)
            copy_lanes(work.pair_partner, pairs + done, work.visit_slot, first + done, -1, own)
            copy_lanes(work.pair_basket, pairs + done, work.visit_slot, first + done, 0, visit)
            done += LANES
            if done >= partners:
                break
        pairs += partners
        visit += 1
    return visit, pairs


@step
def _count_pairs(trie: Trie, work: Workspace, pairs: int, tail: int, change: int) -> int:
    """Count the joins that are not frequent. Those that are become visits, from `tail` on."""
    cells, threshold = trie.cells, trie.state[0].threshold
    alarm = threshold - 1 if change > 0 else NO_SLOT
    # Most cells only need counting. A pointer, which is huge when unsigned, or an alarm is set aside.
    nodes, families, aside = work.visit_node, work.visit_family, uint64(tail)
    for pair in range(pairs):
        prefetch(cells, work.pair_cell[uint64(pair + 4 * AHEAD)])
        cell = work.pair_cell[pair]
        value = cells[cell]
        cells[cell] = value + (change & ~(value >> 31))
        nodes[aside], families[aside] = value, pair
        aside += uint64(np.uint32(value) >= np.uint32(alarm))

    size = uint64(tail)
    for place in range(uint64(tail), aside):
        value, pair = np.int32(nodes[place]), uint64(families[place])
        partner, visit = int64(np.int32(work.pair_partner[pair])), work.pair_basket[pair]
        if value & partner >= 0:  # anything but a node in a cell that is known to be its own
            own = partner < 0
            if value < 0:
                cell, own = follow_chain(cells, int64(work.pair_cell[pair]), partner)
                value = cells[cell]
                cells[cell] += change * (value >= 0)
            if value >= alarm and not (own and value >= threshold):  # or it has been noted already
                node = int64(nodes[visit])
                _raise_alarm(trie.nodes, work.noted, work.suspects, node, partner & ~OWN_CELL, own)
        nodes[size], families[size] = ~value, visit
        size += uint64(value < 0)
    return int64(size)


@step
def _raise_alarm(nodes: Array, noted: Array, suspects: Array, node: int, partner: int, own: bool) -> None:
    if not own:
        nodes[node].alarms += 1
        patience = 8 + nodes[node].fold // 16
        if nodes[node].alarms > patience:
            return
        if nodes[node].alarms == patience:
            partner = WHOLE_ROW
    suspect(noted, suspects, node, partner)


@step
def suspect(noted: Array, suspects: Array, node: int, partner: int) -> None:
    if noted[0] == len(suspects):
        raise Full
    suspects[noted[0], 0], suspects[noted[0], 1] = node, partner
    noted[0] += 1
