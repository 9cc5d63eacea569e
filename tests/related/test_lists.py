"""The lists against a plain count, and through crashes."""

import json
import pickle
import random
from collections import Counter
from math import ceil

import numpy as np
import pytest
from scipy.stats import hypergeom

import basketstream as bs
from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.outputs.related import decode, records
from basketstream.related.products import name_hash
from tests.windows.streams import Process

CATEGORIES = {f"p{n}": f"aisle {n % 5}" for n in range(150)}


def shop(seed, size, items=60):
    """A few best sellers and many rare items, in a range that keeps changing. Baskets repeat items."""
    rng = random.Random(seed)
    return [
        [
            f"p{int(rng.paretovariate(0.6)) % items + (n // 25) * (rng.random() < 0.5)}"
            for _ in range(rng.randint(1, 7))
        ]
        for n in range(size)
    ]


def plain_list(baskets, members, options, is_category=False):
    """As docs/related.md states it."""
    baskets = [set(basket) - set(options.get("ignore", ())) for basket in baskets]
    sold, total = Counter(item for basket in baskets for item in basket), len(baskets)
    holding = [basket for basket in baskets if basket & members]
    least = max(options.get("min_count", 0), ceil(options.get("min_support", 0) * total)) or 2

    def weight(some):
        return sum(2**24 // (len(basket) + 2) for basket in some) / 2**24

    entries = []
    for item in sold.keys() - set(options.get("never_recommend", ())):
        both = [basket for basket in holding if item in basket and basket & members - {item}]
        rule = bs.Rule((), (), False, len(both), len(holding), sold[item], total)
        expected = len(holding) * sold[item] / total
        chance = max(0.9, expected, min(3 * expected, sold[item] / 2)) if is_category else 0.9
        if (
            rule.count >= least
            and rule.count > chance
            and all(
                getattr(rule, name) >= options.get(f"min_{name}", -1)
                for name in ("confidence", "lift", "interest")
            )
        ):
            factor = (0.7 if item in members else 1.4) if is_category else 1
            confidence = (
                weight(both) * factor * (rule.count - chance) / (rule.count * (weight(holding) + 0.5))
            )
            entries.append(
                (item, confidence**5 / (sold[item] / total), rule.count, len(holding), sold[item], total)
            )
    entries.sort(key=lambda entry: (-entry[1], name_hash(entry[0])))

    def score(strength):
        place = 1 + sum(entry[1] > strength for entry in entries)
        return max(round(1e6 * strength**0.3 / place**0.5), 1) / 1e6

    return [
        (item, score(strength), count, x, y, n)
        for item, strength, count, x, y, n in entries[
            : min(options.get("related", 20), options.get("top_k", 99))
        ]
        if "max_p" not in options or hypergeom.sf(count - 1, n, y, x) <= options["max_p"]
    ]


def rows(entries):
    return [(e.item, e.score, e.count, e.antecedent_count, e.consequent_count, e.baskets) for e in entries]


def in_order(entries):
    return sorted(entries, key=lambda entry: (-entry[1], entry[0]))


@pytest.fixture
def catalog(tmp_path):
    path = tmp_path / "products.csv"
    path.write_text("sku,category\n" + "".join(f"{item},{aisle}\n" for item, aisle in CATEGORIES.items()))
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"related": 3, "ignore": ["p2"], "never_recommend": ["p1"]},
        {"min_count": 1, "top_k": 4},
        {"min_count": 6, "min_confidence": 0.5, "max_length": 2, "never_recommend": ["p2"]},
        {"min_count": 6, "never_recommend": ["p1"]},
        {"min_support": 0.03125, "min_confidence": 0.25},
        {"min_lift": 1.25, "min_interest": 0.0625},
        {"max_p": 0.3},
    ],
)
def test_mined_and_exact_streamed_lists_equal_a_plain_count(options):
    baskets, miner = shop(1, 300), bs.Miner(window=128, slide=8, tolerance=0, **options)
    for stop in range(8, 300, 72):
        miner.push(baskets[max(stop - 72, 0) : stop])
        window = baskets[max(stop - 128, 0) : stop]
        mined, streamed = bs.mine(window, **options), miner.rules
        for item in {item for basket in baskets for item in basket}:
            expected = in_order(plain_list(window, {item}, options))
            assert rows(mined.related(item)) == rows(streamed.related(item)) == expected
    assert len(streamed.lists) > 3


def plain_list_with_category(baskets, item, options):
    """Each entry of a rare item's list, and whether it is the category's."""
    members = {other for other in CATEGORIES if CATEGORIES[other] == CATEGORIES[item]}
    shared = {entry[0]: entry for entry in plain_list(baskets, members, options, True) if entry[0] != item}
    own = {entry[0]: entry for entry in plain_list(baskets, {item}, options)}

    def millionths(entries, other):
        return round(1e6 * entries[other][1]) if other in entries else 0

    return {
        (other, (millionths(shared, other) + ceil(millionths(own, other) / 4)) / 1e6, *entry[2:]): (
            other in shared
        )
        for other, entry in (own | shared).items()
    }


