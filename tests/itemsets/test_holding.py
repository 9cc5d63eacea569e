import random

import pytest

from basketstream.columns.items import ItemLists
from basketstream.models.snapshot import Snapshot
from basketstream.options.mining import MiningOptions
from tests import oracle


@pytest.mark.parametrize("seed", range(30))
def test_only_the_itemsets_that_hold_some_given_item_are_mined(seed):
    draw = random.Random(seed)
    baskets = [draw.choices("abcdefghij", range(1, 11), k=draw.randint(0, 7)) for _ in range(60)]
    copies = 400 if seed % 10 == 0 else 1  # enough for two cores
    holding, count, longest = set(draw.sample("abcdefghij", 3)), draw.randint(1, 12), draw.choice([0, 2, 3])
    lists, options = (
        ItemLists.of(baskets * copies),
        MiningOptions(min_count=count * copies, max_length=longest),
    )
    assert dict(Snapshot(lists, options, lists.numbers(holding)).itemsets()) == {
        items: found * copies
        for items, found in oracle.itemsets(baskets, min_count=count, max_length=longest).items()
        if len(items) == 1 or holding & set(items)
    }
