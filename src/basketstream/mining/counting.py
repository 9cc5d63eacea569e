"""Count baskets in or out: walk each down the trie, and touch every join inside it.

An itemset's count can only rise when an arriving basket holds it. So a candidate that has become frequent
is always seen here, with its cell at the threshold. It is noted as a *suspect*, for candidates.py.
"""

from basketstream.mining.border import locate
from basketstream.mining.compiled import Array, Full, int64, kernel, step, uint64
from basketstream.mining.shelves import Shelves
from basketstream.mining.trie import NO_SLOT, ROOT, Trie
from basketstream.mining.workspace import Workspace

WHOLE_ROW = -1  # in place of a partner: the row has raised so many alarms that it is best counted afresh


@kernel
def count_baskets(
    trie: Trie, shelves: Shelves, work: Workspace, rows: Array, count: Array, change: int, border_change: int
) -> None:
    """Add `change` to `count` for each node in each basket, and `border_change` to each candidate's cell."""
    cells, visits, frames = trie.cells, work.visits, work.frames
    threshold, max_length = trie.state[0].threshold, trie.state[0].max_length
    for basket in rows:
        # A frame lists, by slot, the children of one node that are in the basket.
        end = 0
        for item in shelves.items[shelves.offsets[basket] : shelves.offsets[basket + 1]]:
            if trie.item_slot[item] != NO_SLOT:
                node = cells[trie.nodes[ROOT].children + trie.item_slot[item]]
                count[node] += change
                end = _insert(visits, int64(0), end, int64(trie.item_slot[item]), int64(node))
        frames[0].start, frames[0].next, frames[0].size = 0, 1, end
        depth = 0 if max_length > 1 else -1
        while depth >= 0:
            frame = frames[depth]
            if frame.next >= frame.size:
                depth -= 1
                continue
            partners = visits[frame.start : frame.start + frame.next]
            node = visits[frame.start + frame.next].node
            frame.next += 1
            row, fold = int64(trie.nodes[node].row), int64(trie.nodes[node].fold)
            start = end = frame.start + frame.size
            goes_deeper = depth + 2 < max_length
            for i in range(len(partners)):
                cell, own = locate(cells, row, fold, int64(partners[i].slot))
                value = cells[uint64(cell)]
                if value < 0:
                    child = uint64(~value)
                    count[child] += change
                    if goes_deeper:
                        end = _insert(visits, start, end, int64(trie.nodes[child].slot), int64(child))
                else:
                    cells[uint64(cell)] = value + border_change
                    if value + 1 >= threshold and border_change > 0:
                        _raise_alarm(
                            trie.nodes, trie.state, work.suspects, node, partners[i].slot, own, value
                        )
            if end - start > 1:
                depth += 1
                frames[depth].start, frames[depth].next, frames[depth].size = start, 1, end - start


@step
def _insert(visits: Array, start: int, end: int, slot: int, node: int) -> int:
    place = end
    while place > start and visits[uint64(place - 1)].slot > slot:
        visits[uint64(place)] = visits[uint64(place - 1)]
        place -= 1
    visits[uint64(place)].slot, visits[uint64(place)].node = slot, node
    return end + 1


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
    suspect(state, suspects, int64(node), int64(partner))


@step
def suspect(state: Array, suspects: Array, node: int, partner: int) -> None:
    if state[0].suspects == len(suspects):
        raise Full
    suspects[state[0].suspects].node, suspects[state[0].suspects].partner = node, partner
    state[0].suspects += 1
