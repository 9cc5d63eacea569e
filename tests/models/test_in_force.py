"""Without thresholds, and under a budget that binds: each window is recounted from what its line says."""

import json
import random
from collections import Counter, defaultdict

import pytest

import basketstream as bs
from basketstream.models.cuts import lowest_that_fits
from basketstream.models.model import BudgetUse
from basketstream.models.shared_budget import SharedBudget
from basketstream.options.windows import StreamOptions
from basketstream.outputs import feed
from tests import oracle
from tests.models.test_model import random_options
from tests.windows.reference import Event
from tests.windows.streams import Process

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def trade(rng, baskets):
    """Habits that come and go, over noise, with a spell of long equal orders."""
    habits, spell = [rng.sample(LETTERS, rng.randint(2, 4)) for _ in range(5)], rng.randrange(baskets)
    standing_order = rng.sample(LETTERS, rng.randint(7, 8))
    for number in range(baskets):
        if number % 60 == 59:
            habits[rng.randrange(5)] = rng.sample(LETTERS, rng.randint(2, 4))
        items = {item for item in rng.choice(habits) if rng.random() < 0.8} | set(rng.sample(LETTERS, 2))
        yield "".join(standing_order if spell <= number < spell + 40 and number % 3 == 0 else sorted(items))


def recount(update, baskets, published, options):
    line = json.loads(feed.window_line(update))
    counted = [basket for basket in baskets if len(basket) <= line.get("max_basket", len(basket))]
    assert (line["baskets"], line.get("left_out", 0)) == (len(counted), len(baskets) - len(counted))
    given = {name: value for name, value in options.items() if name not in ("max_basket", "max_rules")}
    by_evidence = not {"min_count", "min_support"} & options.keys()
    if by_evidence:
        given.pop("retain", None)
    elif "min_count" not in given:
        given["min_count"] = 5
    if len(counted) < line["min_counts"][-1]:  # no rule is that long, and so no negative one either
        cut = sum(count <= len(counted) for count in line["min_counts"]) + 1
        given["max_length"] = min(given["max_length"] or cut, cut)
    expected = oracle.changes(
        published, counted, **given, min_counts=line["min_counts"], by_evidence=by_evidence
    )
    assert tuple(map(oracle.table, (update.added, update.updated, update.removed))) == expected
    return line


def settings(rng, by_evidence):
    options = random_options(rng) | {"max_length": rng.choice([0, 3, 4, 4])}
    if by_evidence:
        options = {name: value for name, value in options.items() if name not in ("min_count", "min_support")}
        options |= {"max_rules": rng.choice([12, 40, 200_000]), "min_confidence": rng.choice([0, 0.02, 0.5])}
    return options | ({"max_basket": 6} if rng.random() < 0.2 else {})


def test_every_record_is_recounted_from_its_window_line():
    seen = Counter()
    for seed in range(24):
        rng = random.Random(seed)
        options, baskets, published = settings(rng, by_evidence=seed % 2), list(trade(rng, 200)), {}
        budget = rng.choice(["64KiB", "128KiB", "1GiB"])
        miner = bs.Miner(window=100, slide=2 if seed < 2 else 20, memory_budget=budget, **options)
        for update in miner.push(list(map(list, baskets))):
            end = update.window * miner.options.slide
            line = recount(update, baskets[max(end - 100, 0) : end], published, options)
            assert line["rules"] == len(published) <= options.get("max_rules", 10**9)
            seen[seed % 2, "over_budget"] += update.over_budget
            seen.update({(seed % 2, kind): line[kind] for kind in ("added", "updated", "removed")})
    assert len(seen) == 8 and min(seen.values()) > 5, seen


@pytest.mark.parametrize("seed", range(1, 5))
def test_restarts_leave_the_feed_the_same_when_stores_share_a_budget_that_binds(seed):
    rng = random.Random(seed)
    events = [
        Event(items, second, segment=rng.choice("nnsw")) for second, items in enumerate(trade(rng, 600))
    ]
    mining = settings(rng, by_evidence=seed % 2)
    shape = {"window": "320s", "slide": "10s", "segment_by": "region", "memory_budget": "300KiB"}
    options, clocks = StreamOptions.checked(**shape, **mining), list(range(600))
    calm = Process(options).run(events, clocks, rng)
    assert Process(options).run(events, clocks, rng, mishaps=0.2).feed == calm.feed


def test_raised_counts_come_back_down_and_the_shop_has_fresh_rules_meanwhile():
    miner = bs.Miner(window=320, slide=10, min_count=5, memory_budget="4MiB")
    order = [f"part {number}" for number in range(75)]
    updates = miner.push([order] * 5 + [["tea", "milk"], ["jam"]] * 200)
    assert updates[0].over_budget and updates[0].min_counts == [5, 6, 11]
    assert (("tea",), ("milk",), False) in oracle.table(updates[1].added)
    assert not updates[34].over_budget and updates[34].min_counts == [5, 5, 5]


