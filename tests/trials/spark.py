"""Spark with two executors: the oracle's rules for any number of partitions, and through killed executors."""

import random
import sys
import threading
from contextlib import ExitStack

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import basketstream as bs
from basketstream import spark
from basketstream.options.spark import SparkOptions
from basketstream.spark import history
from tests import oracle
from tests.broker import wait_until
from tests.spark import cases
from tests.spark.cluster import cluster, executors_of

PARTITIONS = [1, 2, 3, 7, 16]


def any_partitions(session, seeds):
    for seed in range(seeds):
        partitions = PARTITIONS[seed % len(PARTITIONS)]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(history, "GROUP_SIZE", [2**24, 300][seed % 2])
            rules = cases.check_rules(session, seed, partitions)
        print(f"{partitions} partitions: the oracle's {rules:,} rules")
    for check in cases.check_itemsets, cases.check_stores, cases.check_lists:
        check(session, seeds, 5)
    print("itemsets, and each store's rules and lists from till lines, are those of one process")


def odd_frames(session):
    """Numbers for items, a dot in a name, a column that Arrow cannot hold, and an id that is sent again."""
    rows = [(1, [7, 8, None]), (2, [7, 8]), (3, [7, 9]), (3, [7, 8, 8]), (4, []), (5, None), (None, [8])]
    frame = session.createDataFrame(rows, "id long, `sold.items` array<long>").coalesce(1)
    options = {"item_field": "sold.items", "min_count": 1}
    found = cases.fetched(spark.mine(frame.selectExpr("*", "parse_json('1') as extra"), **options))
    assert_frame_equal(found.sort("antecedent"), bs.mine(frame.toArrow(), **options).to_polars())
    assert found["count"].to_list() == [3, 3]
    assert spark.mine(frame.limit(0), **options).unpersist().columns == found.columns
    assert cases.fetched(spark.related(frame, **options | {"min_count": 9})).is_empty()

    with pytest.raises(bs.InputError, match=r"column items is array<struct<sku:string>>"):
        spark.mine(session.createDataFrame([([("a",)],)], "items array<struct<sku:string>>"), min_count=1)
    with pytest.raises(bs.InputError, match=r"^it has an item but no id"):
        spark.mine(session.createDataFrame([(1, "a"), (None, "b")], "id long, item string"), min_count=1)
    wide = session.createDataFrame([(list(range(40)),)], "items array<int>")
    with pytest.raises(bs.OverBudgetError, match="memory_budget"):
        spark.mine(wide, min_count=1, max_length=6, memory_budget="1MiB")
    assert not session.sparkContext._jsc.getPersistentRDDs(), "something is left in the cache"
    print("odd frames are read or refused as in one process, and nothing stays in the cache")


def changing_frame(session):
    """Emptying the cache stands for lost executors."""
    frame = session.range(100).selectExpr("array(java_method('java.lang.Math', 'random')) as items")
    with ExitStack() as cleanup:
        (read := history.History(frame, SparkOptions(min_count=1), cleanup)).require_unchanged()
        session.catalog.clearCache()
        with pytest.raises(bs.InputError, match="got other baskets"):
            read.require_unchanged()
    print("a frame that changes when it is read again is refused")


def killed_executors(session):
    """Each is killed while a stage runs, and with cached blocks that the job still needs."""
    baskets, tracker = cases.some_baskets(random.Random(0), 2000), session.sparkContext.statusTracker()
    frame, expected = (
        cases.on_spark(session, pl.DataFrame({"items": baskets}), 4),
        oracle.rules(baskets, min_count=4),
    )
    cached = session.sparkContext._jsc.sc().getRDDStorageInfo

    def kill(once_cached, killed):
        # The tracker's count of running tasks lags, so short stages can pass without showing any.
        wait_until(lambda: len(cached()) >= once_cached and tracker.getActiveStageIds(), 600)
        (executor := min(executors_of(session), key=lambda one: one.create_time())).kill()
        killed.append(executor)

    for once_cached, when in (1, "the baskets"), (2, "the itemsets"):
        threading.Thread(target=kill, args=(once_cached, killed := []), daemon=True).start()
        result = spark.mine(frame, min_count=4)
        assert killed, "the job was over before the kill"
        wrong = sorted(cases.as_the_oracles(cases.fetched(result)).items() ^ expected.items())
        assert not wrong, (len(wrong), wrong[:10])
        print(f"an executor killed once {when} were cached: the oracle's {len(expected):,} rules")


def main(seeds=5):
    with cluster() as session:
        any_partitions(session, seeds)
        odd_frames(session)
        changing_frame(session)
        killed_executors(session)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
