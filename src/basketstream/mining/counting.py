"""Count baskets in or out: walk each down the trie, and touch every join inside it.

An itemset's count can only rise when an arriving basket holds it. So a candidate that has become frequent
is always seen here, with its cell at the threshold. It is noted as a *suspect*, for candidates.py.

The walk is breadth first, over a queue of *visits*: nodes that lie in a basket. Siblings stand together in
the queue, in slot order, so a visit's partners are the ones just before it. Knowing the visits to come
lets the walk fetch their memory early; waiting for memory is otherwise most of its time.
"""

from basketstream.mining.border import locate
from basketstream.mining.compiled import Array, Full, int64, kernel, step, uint64
from basketstream.mining.intrinsics import AHEAD, prefetch
from basketstream.mining.shelves import Shelves
from basketstream.mining.trie import NO_SLOT, ROOT, Trie
from basketstream.mining.workspace import BASKETS_AT_ONCE, Workspace

WHOLE_ROW = -1  # in place of a partner: the row has raised so many alarms that it is best counted afresh
CACHE_LINE = 16  # cells


@kernel
def count_baskets(
    trie: Trie, shelves: Shelves, work: Workspace, rows: Array, counts: Array, change: int, border_change: int
) -> None:
    """Add `change` to `counts` for each node in each basket, and `border_change` to each candidate's cell."""
    visits, found = work.visits, work.partners
    for start in range(0, len(rows), BASKETS_AT_ONCE):
        head = tail = int64(0)
        for row in rows[start : start + BASKETS_AT_ONCE]:
            size = int64(0)
            for item in shelves.items[shelves.offsets[row] : shelves.offsets[row + 1]]:
                found[uint64(size)] = trie.item_slot[item]
                size += trie.item_slot[item] != NO_SLOT
            for i in range(size):
                found[i] = trie.cells[trie.nodes[ROOT].children + found[i]]
                counts[found[i]] += change
            tail = _enqueue(visits, trie.nodes, tail, found, size)

        for length in range(1, trie.state[0].max_length):
            end = tail
            for visit in range(head, end):
                for early in range(visit + AHEAD * (visit > head), min(visit + AHEAD + 1, end)):
                    _prepare(visits, trie.nodes, trie.cells, early)
                size = _join(
                    visits, trie.nodes, trie.cells, trie.state, work.suspects, visit, found, border_change
                )
                for child in found[:size]:
                    counts[child] += change
                if length + 1 < trie.state[0].max_length:
                    tail = _enqueue(visits, trie.nodes, tail, found, size)
            head = end


@step
def _enqueue(visits: Array, nodes: Array, tail: int, siblings: Array, size: int) -> int:
    if size < 2:
        return tail
    for i in range(size):
        prefetch(nodes, siblings[i])
        place = tail + i  # among siblings, the order of the nodes is the order of their slots
        while place > tail and visits[uint64(place - 1)].node > siblings[i]:
            visits[uint64(place)].node = visits[uint64(place - 1)].node
            place -= 1
        visits[uint64(place)].node, visits[uint64(tail + i)].first = siblings[i], tail
    return tail + size


@step
def _prepare(visits: Array, nodes: Array, cells: Array, visit: int) -> None:
    node = nodes[visits[uint64(visit)].node]
    visits[uint64(visit)].slot = node.slot
    if node.slot <= 2 * CACHE_LINE:
        prefetch(cells, node.row)
        prefetch(cells, node.row + CACHE_LINE)
        return
    for partner in range(visits[uint64(visit)].first, visit):
        prefetch(cells, node.row + (visits[uint64(partner)].slot & node.fold))


@step
def _join(
    visits: Array,
    nodes: Array,
    cells: Array,
    state: Array,
    suspects: Array,
    visit: int,
    found: Array,
    change: int,
) -> int:
    """Count a visit's joins that are not frequent. Write those that are into `found`, and say how many."""
    node, size = visits[uint64(visit)].node, int64(0)
    row, fold = int64(nodes[node].row), int64(nodes[node].fold)
    alarm = state[0].threshold if change > 0 else NO_SLOT
    for other in range(visits[uint64(visit)].first, visit):
        partner = int64(visits[uint64(other)].slot)
        cell, own = locate(cells, row, fold, partner)
        value = cells[uint64(cell)]
        found[uint64(size)] = ~value
        size += value < 0
        cells[uint64(cell)] = value + change * (value >= 0)
        if value + 1 >= alarm:
            _raise_alarm(nodes, state, suspects, int64(node), partner, own, value)
    return size


@step
def _raise_alarm(
    nodes: Array, state: Array, suspects: Array, node: int, partner: int, own: bool, was: int
) -> None:
    if own:
        if was >= state[0].threshold:
            return  # already noted
    else:
        nodes[node].alarms += 1
        patience = 8 + nodes[node].fold // 16
        if nodes[node].alarms > patience:
            return
        if nodes[node].alarms == patience:
            partner = WHOLE_ROW
    suspect(state, suspects, node, partner)


@step
def suspect(state: Array, suspects: Array, node: int, partner: int) -> None:
    if state[0].suspects == len(suspects):
        raise Full
    suspects[state[0].suspects].node, suspects[state[0].suspects].partner = node, partner
    state[0].suspects += 1
