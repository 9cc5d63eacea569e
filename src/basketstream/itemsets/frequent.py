"""Keep the trie true to the index: follow a small slide, and mine from scratch when that is better.

Nodes are never taken out, so an itemset that hovers about the threshold costs nothing. Instead the trie
has room to triple. When that is used up it is built again, which frees what is dead and restores the
rarest-first order.
"""

import numpy as np

from basketstream.columns.items import Ints, ItemLists, Mask
from basketstream.index.basket_index import BasketIndex
from basketstream.itemsets.budget import COUNTER_BYTES, MEMBER_BYTES, NODE_BYTES, Budget, Lengths, Room
from basketstream.itemsets.candidates import any_join_is_frequent, promote_candidates, propose_whole_border
from basketstream.itemsets.counting import count_baskets
from basketstream.itemsets.dense_counting import count_dense_baskets
from basketstream.itemsets.trie import (
    CHILDREN_A_NODE,
    LONGEST,
    NO_SLOT,
    ROOT,
    Trie,
    copy_members,
    count_members,
    empty_trie,
    find_nodes,
    link_subsets,
    measure_nodes,
    merge,
)
from basketstream.itemsets.workspace import scratch
from basketstream.kernels.compiled import Array, Full, resized
from basketstream.kernels.cores import in_parts
from basketstream.kernels.hash_table import table_of

GROWTH = 3
DENSE = 1000  # itemsets of the trie in the average basket
_HUGE_PAGE = 2**21  # bytes
SPARE = Room(nodes=2**12, members=2**14, counters=2**16)