@pytest.mark.parametrize("options", [{}, {"related": 2}, {"min_lift": 1.25}])
def test_a_rare_item_takes_its_categorys_list_and_adds_its_own_pairs(catalog, options):
    baskets, kinds = shop(2, 250), Counter()
    sold = Counter(item for basket in baskets for item in set(basket))
    rules = bs.mine(baskets, catalog=catalog, **options)
    for item, count in sold.items():
        found, own = rules.related(item), plain_list(baskets, {item}, options)
        assert found or options
        # In so small a shop, every item is among the 100 best sellers.
        if count >= 60 or any(entry[2] >= max(count / 2, 6) for entry in own):
            assert rows(found) == in_order(own) and not any(entry.category for entry in found)
            kinds["own"] += 1
            continue
        expected = plain_list_with_category(baskets, item, options)
        best = in_order(expected)[: options.get("related", 20)]
        assert [entry.score for entry in found] == [entry[1] for entry in best]
        for row, entry in zip(rows(found), found, strict=True):
            assert entry.category == (CATEGORIES[item] if expected[row] else None)
            kinds[expected[row]] += 1
        for first in rules.recommend([item], k=1)[: len(found)]:
            assert (first.category, first.rule.count) == (found[0].category, found[0].count)
            assert first.rule.antecedent == (first.category or item,)
    assert kinds["own"] and kinds[True] and kinds[False]


def diapers_and_wipes():
    """Two baskets of p0 hold p1 by chance. Its aisle goes with p2."""
    others = [[f"p{n}"] for n in range(10, 150) if n % 5] * 20
    return [*others, *[["p5", "p2"]] * 10, *[["p0", "p1"]] * 2, *[["p0"]] * 12]


def test_a_chance_pair_does_not_displace_the_categorys_list(catalog):
    baskets = diapers_and_wipes() + [["p1"]] * 10
    found = bs.mine(baskets, catalog=catalog).related("p0")
    assert [(one.item, one.category, one.count) for one in found] == [
        ("p2", "aisle 0", 10),
        ("p1", "aisle 0", 2),
    ]


def test_own_pairs_in_a_categorys_list_are_read_back_and_not_lent(catalog):
    baskets = diapers_and_wipes() + [["p1"]] * 400
    (update,) = bs.Miner(window=len(baskets), catalog=catalog).push(baskets)
    published = dict(records(update))
    assert decode(published, published.values()) == dict(update.related)
    record = json.loads(published[b'{"model":"all","item":"p0"}'])
    assert (record["category"], record["antecedent_count"]) == ("aisle 0", 24)
    assert [(one["item"], one.get("antecedent_count"), one["confidence"]) for one in record["related"]] == [
        ("p2", None, 10 / 24),
        ("p1", 14, 2 / 14),
    ]
    assert update.related["p0"].for_another_item().items == ("p2",)


def test_a_list_is_published_again_once_it_stands_on_far_more_baskets():
    miner, usual = bs.Miner(window=4096, slide=16), [["pasta", "sauce"], *[["tea"]] * 3]
    miner.push([*[["pasta", "sauce", "chips"]] * 2, *usual * 127])
    assert miner.rules.related("pasta")[0].antecedent_count > 127 / 6
    miner.push(usual * 896)
    assert miner.rules.related("pasta")[0].antecedent_count > 1023 / 6


def test_every_published_list_is_true_of_its_window_and_none_is_left_behind():
    baskets, miner, published, sent = shop(3, 900), bs.Miner(window=256, slide=4), {}, 0
    for update in miner.push(baskets):
        window = baskets[max(4 * update.window - 256, 0) : 4 * update.window]
        for item, related in update.related.items():
            assert rows(related.entries() if related else []) == in_order(plain_list(window, {item}, {}))
            assert related or published.get(item)
        published |= update.related
        sent += len(update.related)
        sold = Counter(item for basket in window for item in set(basket))
        assert all(sold[item] >= 2 for item, related in published.items() if related)
    assert dict(miner.rules.lists) == {item: related for item, related in published.items() if related}
    exact = bs.Miner(window=256, slide=4, tolerance=0).push(baskets)
    assert sent < sum(len(update.related) for update in exact) / 10


def test_lists_follow_a_change_of_habit_and_forget_a_withdrawn_product():
    miner = bs.Miner(window=400, slide=4)
    miner.push([["pasta", "sauce"], ["pasta", "sauce", "basil"], ["tea"], ["tea"]] * 100)
    assert [one.item for one in miner.rules.related("pasta")] == ["sauce", "basil"]
    miner.push([["pasta", "sauce"], ["pasta", "sauce"], ["pasta", "pesto"], ["tea"]] * 115)
    assert [one.item for one in miner.rules.related("pasta")] == ["sauce", "pesto"]
    assert miner.rules.related("basil") == []


