"""What Spark's tasks do, without Spark: these tests do its shuffling and adding themselves."""

import random
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import basketstream as bs
from basketstream import spark
from basketstream.analysis.study import Study
from basketstream.columns.items import ItemLists
from basketstream.options.spark import SparkOptions
from basketstream.related.settings import ListSettings
from basketstream.sources.table import Table
from basketstream.spark import reading
from basketstream.spark.blocks import block_of, models_and_baskets
from basketstream.spark.groups import baskets_of
from basketstream.spark.history import Ranking
from basketstream.spark.itemsets import ItemsetTasks
from basketstream.spark.lists import ListTasks
from tests import oracle
from tests.spark.cases import entries_of, some_baskets, some_options, some_till_lines


def ranking_of(baskets):
    names, counts = zip(
        *Counter(item for basket in baskets for item in set(basket)).most_common(), strict=True
    )
    return Ranking(list(names), np.array(counts), np.array(counts), {"all": len(baskets)})


def shuffled(split, baskets, partitions):
    """Each group's pieces."""
    blocks = (block_of("all", ItemLists.of(baskets[part::partitions])) for part in range(partitions))
    pieces = defaultdict(list)
    for piece in split(blocks):
        pieces[piece["group"][0].as_py()].append(piece)
    return {group: pa.Table.from_batches(own) for group, own in pieces.items()}


def itemset_tasks(baskets, groups, **options):
    ranking = ranking_of(baskets)
    return ItemsetTasks(ranking, ranking.counts / ranking.counts.sum() * groups, SparkOptions(**options))


@pytest.mark.parametrize("seed", range(40))
def test_the_groups_together_give_the_oracles_itemsets(seed):
    draw = random.Random(seed)
    baskets = some_baskets(draw, draw.choice([5, 60, 200]))
    options = {"min_count": draw.randint(1, 5), "max_length": draw.choice([0, 1, 2, 4])}
    groups, counts = itemset_tasks(baskets, draw.choice([0.5, 1.1, 3, 40]), **options), Counter()
    for group, pieces in shuffled(groups.split, baskets, draw.choice([1, 2, 7])).items():
        for row in groups.mine("all", group, pieces).to_pylist():
            counts[tuple(sorted(groups.ranking.names[rank] for rank in row["items"]))] += row["count"]
    assert {items: count for items, count in counts.items() if count >= options["min_count"]} == {
        items: count for items, count in oracle.itemsets(baskets, **options).items() if len(items) > 1
    }


def list_tasks(baskets, groups, **options):
    ranking = ranking_of(baskets)
    loads = ranking.counts / ranking.counts.sum() * groups
    return ListTasks(ranking, loads, ListSettings(SparkOptions(**options)))


@pytest.mark.parametrize("seed", range(20))
def test_the_groups_together_give_the_lists_of_one_process(seed):
    draw = random.Random(seed)
    baskets, options = some_baskets(draw), {"related": draw.choice([3, 20])}
    options |= {name: value for name, value in some_options(draw).items() if name != "ignore" and seed % 3}
    tasks = list_tasks(baskets, draw.choice([0.5, 3, 40]), **options)
    if seed % 2:  # an item of long baskets may outweigh a better seller
        draw.shuffle(tasks.loads)
    groups, counts = shuffled(tasks.split, baskets, draw.choice([1, 2, 7])), tasks.ranking.counts
    counts = [{"item": item, "count": count} for item, count in enumerate(counts)]
    sales = pa.Table.from_batches(tasks.sales([pa.record_batch({"model": ["all"], "counts": [counts]})]))
    tallies = pl.DataFrame(
        pa.concat_tables([sales, *(tasks.tally("all", *group) for group in groups.items())])
    )
    found = [tasks.choose("all", group, rows.to_arrow()) for (group,), rows in tallies.group_by("group")]
    assert sorted(pl.DataFrame(pa.concat_tables(found)).drop("model").rows()) == entries_of(
        baskets, **options
    )


def most_baskets_in_a_group(work, baskets):
    groups = shuffled(work.split, baskets, 3).values()
    return max(len(baskets_of(pieces, work.ranking.names)) for pieces in groups)


@pytest.mark.parametrize("tasks", [itemset_tasks, list_tasks])
def test_no_group_gets_the_baskets_of_best_sellers_even_if_they_sell_together(tasks):
    draw = random.Random(0)
    baskets = [["bag", "milk"] * (n % 2) + draw.sample(range(500), 4) for n in range(4000)]
    baskets = [list(map(str, basket)) for basket in baskets]
    work = tasks(baskets, 40, min_count=5)
    assert 0 < most_baskets_in_a_group(work, baskets) < len(baskets) / 5


def test_an_item_of_long_baskets_is_spread_though_a_better_seller_fits_one_group():
    draw = random.Random(0)
    baskets = [["paper"]] * 1100 + [["milk", *map(str, draw.sample(range(2000), 20))] for _ in range(1000)]
    ranking = ranking_of(baskets)
    volumes = Counter(item for basket in baskets for item in basket * len(basket))
    loads = np.array([volumes[name] for name in ranking.names]) / 2000
    work = ListTasks(ranking, loads, ListSettings(SparkOptions()))
    assert most_baskets_in_a_group(work, baskets[1100:]) < 300


def test_the_loads_of_two_billion_baskets_do_not_overflow():
    counts = np.array([10**9, 10**9])
    ranking = Ranking(["bag", "milk"], counts, 10 * counts, {"all": 2 * 10**9})
    assert ranking.leading_volumes.tolist() == [5e9, 1e10]


