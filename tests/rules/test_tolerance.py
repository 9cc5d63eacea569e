"""Whatever a reader of the feed holds is as close to the truth as the manual says."""

import json
import random

import pytest

import basketstream as bs
from basketstream.columns.measures import USUAL
from basketstream.outputs import encoding
from tests import oracle


def read(update, held):
    for record in map(json.loads, list(encoding.lines(update))[:-1]):
        key = tuple(record["antecedent"]), tuple(record["consequent"]), record["negative"]
        held[key] = record
        if record["type"] == "removed":
            del held[key]


@pytest.mark.parametrize("seed", range(6))
def test_every_measure_of_every_standing_record_is_within_its_bound(seed):
    rng = random.Random(seed)
    tolerance = rng.choice([0.05, 0.1, 0.3, 2])
    options = {"min_count": 4, "max_length": 3, "negative_interest": 0.02}
    # Items that are bought independently keep each interest near zero.
    baskets = [[item for item in "abcde" if rng.random() < 0.5] or ["f"] for _ in range(300)]
    miner, held, stood = bs.Miner(window=150, slide=3, tolerance=tolerance, **options), {}, 0
    for end in range(3, len(baskets), 3):
        (update,) = miner.push(baskets[end - 3 : end])
        read(update, held)
        truth = oracle.rules(baskets[:end][-150:], **options)
        assert held.keys() == truth.keys()
        for key, record in held.items():
            true = {name: getattr(oracle, name)(*truth[key]) for name in USUAL}
            scale = record | {
                "interest": max(record["confidence"], record["confidence"] - record["interest"])
            }
            for name in USUAL:
                assert abs(true[name] - record[name]) <= tolerance * scale[name] + 1e-9, (key, name)
            assert oracle.sign_of(true["interest"]) == oracle.sign_of(record["interest"])
            stood += record["window"] < update.window
    assert stood > 500


def test_an_interest_that_changes_sign_is_published_although_no_measure_has_moved_far():
    before = [["x", "y"]] * 26 + [["x"]] * 24 + [["y"]] * 24 + [["z"]] * 26
    after = [["x", "y"]] * 24 + [["x"]] * 26 + [["y"]] * 26 + [["z"]] * 24
    first, second = bs.Miner(window=100, min_count=5).push(before + after)
    assert [rule.interest for rule in first.added] == [0.02, 0.02]
    assert [rule.interest for rule in second.updated] == [-0.02, -0.02]