def run(baskets, crashes, rng, **options):
    process = Process(
        StreamOptions(window=192, slide=3, segment_by="store", **options), categories=CATEGORIES
    )
    stores = np.array([f"s{n % 7 % 3}" for n in range(len(baskets))], object)
    events = Events(ItemLists.of(baskets), segments=stores)
    process.pipeline.push(events)
    while update := next(process.pipeline.advance(), None):
        process.publish([update])
        if rng.random() < crashes:
            process.commit()
            process.restart()
    process.commit()
    return process


@pytest.mark.parametrize("options", [{}, {"related": 2, "min_count": 3, "max_basket": 3}])
def test_crashes_change_no_record(options):
    baskets = shop(4, 450)
    calm, crashed = (run(baskets, crashes, random.Random(0), **options) for crashes in (0, 0.15))
    assert crashed.related_feed == calm.related_feed
    assert any(b'"category"' in value for _, value in calm.related_feed if value)


def test_new_settings_or_a_new_catalog_publish_every_list_again():
    process = run(shop(5, 192), 0, random.Random(0))

    def restart(**changes):
        process.restart(process.options.model_copy(update=changes))
        process.commit()
        process.restart()  # before any window has closed
        process.updates.clear()
        process.publish(process.pipeline.advance())
        process.commit()
        return [json.loads(value) for table in process.lists.values() for value in table.values()]

    assert any("category" in record for record in restart())
    assert not process.updates
    process.categories = None
    assert not any("category" in record for record in restart())
    lists = restart(related=2, never_recommend=("p1",))
    assert max(len(record["related"]) for record in lists) == 2
    assert not any(entry["item"] == "p1" for record in lists for entry in record["related"])
    assert {record["item"] for record in lists if record.get("never_recommend")} == {"p1"}
    assert restart(related=0) == []


def test_mined_rules_keep_their_lists_when_pickled():
    rules = bs.mine(shop(6, 100))
    assert pickle.loads(pickle.dumps(rules)).related("p1") == rules.related("p1") != []


def test_a_stream_at_a_level_equals_a_mine_at_that_level(catalog):
    options = {"catalog": catalog, "level": "category", "min_count": 3, "ignore": ["p1", "aisle 0"]}
    baskets = [[*basket, f"uncatalogued {n}"] for n, basket in enumerate(shop(7, 1500))]
    miner, mined = bs.Miner(window=100, slide=10, tolerance=0, **options), bs.mine(baskets[-100:], **options)
    for start in range(0, 1500, 100):
        miner.push(baskets[start : start + 100])
    assert list(miner.rules) == list(mined) != []
    assert miner.rules.related("aisle 2") == mined.related("aisle 2") != []


def test_a_rare_item_keeps_a_list_of_its_own_that_goes_beyond_the_best_sellers(catalog):
    baskets = [[f"p{n}", f"p{n + 1}"] for n in range(0, 100, 2)] * 20 + [["p100", "p101"], ["p102", "p1"]] * 2
    rules = bs.mine(baskets, catalog=catalog)
    assert [(entry.item, entry.category) for entry in rules.related("p100")] == [("p101", None)]
    categories = {entry.item: entry.category for entry in rules.related("p102")}
    assert categories.pop("p1") is None and set(categories.values()) == {"aisle 2"}


def test_records_hold_any_name_as_text_and_read_back_as_they_were():
    (update,) = bs.Miner(window=2).push([['"é\x9b', "a\u2028\nb"]] * 2)
    keys, values = zip(*records(update), strict=True)
    assert keys[0] == r'{"model":"all","item":"\"é\u009b"}'.encode()
    assert all(value.decode().isprintable() for value in values)
    assert decode(keys, values) == dict(update.related)


def test_a_new_product_gets_its_categorys_list_within_an_eighth_of_the_window(catalog):
    miner, usual = bs.Miner(window=256, slide=2, catalog=catalog), [["p0", "p1"], ["tea"]]
    miner.push(usual * 128)
    miner.push([["p5"], ["tea"], *usual * 15])
    assert [(one.item, one.category) for one in miner.rules.related("p5")] == [("p1", "aisle 0")]


def test_a_product_of_a_left_out_basket_has_its_categorys_list_while_that_is_in_the_window(catalog):
    miner = bs.Miner(window=8, slide=4, max_basket=2, ignore=["p10"], catalog=catalog)
    usual = [["p0", "p1"], ["tea"]] * 2
    miner.push([*usual, ["p5", "p10", "p2"], *usual[1:]])
    assert [(one.item, one.category) for one in miner.rules.related("p5")] == [("p1", "aisle 0")]
    assert miner.rules.related("p10") == miner.rules.related("p2") == []
    assert "p5" not in miner.push(usual)[0].related
    assert miner.push(usual)[0].related["p5"] is None
