"""At every window, a model's changes are the oracle's."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from basketstream.columns import column
from basketstream.columns.items import Vocabulary
from basketstream.columns.log import BasketLog
from basketstream.columns.rules import Rules
from basketstream.index import basket_index
from basketstream.index.basket_index import BasketIndex
from basketstream.itemsets import frequent
from basketstream.itemsets.budget import Room
from basketstream.kernels import cores
from basketstream.models.model import Model as LogModel
from basketstream.options.mining import FeedOptions
from tests import oracle


class Model(LogModel):
    """With a log of its own."""

    def __init__(self, options, vocabulary):
        self.log = BasketLog(vocabulary)
        super().__init__(options, self.log)

    def append(self, baskets):
        """Returns the first one's row."""
        self.add(self.log.append(baskets))
        return self.log.stop - len(baskets)


def random_options(rng):
    options = {
        "min_confidence": rng.choice([0, 0.1, 0.3, 0.5, 0.8]),
        "max_length": rng.choice([0, 1, 2, 3, 3, 4, 4]),
        "max_consequent": rng.choice([0, 1, 1, 2]),
        "tolerance": rng.choice([0, 0.1, 0.25]),
    } | rng.choice(
        [{"min_count": rng.randint(1, 5)}, {"min_support": 0.07}, {"min_support": 0.1, "min_count": 2}]
    )
    extras = {
        "min_lift": rng.choice([1, 1.25]),
        "min_interest": rng.choice([-0.1, 0, 0.1]),
        "negative_interest": rng.choice([0.1, 0.25]),
        "drop_redundant": True,
        "top_k": rng.randint(1, 3),
        "ignore": ["1", "5"],
        "never_recommend": ["0", "3"],
        "compact": rng.choice(["closed", "maximal"]),
        "max_p": rng.choice([0.05, 0.5]),
        "p_adjust": rng.choice(["bonferroni", "bh"]),
        "retain": rng.choice([0.5, 0.8]),
    }
    options |= {name: value for name, value in extras.items() if rng.random() < 0.2}
    if "compact" in options or "max_p" in options:
        options.pop("retain", None)
    return options


class Shop:
    """Skewed baskets over a catalogue whose favourites drift, vanish and return."""

    def __init__(self, rng, items, longest):
        self.rng, self.longest = rng, longest
        self.catalogue = [str(item) for item in range(items)]
        self.weights = [1 / (rank + 2) for rank in range(items)]

    def baskets(self, n):
        rng, catalogue = self.rng, self.catalogue
        catalogue.insert(rng.randrange(3), catalogue.pop(rng.randrange(len(catalogue))))
        return [rng.choices(catalogue, self.weights, k=rng.randint(0, self.longest)) for _ in range(n)]


def check_stream(rng, shop, options, sizes, restarts=0.03):
    """`sizes` has, for each window, the number of baskets that arrive and the number then held."""
    vocabulary = Vocabulary()
    model, held, published, feed = Model(FeedOptions(**options), vocabulary), {}, {}, {}
    for arriving, size in sizes:
        baskets = shop.baskets(arriving)
        held.update(enumerate(baskets, model.append(vocabulary.encode(baskets))))
        leaving = set(list(held)[: max(len(held) - size, 0)])
        leaving |= set(rng.sample(list(held), min(len(held), rng.choice([0, 0, 2]))))
        model.remove(np.array(sorted(leaving), np.int64))
        held = {row: basket for row, basket in held.items() if row not in leaving}

        changes = model.close()

        expected = oracle.changes(published, list(held.values()), **options)
        assert tuple(map(oracle.table, changes[:3])) == expected
        assert (changes.baskets, changes.rules) == (len(held), len(published))
        assert oracle.table(model.rules).keys() == published.keys()

        feed |= {(r.antecedent, r.consequent, r.negative): r for r in (*changes.added, *changes.updated)}
        if rng.random() < 0.1:
            vocabulary.keep_only(model.items_in_use())
        if rng.random() < restarts:
            model = Model(FeedOptions(**options), vocabulary := Vocabulary())
            model.resume(Rules.of([feed[key] for key in published]))
            held = dict(enumerate(held.values(), model.append(vocabulary.encode(list(held.values())))))


def split_everything(monkeypatch):
    monkeypatch.setattr(cores, "WORTH_SPLITTING", 0)
    monkeypatch.setattr(cores, "_SHORTEST_SPAN", 1)


