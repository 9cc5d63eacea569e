"""Rules, itemsets and related items of a Spark DataFrame. Spark distributes, and the usual kernels mine."""

from basketstream.extras import require

require("spark", "basketstream.spark")

from basketstream.spark.jobs import mine, mine_itemsets, related  # noqa: E402

__all__ = ["mine", "mine_itemsets", "related"]
