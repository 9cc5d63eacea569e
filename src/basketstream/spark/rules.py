"""Rules from itemsets that lie in many groups: Spark's joins find the counts of each rule's two sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from basketstream.columns.rules import COUNTS, Rules
from basketstream.options.mining import MiningOptions
from basketstream.rules.filters import tests_of_measures
from basketstream.rules.thresholds import meets, thresholds_of
from basketstream.spark.blocks import by_value, from_arrow
from basketstream.spark.history import History
from basketstream.spark.itemsets import frequent_itemsets


def rules_of(history: History, measures: Sequence[str]) -> DataFrame:
    options = history.options
    itemsets, ranking, tasks = frequent_itemsets(history)
    itemsets = history.cached(itemsets)
    longest = itemsets.select(sql.max(sql.size("items"))).collect()[0][0] or 0
    most_moved = max(min(options.max_consequent or longest, longest - 1), 1)
    barred = np.flatnonzero(np.isin(np.array(ranking.names, object), options.never_recommend)).tolist()
    rules = _splits(itemsets, most_moved, barred)
    for side, most in ("antecedent", longest - 1), ("consequent", most_moved):
        sides = (
            itemsets.filter(sql.size("items") <= most).drop("baskets").toDF("model", side, f"{side}_count")
        )
        rules = rules.join(sides, ["model", side])
    judge = RuleJudge(ranking.names, options, measures)
    rules = rules.coalesce(tasks).sortWithinPartitions("model")
    return rules.mapInArrow(judge.kept, rule_schema(measures))


def _splits(itemsets: DataFrame, most_moved: int, barred: list[int]) -> DataFrame:
    """Each way to move some items to the right. They move in ascending order, so each way comes once."""
    levels = [itemsets.withColumnRenamed("items", "antecedent").withColumn("consequent", sql.array())]
    for _ in range(most_moved):
        moves = levels[-1].filter(sql.size("antecedent") > 1).withColumn("item", sql.explode("antecedent"))
        item = moves["item"]
        moves = moves.filter(
            (item > sql.coalesce(sql.array_max("consequent"), sql.lit(-1))) & ~item.isin(barred)
        )
        sides = {
            "antecedent": sql.array_remove("antecedent", item),
            "consequent": sql.array_append("consequent", item),
        }
        levels.append(moves.withColumns(sides).drop("item"))
    return reduce(DataFrame.unionByName, levels[1:])


def rule_schema(measures: Sequence[str]) -> StructType:
    columns = from_arrow_schema(Rules.of([]).to_polars(measures).to_arrow().schema)
    return StructType([*StructType().add("model", "string"), *columns])


@dataclass(frozen=True)
class RuleJudge:
    names: list[str]
    options: MiningOptions
    measures: Sequence[str]

    def kept(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The rules that meet the confidence and the filters, with their items' names and their measures."""
        confident, schema = (
            thresholds_of(1, self.options.min_confidence),
            to_arrow_schema(rule_schema(self.measures)),
        )
        for batch in batches:
            left, right = (from_arrow(batch[side], self.names) for side in ("antecedent", "consequent"))
            rules = Rules(
                left, right, np.zeros(len(batch), np.bool_), *(batch[name].to_numpy() for name in COUNTS)
            )
            kept = meets(confident, rules.count, rules.antecedent_count)
            for passed in tests_of_measures(rules, self.options):
                kept &= passed
            models = batch["model"].filter(kept).dictionary_encode()
            for model, rows in by_value(models.indices.to_numpy()):
                table = rules.take(np.flatnonzero(kept)[rows]).to_polars(self.measures).to_arrow()
                yield from (
                    table.add_column(0, "model", pa.repeat(models.dictionary[model], len(rows)))
                    .cast(schema)
                    .to_batches()
                )