@pytest.mark.parametrize("seed", range(150))
def test_any_mix_of_options_in_a_window_that_grows_shrinks_and_empties(seed, monkeypatch):
    if seed % 3 == 0:
        split_everything(monkeypatch)
    if seed % 2:
        monkeypatch.setattr(frequent, "DENSE", 0)
    rng = random.Random(seed)
    sizes = [
        (rng.choice([0, 1, 3, 8, 8, 20, 70]), rng.choice([0, 10, *[40] * 4, *[50] * 6])) for _ in range(20)
    ]
    check_stream(rng, Shop(rng, rng.choice([4, 8, 14]), 6), random_options(rng), sizes)


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_catalogue_whose_rare_candidates_share_buckets(seed, monkeypatch):
    if seed % 2:
        split_everything(monkeypatch)
    if seed % 3 == 0:
        monkeypatch.setattr(frequent, "DENSE", 0)
    rng = random.Random(seed)
    options = {"min_confidence": 0.4, "max_length": 3, "tolerance": 0}
    options |= rng.choice([{"min_count": rng.randint(2, 6)}, {"min_support": 0.007}])
    sizes = [(600, 600), *((rng.randint(20, 80), rng.randint(560, 600)) for _ in range(20))]
    check_stream(rng, Shop(rng, 400, 8), options, sizes, restarts=0)


@pytest.mark.parametrize("seed", range(2))
def test_long_baskets_whose_items_all_have_bitmaps_until_new_ones_come(seed, monkeypatch):
    monkeypatch.setattr(basket_index, "_LONG_BASKET", 2)
    rng = random.Random(seed)
    sizes = [(30, 30), *((rng.randint(5, 30), 200) for _ in range(15))]
    options = {"min_count": 3, "min_confidence": 0.4, "max_length": 3}
    check_stream(rng, Shop(rng, 600, 10), options, sizes, restarts=0)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_window_that_keeps_little_spare_room(seed, monkeypatch):
    monkeypatch.setattr(basket_index, "_LARGE", 100)
    monkeypatch.setattr(column, "_LONG", 10)
    rng = random.Random(seed)
    sizes = [(1000, 1000), *((rng.randint(20, 80), 1230) for _ in range(15))]
    options = {"min_count": 5, "min_confidence": 0.4, "max_length": 3}
    check_stream(rng, Shop(rng, 200, 6), options, sizes, restarts=0)


def test_rows_and_items_can_pass_four_billion():
    vocabulary, first = Vocabulary(), 2**32 - 5
    log = BasketLog(vocabulary, first)
    log._items = column.Column(np.uint16, first)  # as if so many had come and gone
    log._offsets.put(np.array([first]), first)
    model = LogModel(FeedOptions(min_count=1, min_confidence=0), log)
    last = np.empty(0, np.int64)
    for basket in "ab", "cd", "ef", "gh", "ij":
        model.add(rows := log.append(vocabulary.encode([basket] * 2)))
        model.remove(last)
        model.close()
        log.forget(rows.item(0))
        last = rows
        assert {(*rule.antecedent, rule.count) for rule in model.rules} == {(item, 2) for item in basket}
        assert log.take(rows[::-1]).to_tuples() == [tuple(basket)] * 2


@pytest.fixture
def builds(monkeypatch):
    builds, real = [], BasketIndex.rebuild
    monkeypatch.setattr(BasketIndex, "rebuild", lambda index, last: builds.append(real(index, last)))
    return builds


@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_that_falls_with_the_window_promotes_without_mining_afresh(seed, builds):
    rng = random.Random(seed)
    sizes = [(1500, 1500), *((seed % 2 * 20, size) for size in range(1400, 500, -100))]
    options = {"min_support": 0.008, "min_confidence": 0.4, "max_length": 3}
    check_stream(rng, Shop(rng, 400, 10), options, sizes, restarts=0)
    assert len(builds) == 1


def test_a_rare_item_whose_buckets_fill_as_the_threshold_falls_can_become_frequent_later(builds):
    options = {"min_support": 0.005, "min_confidence": 0, "max_length": 2, "tolerance": 0}
    vocabulary, catalogue = Vocabulary(), [str(item) for item in range(100)]
    model, held, published = Model(FeedOptions(**options), vocabulary), [], {}
    first = [["x"]] * 30 + [["0"]] * 300
    slides = [first + [[item] for item in catalogue] * 40, [["x", *catalogue]] * 6, [["x", "7"]] * 40]
    for arriving, leaving in zip(slides, (0, len(first), 0), strict=True):
        model.append(vocabulary.encode(arriving))
        model.remove(np.arange(leaving))
        held = held[leaving:] + arriving
        assert tuple(map(oracle.table, model.close()[:3])) == oracle.changes(published, held, **options)
    assert (len(builds), len(published)) == (1, 2)


