"""Scratch arrays for the kernels. All the models of a thread share one set."""

import threading
from typing import NamedTuple

import numpy as np

from basketstream.mining.compiled import Array
from basketstream.mining.shelves import Shelves
from basketstream.mining.trie import LONGEST, NO_SLOT

BASKETS_AT_ONCE = 16
VISIT = np.dtype([("node", np.uint32), ("slot", np.int32), ("first", np.int32)])  # `first` of its siblings
SUSPECT = np.dtype([("node", np.int32), ("partner", np.int32)])
FRAME = np.dtype([(name, np.int64) for name in ("node", "start", "next", "words")])


class Workspace(NamedTuple):
    rows: Array  # the baskets that hold an itemset
    pair_partner: Array  # each partner in each of those baskets...
    pair_basket: Array  # ...and which basket
    partners: Array  # the distinct ones
    tally: Array  # for each partner; all zero between uses
    sibling_slot: Array  # for each item; all NO_SLOT between uses
    itemset: Array
    bitmaps: Array
    visits: Array
    frames: Array  # the explicit stack of a depth-first walk
    suspects: Array


_local = threading.local()


def workspace_for(shelves: Shelves, nodes: int = 0) -> Workspace:
    """`nodes` is the room of the trie, if baskets are to be counted."""
    rows, entries, items = len(shelves.alive), len(shelves.items), len(shelves.counts)
    visits = BASKETS_AT_ONCE * nodes
    work: Workspace | None = getattr(_local, "work", None)
    if work:
        had = len(work.rows), len(work.pair_partner), len(work.tally), len(work.visits)
        if rows < had[0] and entries < had[1] and items < had[2] and visits <= had[3]:
            return work
        rows, entries, items, visits = map(max, (rows, entries, items, visits), had)
    # These are worst cases. The system backs only the part that is used with memory.
    _local.work = work = Workspace(
        rows=np.empty(rows + 1, np.uint32),
        pair_partner=np.empty(entries + 1, np.uint32),
        pair_basket=np.empty(entries + 1, np.uint32),
        partners=np.empty(items + 1, np.uint32),
        tally=np.zeros(items + 1, np.int32),
        sibling_slot=np.full(items + 1, NO_SLOT, np.int32),
        itemset=np.empty(LONGEST + 1, np.uint32),
        bitmaps=np.empty(LONGEST * (entries // 64 + items), np.int64),
        visits=np.empty(visits, VISIT),
        frames=np.empty(LONGEST + 1, FRAME),
        suspects=np.empty(entries + 2**16, SUSPECT),
    )
    return work


def discard_workspace() -> None:
    """After a kernel has raised, `tally` and `sibling_slot` may not be clean."""
    _local.work = None
