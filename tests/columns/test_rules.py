import random

import pytest

from basketstream.columns.rules import Rule, Rules
from basketstream.errors import OptionError


@pytest.mark.parametrize(("names", "longest"), [(3, 2), (40, 3), (3000, 12)])
def test_rules_come_out_in_the_order_of_their_names(names, longest):
    rng = random.Random(names)
    items = [str(n) for n in range(names)]
    sides = [tuple(sorted(rng.sample(items, rng.randint(1, longest)))) for _ in range(300)]
    rules = {
        Rule(rng.choice(sides[:30]), rng.choice(sides), rng.random() < 0.5, 1, 2, 3, 4) for _ in range(900)
    }
    assert list(Rules.of(list(rules))) == sorted(rules)


def test_frames_hold_the_counts_and_the_measures_asked_for():
    rules = Rules.of([Rule(("b", "a"), ("c",), False, 2, 2, 3, 4)])
    numbers = {"negative": False, "count": 2, "antecedent_count": 2, "consequent_count": 3, "baskets": 4}
    numbers |= {"support": 0.5, "confidence": 1.0, "lift": 4 / 3, "interest": 0.25, "zhang": 0.5}
    assert rules.to_polars(["zhang"]).to_dicts() == [
        {"antecedent": ["a", "b"], "consequent": ["c"], **numbers}
    ]
    as_pandas = rules.to_pandas(["zhang"]).to_dict("records")
    assert as_pandas == [{"antecedent": ("a", "b"), "consequent": ("c",), **numbers}]
    assert Rules.of([]).to_polars().schema == rules.to_polars().schema
    with pytest.raises(OptionError, match="unknown measure 'zang'"):
        rules.to_polars(["zang"])
