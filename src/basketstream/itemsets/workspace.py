"""Scratch arrays for the kernels. All the models of a thread share one set."""

import mmap
import threading
from operator import le
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from basketstream.index.shelves import Shelves
from basketstream.itemsets.trie import LONGEST, NO_SLOT
from basketstream.kernels.compiled import Array
from basketstream.kernels.intrinsics import LANES

BASKETS_AT_ONCE, PAIRS_AT_ONCE = 32, 2048  # see counting.py
FRAME = np.dtype([(name, np.int64) for name in ("node", "start", "next", "words")])


class Workspace(NamedTuple):
    tally: Array  # for each partner; all zero between uses
    sibling_slot: Array  # for each item; all NO_SLOT between uses
    noted: Array  # one number: how many suspects there are
    rows: Array  # the baskets that hold an itemset
    pair_partner: Array  # each partner in each of those baskets...
    pair_basket: Array  # ...and which basket, or which visit
    pair_cell: Array
    partners: Array  # the distinct ones
    itemset: Array
    bitmaps: Array
    visit_node: Array
    visit_family: Array
    visit_slot: Array
    frames: Array  # the explicit stack of a depth-first walk
    suspects: Array  # each a node and a partner

    def take_suspects(self) -> Array:
        noted, self.noted[0] = self.noted.item(), 0
        return self.suspects[:noted].copy()


class _Scratch(threading.local):
    """`with scratch(shelves) as work` lends this thread's workspace."""

    work: Workspace
    sizes: tuple[int, ...] = (-1, 0, 0, 0)

    def __call__(self, shelves: Shelves, nodes: int = 0) -> Self:
        """`nodes` is the room of the trie, if baskets are to be counted."""
        needed = len(shelves.alive), len(shelves.items), len(shelves.counts), nodes
        if not all(map(le, needed, self.sizes)):
            sizes = tuple(map(max, needed, self.sizes))
            self.work, self.sizes = _workspace(getattr(self, "work", None), *sizes), sizes
        return self

    def __enter__(self) -> Workspace:
        return self.work

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            del self.work, self.sizes  # `tally`, `sibling_slot` and `noted` may not be clean


scratch = _Scratch()


def _workspace(old: Workspace | None, rows: int, entries: int, items: int, nodes: int) -> Workspace:
    pairs = entries + PAIRS_AT_ONCE + 4 * LANES
    visits = BASKETS_AT_ONCE * nodes + pairs
    least: dict[str, tuple[int, DTypeLike]] = {
        "rows": (rows + 1, np.uint32),
        "pair_partner": (pairs, np.uint32),
        "pair_basket": (pairs, np.uint32),
        "pair_cell": (pairs, np.uint32),
        "partners": (items + 1, np.uint32),
        "itemset": (LONGEST + 1, np.uint32),
        "bitmaps": (LONGEST * (entries // 64 + items + 1), np.int64),
        "visit_node": (visits, np.uint32),
        "visit_family": (visits, np.int32),
        "visit_slot": (visits, np.int32),
        "frames": (LONGEST + 1, FRAME),
        "suspects": (entries + 2**16, np.dtype((np.int32, 2))),
    }
    arrays = {name: getattr(old, name) for name in least} if old else {}
    for name, (size, dtype) in least.items():
        if len(arrays.get(name, ())) < size:
            arrays[name] = _reserved(size + size // 2, np.dtype(dtype))
    clean = np.zeros(items, np.int32), np.full(items, NO_SLOT, np.int32), np.zeros(1, np.int64)
    return Workspace(*clean, **arrays)


def _reserved(size: int, dtype: np.dtype[Any]) -> Array:
    """Room for the worst case, of which only the pages in use take memory. NumPy would ask for huge ones."""
    return np.frombuffer(mmap.mmap(-1, size * dtype.itemsize, access=mmap.ACCESS_COPY), dtype)
