"""The ranked items are cut into groups, and each group is sent the baskets that hold its items."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from basketstream.columns.items import Floats, Ints, ItemLists, offsets_of, spans
from basketstream.spark.blocks import by_value, one_row, packed, unpacked

PIECE = "model string, group long, lengths binary, items binary"


class Groups(NamedTuple):
    """An item's baskets are spread over `parts` groups, from `first` on. Only a best seller has several."""

    first: Ints
    parts: Ints

    @staticmethod
    def of(loads: Floats, spread_first: Ints, spread_parts: Ints) -> "Groups":
        """After the best sellers, whose groups are given, cut the ranking where the loads come to 1."""
        rest, taken = loads[len(spread_first) :], (spread_first + spread_parts).max(initial=0)
        first = np.append(spread_first, taken + np.append(0, rest.cumsum())[:-1])
        return Groups(first.astype(np.int32), np.append(spread_parts, np.ones(len(rest))).astype(np.int32))

    def items_of(self, group: int) -> Ints:
        return np.flatnonzero((self.first <= group) & (group < self.first + self.parts))

    def pieces(self, model: str, baskets: ItemLists, *, whole: bool) -> Iterator[pa.RecordBatch]:
        """Each group's part of these baskets: whole, or up to its last item if that leaves two or more."""
        baskets = baskets.as_sets()
        rows = np.repeat(np.arange(len(baskets), dtype=np.int32), baskets.lengths)
        firsts = self.first.take(baskets.items)
        last = np.flatnonzero(np.diff(firsts, append=np.int32(-1)) | np.diff(rows, append=np.int32(-1)))
        rows = rows[last]
        groups = firsts[last] + _salts(baskets)[rows] % self.parts[baskets.items[last]]
        starts = baskets.offsets[rows]
        lengths = (baskets.offsets[rows + 1] if whole else last + 1) - starts
        sent = np.flatnonzero(lengths > (0 if whole else 1))
        for group, own in by_value(groups[sent]):
            offsets, places = spans(starts[sent[own]], lengths[sent[own]])
            piece = ItemLists(offsets, baskets.items[places], baskets.names)
            yield one_row(model=model, group=group, **packed(piece))


def _salts(baskets: ItemLists) -> Ints:
    """A number for each basket, to spread them by. The partition's is added to part equal baskets.

    It must not depend on their order: a task that Spark runs again may get them in another, when some
    groups have finished with what it sent the first time.
    """
    task = TaskContext.get()
    return np.diff(offsets_of(baskets.items)[baskets.offsets]) + (task.partitionId() if task else 0)


def baskets_of(pieces: pa.Table, names: list[str]) -> ItemLists:
    lengths, items = (b"".join(pieces[name].to_pylist()) for name in ("lengths", "items"))
    return unpacked(lengths, items, names)


def for_each_group(
    rows: DataFrame, tasks: int, work: Callable[[str, int, pa.Table], pa.Table], schema: str
) -> DataFrame:
    groups = rows.repartition(tasks, "model", "group").groupBy("model", "group")
    return groups.applyInArrow(lambda key, table: work(key[0].as_py(), key[1].as_py(), table), schema)
