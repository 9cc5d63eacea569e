"""Frequent itemsets by the scheme of PFP (Li and others, 2008), with the usual kernels in each group.

The items are ranked, the most bought first, and cut into groups. An itemset belongs to the group of its
last item, which is sent each basket that holds one of its items, up to the last of those. So a best seller
draws a basket only for the sake of a still better seller. Even that could be most baskets, so the very best
sellers' baskets are spread over several groups, which count every itemset, and Spark adds up the counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from basketstream.columns.items import Floats
from basketstream.models.snapshot import Snapshot
from basketstream.options.mining import MiningOptions
from basketstream.spark.blocks import (
    from_arrow,
    models_and_baskets,
    to_arrow,
)
from basketstream.spark.groups import PIECE, Groups, baskets_of, for_each_group
from basketstream.spark.history import History, Ranking

BEST_SELLERS = 16  # they make at most 2**16 itemsets


@dataclass(frozen=True)
class ItemsetTasks:
    ranking: Ranking
    loads: Floats  # for each item, the share of a group that it fills if one model has all the baskets
    options: MiningOptions

    def split(self, blocks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for model, baskets in models_and_baskets(blocks):
            yield from self._groups(model).pieces(model, self.ranking.ranked(baskets), whole=False)

    def mine(self, model: str, group: int, pieces: pa.Table) -> pa.Table:
        """One group's itemsets of two or more items."""
        groups, given = self._groups(model), self.options
        own, options = groups.items_of(group), MiningOptions(min_count=1, max_length=given.max_length)
        if groups.parts[own[0]] == 1:
            least = given.least_count(self.ranking.baskets[model])
            options = options.model_copy(update={"min_count": least, "memory_budget": given.memory_budget})
        found = Snapshot(baskets_of(pieces, self.ranking.names), options, own).itemsets()
        rows = np.flatnonzero(found.items.lengths > 1)
        itemsets = to_arrow(found.items.take(rows).as_sets())
        return pa.table({"model": pa.repeat(model, len(rows)), "items": itemsets, "count": found.count[rows]})

    def _groups(self, model: str) -> Groups:
        loads = self.loads * self.ranking.share_of(model)
        parts = ceil(loads[:BEST_SELLERS].sum())
        spread = min(BEST_SELLERS, len(loads)) if parts > 1 else 0
        return Groups.of(loads, np.zeros(spread, np.int64), np.full(spread, parts))


def frequent_itemsets(history: History) -> tuple[DataFrame, Ranking, int]:
    """Each `model`, `items` as ascending ranks, `count` and `baskets`; and how many tasks share them."""
    options = history.options
    ranking = history.ranking(options.least_count(min(history.baskets.values(), default=0)))
    loads, tasks = history.in_groups(ranking.leading_volumes, ranking)
    work = ItemsetTasks(ranking, loads, options)
    pieces = history.blocks.mapInArrow(work.split, PIECE)
    longer = for_each_group(pieces, tasks, work.mine, "model string, items array<int>, count long")
    singles = history.item_counts(ranking).select("model", sql.array("item").alias("items"), "count")
    itemsets = longer.union(singles).repartition(tasks, "model", "items").groupBy("model", "items")
    counted = itemsets.agg(sql.sum("count").alias("count")).join(history.sizes(), "model")
    return counted.filter("count >= least").drop("least"), ranking, tasks


def named_itemsets(history: History) -> DataFrame:
    itemsets, ranking, _ = frequent_itemsets(history)

    def named(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            lists = from_arrow(batch["items"], ranking.names).by_name()
            yield batch.set_column(1, "items", to_arrow(lists, pa.array(lists.names, pa.string())))

    return itemsets.drop("baskets").mapInArrow(named, "model string, items array<string>, count long")
