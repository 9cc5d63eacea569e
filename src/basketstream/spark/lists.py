"""Each item's related items. A group tallies the pairs of its items, and a second step chooses among them.

A best seller's baskets are dealt to several groups, whose tallies the second step adds up.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from basketstream.columns.items import Floats, Ints, ItemLists, offsets_of
from basketstream.columns.log import BasketLog
from basketstream.columns.related import SCORE_UNITS
from basketstream.index.basket_index import BasketIndex
from basketstream.kernels.compiled import Array
from basketstream.related.miner import drop_insignificant
from basketstream.related.products import Products
from basketstream.related.settings import ListSettings
from basketstream.related.table import ANTECEDENT_COUNT, BASKETS, CONSEQUENT_COUNT, COUNT, ITEM, SCORE, blank
from basketstream.rules.filters import Counts
from basketstream.spark.blocks import models_and_baskets, one_row
from basketstream.spark.groups import PIECE, Groups, baskets_of, for_each_group
from basketstream.spark.history import History, Ranking
from basketstream.spark.tallies import TALLY, lists_of_tallies, tally_pairs

_TALLIES = "model string, group long, tallies binary"
_ENTRIES = (
    "model string, item string, related string, score double, count long, confidence double, lift double"
)
_SALES = -1  # the owner of the tallies that count an item in all of a model's baskets
_TALLIES_A_ROW = 2**18


@dataclass(frozen=True)
class ListTasks:
    ranking: Ranking
    loads: Floats  # for each item, the share of a group that it fills if one model has all the baskets
    settings: ListSettings

    def split(self, blocks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for model, baskets in models_and_baskets(blocks):
            yield from self._groups(model).pieces(model, self.ranking.ranked(baskets), whole=True)

    def tally(self, model: str, group: int, pieces: pa.Table) -> pa.Table:
        baskets, groups = baskets_of(pieces, self.ranking.names), self._groups(model)
        index, own = BasketIndex(log := BasketLog(baskets), ()), groups.items_of(group)
        index.add(log.append(baskets))
        index.rebuild()
        owners = (numbers := index.numbers(own))[numbers >= 0].astype(np.int64)
        is_whole = groups.parts[own[0]] == 1
        least = self.settings.limits(self.ranking.baskets[model]).min_count if is_whole else 1
        pairs = baskets.lengths.repeat(baskets.lengths)[groups.first[baskets.items] == groups.first[own[0]]]
        tallies = np.empty(min(pairs.sum() // least, len(owners) * index.known), TALLY)
        size = tally_pairs(
            index.arrays, owners, least, Products(baskets, {}, ()).scratch(index.known, 0), tallies
        )
        return pa.Table.from_batches(_rows(model, groups.first.item(own[0]), tallies[:size]))

    def sales(self, models: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Each model's item counts, for each of its groups."""
        for batch in models:
            for model, counts in zip(batch["model"].to_pylist(), batch["counts"], strict=True):
                tallies = np.zeros(len(counts), TALLY)
                tallies["owner"], (tallies["item"], tallies["count"]) = _SALES, counts.values.flatten()
                for group in np.unique(self._groups(model).first).tolist():
                    yield from _rows(model, group, tallies)

    def choose(self, model: str, _: int, rows: pa.Table) -> pa.Table:
        tallies = np.frombuffer(b"".join(rows["tallies"].to_pylist()), TALLY)
        tallies = tallies[tallies["owner"].argsort(kind="stable")]
        bounds = np.flatnonzero(np.diff(tallies["owner"], append=_SALES)) + 1  # the sales come first
        heads, entries = self._lists(self.ranking.baskets[model], tallies, bounds)
        lists, places = np.nonzero(entries[:, :, SCORE])
        head, entry = heads[lists].astype(np.int64), entries[lists, places].astype(np.int64)
        counts = Counts(
            entry[:, COUNT],
            head[:, ANTECEDENT_COUNT],
            entry[:, CONSEQUENT_COUNT],
            self.ranking.baskets[model],
        )
        names = pa.array(self.ranking.names, pa.string())
        return pa.table(
            {"model": pa.repeat(model, len(lists)), "item": names.take(tallies["owner"][bounds[lists]])}
            | {"related": names.take(entry[:, ITEM]), "score": entry[:, SCORE] / SCORE_UNITS}
            | {name: getattr(counts, name) for name in ("count", "confidence", "lift")}
        )

    def _lists(self, baskets: int, tallies: Array, bounds: Ints) -> tuple[Ints, Ints]:
        settings, names = self.settings, self.ranking.names
        no_baskets, sales = (
            ItemLists(np.zeros(1, np.int64), np.empty(0, np.int32), names),
            tallies[tallies["owner"] == _SALES],
        )
        numbers, sold = np.arange(len(names), dtype=np.int32), np.zeros(len(names), np.int32)
        sold[sales["item"]] = sales["count"]
        index = BasketIndex(BasketLog(no_baskets), ()).arrays._replace(counts=sold, vocabulary_number=numbers)
        products = Products(no_baskets, {}, settings.options.never_recommend)
        products.hashes_of(sales["item"])
        heads, entries = lists = blank(max(len(bounds) - 1, 0), settings.width)
        heads[:, BASKETS] = baskets
        traits, scratch = (products.hashes, products.barred), products.scratch(len(names), settings.width)
        lists_of_tallies(index, tallies, bounds, traits, settings.limits(baskets), scratch, lists)
        if settings.options.max_p:
            drop_insignificant(heads, entries, settings.options.max_p)
        return lists

    def _groups(self, model: str) -> Groups:
        loads = self.loads * self.ranking.share_of(model)
        spread = np.flatnonzero(loads > 1).max(initial=-1) + 1  # up to the last item that overfills a group
        parts = np.ceil(loads[:spread]).astype(np.int64)
        return Groups.of(loads, offsets_of(parts)[:-1], parts)


def _rows(model: str, group: int, tallies: Array) -> list[pa.RecordBatch]:
    parts = np.array_split(tallies, len(tallies) // _TALLIES_A_ROW + 1)
    return [one_row(model=model, group=group, tallies=part.tobytes()) for part in parts]


def related_items(history: History) -> DataFrame:
    ranking = history.ranking(1)  # rare items count too: they make a basket longer, and so weigh less
    loads, tasks = history.in_groups(ranking.volumes.astype(np.float64), ranking)
    work = ListTasks(ranking, loads, ListSettings(history.options))
    tallies = for_each_group(history.blocks.mapInArrow(work.split, PIECE), tasks, work.tally, _TALLIES)
    counts = sql.collect_list(sql.struct("item", "count")).alias("counts")
    sales = history.item_counts(ranking).groupBy("model").agg(counts).mapInArrow(work.sales, _TALLIES)
    return for_each_group(tallies.union(sales), tasks, work.choose, _ENTRIES)