def test_a_slide_is_counted_in_rather_than_mined_afresh(builds):
    rng = random.Random(0)
    check_stream(rng, Shop(rng, 30, 6), {"min_count": 4, "max_length": 3}, [(300, 300)] + [(30, 300)] * 25, 0)
    assert len(builds) == 1


def test_a_trie_that_fills_with_dead_itemsets_is_built_again(monkeypatch):
    monkeypatch.setattr(frequent, "SPARE", Room(8, 16, 64))
    vocabulary = Vocabulary()
    model, published, sizes = Model(FeedOptions(min_count=2), vocabulary), {}, []
    rows = [[f"sku-{n // 4 + k}" for k in range(3)] for n in range(4000)]
    for end in range(20, len(rows), 20):
        model.append(vocabulary.encode(rows[end - 20 : end]))
        model.remove(np.arange(max(end - 120, 0), max(end - 100, 0)))
        changes = model.close()
        assert tuple(map(oracle.table, changes[:3])) == oracle.changes(
            published, rows[:end][-100:], min_count=2
        )
        sizes.append(model.nbytes)
    assert max(sizes[100:]) < 1.2 * max(sizes[:100])


def test_items_that_have_left_are_forgotten():
    vocabulary = Vocabulary()
    model = Model(FeedOptions(min_count=2), vocabulary)
    for start in range(0, 100_000, 100):
        model.append(vocabulary.encode([["milk", f"sku-{start + n}"] for n in range(100)]))
        model.remove(np.arange(max(start - 1000, 0), max(start - 900, 0)))
        model.close()
    assert sum(map(len, model.items_in_use())) < 5000
    assert model.popular()[0] == ("milk", 1000)


def test_over_budget_the_longest_rules_give_way_until_the_cause_has_left():
    vocabulary, published, options = Vocabulary(), {}, {"min_count": 2, "max_length": 0}
    model = Model(FeedOptions(**options, memory_budget="1MiB"), vocabulary)
    giant = model.append(vocabulary.encode([range(40)] * 2))
    model.append(vocabulary.encode(["abc"] * 3 + ["de"] * 2))
    changes = model.close()
    assert changes.in_force == ([2, 3, 8], None, 0, True)
    published = oracle.table(changes.added)
    assert len(published) == 40 * 39 + 9 + 2

    model.remove(np.array([giant, giant + 1]))
    changes = model.close()
    assert changes.in_force == ([2], None, 0, False)
    left = ["abc"] * 3 + ["de"] * 2
    assert tuple(map(oracle.table, changes[:3])) == oracle.changes(published, left, **options)


@pytest.mark.parametrize("longest", [0, 3], ids=["too many itemsets", "too many rules"])
def test_windows_over_budget_leave_no_garbage(longest, no_collector, monkeypatch):
    split_everything(monkeypatch)
    vocabulary = Vocabulary()
    model = Model(FeedOptions(min_count=2, max_length=longest, memory_budget="8MiB"), vocabulary)
    model.append(vocabulary.encode([range(40)] * 2))
    for _ in range(2):  # each calls kernels that may have to be compiled first
        assert model.close().in_force.over_budget
    tracemalloc.start()
    model.close()
    for_its_rules = tracemalloc.get_traced_memory()[0]
    over_budget = [model.close().in_force.over_budget for _ in range(30)]
    kept = tracemalloc.get_traced_memory()[0] - for_its_rules
    tracemalloc.stop()
    assert all(over_budget)
    assert kept < 2**20


def test_a_new_threads_first_window_may_be_empty():
    with ThreadPoolExecutor(1) as thread:
        changes = thread.submit(Model(FeedOptions(), Vocabulary()).close).result()
    assert (changes.baskets, changes.rules) == (0, 0)


def test_baskets_of_over_a_thousand_items():
    rng = random.Random(1)
    shop = Shop(rng, 3000, 6)
    usual = shop.baskets
    shop.baskets = lambda n: [*usual(n - 1), rng.sample(shop.catalogue, 1100 if n == 7 else 2)]
    options = {"min_count": 3, "max_length": 2, "min_confidence": 0.5}
    check_stream(rng, shop, options, [(2000, 2000), (7, 2000), (2000, 2000)], restarts=0)