@pytest.mark.parametrize("tasks", [itemset_tasks, list_tasks])
def test_a_task_that_is_run_again_sends_each_group_the_same_baskets_whatever_their_order(tasks):
    baskets = some_baskets(random.Random(0))
    work = tasks(baskets, 40, min_count=5)

    def sent(baskets, blocks):
        groups = shuffled(work.split, baskets, blocks).items()
        return {group: sorted(baskets_of(pieces, work.ranking.names).to_tuples()) for group, pieces in groups}

    assert sent(baskets, 1) == sent(baskets[::-1], 3)


def test_checksums_follow_the_baskets_and_not_their_order_or_blocks():
    def checksum(*blocks, model="all"):
        return sum(block_of(model, ItemLists.of(block))["checksum"][0].as_py() for block in blocks)

    baskets = some_baskets(random.Random(0))
    assert checksum(baskets) == checksum(baskets[:9][::-1], baskets[9:], [])
    assert len({checksum(baskets), checksum(baskets, [["tea"]]), checksum(baskets, model="store=1")}) == 3


def reader_of(frame, **options):
    return reading.ChunkReader.of(Table.of(frame), SparkOptions.checked(**options))


def read(frame, **options):
    """Its baskets, in batches of seven rows."""
    reader = reader_of(frame, **options)
    rows = frame.select(pl.nth(place).alias(str(place)) for place in reader.places)
    if "receipt" in frame.columns:
        rows = rows.with_columns(receipt=frame["receipt"].str.strip_chars().rank("dense"))
        rows = rows.sort("receipt", maintain_order=True)
    blocks = reader.blocks(iter(rows.to_arrow().to_batches(7)))
    return [basket for _, baskets in models_and_baskets(blocks) for basket in baskets.to_tuples()]


@pytest.mark.parametrize("options", [{}, {"max_basket": 3}, {"unique_ids": True}, {"filter": "store!=s1"}])
def test_till_lines_in_chunks_give_the_baskets_of_the_whole(monkeypatch, options):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 3000)
    lines = some_till_lines(random.Random(len(options)))
    whole = Study.of(lines, SparkOptions(**options)).baskets.as_sets().to_tuples()
    assert len(whole) > 5
    assert sorted(map(sorted, read(lines, **options))) == sorted(map(sorted, whole))


@pytest.mark.parametrize(
    "items", [["a", " a", "", None, "e\u0301", "é", "b"], [7, None, 8], [7.0, float("nan"), 0.5]]
)
def test_rows_of_lists_give_the_baskets_of_the_whole(items):
    draw = random.Random(0)
    lists = [draw.choices(items, k=draw.randint(0, 4)) if draw.random() < 0.9 else None for _ in range(60)]
    rows = pl.DataFrame({"receipt": [f"r{draw.randrange(50)}" for _ in lists], "items": lists})
    for frame in rows, rows.drop("receipt"):
        whole = Study.of(frame, SparkOptions()).baskets.as_sets().to_tuples()
        assert sorted(map(sorted, read(frame))) == sorted(map(sorted, whole))


def test_a_chunk_of_blank_texts_holds_no_baskets(monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 1)
    rows = pl.DataFrame({"items": ["a,b"] * 7 + [None, " "]})
    assert read(rows, item_separator=",") == [("a", "b")] * 7


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1], "sku": ["a"], "description": ["tea"]}, {}, "either sku or description .* item_field"),
        (
            {"order_id": [1], "invoice_no": [2], "item": ["a"]},
            {},
            "either invoice_no or order_id .* id_field",
        ),
        ({"id": [1], "items": ["a,b"]}, {}, "items holds text and not lists"),
        ({"tea": [True, False], "jam": [True, True]}, {}, "must be in one column"),
        ({"id": [1, 1], "store": ["s", None], "item": ["a", "b"]}, {}, "a row has no store"),
        ({"items": [["a"], ["b"]], "region": ["n", " "]}, {"segment_by": "region"}, "a basket has no region"),
        ({"id": [1, None], "item": ["a", "b"]}, {}, "an item but no id"),
        ({"id": [1], "item": ["a"], "qty": ["many"]}, {}, "in column qty, 'many' is not a number"),
        ({"id": [1], "item": ["a"]}, {"id_field": "bill"}, "no column is named 'bill'"),
    ],
)
def test_what_is_unclear_is_refused(columns, options, message):
    with pytest.raises(bs.InputError, match=message):
        read(pl.DataFrame(columns), **options)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(
            ("top_k", 3),
            ("compact", "closed"),
            ("drop_redundant", True),
            ("p_adjust", "bh"),
            ("window", "7d"),
        ),
        *(
            ("negative_interest", 0.1),
            ("catalog", "products.csv"),
            ("layout", "onehot"),
            ("blank_id", "above"),
        ),
    ],
)
def test_an_unsupported_option_is_refused_by_name(option, value):
    with pytest.raises(bs.OptionError, match=f"^{option}: "):
        spark.mine(None, min_count=5, **{option: value})


def test_wrong_calls_are_refused_before_any_work():
    with pytest.raises(bs.OptionError, match="give min_count or min_support"):
        spark.mine(None)
    with pytest.raises(bs.OptionError, match=r"kind: .* not 'closed'"):
        spark.mine_itemsets(None, "closed", min_count=5)
    with pytest.raises(bs.InputError, match="must be a Spark DataFrame"):
        spark.mine([["a"]], min_count=5, top_k=None)
