"""Scratch arrays for the kernels. All the models of a thread share one set."""

import threading
from operator import le
from typing import NamedTuple, Self

import numpy as np

from basketstream.mining.compiled import Array
from basketstream.mining.intrinsics import LANES
from basketstream.mining.shelves import Shelves
from basketstream.mining.trie import LONGEST, NO_SLOT

BASKETS_AT_ONCE, PAIRS_AT_ONCE = 32, 2048  # see counting.py
FRAME = np.dtype([(name, np.int64) for name in ("node", "start", "next", "words")])


class Workspace(NamedTuple):
    rows: Array  # the baskets that hold an itemset
    pair_partner: Array  # each partner in each of those baskets...
    pair_basket: Array  # ...and which basket, or which visit
    pair_cell: Array
    partners: Array  # the distinct ones
    tally: Array  # for each partner; all zero between uses
    sibling_slot: Array  # for each item; all NO_SLOT between uses
    itemset: Array
    bitmaps: Array
    visit_node: Array
    visit_family: Array
    visit_slot: Array
    frames: Array  # the explicit stack of a depth-first walk
    suspects: Array  # each a node and a partner
    noted: Array  # one number: how many suspects there are


class _Scratch(threading.local):
    """`with scratch(shelves) as work` lends this thread's workspace."""

    work: Workspace
    sizes = (-1, 0, 0, 0)

    def __call__(self, shelves: Shelves, nodes: int = 0) -> Self:
        """`nodes` is the room of the trie, if baskets are to be counted."""
        needed = len(shelves.alive), len(shelves.items), len(shelves.counts), nodes
        if not all(map(le, needed, self.sizes)):
            rows, entries, items, nodes = map(max, needed, self.sizes)
            self.work, self.sizes = _workspace(rows, entries, items, nodes), (rows, entries, items, nodes)
        return self

    def __enter__(self) -> Workspace:
        return self.work

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            del self.work, self.sizes  # `tally`, `sibling_slot` and `noted` may not be clean


scratch = _Scratch()


def _workspace(rows: int, entries: int, items: int, nodes: int) -> Workspace:
    pairs = entries + PAIRS_AT_ONCE + 4 * LANES
    visits = BASKETS_AT_ONCE * nodes + pairs
    # These are worst cases. The system backs only the part that is used with memory.
    return Workspace(
        rows=np.empty(rows + 1, np.uint32),
        pair_partner=np.empty(pairs, np.uint32),
        pair_basket=np.empty(pairs, np.uint32),
        pair_cell=np.empty(pairs, np.uint32),
        partners=np.empty(items + 1, np.uint32),
        tally=np.zeros(items, np.int32),
        sibling_slot=np.full(items, NO_SLOT, np.int32),
        itemset=np.empty(LONGEST + 1, np.uint32),
        bitmaps=np.empty(LONGEST * (entries // 64 + items), np.int64),
        visit_node=np.empty(visits, np.uint32),
        visit_family=np.empty(visits, np.int32),
        visit_slot=np.empty(visits, np.int32),
        frames=np.empty(LONGEST + 1, FRAME),
        suspects=np.empty((entries + 2**16, 2), np.int32),
        noted=np.zeros(1, np.int64),
    )
