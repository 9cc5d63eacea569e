"""A basket that is written down as empty counts in the total. A receipt without a purchase is no basket."""

import json

import pandas as pd
import pytest

import basketstream as bs
from basketstream.options.windows import StreamOptions
from basketstream.pipeline import Pipeline

SEVEN = [["tea", "jam"], [], ["tea", "jam"], ["tea"], [], ["jam"], []]
MARKS = [f"{int('tea' in basket)},{int('jam' in basket)}\n" for basket in SEVEN]


def lifts(rules):
    return [(rule.baskets, rule.lift) for rule in rules]


@pytest.mark.parametrize(
    "source",
    [
        SEVEN,
        "tea,jam\n1,1\n1,1\n1,0\n0,1\n0,0\n0,0\n0,0\n",
        "tea,jam\n" + "\n,\n".join(MARKS),
        "id,tea,jam\n" + "".join(f"{n},{row}" for n, row in enumerate(MARKS)),
        "id,items\n" + "".join(f'{n},"{basket}"\n' for n, basket in enumerate(SEVEN)) + "Total,\n",
        json.dumps(SEVEN),
        "\n".join(map(json.dumps, SEVEN)),
        pd.DataFrame({"items": SEVEN}),
        pd.DataFrame({item: [item in basket for basket in SEVEN] for item in ("tea", "jam")}),
    ],
)
def test_mine_replay_and_a_miner_count_seven(source, events_in, tmp_path):
    expected = [(7, pytest.approx(14 / 9))] * 2
    *_, last = Pipeline(StreamOptions(window=7, min_count=1)).replay(events_in(source, "sales"))
    assert lifts(last.added) == expected
    assert lifts(bs.mine(tmp_path / "sales" if isinstance(source, str) else source, min_count=1)) == expected
    if not isinstance(source, str):
        (update,) = bs.Miner(window=7, min_count=1).push(source)
        assert lifts(update.added) == expected


def test_empty_baskets_leave_a_window_as_others_do():
    miner, baskets = bs.Miner(window=4, slide=1, min_count=1), SEVEN + [[]] * 4 + SEVEN
    for stop, basket in enumerate(baskets, 1):
        miner.push([basket])
        assert list(miner.rules) == list(bs.mine(baskets[max(stop - 4, 0) : stop], min_count=1))


@pytest.mark.parametrize("name", [{}, {"id": "r"}])
def test_an_event_of_returns_alone_is_no_basket(name):
    events = [
        {"lines": [{"sku": "tea"}, {"sku": "jam"}]},
        {**name, "lines": [{"sku": "tea", "quantity": -1}]},
    ]
    options = {"item_field": "lines[].sku", "min_count": 1}
    miner = bs.Miner(window=9, **options)
    miner.push(events)
    miner.finish()
    assert lifts(miner.rules) == lifts(bs.mine(events, **options)) == [(1, 1)] * 2
