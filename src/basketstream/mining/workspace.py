"""Scratch arrays for the kernels. All the models of a thread share one set."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from operator import le
from typing import NamedTuple

import numpy as np

from basketstream.mining.compiled import Array
from basketstream.mining.shelves import Shelves
from basketstream.mining.trie import LONGEST, NO_SLOT

BASKETS_AT_ONCE, PAIRS_AT_ONCE, STRIDE = 32, 2048, 8  # see counting.py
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


class _Kept(threading.local):
    work: Workspace | None = None
    sizes = (0, 0, 0, 0)


_kept = _Kept()


@contextmanager
def scratch(shelves: Shelves, nodes: int = 0) -> Iterator[Workspace]:
    """This thread's workspace. `nodes` is the room of the trie, if baskets are to be counted."""
    try:
        yield _large_enough(shelves, nodes)
    except BaseException:
        _kept.work = None  # `tally`, `sibling_slot` and `noted` may not be clean
        raise


def _large_enough(shelves: Shelves, nodes: int) -> Workspace:
    needed = len(shelves.alive), len(shelves.items), len(shelves.counts), nodes
    if _kept.work and all(map(le, needed, _kept.sizes)):
        return _kept.work
    rows, entries, items, nodes = map(max, needed, _kept.sizes)
    pairs, visits = entries + PAIRS_AT_ONCE + 8 * STRIDE, BASKETS_AT_ONCE * nodes + STRIDE
    # These are worst cases. The system backs only the part that is used with memory.
    _kept.work = Workspace(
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
    _kept.sizes = rows, entries, items, nodes
    return _kept.work