class FrequentItemsets:
    trie: Trie

    def __init__(
        self,
        index: BasketIndex,
        threshold: int,
        lengths: Lengths,
        budget: Budget,
        *,
        follows: bool,
        holding: Ints | None = None,
    ) -> None:
        """Mine an index from scratch. Only with `follows` can the result follow slides.

        With `holding`, an itemset of two or more must hold one of these items of the vocabulary. Such a trie
        lacks some subsets, so it gives no rules.
        """
        self.index, self.threshold, self.lengths = index, threshold, lengths
        self._follows = follows
        first, more = lengths.min_counts[0], LONGEST + 1 - len(lengths.min_counts)
        self._by_length = np.array([first, first, *lengths.min_counts, *[lengths.min_counts[-1]] * more])
        self._joins_a_basket = 0.0  # in the last slide
        index.rebuild(last=holding)
        # An item is joined only with earlier ones, so those before `holding` need not be expanded.
        self._first_expanded = (
            0 if holding is None else index.known - int((index.numbers(holding) >= 0).sum())
        )
        self._most_items = GROWTH * index.known + 2**10  # beyond that, most may have left the window
        self._most_baskets = len(index) * 5 // 4 + 2**10  # beyond that, the rows and their order fit poorly
        if follows:
            index.build_bitmaps()
        limit, entries = budget.trie, int(index.counts.sum())
        room = _with_spare(Room(entries, 4 * entries, 32 * entries if follows else 4 * entries), 1)
        while True:
            try:
                self._build(room.within(limit), follows)
                used = self._used
                self._resize((_with_spare(used, GROWTH) if follows else used).within(limit), used)
                link_subsets(self.trie)
                self._is_dense = follows and self.counts.sum() > DENSE * len(index)
                return
            except Full:
                if room.within(limit) == limit:
                    change = "raise min_count or min_support, lower max_length"
                    raise budget.passed_by("frequent itemsets", change) from None
                room = _with_spare(room, 8)

    def __len__(self) -> int:
        return self._size

    @property
    def counts(self) -> Ints:
        return self.trie.counts[: self._size]

    @property
    def members(self) -> ItemLists:
        """Each node's items, in the index's numbers."""
        offsets = self.trie.offsets[: len(self) + 1]
        return ItemLists(offsets, self.trie.members[: offsets[-1]], ())

    @property
    def nbytes(self) -> int:
        used = self._used
        return NODE_BYTES * used.nodes + MEMBER_BYTES * used.members + COUNTER_BYTES * used.counters

    @property
    def _used(self) -> Room:
        counters = self._state["counters"] + 2 * self._state["children"]  # a child is as large as two
        return Room(len(self), self.member_count, int(counters))

    def meeting(self, threshold: int) -> Mask:
        """Which nodes have this count, and that of their length."""
        meets: Mask = self.counts >= np.maximum(self._by_length, threshold)[self.members.lengths]
        return meets

    def members_meeting(self, threshold: int) -> int:
        """How many items those nodes have together."""
        return count_members(self.trie.offsets, self.counts, self._by_length, threshold)

    @property
    def member_count(self) -> int:
        """How many items all nodes have together."""
        return int(self.trie.offsets.item(self._size))

    def is_within(self, budget: Budget) -> bool:
        return self._size <= budget.trie.nodes and self.member_count <= budget.trie.members

    def items_of(self, nodes: Ints) -> ItemLists:
        nodes, offsets = np.ascontiguousarray(nodes, np.int32), np.empty(len(nodes) + 1, np.int64)
        items = np.empty(measure_nodes(self.trie.offsets, nodes, offsets), np.int32)
        copy_members(self.trie.offsets, self.trie.members, nodes, self.index.arrays.vocabulary_number, items)
        return ItemLists(offsets, items, self.index.vocabulary.names)

    def nodes_of(self, itemsets: ItemLists) -> Ints:
        """ROOT stands for an itemset that is not in the trie."""
        found = np.empty(len(itemsets), np.int32)
        find_nodes(self.trie, itemsets.offsets, self.index.numbers(itemsets.items), found)
        return found

    def count(self, arrived: Ints, left: Ints, threshold: int) -> Array:
        """Take in a slide, and return the candidates for `promote`. After `Full`, mine from scratch."""
        index, item_slot = self.index, self.trie.item_slot
        if not self._follows or index.known > self._most_items or len(index) > self._most_baskets:
            raise Full
        if len(item_slot) < index.known:
            more = np.full(len(index.arrays.counts) - len(item_slot), NO_SLOT, np.int32)
            self.trie = self.trie._replace(item_slot=(item_slot := np.concatenate([item_slot, more])))
        has_fallen = threshold < self.threshold
        if threshold != self.threshold:
            self.threshold, self.trie.min_counts[:] = threshold, np.maximum(self._by_length, threshold)
        baskets = max(len(arrived) + len(left), 1)

        def count_part(part: int, parts: int) -> tuple[int, Array]:
            trie = self.trie
            with scratch(index.arrays, len(trie.nodes)) as work:
                slide = trie, index.arrays, work, arrived, left
                if self._is_dense:
                    joins = count_dense_baskets(*slide, scratch.dense_slide, part, parts)
                else:
                    joins = count_baskets(*slide, trie.counts, True, part, parts)
                return joins, work.take_to_promote()

        joins, candidates = zip(*in_parts(self._joins_a_basket * baskets, count_part), strict=True)
        self._joins_a_basket = sum(joins) / baskets
        if has_fallen:
            with scratch(index.arrays) as work:
                propose_whole_border(self.trie, index.arrays, work)
                candidates += (work.take_to_promote(),)
        return candidates[0] if len(candidates) == 1 else np.concatenate(candidates)

    def promote(self, candidates: Array) -> None:
        """Add the itemsets that have become frequent. The counts of the others stay as they are."""
        if len(candidates):
            with scratch(self.index.arrays) as work:
                promote_candidates(self.trie, self.index.arrays, work, candidates, False, 0, 1)
            self._size = link_subsets(self.trie)

    def has_longer(self) -> bool:
        """Would a greater max_length give more itemsets?"""
        self.index.build_bitmaps()
        longest = np.flatnonzero(self.members.lengths == self._state["max_length"])
        with scratch(self.index.arrays) as work:
            return any_join_is_frequent(self.trie, self.index.arrays, work, longest)

    def _build(self, room: Room, follows: bool) -> None:
        min_counts, max_length = (
            np.maximum(self._by_length, self.threshold),
            self.lengths.longest or LONGEST + 1,
        )
        last_frequent = np.flatnonzero(self.index.counts >= min_counts[1]).max(initial=-1)
        index, items = self.index.arrays, np.arange(last_frequent + 1)
        candidates = np.column_stack([np.full(len(items), ROOT), items]).astype(np.int32)

        def build_part(part: int, parts: int) -> Trie:
            trie = empty_trie(room, len(index.counts), max_length, min_counts, has_border=follows)
            with scratch(index) as work:
                promote_candidates(trie, index, work, candidates, True, self._first_expanded + part, parts)
            return trie

        # A border cannot be merged.
        self.trie, *others = [build_part(0, 1)] if follows else in_parts(self.index.counts.sum(), build_part)
        self._state = self.trie.state[0]
        for other in others:
            merge(self.trie, other)
        self._size = int(self._state["nodes"])

    def _resize(self, room: Room, used: Room) -> None:
        def fit(array: Array, used: int, size: int) -> Array:
            # A large array may take a whole huge page for a few values, so those are better copied.
            keeps = size <= len(array) and used * array.itemsize > _HUGE_PAGE // 2
            return array[:size] if keeps else resized(array, used, size)

        trie = self.trie
        keys = fit(trie.keys, used.nodes, room.nodes)
        self.trie = trie._replace(
            nodes=fit(trie.nodes, used.nodes, room.nodes),
            counts=fit(trie.counts, used.nodes, room.nodes),
            keys=keys,
            offsets=fit(trie.offsets, used.nodes + 1, room.nodes + 1),
            members=fit(trie.members, used.members, room.members),
            subsets=np.empty(room.members, np.uint32),
            table=table_of(keys, 0),
            children=fit(trie.children, int(self._state["children"]), CHILDREN_A_NODE * room.nodes),
            counters=fit(trie.counters, int(self._state["counters"]), room.counters),
        )


def _with_spare(room: Room, factor: int) -> Room:
    return Room(*(factor * size + spare for size, spare in zip(room, SPARE, strict=True)))
