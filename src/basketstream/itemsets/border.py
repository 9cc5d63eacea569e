"""The border: candidates that are not frequent. Each has its count, or an upper bound on it, in a cell.

A node has a row of cells, one for each partner. Most candidates are far too rare to deserve a cell, so
a sparse row is *folded*: partners share cells, each holding the sum of their counts (the hash filter of
Park, Chen and Yu). A candidate that comes near the threshold is taken out of the sum, and gets an entry
chained to the shared cell.

A negative cell is a pointer. In a candidate's own cell it is ~node: the candidate has become frequent.
In a shared cell it is ~entry.
"""

from basketstream.itemsets.trie import Trie, claim_cells
from basketstream.kernels.compiled import Array, int64, step, uint64

UNFOLDED = -1
PARTNER, OWN, REST = range(3)  # the cells of an entry; REST goes on as the shared cell
SPREAD = 8  # a shared cell starts out at about this share of the threshold, inverted


@step
def locate(cells: Array, row: int, fold: int, partner: int) -> tuple[int, bool]:
    """The cell that counts a candidate, and whether it is the candidate's own."""
    cell = row + (partner & fold)
    return (cell, True) if fold == UNFOLDED else follow_chain(cells, cell, partner)


@step
def follow_chain(cells: Array, cell: int, partner: int) -> tuple[int, bool]:
    """The same, from a shared cell."""
    while cells[uint64(cell)] < 0:
        entry = ~cells[uint64(cell)]
        if cells[uint64(entry + PARTNER)] == partner:
            return entry + OWN, True
        cell = entry + REST
    return cell, False


@step
def cell_of(trie: Trie, node: int, partner: int) -> tuple[int, bool]:
    return locate(trie.cells, int64(trie.nodes[node].row), int64(trie.nodes[node].fold), partner)


@step
def separate(cells: Array, state: Array, shared: int, partner: int, count: int) -> int:
    """Give a candidate a cell of its own, and return it. Its count must not be in the shared cell."""
    entry = claim_cells(cells, state, REST + 1)
    cells[entry + PARTNER], cells[entry + OWN], cells[entry + REST] = partner, count, cells[shared]
    cells[shared] = ~entry
    return entry + OWN


@step
def lay_row(trie: Trie, node: int, partners: Array, tally: Array) -> None:
    """Write a new row, given the count in `tally` of each partner that occurs with the node."""
    threshold, record, cells = trie.state[0].threshold, trie.nodes[node], trie.cells
    load = 0
    for partner in partners:
        load += min(tally[partner], threshold)
    width = 16
    while width * max(threshold - 1, 1) < SPREAD * load:
        width *= 2
    width, fold = (int64(record.slot), UNFOLDED) if record.slot <= 2 * width else (width, width - 1)
    row = claim_cells(cells, trie.state, width)
    record.row, record.fold, record.alarms = row, fold, 0
    for cell in range(row, row + width):
        cells[uint64(cell)] = 0
    for partner in partners:
        cell, own = locate(cells, row, fold, int64(partner))
        if own or cells[cell] + tally[partner] < threshold - threshold // 4:
            cells[cell] += tally[partner]
        else:
            separate(cells, trie.state, cell, int64(partner), int64(tally[partner]))


@step
def point_to(trie: Trie, child: int) -> None:
    """Make a frequent itemset's cell point to its node."""
    partner = int64(trie.nodes[child].partner)
    cell, own = cell_of(trie, int64(trie.nodes[child].parent), partner)
    if not own:
        trie.cells[cell] -= trie.counts[child]
        cell = separate(trie.cells, trie.state, cell, partner, int64(trie.counts[child]))
    trie.cells[cell] = ~child
