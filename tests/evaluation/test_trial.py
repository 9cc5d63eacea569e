from collections import Counter
from math import sqrt

import numpy as np
import pytest

import basketstream as bs
from basketstream.columns.recommend import ModelLists
from basketstream.evaluation.scores import estimate
from basketstream.evaluation.trial import Knn, Trial, as_sets
from basketstream.sources.demo import demo_events


@pytest.fixture(scope="module")
def trial():
    baskets = as_sets(demo_events().baskets)
    return Trial.of(baskets.slice(0, 900), baskets.slice(900, 1100), 3, np.random.default_rng(0), ["milk"])


def test_the_hidden_item_is_out_of_its_cart_and_may_be_recommended(trial):
    baskets = {frozenset(basket) for basket in demo_events().baskets.slice(900, 1100).to_tuples()}
    assert len(trial.hidden) > 100
    for cart, hidden in zip(trial.carts.to_tuples(), trial.hidden, strict=True):
        assert cart and hidden not in (*cart, "milk") and frozenset([*cart, hidden]) in baskets


def test_knn_equals_a_plain_loop(trial):
    past = trial.past.to_tuples()
    counts = Counter(item for basket in past for item in basket)
    pairs = Counter((x, y) for basket in past for x in basket for y in basket if y not in (x, "milk"))
    for cart, answer in zip(trial.carts.to_tuples(), trial.by_knn(Knn(10, 4)), strict=True):
        scores = Counter()
        for x in cart:
            similar = Counter(
                {y: n / (sqrt(counts[x] * counts[y]) + 10) for (a, y), n in pairs.items() if a == x}
            )
            scores.update({y: value for y, value in similar.most_common(4) if y not in cart})
        best = [value for _, value in scores.most_common(3)]
        assert [scores[item] for item in answer.items][: len(best)] == pytest.approx(best)
        assert len(answer.items) == 3 and not {*cart, "milk"} & {*answer.items}


def test_rules_answer_as_recommend_does(trial):
    rules = bs.mine(trial.past.to_tuples(), min_count=5, never_recommend="milk")
    few = Trial(trial.past, trial.carts.slice(0, 4), trial.hidden[:4], 3, ["milk"], trial.rows[:4])
    expected = [[one.item for one in rules.recommend(cart, 3)] for cart in few.carts.to_tuples()]
    assert [
        answer.items for answer in few.by_lists({"all": ModelLists(rules.lists, rules.popular)})
    ] == expected


def test_intervals_hold_the_true_rate_about_95_times_in_100():
    draw = np.random.default_rng(1)
    estimates = [estimate((draw.random(1000) < 0.2).astype(float)) for _ in range(200)]
    assert 180 <= sum(low <= 0.2 <= high for _, low, high in estimates) <= 198
