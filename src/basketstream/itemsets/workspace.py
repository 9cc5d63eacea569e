"""Scratch arrays for the kernels. All the models of a thread share one set."""

import mmap
import threading
from operator import le
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from basketstream.index.arrays import IndexArrays
from basketstream.itemsets.trie import LONGEST, NO_SLOT
from basketstream.kernels.compiled import Array
from basketstream.kernels.intrinsics import VECTOR_SIZE

BASKETS_AT_ONCE, JOINS_AT_ONCE = 32, 2048  # see counting.py
PARTNER = np.dtype([("node", np.uint32), ("slot", np.uint32), ("baskets", np.int64)])
# A node in some baskets, with where its partners start and stop.
QUEUED = np.dtype(
    [*((name, np.uint32) for name in ("node", "length", "start", "stop")), ("baskets", np.int64)]
)
FRAME = np.dtype([(name, np.int64) for name in ("node", "start", "next", "words")])


class Visits(NamedTuple):
    """The nodes that lie in the baskets being counted. Siblings stand together."""

    node: Array
    parent: Array  # the visit that it came from, or for an item its basket
    first_sibling: Array  # a visit
    slot: Array  # the node's
    is_hashed: Array  # whether the node's counters are buckets


class Joins(NamedTuple):
    """Each a visit, with an earlier sibling in the same basket."""

    visit: Array
    partner: Array  # the sibling's slot
    counter: Array  # or the bucket
    unsettled: Array  # the joins that need more than counting...
    unsettled_value: Array  # ...and what each one's counter held


class DenseSlide(NamedTuple):
    """For dense_counting.py. An *occurrence* is one item of the trie in one basket of the slide."""

    # for each item's slot; all zero between uses
    first_occurrence: Array
    baskets_with: Array  # a bit for each basket of the item being queued
    # for each occurrence
    basket: Array
    next: Array  # of the same item
    # A basket's items that have had their turn are `slots[start[basket] : stop[basket]]`.
    slots: Array
    start: Array
    stop: Array
    partners: Array
    queue: Array


class Workspace(NamedTuple):
    to_promote: Array  # the candidates that may be frequent, each a node and a partner
    to_promote_size: Array  # one number
    # for counting.py
    visits: Visits
    joins: Joins
    # for candidates.py and expansion.py
    itemset: Array
    rows: Array  # the baskets that hold it
    pair_partner: Array  # each partner in each of those baskets...
    pair_basket: Array  # ...and which basket
    partners: Array  # the distinct ones
    tally: Array  # for each partner; all zero between uses
    sibling_slot: Array  # for each item; all NO_SLOT between uses
    bitmaps: Array
    frames: Array  # the explicit stack of a depth-first walk

    def take_to_promote(self) -> Array:
        size, self.to_promote_size[0] = self.to_promote_size.item(), 0
        return self.to_promote[:size].copy()


class _Scratch(threading.local):
    """`with scratch(index) as work` lends this thread's workspace."""

    work: Workspace
    dense_slide: DenseSlide
    sizes: tuple[int, ...] = (-1, 0, 0, 0)

    def __call__(self, index: IndexArrays, nodes: int = 0) -> Self:
        """`nodes` is the room of the trie, if baskets are to be counted."""
        needed = len(index.alive), len(index.items), len(index.counts), nodes
        if not all(map(le, needed, self.sizes)):
            sizes = tuple(map(max, (size + size // 2 for size in needed), self.sizes))
            self.work, self.dense_slide, self.sizes = _workspace(*sizes), _dense_slide(*sizes), sizes
        return self

    def __enter__(self) -> Workspace:
        return self.work

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            del self.work, self.dense_slide, self.sizes  # what must be clean between uses may not be


scratch = _Scratch()


def _workspace(rows: int, entries: int, items: int, nodes: int) -> Workspace:
    joins = JOINS_AT_ONCE + items + 4 * VECTOR_SIZE
    visits, u32, i32 = BASKETS_AT_ONCE * nodes + joins, np.uint32, np.int32
    return Workspace(
        to_promote=_reserved(entries + 2**16, (i32, 2)),
        to_promote_size=np.zeros(1, np.int64),
        visits=Visits(*(_reserved(visits, dtype) for dtype in (u32, i32, i32, i32, np.bool_))),
        joins=Joins(*(_reserved(joins, dtype) for dtype in (u32, u32, u32, u32, i32))),
        itemset=np.empty(LONGEST + 1, u32),
        rows=_reserved(rows + 1, u32),
        pair_partner=_reserved(entries + 1, u32),
        pair_basket=_reserved(entries + 1, u32),
        partners=_reserved(items + 1, u32),
        tally=_reserved(items + 1, i32),
        sibling_slot=np.full(items, NO_SLOT, i32),
        bitmaps=_reserved(LONGEST * (entries // 64 + items + 1), np.int64),
        frames=np.empty(LONGEST + 1, FRAME),
    )


def _dense_slide(rows: int, entries: int, items: int, nodes: int) -> DenseSlide:
    return DenseSlide(
        first_occurrence=_reserved(items + 1, np.uint32),
        baskets_with=_reserved(items + 1, np.int64),
        **{name: _reserved(entries + 1, np.uint32) for name in ("basket", "next", "slots")},
        **{name: _reserved(rows + 1, np.uint32) for name in ("start", "stop")},
        partners=_reserved(nodes + 1, PARTNER),
        queue=_reserved(nodes + 1, QUEUED),
    )


def _reserved(size: int, dtype: DTypeLike) -> Array:
    """Zeros for the worst case, of which only the pages in use take memory. NumPy would ask for huge ones."""
    return np.frombuffer(mmap.mmap(-1, size * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY), dtype)
