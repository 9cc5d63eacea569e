"""Scratch arrays for the kernels. All the models of a thread share one set."""

import threading
from typing import NamedTuple

import numpy as np

from basketstream.mining.compiled import Array
from basketstream.mining.shelves import Shelves
from basketstream.mining.trie import LONGEST, NO_SLOT

VISIT = np.dtype([("slot", np.int32), ("node", np.int32)])
SUSPECT = np.dtype([("node", np.int32), ("partner", np.int32)])
FRAME = np.dtype([(name, np.int64) for name in ("node", "start", "size", "next", "words")])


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


def workspace_for(shelves: Shelves) -> Workspace:
    rows, entries, items = len(shelves.alive), len(shelves.items), len(shelves.counts)
    work: Workspace | None = getattr(_local, "work", None)
    if work:
        had = len(work.rows), len(work.pair_partner), len(work.tally)
        if rows < had[0] and entries < had[1] and items < had[2]:
            return work
        rows, entries, items = map(max, (rows, entries, items), had)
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
        visits=np.empty(LONGEST * items + 1, VISIT),
        frames=np.empty(LONGEST + 1, FRAME),
        suspects=np.empty(entries + 2**16, SUSPECT),
    )
    return work


def discard_workspace() -> None:
    """After a kernel has raised, `tally` and `sibling_slot` may not be clean."""
    _local.work = None