def test_a_standing_order_of_120_items_costs_no_other_rule():
    baskets = [list(basket) for basket in trade(random.Random(0), 400)]
    order = [*LETTERS, *(f"part {number}" for number in range(94))]
    plain, wholesale = bs.Miner(window=400), bs.Miner(window=440)
    plain.push(baskets)
    (update,) = wholesale.push(baskets + [order] * 40)
    assert (update.max_basket, update.left_out, update.baskets) == (50, 40, 400)
    assert list(wholesale.rules) == list(plain.rules) and len(plain.rules) > 20


def test_max_basket_doubles_while_most_baskets_are_longer_and_comes_back():
    kits = [[f"{kit} {number}" for number in range(60)] for kit in "ab"]
    miner = bs.Miner(window=40, slide=10, max_length=2)
    updates = miner.push(kits * 20 + [["tea"] * 70] * 40)  # repeats are one item
    assert [(u.max_basket, u.left_out) for u in updates[3:]] == [
        (100, 0),
        (100, 0),
        (50, 20),
        (50, 10),
        (50, 0),
    ]
    assert [u.rules for u in updates[3:]] == [2 * 60 * 59, 2 * 60 * 59, 0, 0, 0]


def test_baskets_that_never_change_give_a_quiet_feed_and_items_that_are_unrelated_give_no_rules():
    rng, records = random.Random(0), defaultdict(int)
    baskets = [rng.sample(LETTERS, 3) + ["tea", "milk"] * (rng.random() < 0.1) for _ in range(20_000)]
    for name, options in {"given": {"min_count": 6}, "chosen": {}}.items():
        miner = bs.Miner(window=2000, slide=100, **options)
        for update in miner.push(baskets)[20:]:
            records[name] += len(update.added) + len(update.updated) + len(update.removed)
    assert records["chosen"] < records["given"] / 100
    assert {(rule.antecedent, rule.consequent) for rule in miner.rules if rule.lift > 3} == {
        (("tea",), ("milk",)),
        (("milk",), ("tea",)),
    }


def test_mine_leaves_out_long_baskets_only_when_asked():
    baskets = [["a", "b"], ["a", "b", "b"], ["a", "b", "c"]]
    assert {rule.count for rule in bs.mine(baskets, min_count=2)} == {3}
    assert {(rule.count, rule.baskets) for rule in bs.mine(baskets, min_count=2, max_basket=2)} == {(2, 2)}


def test_models_share_one_budget_and_the_modest_leave_theirs_to_the_hungry():
    budget, stores = 2**30, {f"store={number}": 100 for number in range(50)}
    shared = SharedBudget(budget)
    shared.allow(stores | {"all": 5000})
    first = shared.allowances
    shared.uses = dict.fromkeys(stores, BudgetUse(nbytes=1000))
    shared.uses |= {"closed": BudgetUse(nbytes=budget // 4), "all": BudgetUse(over_budget=True, nbytes=1)}
    shared.allow(stores | {"all": 5000})
    later = shared.allowances
    assert 0.99 * budget < sum(first.values()) <= budget
    assert sum(later.values()) <= 3 * budget // 4 and later["all"] > 2 * first["all"]


def test_the_search_finds_the_lowest_rung_from_any_guess():
    for answer in range(20):
        for guess in range(-1, 21):
            assert lowest_that_fits(answer.__le__, -1, 19, guess) == answer


def order_of(store, items, times, hour):
    basket = {"store": store, "timestamp": 3600 * hour, "items": [f"{store}{n}" for n in range(items)]}
    return [basket] * times


def by_store(**options):
    return bs.Miner(slide="1h", grace="0s", segment_by="store", all_model=False, related=0, **options)


def test_a_quiet_store_gives_memory_back_to_one_that_is_short():
    miner = by_store(window="32h", min_count=5, memory_budget="4MiB", max_length=2)
    miner.push(order_of("a", 100, 5, hour=0))
    updates = [update for hour in range(1, 8) for update in miner.push(order_of("b", 50, 5, hour))]
    assert [u.over_budget for u in updates if u.model == "store=b"][::5] == [True, False]


def test_stores_whose_rules_have_expired_free_their_memory():
    miner = by_store(window="2h", min_count=5)
    for hour in range(20):
        stay_open = [order_of(f"s{store}", 1, 1, hour)[0] for store in range(hour)]
        miner.push(order_of(f"s{hour}", 12, 5, hour) + stay_open)
    sizes = [miner._pipeline.models[f"store=s{store}"].nbytes for store in (10, 18)]
    assert sizes[0] < sizes[1] / 5


def test_negative_rules_raise_no_count_for_lack_of_a_border():
    rng = random.Random(0)
    baskets = [[str(item) for item in rng.sample(range(300), 3)] + [rng.choice("xy")] for _ in range(3000)]
    options = {"min_count": 30, "negative_interest": 0.4, "max_length": 2}
    (update,) = bs.Miner(window=3000, memory_budget="100KiB", min_confidence=1, **options).push(baskets)
    assert oracle.table(update.added) == oracle.rules(baskets, min_confidence=1, **options) != {}


def test_lists_that_do_not_fit_the_budget_go_to_the_most_bought_items():
    pairs = [[f"left {n}", f"right {n}"] for n in range(30) for _ in range(n + 2)]
    (update,) = bs.Miner(window=len(pairs), max_length=2, memory_budget="64KiB").push(pairs)
    assert set(update.related) == {f"{side} {n}" for side in ("left", "right") for n in range(21, 30)}
