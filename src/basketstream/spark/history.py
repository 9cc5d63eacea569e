"""The first pass: a frame's baskets in Spark's cache, and the counts of their items."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from math import ceil, log1p

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from basketstream.columns.items import Floats, Ints, ItemLists
from basketstream.errors import InputError
from basketstream.notes import notes
from basketstream.options.spark import SparkOptions
from basketstream.spark.reading import read_blocks

MOST_BASKETS = 2**31 - 1  # in one model, so that a product of two counts cannot overflow
GROUP_SIZE = 2**24  # about the most items of baskets that one task is sent


@dataclass(frozen=True)
class Ranking:
    """The items that matter, the most bought first. From here on, an item's number is its place in it."""

    names: list[str]
    counts: Ints
    volumes: Ints  # the items in all the baskets that hold it
    baskets: dict[str, int]  # of each model

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {name: rank for rank, name in enumerate(self.names)}

    @property
    def leading_volumes(self) -> Floats:
        """About how many of the items in an item's baskets are ranked no lower than it."""
        shares: Floats = self.counts.cumsum() / self.counts.sum()  # first, or the product would overflow
        return self.volumes * shares

    def share_of(self, model: str) -> float:
        return self.baskets[model] / self._total

    @cached_property
    def _total(self) -> int:
        return max(sum(self.baskets.values()), 1)

    def ranked(self, baskets: ItemLists) -> ItemLists:
        """Without the other items."""
        ranks = np.array([self._ranks.get(name, -1) for name in baskets.names], np.int32).take(baskets.items)
        return ItemLists(baskets.offsets, ranks, self.names).only(ranks >= 0)


class History:
    """The driver learns only each model's size, and each item's total. `cleanup` empties the cache."""

    def __init__(self, frame: DataFrame, options: SparkOptions, cleanup: ExitStack) -> None:
        self.options, self._cleanup, self.session = options, cleanup, frame.sparkSession
        self.cores = self.session.sparkContext.defaultParallelism
        blocks = self.cached(read_blocks(frame, options, self.cores))
        self.blocks = blocks.select("model", "lengths", "items", "names")
        sizes = blocks.groupBy("model").sum("baskets", "checksum").collect()
        self._checksums, self._checksum = blocks.select("checksum"), sum(row[2] for row in sizes)
        self.baskets: dict[str, int] = {row[0]: row[1] for row in sizes}
        if (most := max(self.baskets.values(), default=0)) > MOST_BASKETS:
            raise InputError(f"a model has {most:,} baskets, and the limit is {MOST_BASKETS:,}")
        self._counts = blocks.select("model", sql.inline(sql.arrays_zip("names", "counts", "volumes")))

    def require_unchanged(self) -> None:
        """Spark reads a lost executor's blocks again. Had they changed, the passes' counts would disagree."""
        if (self._checksums.groupBy().sum().collect()[0][0] or 0) != self._checksum:
            raise InputError(
                "Spark read a part of the frame again, and got other baskets; "
                "write the frame out and read it back, or give version_field"
            )

    def cached(self, frame: DataFrame) -> DataFrame:
        self._cleanup.callback(frame.unpersist)
        return frame.persist(StorageLevel.DISK_ONLY)

    def ranking(self, least: int) -> Ranking:
        """Of the items that are in so many baskets, and are not ignored."""
        ignore, named = self.options.ignore, [*self.options.ignore, *self.options.never_recommend]
        totals = self._counts.groupBy("names").agg(
            sql.sum("counts").alias("counts"), sql.sum("volumes").alias("volumes")
        )
        items = pl.DataFrame(
            totals.filter((totals["counts"] >= least) | totals["names"].isin(named)).toArrow()
        )
        if unknown := sorted(set(named) - set(items["names"])):
            notes.warning(f"ignore or never_recommend: no basket holds {', '.join(map(repr, unknown[:5]))}")
        items = items.filter(~pl.col("names").is_in(ignore)).sort(-pl.col("counts"), "names")
        return Ranking(
            items["names"].to_list(), items["counts"].to_numpy(), items["volumes"].to_numpy(), self.baskets
        )

    def in_groups(self, loads: Floats, ranking: Ranking) -> tuple[Floats, int]:
        """These numbers of items as shares of a group, and how many tasks to spread the groups over."""
        # A basket is sent once, however many of a group's items it holds. So loads overlap, as if at random.
        items = max(ranking.counts.sum(), GROUP_SIZE + 1)
        groups = max(loads.sum() / (-items * log1p(-GROUP_SIZE / items)), 2 * self.cores)
        return loads * groups / max(loads.sum(), 1), ceil(groups)

    def item_counts(self, ranking: Ranking) -> DataFrame:
        """Each `model`, `item` and `count`."""
        ranks = {
            "names": pa.array(ranking.names, pa.string()),
            "item": np.arange(len(ranking.names), dtype=np.int32),
        }
        counts = self._counts.join(sql.broadcast(self.session.createDataFrame(pa.table(ranks))), "names")
        return counts.groupBy("model", "item").agg(sql.sum("counts").alias("count"))

    def sizes(self) -> DataFrame:
        """Each `model`, its `baskets`, and the `least` count that the thresholds ask of it."""
        sizes = list(self.baskets.values())
        columns = list(self.baskets), sizes, [min(self.options.least_count(size), size + 1) for size in sizes]
        schema = pa.schema({"model": pa.string(), "baskets": pa.int64(), "least": pa.int64()})
        return sql.broadcast(self.session.createDataFrame(pa.table(list(columns), schema=schema)))
