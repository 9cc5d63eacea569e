"""`evaluate` and `tune` for Python programs."""

from typing import Any

import polars as pl

from basketstream.evaluation import report
from basketstream.evaluation.backtest import backtest
from basketstream.evaluation.sales import Sales
from basketstream.evaluation.tuning import tuning
from basketstream.extras import require
from basketstream.options.evaluation import EvaluateOptions, TuneOptions
from basketstream.sources import Source


def evaluate(baskets: Source, **options: Any) -> pl.DataFrame:
    """Each recommender's hit rate on a history. It takes the options of `basketstream evaluate`."""
    given = EvaluateOptions.checked(**options)
    if given.plot:
        require("plot", "a plot")
    result = backtest(Sales.of(baskets, given, given.segment_by, given.customer_field), given, lambda _: None)
    if given.plot:
        report.plot(result, given.k, given.plot)
    return pl.DataFrame(report.rows(result))


def tune(baskets: Source, **options: Any) -> pl.DataFrame:
    """Windows and thresholds with their hit rates. It takes the options of `basketstream tune`."""
    given = TuneOptions.checked(**options)
    return pl.DataFrame(tuning(Sales.of(baskets, given, given.segment_by), given, lambda _: None).rows)
