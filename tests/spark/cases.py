"""Seeded inputs, and checks that need a Spark session. The suite runs a few, and the trial many."""

import random
from datetime import datetime, timedelta

import polars as pl
from polars.testing import assert_frame_equal

import basketstream as bs
from basketstream import spark
from tests import oracle

ITEMS = [*"abcdefghijklmnopqrstuvw", "é", "7", "007"]


def some_baskets(draw, size=200):
    """With a best seller in half of them, repeated items, and empty baskets."""
    shares = [1 / (rank + 2) for rank in range(len(ITEMS))]
    return [
        draw.choices(ITEMS, shares, k=draw.randint(0, 7)) + ["top"] * draw.randint(0, 1) for _ in range(size)
    ]


def some_options(draw):
    choices = {
        "min_confidence": [0, 0.3, 1 / 3, 0.5],
        "max_length": [0, 2, 3],
        "max_consequent": [0, 2],
        "min_lift": [1, 1.25],
        "min_interest": [-0.05, 0.1],
        "max_p": [0.2],
        "ignore": [["b", "é"]],
        "never_recommend": [["top", "c"]],
    }
    threshold = draw.choice([{"min_count": draw.randint(1, 6)}, {"min_support": 0.02, "min_count": 2}])
    return threshold | {name: draw.choice(values) for name, values in choices.items() if draw.random() < 0.35}


def some_till_lines(draw, receipts=300):
    """Shuffled, with returns, blank items, padding, voids, and ids that stores share and tills use again."""
    lines = []
    for number, basket in enumerate(some_baskets(draw, receipts)):
        store, receipt = f"s{number % 3}", f"r{number // 3 % 25}"
        time = datetime(2026, 1, 1) + timedelta(days=number // 75, minutes=number)
        for item in basket:
            item = draw.choices([item, f" {item} ", None, ""], [20, 1, 1, 1])[0]
            quantity = draw.choices([1, 3, None, 0, -1], [10, 3, 1, 1, 1])[0]
            padded = receipt + " " * (draw.random() < 0.1)
            lines.append((padded, store, time + timedelta(seconds=draw.randrange(90)), item, quantity, False))
        if draw.random() < 0.05:
            lines.append((receipt, store, time + timedelta(minutes=5), None, None, True))
    draw.shuffle(lines)
    return pl.DataFrame(lines, ["receipt", "store", "timestamp", "item", "quantity", "void"], orient="row")


def on_spark(session, frame, partitions):
    return session.createDataFrame(frame.to_arrow()).repartition(partitions)


def fetched(result):
    frame = pl.DataFrame(result.toArrow())
    result.unpersist()
    return frame


def as_the_oracles(found):
    rules = [bs.Rule(tuple(left), tuple(right), *rest) for left, right, *rest in found[:, :7].iter_rows()]
    return oracle.table(rules)


def check_rules(session, seed, partitions):
    """Returns how many rules the oracle has."""
    draw = random.Random(seed)
    baskets, options = some_baskets(draw), some_options(draw)
    found = fetched(spark.mine(on_spark(session, pl.DataFrame({"items": baskets}), partitions), **options))
    assert as_the_oracles(found) == oracle.rules(baskets, **options), (seed, options)
    assert_frame_equal(
        found.sort("antecedent", "consequent"), bs.mine(baskets, **options).to_polars(), check_exact=True
    )
    return len(found)


def check_itemsets(session, seed, partitions):
    baskets = some_baskets(random.Random(seed))
    frame = on_spark(session, pl.DataFrame({"items": baskets}), partitions)
    found = fetched(spark.mine_itemsets(frame, min_count=3, max_length=0))
    expected = oracle.itemsets(baskets, min_count=3, max_length=0)
    assert sorted((tuple(items), count) for items, count in found.iter_rows()) == sorted(expected.items())


def entries_of(source, **options):
    """The rows that `spark.related` should give."""
    rules = bs.mine(source, **options)
    return sorted(
        (item, entry.item, entry.score, entry.count, entry.confidence, entry.lift)
        for item in rules.lists
        for entry in rules.related(item)
    )


def check_lists(session, seed, partitions):
    lines = some_till_lines(random.Random(seed))
    found = fetched(
        spark.related(on_spark(session, lines, partitions), segment_by="store", related=5, ignore="b")
    )
    for (store,), own in lines.group_by("store"):
        expected = entries_of(own, related=5, ignore="b")
        assert sorted(found.filter(model=f"store={store}").drop("model").rows()) == expected != []


def check_stores(session, seed, partitions):
    lines, options = some_till_lines(random.Random(seed)), {"min_support": 0.03, "id_field": "receipt"}
    frame = on_spark(session, lines, partitions)
    found = fetched(spark.mine(frame, segment_by="store", measures=["p_value"], **options))
    assert set(found["model"]) == {"store=s0", "store=s1", "store=s2"}
    for (store,), own in lines.group_by("store"):
        rules = found.filter(model=f"store={store}").drop("model").sort("antecedent", "consequent")
        assert_frame_equal(rules, bs.mine(own, **options).to_polars(["p_value"]))
