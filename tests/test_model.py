"""At every window, a model's changes are the oracle's."""

import random

import numpy as np
import pytest

from basketstream.items import Vocabulary
from basketstream.model import Model
from basketstream.options.mining import FeedOptions
from basketstream.rules import Rules
from tests import oracle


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
        held.update(enumerate(baskets, model.add(vocabulary.encode(baskets))))
        leaving = set(list(held)[: max(len(held) - size, 0)])
        leaving |= set(rng.sample(list(held), min(len(held), rng.choice([0, 0, 2]))))
        model.remove(np.array(sorted(leaving), np.int64))
        held = {handle: basket for handle, basket in held.items() if handle not in leaving}

        changes = model.close()

        expected = oracle.changes(published, list(held.values()), **options)
        assert tuple(map(oracle.table, changes[:3])) == expected
        assert (changes.baskets, changes.rules, changes.stale) == (len(held), len(published), False)
        assert oracle.table(model.rules).keys() == published.keys()

        feed |= {(r.antecedent, r.consequent, r.negative): r for r in (*changes.added, *changes.updated)}
        if rng.random() < 0.1:
            vocabulary.keep_only(model.items_in_use())
        if rng.random() < restarts:
            model = Model(FeedOptions(**options), vocabulary := Vocabulary())
            model.resume(Rules.of([feed[key] for key in published]))
            held = dict(enumerate(held.values(), model.add(vocabulary.encode(list(held.values())))))


@pytest.mark.parametrize("seed", range(150))
def test_any_mix_of_options_in_a_window_that_grows_shrinks_and_empties(seed):
    rng = random.Random(seed)
    sizes = [
        (rng.choice([0, 1, 3, 8, 8, 20, 70]), rng.choice([0, 10, *[40] * 4, *[50] * 6])) for _ in range(20)
    ]
    check_stream(rng, Shop(rng, rng.choice([4, 8, 14]), 6), random_options(rng), sizes)


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_catalogue_whose_rare_candidates_share_cells(seed):
    rng = random.Random(seed)
    options = {"min_confidence": 0.4, "max_length": 3, "tolerance": 0}
    options |= rng.choice([{"min_count": rng.randint(2, 6)}, {"min_support": 0.007}])
    sizes = [(600, 600), *((rng.randint(20, 80), rng.randint(560, 600)) for _ in range(20))]
    check_stream(rng, Shop(rng, 400, 8), options, sizes, restarts=0)
