"""Each job runs at once, and leaves nothing in Spark's cache but its result."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from pyspark.errors import PythonException
from pyspark.sql import DataFrame

from basketstream import errors
from basketstream.errors import InputError, OptionError
from basketstream.options.spark import SparkOptions
from basketstream.related.settings import ListSettings
from basketstream.spark.history import History
from basketstream.spark.itemsets import named_itemsets
from basketstream.spark.lists import related_items
from basketstream.spark.rules import rule_schema, rules_of

_OUR_ERROR = re.compile(r"^basketstream\.[\w.]+\.(InputError|OverBudgetError): (.*)", re.MULTILINE)


def mine(frame: DataFrame, *, measures: Sequence[str] = (), **options: Any) -> DataFrame:
    """The rules of `bs.mine`, with the columns of `Rules.to_polars(measures)`.

    `frame` has a list column `items`, or till lines. With `segment_by`, a first column names the model.
    """
    rule_schema(measures)  # refuses an unknown measure before any work
    return _run(frame, _with_threshold(options), lambda history: rules_of(history, measures))


def mine_itemsets(frame: DataFrame, kind: str = "frequent", **options: Any) -> DataFrame:
    """The frequent itemsets, as `items` and `count`. Takes what `mine` takes."""
    if kind != "frequent":
        raise OptionError(f"kind: only frequent is supported on Spark, not {kind!r}")
    return _run(frame, _with_threshold(options), named_itemsets)


def related(frame: DataFrame, **options: Any) -> DataFrame:
    """Each item's related items, as `bs.mine(...).related` gives them, in a row for each entry.

    It takes what `mine` takes, and needs no threshold.
    """
    checked = SparkOptions.checked(**options)
    if not ListSettings(checked).width:
        raise OptionError("related 0 and max_length 1 leave no lists")
    return _run(frame, checked, related_items)


def _with_threshold(given: dict[str, Any]) -> SparkOptions:
    options = SparkOptions.checked(**given)
    if not (options.min_count or options.min_support):
        raise OptionError("give min_count or min_support: on Spark, no count is chosen for you")
    return options


def _run(frame: DataFrame, options: SparkOptions, job: Callable[[History], DataFrame]) -> DataFrame:
    if not isinstance(frame, DataFrame):
        raise InputError(f"frame must be a Spark DataFrame, not {type(frame).__module__}'s; use bs.mine")
    try:
        with ExitStack() as cleanup, ExitStack() as on_failure:
            result = job(history := History(frame, options, cleanup))
            result = (result if options.segment_by else result.drop("model")).persist()
            on_failure.callback(result.unpersist)
            result.count()
            history.require_unchanged()
            on_failure.pop_all()
            return result
    except PythonException as failure:  # it holds an executor's traceback, as text
        if not (ours := _OUR_ERROR.search(str(failure))):
            raise
        raise getattr(errors, ours[1])(ours[2]) from None
